// The types of thread code, for host code too.
//
// Without the SIMT headers their names are free for the user, so they are in a namespace. gpuasc/source/threads.py
// brings in those that the device half needs.
#pragma once

#include "cuda_kernels/core/thread_types.h"

namespace gpuasc::simt_types {

using dim3 = Dim3;
using uchar = uint8_t;
using ushort = uint16_t;
using uint = uint32_t;
using ulong = uint64_t;
using half2 = Vector<half, 2>;
using bfloat16x2_t = Vector<bfloat16_t, 2>;
constexpr int32_t warpSize = warp_size;

GPUASC_INLINE half2 make_half2(half x, half y) { return {x, y}; }
GPUASC_INLINE bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y) { return {x, y}; }

#define GPUASC_VECTORS(name, T)                                                         \
    using name##2 = Vector<T, 2>;                                                       \
    using name##3 = Vector<T, 3>;                                                       \
    using name##4 = Vector<T, 4>;                                                       \
    GPUASC_INLINE constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    GPUASC_INLINE constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    GPUASC_INLINE constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPUASC_VECTORS(char, int8_t)
GPUASC_VECTORS(uchar, uint8_t)
GPUASC_VECTORS(short, int16_t)
GPUASC_VECTORS(ushort, uint16_t)
GPUASC_VECTORS(int, int32_t)
GPUASC_VECTORS(uint, uint32_t)
GPUASC_VECTORS(long, int64_t)
GPUASC_VECTORS(ulong, uint64_t)
GPUASC_VECTORS(longlong, long long)
GPUASC_VECTORS(ulonglong, unsigned long long)
GPUASC_VECTORS(float, float)
#undef GPUASC_VECTORS

}  // namespace gpuasc::simt_types
