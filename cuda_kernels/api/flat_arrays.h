// In a user's source, `a[0][i]` becomes `as_one_row(a)[0][i]`, so that `i` may run on into the array's later rows.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc {

template <class T> GPUASC_INLINE constexpr T&& as_one_row(T&& other) { return static_cast<T&&>(other); }

template <class T, size_t rows, size_t columns> GPUASC_INLINE auto& as_one_row(T (&array)[rows][columns]) {
    return reinterpret_cast<T(&)[1][rows * columns]>(array);
}

// A constant may be read in a constant expression, where that cast is not allowed. Its index goes unchecked.
template <class T, size_t rows, size_t columns>
GPUASC_INLINE constexpr auto as_one_row(const T (&array)[rows][columns]) {
    struct Rows {
        const T* first;
        GPUASC_INLINE constexpr const T* operator[](int) const { return first; }
    };
    return Rows{array[0]};
}

}  // namespace gpuasc
