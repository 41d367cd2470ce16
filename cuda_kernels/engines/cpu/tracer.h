// The host's half of core/trace.h. Events go to the Recorder that gpuasc/backends/native/tracer.py gave the launch.
#pragma once

#include "cuda_kernels/engines/cpu/recorder.h"

namespace gpuasc {

GPUASC_INLINE bool tracing() { return launch().trace != nullptr; }

GPUASC_INLINE void settle_store(Trace& t) { static_cast<Recorder*>(t.recorder)->settle(); }

// For an atomic, returns the old value that the kernel is to see. Only a rehearsal changes it.
__attribute__((noinline)) GPUASC_OUTLINE uint64_t record(Kind kind, int pipe, Site site, const Facts& f) {
    Core& me = core();
    if (vector_pipe(pipe) < 0) return 0;
    Event event = {0,       0,       kind, uint8_t(vector_pipe(pipe)), f.mode,
                   f.type,  f.flags, 0,    uint32_t(f.bytes),          int64_t(f.address),
                   f.value, f.other};
    if (kind <= Kind::ub_write && me.call != 0) {
        event.flags |= me.call & (Flag::tensor_call | Flag::continues);
        me.call |= Flag::continues;
    }
    Recorder* const recorder = static_cast<Recorder*>(me.launch->trace->recorder);
    const uint64_t old = recorder->record(me, event, site, __builtin_frame_address(0));
    if (kind <= Kind::copy_in) running = &me;  // a rehearsal starts by returning from that call
    return old;
}

__attribute__((noinline)) GPUASC_OUTLINE void pace(Site site) {
    Core& me = core();
    static_cast<Recorder*>(me.launch->trace->recorder)->pace(me, site);
    running = &me;
}

GPUASC_INLINE void trace_thread_sync(ThreadSync what, uint64_t detail, Site site) {
    trace_threads(core(), what, detail, site);
}

// Call this before a write that is traced only afterwards.
GPUASC_INLINE void settle_stores() {
    if (tracing()) settle_store(*launch().trace);
}

// Adds bytes to the trace's data, in a whole number of words, and says where.
GPUASC_INLINE uint64_t keep(const char* from, uint64_t bytes) {
    return static_cast<Recorder*>(launch().trace->recorder)->keep(from, bytes);
}

// While one exists, the core's accesses are those of one instruction.
class Call {
public:
    GPUASC_INLINE explicit Call(bool tensor) : outer(core().call) { core().call |= open | tensor * Flag::tensor_call; }
    GPUASC_INLINE ~Call() { core().call = outer ? outer | (core().call & Flag::continues) : 0; }

private:
    static constexpr uint8_t open = 128;
    uint8_t outer;
};

// A traced burst is not interleaved with other cores, so that the trace's order is the order in GM.
class Undisturbed {
public:
    GPUASC_INLINE explicit Undisturbed(Site site) {
        if (tracing()) switch_point(site), core().preempt = false;
    }
    GPUASC_INLINE ~Undisturbed() {
        if (tracing()) core().preempt = true;
    }
};

}  // namespace gpuasc
