// The conversions and the math of thread code. The C library, or CUDA's, has the usual functions on float.
// Names that CUDA has too get an underscore, here and in the user's text.
#pragma once

#include "cuda_kernels/api/loaded.h"

#ifdef __CUDACC_RTC__
#define GPUASC_MATH(name) ::name
#else
#define GPUASC_MATH(name) __builtin_##name
#endif

namespace gpuasc {

GPUASC_INLINE half half_rounded(float x, Rounding mode) {
    const half nearest = x;
    if (is_nan(x) || float(nearest) == x) return nearest;
    const bool negative = x < 0, went_out = negative ? float(nearest) < x : float(nearest) > x;
    const half inner = bit_cast<half>(uint16_t(nearest.raw - went_out)),
               outer = bit_cast<half>(uint16_t(inner.raw + 1));
    switch (mode) {
        case Rounding::to_zero: return inner;
        case Rounding::down: return negative ? outer : inner;
        case Rounding::up: return negative ? inner : outer;
        case Rounding::odd: return inner.raw & 1 ? inner : outer;
        case Rounding::away: return x - float(inner) == float(outer) - x ? outer : nearest;
        default: return nearest;
    }
}

// From a float type to the same type, it rounds to a whole number. Integers always saturate. Unlike the casts of
// vector and scalar code, it does not depend on the core's saturation flag.
template <class To, class From> GPUASC_INLINE To thread_cast(From x, Rounding mode, bool saturate = false) {
    To result;
    if constexpr (same<To, half> && same<From, half>) {
        result = thread_cast<float>(float(x), mode);
    } else if constexpr (same<To, half>) {
        result = half_rounded(float(x), mode);
    } else {
        result = bit_cast<To>(Bits<To>(convert_scalar(bits(x), {element_code<From>}, {element_code<To>}, mode)));
    }
    if constexpr (is_float<To>) {
        if (saturate && is_nan(result)) return To(0.0f);
        if (saturate && magnitude(result) == infinity<To>) return bit_cast<To>(Bits<To>(bits(result) - 1));
    }
    return result;
}

}  // namespace gpuasc

#define GPUASC_CAST(name, From, To, suffix, mode)                                                              \
    GPUASC_INLINE To name##_##suffix##_(From x) { return gpuasc::thread_cast<To>(x, gpuasc::Rounding::mode); } \
    GPUASC_INLINE To name##_##suffix##_sat_(From x) { return gpuasc::thread_cast<To>(x, gpuasc::Rounding::mode, true); }
#define GPUASC_CASTS(name, From, To)         \
    GPUASC_CAST(name, From, To, rn, even)    \
    GPUASC_CAST(name, From, To, rz, to_zero) \
    GPUASC_CAST(name, From, To, rd, down)    \
    GPUASC_CAST(name, From, To, ru, up)      \
    GPUASC_CAST(name, From, To, rna, away)
#define GPUASC_CASTS_BOTH_WAYS(a, A, b, B) GPUASC_CASTS(__##a##2##b, A, B) GPUASC_CASTS(__##b##2##a, B, A)
#define GPUASC_INTEGER_CASTS(name, T)               \
    GPUASC_CASTS(__##name##2##name, T, T)           \
    GPUASC_CASTS_BOTH_WAYS(name, T, int, int32_t)   \
    GPUASC_CASTS_BOTH_WAYS(name, T, uint, uint32_t) \
    GPUASC_CASTS_BOTH_WAYS(name, T, ll, int64_t)    \
    GPUASC_CASTS_BOTH_WAYS(name, T, ull, uint64_t)

// A source has GPUASC_THREAD_CASTS only if it uses one, since so many functions take a while to compile.
#if GPUASC_THREAD_CASTS
GPUASC_INTEGER_CASTS(float, float)
GPUASC_INTEGER_CASTS(half, half)
GPUASC_INTEGER_CASTS(bfloat16, bfloat16_t)
GPUASC_CASTS(__float2half, float, half)
GPUASC_CAST(__float2half, float, half, ro, odd)
GPUASC_CASTS(__float2bfloat16, float, bfloat16_t)
#endif

GPUASC_INLINE half __float2half_(float x) { return x; }
GPUASC_INLINE float __half2float_(half x) { return x; }
GPUASC_INLINE bfloat16_t __float2bfloat16_(float x) { return x; }
GPUASC_INLINE float __bfloat162float_(bfloat16_t x) { return x; }
GPUASC_INLINE half __ushort_as_half(uint16_t x) { return gpuasc::bit_cast<half>(x); }
GPUASC_INLINE bfloat16_t __ushort_as_bfloat16(uint16_t x) { return gpuasc::bit_cast<bfloat16_t>(x); }

// Functions of half and bfloat16_t are worked in float, and rounded once.
#define GPUASC_FLOAT16_FUNCTION(name, ...)                                                              \
    template <class Format> GPUASC_INLINE gpuasc::Float16<Format> name(gpuasc::Float16<Format> given) { \
        const float x = given;                                                                          \
        return __VA_ARGS__;                                                                             \
    }
GPUASC_FLOAT16_FUNCTION(__habs, GPUASC_MATH(fabsf)(x))
GPUASC_FLOAT16_FUNCTION(__hneg, -x)
GPUASC_FLOAT16_FUNCTION(hceil, GPUASC_MATH(ceilf)(x))
GPUASC_FLOAT16_FUNCTION(hfloor, GPUASC_MATH(floorf)(x))
GPUASC_FLOAT16_FUNCTION(hrint, GPUASC_MATH(rintf)(x))
GPUASC_FLOAT16_FUNCTION(htrunc, GPUASC_MATH(truncf)(x))
GPUASC_FLOAT16_FUNCTION(hsqrt, GPUASC_MATH(sqrtf)(x))
GPUASC_FLOAT16_FUNCTION(hrsqrt, 1 / GPUASC_MATH(sqrtf)(x))
GPUASC_FLOAT16_FUNCTION(hrcp, 1 / x)
GPUASC_FLOAT16_FUNCTION(hexp, GPUASC_MATH(expf)(x))
GPUASC_FLOAT16_FUNCTION(hexp2, GPUASC_MATH(exp2f)(x))
GPUASC_FLOAT16_FUNCTION(hlog, GPUASC_MATH(logf)(x))
GPUASC_FLOAT16_FUNCTION(hlog2, GPUASC_MATH(log2f)(x))
GPUASC_FLOAT16_FUNCTION(hlog10, GPUASC_MATH(log10f)(x))
GPUASC_FLOAT16_FUNCTION(hsin, GPUASC_MATH(sinf)(x))
GPUASC_FLOAT16_FUNCTION(hcos, GPUASC_MATH(cosf)(x))
GPUASC_FLOAT16_FUNCTION(htanh, GPUASC_MATH(tanhf)(x))

template <class Format> GPUASC_INLINE bool __hisnan(gpuasc::Float16<Format> x) { return gpuasc::is_nan(x); }
template <class Format> GPUASC_INLINE bool __hisinf(gpuasc::Float16<Format> x) {
    return gpuasc::magnitude(x) == gpuasc::infinity<gpuasc::Float16<Format>>;
}

#ifndef __CUDACC_RTC__  // which has these
GPUASC_INLINE float rsqrtf(float x) noexcept { return 1 / __builtin_sqrtf(x); }
GPUASC_INLINE float fdividef(float x, float y) { return x / y; }
GPUASC_INLINE float __fdividef(float x, float y) { return x / y; }
GPUASC_INLINE float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
GPUASC_INLINE uint32_t umin(uint32_t x, uint32_t y) { return y < x ? y : x; }
GPUASC_INLINE uint32_t umax(uint32_t x, uint32_t y) { return x < y ? y : x; }
GPUASC_INLINE int64_t llmin(int64_t x, int64_t y) { return y < x ? y : x; }
GPUASC_INLINE int64_t llmax(int64_t x, int64_t y) { return x < y ? y : x; }
GPUASC_INLINE uint64_t ullmin(uint64_t x, uint64_t y) { return y < x ? y : x; }
GPUASC_INLINE uint64_t ullmax(uint64_t x, uint64_t y) { return x < y ? y : x; }
#endif
