// Synchronisation between the pipes of one core.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"

namespace gpuasc {

constexpr pipe_t source_of(AscendC::HardEvent event) { return pipe_t(int(event) >> 4); }
constexpr pipe_t target_of(AscendC::HardEvent event) { return pipe_t(int(event) & 15); }
GPUASC_INLINE constexpr bool on_vector_core(AscendC::HardEvent event) {
    return vector_pipe(source_of(event)) >= 0 && vector_pipe(target_of(event)) >= 0;
}

// Keys for trace_signal. The buffers of queues have those after it.
constexpr uint32_t inner_key = 1024;

// The flag that the vendor's code sets and waits for inside a call.
GPUASC_INLINE void hand_over(pipe_t from, pipe_t to, Site site) {
    wait_for(from, site);
    trace_signal(from, inner_key, site);
    trace_await(to, inner_key, site);
}

}  // namespace gpuasc

GPUASC_INLINE void pipe_barrier(pipe_t pipe, GPUASC_SITE) { asc_sync_pipe(pipe, site); }
GPUASC_INLINE void dsb(mem_dsb_t which, GPUASC_SITE) { asc_sync_data_barrier(which, site); }

GPUASC_INLINE void set_flag(pipe_t from, pipe_t to, int64_t id, GPUASC_SITE) {
    if (from != to) asc_sync_notify(from, to, id, site);
}

// From a pipe to itself, the pair of calls is a barrier.
GPUASC_INLINE void wait_flag(pipe_t from, pipe_t to, int64_t id, GPUASC_SITE) {
    if (from != to) asc_sync_wait(from, to, id, site);
    else asc_sync_pipe(to, site);
}

namespace AscendC {

template <HardEvent event> GPUASC_INLINE void SetFlag(int32_t id, GPUASC_SITE) {
    set_flag(gpuasc::source_of(event), gpuasc::target_of(event), id, site);
}

template <HardEvent event> GPUASC_INLINE void WaitFlag(int32_t id, GPUASC_SITE) {
    wait_flag(gpuasc::source_of(event), gpuasc::target_of(event), id, site);
}

template <pipe_t pipe> GPUASC_INLINE void PipeBarrier(GPUASC_SITE) { asc_sync_pipe(pipe, site); }
template <MemDsbT which> GPUASC_INLINE void DataSyncBarrier(GPUASC_SITE) { dsb(mem_dsb_t(which), site); }

template <pipe_t from, pipe_t to> struct TQueSync {
    GPUASC_INLINE void SetFlag(TEventID id, GPUASC_SITE) { set_flag(from, to, id, site); }
    GPUASC_INLINE void WaitFlag(TEventID id, GPUASC_SITE) { wait_flag(from, to, id, site); }
};

GPUASC_INLINE void Barrier() { gpuasc::order(); }  // for the compiler alone

// The vendor keeps the last four ids for itself.
GPUASC_INLINE MutexID AllocMutexID(GPUASC_SITE) {
    uint32_t& held = gpuasc::core().tensors.mutexes;
    const MutexID id = __builtin_ctz(~held);
    if (id == 28) gpuasc::fail(gpuasc::Fault::misuse, site, "all 28 mutex ids are in use; call ReleaseMutexID");
    return held |= 1u << id, id;
}

GPUASC_INLINE void ReleaseMutexID(MutexID id, GPUASC_SITE) {
    gpuasc::require_range("the mutex id", id, 0, 27, site);
    gpuasc::core().tensors.mutexes &= ~(1u << id);
}

struct Mutex {
    template <pipe_t pipe> static GPUASC_INLINE void Lock(MutexID id, GPUASC_SITE) {
        asc_lock(pipe, id, ASC_LOCK_BLOCK, site);
    }
    template <pipe_t pipe> static GPUASC_INLINE void Unlock(MutexID id, GPUASC_SITE) {
        asc_unlock(pipe, id, ASC_LOCK_BLOCK, site);
    }
};

}  // namespace AscendC
