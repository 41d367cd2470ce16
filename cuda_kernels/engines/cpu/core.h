// Between a compiled kernel and the scheduler in engine.cpp.
#pragma once

#include "cuda_kernels/core/ub.h"

namespace gpuasc {

struct Core;

class Scheduler {
public:
    virtual void yield(Core&) = 0;
    // Appends to the core's list of words read.
    virtual void saw(Core&, const void* address, int bytes, uint64_t value) = 0;
    // Suspends the core until a word in that list, from `first` on, holds something else.
    virtual void park(Core&, uint32_t first) = 0;
    [[noreturn]] virtual void stop(Core&) = 0;

protected:
    ~Scheduler() = default;
};

// The state of a user's loop when it was last looked at, for loop_round in hooks.cpp.
struct Probe {
    const void* place;
    uint64_t state, epoch;
    uint32_t distance, rounds_left;
};

struct Core {
    Registers registers;
    uint32_t block, ticks, ub_arrays;
    bool preempt;      // switch at every access to GM
    bool watching;     // a loop seems to be waiting, so the words that the core reads are being listed
    uint8_t call;      // for Call in tracer.h
    uint32_t watched;  // the length of that list
    uint64_t epoch;    // counts the lists
    Site site;         // where the core last gave way
    char *ub, *stack;  // the stack runs from there up to this struct
    const char* arguments;
    const Launch* launch;
    Scheduler* scheduler;
    Probe probe;
    uint32_t depth;           // of calls of a user's functions, which hooks.cpp follows
    const void* callers[16];  // their return addresses, in a ring
    TensorState tensors;

    GPUASC_INLINE void stop_watching() { watching = false, watched = 0, ++epoch; }
};

using Body = void(Core*);

}  // namespace gpuasc
