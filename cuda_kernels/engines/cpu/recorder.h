// Between a compiled kernel and whatever takes its events: recorder.cpp in a launch, rehearsal.h afterwards.
#pragma once

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

class Recorder {
public:
    // Takes an event whose core and site are not filled in yet. An atomic has already happened, and the result is the
    // old value that the kernel is to see. Any other access is about to happen. `frame` is the caller's stack frame.
    virtual uint64_t record(Core&, Event&, Site, void* frame) = 0;
    // Takes bytes that the next event refers to, and says where they are in the trace's data.
    virtual uint64_t keep(const char* from, uint64_t bytes) = 0;
    // Comes before an atomic or an uncached store, and may let other cores run first.
    virtual void pace(Core&, Site) = 0;
    // A hook announces a store without its value. This says that the value is now in memory.
    virtual void settle() = 0;

protected:
    ~Recorder() = default;
};

}  // namespace gpuasc
