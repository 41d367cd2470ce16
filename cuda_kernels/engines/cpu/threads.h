// SIMT threads on a CPU, for core/threads.h. thread_block.h runs them.
#pragma once

#include "cuda_kernels/core/trace.h"
#include "cuda_kernels/engines/cpu/thread_scheduler.h"

namespace gpuasc {

GPUASC_INLINE bool in_thread() { return core().thread != nullptr; }
GPUASC_INLINE uint32_t thread_number() { return core().thread->number; }
GPUASC_INLINE const Dim3& thread_index() { return core().thread->index; }
GPUASC_INLINE const Dim3& thread_shape() { return core().threads->job.shape; }

__attribute__((noinline)) GPUASC_OUTLINE void resume_core(Core& me) { set_running(me); }

// The thread's copy keeps a job that takes references from changing the arguments of the others.
template <class Job> GPUASC_INLINE void run_job(const void* arguments) { Job (*static_cast<const Job*>(arguments))(); }

template <class Job> GPUASC_INLINE void start_threads(Dim3 shape, const Job& job, Site site) {
    static_assert(sizeof(Job) <= most_thread_arguments, "unsupported: more than 8 KiB of arguments in a vf call");
    Core& me = core();
    trace(Kind::vf_call, v_pipe, site, shape.x * shape.y * shape.z);
    __builtin_memcpy(me.stack + thread_stack_bytes, &job, sizeof job);
    me.site = site;
    me.scheduler->thread_scheduler(me)->start({shape, run_job<Job>, resume_core, GPUASC_WARPS});
}

GPUASC_INLINE void thread_barrier(Site site) {
    core().site = site;
    trace_thread_sync(ThreadSync::arrive, 0, site);
    core().threads->barrier();
}

__attribute__((noinline)) GPUASC_OUTLINE const Meeting& meet_warp(uint64_t value, Site site) {
    core().site = site;
    return core().threads->meet(value, __builtin_frame_address(0));
}

// Code with warp calls also counts on the lanes of a warp being in step wherever other threads could tell.
GPUASC_INLINE uint32_t thread_step(Site site) {
    if (GPUASC_WARPS) return meet_warp(0, site).active;
    if (--core().thread_steps <= 0) give_way(core(), site);
    return 0;
}

// Lanes that have met go on in one turn, with no other warp between them, so they agree already.
template <class T> GPUASC_INLINE T same_for_warp(uint32_t, const void*, T value) { return value; }

// True if the caller is a thread whose access needs nothing more: it is known to be valid, and nothing looks on.
GPUASC_INLINE bool step_quickly(const volatile void* address, size_t size, Site site) {
    Core& me = *running_or_null();
    return !GPUASC_WARPS && me.thread && holds_element(me.threads->recent_at(site.line), address, size) &&
           !me.watching && --me.thread_steps > 0;
}

class Warp {
public:
    GPUASC_INLINE Warp(uint64_t value, Site site) : meeting(meet_warp(value, site)) {}

    GPUASC_INLINE uint32_t active() const { return meeting.active; }
    GPUASC_INLINE uint32_t ballot() const { return meeting.ballot; }
    GPUASC_INLINE uint64_t value_of(uint32_t lane) const { return meeting.values[lane]; }

private:
    const Meeting& meeting;
};

// These count the rounds of a loop, so that lanes in different rounds are not taken to be at the same place.
struct WarpLoop {
    __attribute__((noinline)) GPUASC_OUTLINE WarpLoop() {
        if (in_thread()) core().threads->enter_loop(__builtin_frame_address(0));
    }
    GPUASC_INLINE ~WarpLoop() {
        if (in_thread()) core().threads->leave_loop();
    }
};

// Both ends of the body count, since a compiler may put the loop's condition before the body or after it.
struct WarpRound {
    GPUASC_INLINE WarpRound() { advance(); }
    GPUASC_INLINE ~WarpRound() { advance(); }

    static GPUASC_INLINE void advance() {
        if (in_thread()) core().threads->advance_loop();
    }
};

}  // namespace gpuasc
