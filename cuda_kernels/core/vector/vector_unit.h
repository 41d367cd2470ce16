// The vector pipe's element-wise instructions. Every such call, of the C and of the C++ API, comes through `execute`.
#pragma once

#include "cuda_kernels/core/vector/footprint.h"
#include "cuda_kernels/core/vector/wrapping.h"

#if defined(__CUDACC_RTC__)
#include "cuda_kernels/engines/cuda/vector.h"
#elif !defined(GPUASC_INSTRUMENTED)
#include "cuda_kernels/engines/cpu/vector.h"
#endif

namespace gpuasc {

// On a GPU this form is slow: it leaves every call to the interpreter.
GPUASC_APART void execute(const Instruction&, const Lanes&, Site);
GPUASC_APART void execute_wrapping(const Instruction&, const Lanes&, Site);  // a cast that keeps the low bits
GPUASC_APART uint64_t convert_scalar(uint64_t raw, Element from, Element to, Rounding);

// Tests call these to compare the typed loops with them.
GPUASC_APART void interpret(const Instruction&, const Lanes&, Site);
GPUASC_APART void interpret(const Reduction&, const Lanes&, Site);

#ifndef GPUASC_INSTRUMENTED

// `compute` gives the results. All else that a call does is here.
template <class Compute>
GPUASC_INLINE void execute_by(Compute compute, const Instruction& in, const Lanes& lanes, Site site) {
    finish_threads(site);
    if (!lanes.empty()) {
        require_inside(in, lanes, site);
        GPUASC_FOLLOW(execute, in, lanes, site);
        compute();
        if (tracing()) trace_instruction(in, lanes, site);
    }
    tick(site);
}

GPUASC_APART void execute(const Instruction& in, const Lanes& lanes, Site site) {
#ifdef __CUDACC_RTC__
    execute_by([&] { interpret(in, lanes, site); }, in, lanes, site);
#else
    execute_by([&] { loops::compute(in, lanes, site); }, in, lanes, site);
#endif
}

GPUASC_APART void execute_wrapping(const Instruction& in, const Lanes& lanes, Site site) {
    execute_by([&] { cast_wrapping(in, lanes); }, in, lanes, site);
}

GPUASC_APART uint64_t convert_scalar(uint64_t raw, Element from, Element to, Rounding mode) {
    return encoded(converted(decoded(raw, from), from, to, mode), to, core().registers.saturate);
}

#endif

// The same, with the instruction's operation and the types of its destination and first source spelled out. A GPU
// builds a loop for each combination that the kernel uses. The host has its loops built once, and picks one as it runs.
// Operation::less stands for any comparison.
#ifdef __CUDACC_RTC__
template <Operation op, class To, class From = To>
GPUASC_NOINLINE void execute(const Instruction& in, const Lanes& lanes, Site site) {
    execute_by([&] { pieces::compute<op, Lane<To>, Lane<From>>(in, lanes, site); }, in, lanes, site);
}
#else
template <Operation, class To, class From = To>
GPUASC_INLINE void execute(const Instruction& in, const Lanes& lanes, Site site) {
    execute(in, lanes, site);
}
#endif

}  // namespace gpuasc
