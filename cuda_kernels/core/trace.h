// What the cores did, for the checker. gpuasc/spec/events.py says what the fields mean.
#pragma once

#ifdef __CUDACC_RTC__
#include "cuda_kernels/engines/cuda/engine.h"
#else
#include "cuda_kernels/engines/cpu/engine.h"
#endif

// 0 leaves tracing out of the build. A GPU never traces.
#if defined(__CUDACC_RTC__)
#define GPUASC_TRACES 0
#elif !defined(GPUASC_TRACES)
#define GPUASC_TRACES 1
#endif

namespace gpuasc {

// 0 to 3 for the pipes of a vector core, 4 for PIPE_ALL, else -1.
GPUASC_INLINE constexpr int vector_pipe(int pipe) { return pipe <= 1 ? pipe : pipe >= 4 && pipe <= 6 ? pipe - 2 : -1; }

constexpr int scalar_pipe = 0, v_pipe = 1, mte2_pipe = 4, mte3_pipe = 5;  // as in pipe_t

struct Facts {
    uint64_t address, bytes, value, other;
    uint8_t mode, type, flags;
};

}  // namespace gpuasc

#if GPUASC_TRACES
#include "cuda_kernels/engines/cpu/tracer.h"
#else
namespace gpuasc {
GPUASC_INLINE constexpr bool tracing() { return false; }
GPUASC_INLINE uint64_t record(Kind, int, Site, const Facts&) { return 0; }
GPUASC_INLINE void pace(Site) {}
GPUASC_INLINE void trace_thread_sync(ThreadSync, uint64_t, Site) {}
GPUASC_INLINE void settle_stores() {}
GPUASC_INLINE uint64_t keep(const char*, uint64_t) { return 0; }
struct Call {
    GPUASC_INLINE explicit Call(bool) {}
};
struct Undisturbed {
    GPUASC_INLINE explicit Undisturbed(Site) {}
};
}  // namespace gpuasc
#endif

namespace gpuasc {

// Anything but an access. `pipe` is a pipe_t.
GPUASC_INLINE void trace(Kind kind, int pipe, Site site, uint64_t key = 0) {
    if (tracing()) record(kind, pipe, site, {key});
}

GPUASC_INLINE void trace_ub(Kind kind, int pipe, const void* p, int64_t bytes, Site site, uint64_t lanes = 0,
                            uint8_t flags = 0) {
    if (!tracing() || bytes <= 0) return;
#if GPUASC_TRACES  // on a GPU, the core of a Python kernel has no `tensors`
    // The vector pipe runs the scalar code of a vector function too.
    if (core().tensors.vector_function) pipe = v_pipe, flags |= Flag::in_vector_function;
#endif
    record(kind, pipe, site,
           {uint64_t(static_cast<const char*>(p) - ub_start()), uint64_t(bytes), lanes, 0, 0, 0, flags});
}

// A vector call traces its reads and then its write. `lanes` is the number of elements if each comes from the
// same element of every read since the last write, and 0 otherwise.
GPUASC_INLINE void trace_vector_read(const void* p, int64_t bytes, Site site) {
    trace_ub(Kind::ub_read, v_pipe, p, bytes, site);
}
GPUASC_INLINE void trace_vector_write(const void* p, int64_t bytes, int64_t lanes, Site site) {
    trace_ub(Kind::ub_write, v_pipe, p, bytes, site, lanes);
}

// A hand-over between pipes without an event id. Keys below 1024 are those of the flags.
GPUASC_INLINE void trace_signal(int pipe, uint64_t key, Site site) { trace(Kind::notify, pipe, site, key); }
GPUASC_INLINE void trace_await(int pipe, uint64_t key, Site site) { trace(Kind::wait, pipe, site, key); }

}  // namespace gpuasc
