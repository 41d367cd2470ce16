// The primitive under copies and vector calls, on a CPU. engines/cuda/engine.h has the GPU's, over a block's threads.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc {

// Calls body(i) for each i below `count`, in any order. Neighbours share one of the machine's vector instructions.
template <class Body> GPUASC_INLINE void spread(int64_t count, Body body) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) body(i);
}

}  // namespace gpuasc
