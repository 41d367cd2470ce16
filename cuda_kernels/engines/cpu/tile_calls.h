// The parts of the runtime that loop over elements. hooks.cpp includes this, so that they are built only once.
#pragma once

#include "cuda_kernels/core/vector/move_unit.h"
#include "cuda_kernels/core/vector/reduce_unit.h"
#include "cuda_kernels/core/dma.h"

namespace gpuasc {

// For registers.cpp, whose operands are not in UB.
void compute_lanes(const Instruction& in, const Lanes& lanes, Site site) { loops::compute(in, lanes, site); }

#define COPIES(U)                                        \
    template void copy_in<U>(Ends, const Bursts&, Site); \
    template void copy_out<U>(Ends, const Bursts&, Site);
COPIES(uint8_t)
COPIES(uint16_t)
COPIES(uint32_t)
COPIES(uint64_t)

}  // namespace gpuasc
