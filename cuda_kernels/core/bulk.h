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

// X(name, op, T, saturate) for every copy.
#define GPUASC_COPIES(X)                   \
    GPUASC_ATOMIC_COPIES(X)                \
    X(plain_uint8, exch, uint8_t, false)   \
    X(plain_uint16, exch, uint16_t, false) \
    X(plain_uint32, exch, uint32_t, false) \
    X(plain_uint64, exch, uint64_t, false)
