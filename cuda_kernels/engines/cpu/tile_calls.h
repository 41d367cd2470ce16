// The parts of the runtime that loop over elements. hooks.cpp includes this, so that they are built only once.
#pragma once

#include "cuda_kernels/core/vector/move_unit.h"
#include "cuda_kernels/core/vector/reduce_unit.h"
#include "cuda_kernels/core/dma.h"

namespace gpuasc {

// These two lend the typed loops to registers.cpp. core/registers/arithmetic.h describes them.
void compute_lanes(const Instruction& in, const Lanes& lanes, Site site) {
    const loops::Stages stages = loops::stages_of(in, lanes.width, core().registers.saturate);
    if (stages.main) loops::Runner(in, lanes, stages).run_register();
    else interpret(in, lanes, site);
}

bool compute_words(Operation op, Element type, char* to, char* a, char* b, char* c) {
    loops::Loop loop = loops::bitwise(op);
    if (!loop && type.size() == 4) loop = loops::arithmetic(op, type);
    if (loop) loop({{to}, {a}, {b}, {c}, 1, repeat_bytes / 4});
    return loop != nullptr;
}

#define COPIES(U)                                        \
    template void copy_in<U>(Ends, const Bursts&, Site); \
    template void copy_out<U>(Ends, const Bursts&, Site);
COPIES(uint8_t)
COPIES(uint16_t)
COPIES(uint32_t)
COPIES(uint64_t)

}  // namespace gpuasc
