// What the bulk operations of the CUDA and native backends share: their operands, and the list of them.
#pragma once

#include "cuda_kernels/core/tiles.h"

namespace gpuasc {

// An index or offset for each core: an array of 4- or 8-byte integers, or without one, `scalar` for all.
struct Positions {
    const void* array;
    uint64_t scalar;  // with an array, the size of its elements

    GPUASC_INLINE uint64_t operator[](uint64_t core) const {
        if (array == nullptr) return scalar;
        return scalar == 4 ? static_cast<const uint32_t*>(array)[core] : static_cast<const uint64_t*>(array)[core];
    }
};

// A value for each core: an array, or without one, the bits in `scalar` for all.
template <class T> struct Values {
    const T* array;
    uint64_t scalar;

    GPUASC_INLINE T operator[](uint64_t core) const { return array ? array[core] : bit_cast<T>(Bits<T>(scalar)); }
};

}  // namespace gpuasc

// X(name, op, T) for every scalar atomic, and X(name, op, T, saturate) for every copy.
#define GPUASC_UNSIGNED(X, op)   \
    X(op##_uint32, op, uint32_t) \
    X(op##_uint64, op, uint64_t)
#define GPUASC_INTEGER(X, op)  \
    GPUASC_UNSIGNED(X, op)     \
    X(op##_int32, op, int32_t) \
    X(op##_int64, op, int64_t)
#define GPUASC_NUMBER(X, op) \
    GPUASC_INTEGER(X, op)    \
    X(op##_float32, op, float)

#define GPUASC_SCALAR_ATOMICS(X) \
    GPUASC_NUMBER(X, add)        \
    GPUASC_NUMBER(X, sub)        \
    GPUASC_NUMBER(X, min)        \
    GPUASC_NUMBER(X, max)        \
    GPUASC_NUMBER(X, exch)       \
    GPUASC_NUMBER(X, cas)        \
    GPUASC_INTEGER(X, bit_and)   \
    GPUASC_INTEGER(X, bit_or)    \
    GPUASC_INTEGER(X, bit_xor)   \
    GPUASC_UNSIGNED(X, inc)      \
    GPUASC_UNSIGNED(X, dec)

#define GPUASC_DMA_TYPES(X, op)             \
    X(op##_float32, op, float, false)       \
    X(op##_float16, op, half, false)        \
    X(op##_float16_sat, op, half, true)     \
    X(op##_bfloat16, op, bfloat16_t, false) \
    X(op##_int8, op, int8_t, false)         \
    X(op##_int16, op, int16_t, false)       \
    X(op##_int32, op, int32_t, false)

#define GPUASC_COPIES(X)                   \
    GPUASC_DMA_TYPES(X, add)               \
    GPUASC_DMA_TYPES(X, max)               \
    GPUASC_DMA_TYPES(X, min)               \
    X(plain_uint8, exch, uint8_t, false)   \
    X(plain_uint16, exch, uint16_t, false) \
    X(plain_uint32, exch, uint32_t, false) \
    X(plain_uint64, exch, uint64_t, false)
