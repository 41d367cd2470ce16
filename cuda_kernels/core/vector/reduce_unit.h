// The vector pipe's reductions. A sum is a binary tree of neighbours, rounded to the element type at each node.
#pragma once

#include "cuda_kernels/core/vector/vector_unit.h"

#if defined(__CUDACC_RTC__)
#include "cuda_kernels/engines/cuda/reduce.h"
#elif !defined(GPUASC_INSTRUMENTED)
#include "cuda_kernels/engines/cpu/reduce.h"
#endif

namespace gpuasc {

// As with `execute`, only a GPU has use for the operation and the element type when it builds the kernel.
#ifdef __CUDACC_RTC__

template <Operation op, class T> GPUASC_NOINLINE void reduce(const Reduction& r, const Lanes& lanes, Site site) {
    if (lanes.empty()) return;
    require_inside(r, lanes, site);
    pieces::compute<op, Lane<T>>(r, lanes);
}

#else

void reduce(const Reduction&, const Lanes&, Site);

template <Operation, class T> GPUASC_INLINE void reduce(const Reduction& r, const Lanes& lanes, Site site) {
    reduce(r, lanes, site);
}

#ifndef GPUASC_INSTRUMENTED
void reduce(const Reduction& r, const Lanes& lanes, Site site) {
    if (lanes.empty()) return;
    require_inside(r, lanes, site);
    GPUASC_FOLLOW(reduce, r, lanes, site);
    loops::compute(r, lanes, site);
    if (tracing()) trace_reduction(r, lanes, site);
}
#endif

#endif

}  // namespace gpuasc
