// Between a compiled kernel and the scheduler in engine.cpp.
#pragma once

#include "cuda_kernels/core/thread_types.h"
#include "cuda_kernels/core/ub.h"

namespace gpuasc {

struct Core;
class ThreadScheduler;

// A SIMT thread.
struct Thread {
    uint32_t number;
    Dim3 index;
};

class Scheduler {
public:
    virtual void yield(Core&) = 0;
    // Appends to the core's list of words read.
    virtual void saw(Core&, const void* address, int bytes, uint64_t value) = 0;
    // Suspends the core until a word in that list, from `first` on, holds something else.
    virtual void park(Core&, uint32_t first) = 0;
    [[noreturn]] virtual void stop(Core&) = 0;
    virtual uint32_t draw(uint32_t bound) = 0;  // a number below `bound`, which the seed decides
    // Memory of the core's own, until its next call of this.
    virtual uint64_t* scratch(Core&, uint32_t words) = 0;
    virtual ThreadScheduler* thread_scheduler(Core&) { return nullptr; }

protected:
    ~Scheduler() = default;
};

// The state of a user's loop when it was last looked at, for loops.h.
struct Probe {
    const void* place;     // the loop, by the return address of its call of loop_round
    const uint64_t* copy;  // of the core's variables
    uint64_t epoch;
    uint32_t words, suspect;         // the length of the copy, and the position that differed last
    uint32_t distance, rounds_left;  // between probes, and to the next one
    uint32_t watched_until;          // the value of rounds_left at which this probe gives up
};

// No other memory lies this near to the UB of a launch. A stray access to the nearer half was meant for UB.
constexpr uint64_t ub_margin = 128 << 20;

struct Core {
    Registers registers;
    uint32_t block, ticks, ub_arrays;
    uint32_t ub_used;  // bytes, up to the last that has been poisoned
    bool seeded;       // one thread runs all the cores
    bool preempt;      // switch at every access to GM
    bool watching;     // a loop seems to be waiting, so the words that the core reads are being listed
    uint8_t call;      // for Call in tracer.h
    uint32_t watched;  // the length of that list
    uint64_t epoch;    // counts the lists
    Site site;         // where the core last gave way
    char *ub, *stack;  // the stack runs from there up to this struct
    Region ub_zone;    // the UB of all cores, and half of its margins
    const char* arguments;
    const Launch* launch;
    Scheduler* scheduler;
    Core* volatile* running;   // its thread's variable of that name, in engine.h
    ThreadScheduler* threads;  // while a vf call with threads is unfinished
    Thread* thread;            // the one that is running, or null in scalar code
    int32_t thread_steps;      // accesses and rounds of loops, until that one has to pause
    Probe probe;
    uint32_t depth;           // of calls of a user's functions, which hooks.cpp follows
    const void* callers[16];  // their return addresses, in a ring
    TensorState tensors;

    GPUASC_INLINE void stop_watching() { watching = false, watched = 0, ++epoch; }
};

// Files a core's fault, with the calls that led to it.
GPUASC_INLINE void file_fault(const Core& me, Fault fault, Site site, const char* subject, Details details) {
    Report& report = me.launch->shared->fault;
    if (!file(report, fault, me.block, site, subject, details)) return;
    if (me.thread) report.thread = me.thread->number + 1;
    for (uint32_t i = 0; i < 4 && i < me.depth; ++i) report.callers[i] = me.callers[(me.depth - 1 - i) % 16];
}

using Body = void(Core*);

}  // namespace gpuasc
