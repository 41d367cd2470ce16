// Integer helpers of thread code. Those that CUDA has too get an underscore, here and in the user's text.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc {

template <class T> GPUASC_INLINE int32_t ones_in(T value) {
    uint64_t x = bits(value);
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    return int32_t(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

template <class T> GPUASC_INLINE T reversed(T value) {
    Bits<T> result = 0;
    for (size_t i = 0; i < 8 * sizeof(T); ++i) result = result << 1 | (bits(value) >> i & 1);
    return T(result);
}

template <class T> GPUASC_INLINE int32_t leading_zeros(T value) {
    uint64_t smeared = bits(value);
    for (int shift = 1; shift < 64; shift *= 2) smeared |= smeared >> shift;
    return 8 * sizeof(T) - ones_in(smeared);
}

// Counted from 1, and 0 if there is none.
template <class T> GPUASC_INLINE int32_t first_one(T value) {
    return value == 0 ? 0 : ones_in(Bits<T>(bits(value) ^ (bits(value) - 1)));
}

// The high half of the product.
template <class T> GPUASC_INLINE T product_high(T a, T b) {
    const uint64_t x = bits(a), y = bits(b);
    uint64_t high = x * y >> 32;
    if constexpr (sizeof(T) == 8) {
        const uint64_t low = 0xffffffff, inner = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32);
        high = (x >> 32) * (y >> 32) + (inner >> 32) + (((x & low) * (y >> 32) + (inner & low)) >> 32);
    }
    if constexpr (T(-1) < 0) high -= (a < 0 ? y : 0) + (b < 0 ? x : 0);
    return T(high);
}

GPUASC_INLINE uint32_t picked_bytes(uint32_t x, uint32_t y, uint32_t selector) {
    uint32_t result = 0;
    for (int i = 0; i < 4; ++i)
        result |= uint32_t((uint64_t(y) << 32 | x) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

}  // namespace gpuasc

template <class T> GPUASC_INLINE int32_t __popc_(T x) { return gpuasc::ones_in(x); }
template <class T> GPUASC_INLINE int32_t __clz_(T x) { return gpuasc::leading_zeros(x); }
template <class T> GPUASC_INLINE int32_t __ffs_(T x) { return gpuasc::first_one(x); }
template <class T> GPUASC_INLINE T __brev_(T x) { return gpuasc::reversed(x); }
GPUASC_INLINE int32_t __mulhi_(int32_t x, int32_t y) { return gpuasc::product_high(x, y); }
GPUASC_INLINE uint32_t __umulhi_(uint32_t x, uint32_t y) { return gpuasc::product_high(x, y); }
GPUASC_INLINE int64_t __mul64hi_(int64_t x, int64_t y) { return gpuasc::product_high(x, y); }
GPUASC_INLINE uint64_t __umul64hi_(uint64_t x, uint64_t y) { return gpuasc::product_high(x, y); }
GPUASC_INLINE int64_t __mul_i32toi64(int32_t x, int32_t y) { return int64_t(x) * y; }
GPUASC_INLINE uint32_t __byte_perm_(uint32_t x, uint32_t y, uint32_t s) { return gpuasc::picked_bytes(x, y, s); }

GPUASC_INLINE int32_t __float_as_int_(float x) { return gpuasc::bit_cast<int32_t>(x); }
GPUASC_INLINE uint32_t __float_as_uint_(float x) { return gpuasc::bit_cast<uint32_t>(x); }
GPUASC_INLINE float __int_as_float_(int32_t x) { return gpuasc::bit_cast<float>(x); }
GPUASC_INLINE float __uint_as_float_(uint32_t x) { return gpuasc::bit_cast<float>(x); }
