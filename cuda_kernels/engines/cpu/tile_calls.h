// The parts of the runtime that loop over elements. hooks.cpp includes this, so that they are built only once.
#pragma once

#include "cuda_kernels/core/vector/move_unit.h"
#include "cuda_kernels/core/vector/reduce_unit.h"
#include "cuda_kernels/core/dma.h"
#include "cuda_kernels/core/vector/contiguous.h"

namespace gpuasc {

#define COPIES(U)                                        \
    template void copy_in<U>(Ends, const Bursts&, Site); \
    template void copy_out<U>(Ends, const Bursts&, Site);
COPIES(uint8_t)
COPIES(uint16_t)
COPIES(uint32_t)
COPIES(uint64_t)

#define COMPUTE(op, T) template void compute<Vector::op, T>(T*, const T*, const T*, T, int64_t);
#define ARITHMETIC(T) \
    COMPUTE(add, T)   \
    COMPUTE(sub, T)   \
    COMPUTE(mul, T)   \
    COMPUTE(max, T)   \
    COMPUTE(min, T)
ARITHMETIC(half)
ARITHMETIC(float)
ARITHMETIC(int16_t)
ARITHMETIC(int32_t)
COMPUTE(duplicate, uint16_t)
COMPUTE(duplicate, uint32_t)

}  // namespace gpuasc
