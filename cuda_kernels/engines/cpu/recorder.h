// Between a compiled kernel and whatever takes its events: recorder.cpp in a launch, rehearsal.h afterwards.
#pragma once

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

// Takes every event of a launch with SIMT threads, with its site filled in. thread_check/judge.h implements it.
class ThreadWatcher {
public:
    // Returns what Recorder::record does. It may do so several times, with another recorder in the trace for a while.
    virtual uint64_t take(Core&, const Event&) = 0;
    virtual void take(const Core&, ThreadSync, uint64_t detail, uint16_t site) = 0;
    virtual void settle() = 0;

protected:
    ~ThreadWatcher() = default;
};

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
    virtual void sync_threads(Core&, ThreadSync, uint64_t /* detail */, Site) {}

protected:
    ~Recorder() = default;
};

// Does nothing outside a check.
GPUASC_INLINE void trace_threads(Core& me, ThreadSync what, uint64_t detail = 0, Site site = {"", 0}) {
    if (Trace* const trace = me.launch->trace)
        static_cast<Recorder*>(trace->recorder)->sync_threads(me, what, detail, site);
}

}  // namespace gpuasc
