// The types that SIMT threads bring, for host code too.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc {

// The shape of a block of threads or of a grid of blocks, or a place in one.
struct Dim3 {
    using is_thread_shape = void;  // tells a vf call with threads from one without

    uint32_t x, y, z;

    GPUASC_INLINE constexpr Dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

constexpr uint32_t warp_size = 32;

template <class T, int count> struct Vector;
template <class T> struct alignas(2 * sizeof(T)) Vector<T, 2> {
    T x, y;
};
template <class T> struct alignas(4 * sizeof(T)) Vector<T, 3> {
    T x, y, z;
};
template <class T> struct alignas(4 * sizeof(T)) Vector<T, 4> {
    T x, y, z, w;
};

// Element by element, on two vectors of one type.
#define GPUASC_VECTOR_OPERATOR(op)                                                                                  \
    template <class T, int n> GPUASC_TRANSPARENT Vector<T, n> operator op(Vector<T, n> a, Vector<T, n> b) {         \
        a.x = a.x op b.x, a.y = a.y op b.y;                                                                         \
        if constexpr (n > 2) a.z = a.z op b.z;                                                                      \
        if constexpr (n > 3) a.w = a.w op b.w;                                                                      \
        return a;                                                                                                   \
    }                                                                                                               \
    template <class T, int n> GPUASC_TRANSPARENT Vector<T, n>& operator op## = (Vector<T, n> & a, Vector<T, n> b) { \
        return a = a op b;                                                                                          \
    }
GPUASC_VECTOR_OPERATOR(+)
GPUASC_VECTOR_OPERATOR(-)
GPUASC_VECTOR_OPERATOR(*)
GPUASC_VECTOR_OPERATOR(/)
#undef GPUASC_VECTOR_OPERATOR

}  // namespace gpuasc
