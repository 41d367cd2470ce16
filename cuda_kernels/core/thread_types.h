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

}  // namespace gpuasc
