// Between a compiled kernel and the scheduler of its SIMT threads, in thread_block.h.
#pragma once

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

// The threads of a core take turns on the lowest part of its stack. Their arguments lie just above that.
constexpr uint32_t thread_stack_bytes = 120 << 10, most_thread_arguments = 8 << 10;

// One vf call.
struct ThreadJob {
    Dim3 shape;
    void (*body)(const void* arguments);
    void (*resumed)(Core&);  // to call after other cores have run
    bool has_warp_calls;
};

// What the lanes of a warp brought to one call.
struct Meeting {
    uint32_t active, ballot;
    uint64_t values[warp_size];
};

GPUASC_INLINE bool holds_element(const Region& array, const volatile void* address, size_t size) {
    const uint64_t offset = uintptr_t(address) - uintptr_t(array.base);
    return offset < (array.bytes & -size) && offset % size == 0;
}

// A `frame` is that of the calling function, from which the frame pointers lead up through the thread's calls.
class ThreadScheduler {
public:
    ThreadJob job;

    // The array that was last used at each of a few places in the code. Unless the launch is being checked, an
    // aligned access within it needs no other test.
    struct Recent : Region {
        uintptr_t latest_address;
    } recent[32];

    GPUASC_INLINE Recent& recent_at(uintptr_t place) { return recent[place % 32]; }

    // Scalar code calls these. The first returns when the threads have ended, or seem to wait for something.
    virtual void start(const ThreadJob&) = 0;
    virtual void finish() = 0;

    // Threads call these.
    virtual void barrier() = 0;
    virtual const Meeting& meet(uint64_t value, const void* frame) = 0;
    virtual void look_at_loop(const void* frame) = 0;  // in a round of any loop, if its turn is over or it is watched
    virtual void enter_loop(const void* frame) = 0;
    virtual void advance_loop() = 0;
    virtual void leave_loop() = 0;

protected:
    ~ThreadScheduler() = default;
};

}  // namespace gpuasc
