// Conversions and bit counts on the scalar pipe.
#pragma once

#include "cuda_kernels/api/cpp/mask.h"
#include "cuda_kernels/api/min_max.h"

constexpr uint64_t sbitset0(uint64_t word, int bit) { return word & ~(uint64_t(1) << bit); }
constexpr uint64_t sbitset1(uint64_t word, int bit) { return word | uint64_t(1) << bit; }

namespace AscendC {

template <class T> GPUASC_INLINE uint64_t GetScalarBitcodeValue(T value) { return gpuasc::bits(value); }
template <class T, class U> GPUASC_INLINE U GetScalarBitcodeValue(T value) {
    return gpuasc::bit_cast<U>(gpuasc::Bits<U>(gpuasc::bits(value)));
}

template <class From, class To, RoundMode mode> GPUASC_INLINE To ScalarCast(From value) {
    const uint64_t result = gpuasc::convert_scalar(gpuasc::bits(value), {gpuasc::element_code<From>},
                                                   {gpuasc::element_code<To>}, gpuasc::Rounding(mode));
    return gpuasc::bit_cast<To>(gpuasc::Bits<To>(result));
}
template <class From, class To, RoundMode mode> GPUASC_INLINE To Cast(From value) {
    return ScalarCast<From, To, mode>(value);
}

template <class T> GPUASC_INLINE float ToFloat(const T& value) { return float(value); }
GPUASC_INLINE bfloat16_t ToBfloat16(float value) { return value; }
GPUASC_INLINE bfloat16_t Cast(float value) { return value; }
GPUASC_INLINE float Cast(bfloat16_t value) { return value; }

template <int bit> GPUASC_INLINE int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit> GPUASC_INLINE int64_t GetSFFValue(uint64_t value) {
    const uint64_t wanted = bit ? value : ~value;
    return wanted ? __builtin_ctzll(wanted) : -1;
}
GPUASC_INLINE int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }

template <int bit> GPUASC_INLINE int64_t ScalarGetCountOfValue(uint64_t value) { return GetBitCount<bit>(value); }
template <int bit> GPUASC_INLINE int64_t ScalarGetSFFValue(uint64_t value) { return GetSFFValue<bit>(value); }
GPUASC_INLINE int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

}  // namespace AscendC
