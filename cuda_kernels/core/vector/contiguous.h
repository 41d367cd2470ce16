// Element-wise arithmetic in UB.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc {

enum class Vector { add, sub, mul, max, min, duplicate };

template <class T>
constexpr bool is_vector_type = same<T, half> || same<T, float> || same<T, int16_t> || same<T, int32_t>;

// A null `b` stands for `scalar`.
template <Vector op, class T> void compute(T* to, const T* a, const T* b, T scalar, int64_t count);

#ifndef GPUASC_INSTRUMENTED  // which links engines/cpu/hooks.cpp's optimised copy instead
template <Vector op, class T> void compute(T* to, const T* a, const T* b, T scalar, int64_t count) {
    const bool saturate = core().registers.saturate;
    for (int64_t i = 0; i < count; ++i) {
        T result = scalar;
        if constexpr (op != Vector::duplicate) {
            const T x = a[i], y = b ? b[i] : scalar;
            constexpr Op same_as = op == Vector::add   ? Op::add
                                   : op == Vector::sub ? Op::sub
                                   : op == Vector::max ? Op::max
                                                       : Op::min;
            if constexpr (op != Vector::mul) result = combine<same_as>(x, y);
            else if constexpr (is_float<T>) result = canonical(T(float(x) * float(y)));
            else result = T(uint32_t(x) * uint32_t(y));
            if constexpr (same<T, half>) result = saturate ? saturated(result) : result;
        }
        write_ub(to + i, result);
    }
}
#endif

}  // namespace gpuasc
