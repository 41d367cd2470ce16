// The conversions and the math of AscendC::Simt. Functions of half and bfloat16_t are worked in float.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"
#include "cuda_kernels/api/simt/math.h"

namespace AscendC::Simt {

enum class SatMode { NO_SAT, SAT };

template <class To, class From, RoundMode mode, SatMode saturation = SatMode::NO_SAT> GPUASC_INLINE To Cast(From x) {
    return gpuasc::thread_cast<To>(x, gpuasc::Rounding(mode), saturation == SatMode::SAT);
}

#define GPUASC_SIMT_FUNCTION(Name, function)                                                  \
    template <class T, class... More> GPUASC_INLINE T Name(T x, More... more) {               \
        static_assert(gpuasc::is_float<T>, GPUASC_CHIP_LACKS "Simt::" #Name " takes floats"); \
        return GPUASC_MATH(function)(float(x), float(more)...);                               \
    }
GPUASC_SIMT_FUNCTION(Round, roundf)
GPUASC_SIMT_FUNCTION(Rint, rintf)
GPUASC_SIMT_FUNCTION(NearbyInt, rintf)
GPUASC_SIMT_FUNCTION(Floor, floorf)
GPUASC_SIMT_FUNCTION(Ceil, ceilf)
GPUASC_SIMT_FUNCTION(Trunc, truncf)
GPUASC_SIMT_FUNCTION(Fma, fmaf)
GPUASC_SIMT_FUNCTION(Fdim, fdimf)
GPUASC_SIMT_FUNCTION(Mod, fmodf)
GPUASC_SIMT_FUNCTION(Remainder, remainderf)
GPUASC_SIMT_FUNCTION(CopySign, copysignf)
GPUASC_SIMT_FUNCTION(Sqrt, sqrtf)
GPUASC_SIMT_FUNCTION(Cbrt, cbrtf)
GPUASC_SIMT_FUNCTION(Hypot, hypotf)
GPUASC_SIMT_FUNCTION(Pow, powf)
GPUASC_SIMT_FUNCTION(Exp, expf)
GPUASC_SIMT_FUNCTION(Exp2, exp2f)
GPUASC_SIMT_FUNCTION(Expm1, expm1f)
GPUASC_SIMT_FUNCTION(Log, logf)
GPUASC_SIMT_FUNCTION(Log2, log2f)
GPUASC_SIMT_FUNCTION(Log10, log10f)
GPUASC_SIMT_FUNCTION(Log1p, log1pf)
GPUASC_SIMT_FUNCTION(Sin, sinf)
GPUASC_SIMT_FUNCTION(Cos, cosf)
GPUASC_SIMT_FUNCTION(Tan, tanf)
GPUASC_SIMT_FUNCTION(Asin, asinf)
GPUASC_SIMT_FUNCTION(Acos, acosf)
GPUASC_SIMT_FUNCTION(Atan, atanf)
GPUASC_SIMT_FUNCTION(Atan2, atan2f)
GPUASC_SIMT_FUNCTION(Sinh, sinhf)
GPUASC_SIMT_FUNCTION(Cosh, coshf)
GPUASC_SIMT_FUNCTION(Tanh, tanhf)
GPUASC_SIMT_FUNCTION(Asinh, asinhf)
GPUASC_SIMT_FUNCTION(Acosh, acoshf)
GPUASC_SIMT_FUNCTION(Atanh, atanhf)
GPUASC_SIMT_FUNCTION(Erf, erff)
GPUASC_SIMT_FUNCTION(Erfc, erfcf)

template <class T> GPUASC_INLINE T Rsqrt(T x) { return 1 / Sqrt(float(x)); }

template <class T> GPUASC_INLINE T Abs(T x) {
    if constexpr (gpuasc::is_float<T>) return gpuasc::bit_cast<T>(gpuasc::magnitude(x));
    else return x < 0 ? gpuasc::negated(x) : x;
}

template <class T> GPUASC_INLINE bool IsNan(T x) { return gpuasc::is_nan(x); }
template <class T> GPUASC_INLINE bool IsInf(T x) { return gpuasc::magnitude(x) == gpuasc::infinity<T>; }
template <class T> GPUASC_INLINE bool IsFinite(T x) { return gpuasc::magnitude(x) < gpuasc::infinity<T>; }

// As in fmaxf and fminf, a NaN loses to a number.
template <class T> GPUASC_INLINE T Max(T x, T y) { return x != x || x < y ? y : x; }
template <class T> GPUASC_INLINE T Min(T x, T y) { return x != x || y < x ? y : x; }

}  // namespace AscendC::Simt
