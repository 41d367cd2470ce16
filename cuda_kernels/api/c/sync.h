// Synchronisation. An engine finishes each call before the next, so within a core there is only book-keeping:
// for the trace, and to report a wait that would never end.
#pragma once

#include "cuda_kernels/api/c/dialect.h"
#include "cuda_kernels/core/notices.h"

namespace gpuasc {

// Comes before whatever waits for the earlier work of a pipe.
GPUASC_INLINE void wait_for(int pipe, Site site) {
    if (GPUASC_THREADS && (pipe == PIPE_V || pipe == PIPE_ALL)) finish_threads(site);
}

GPUASC_INLINE void use_event(int64_t id, Site site) {
    require_range("the event id", id, 0, 7, site);
    order();
}

// Sets or clears a flag, and says whether it was set. A pair of pipes that a vector core lacks does nothing.
GPUASC_INLINE bool swap_flag(pipe_t from, pipe_t to, int64_t id, bool set, Site site) {
    use_event(id, site);
    if (from == PIPE_ALL || to == PIPE_ALL) fail(Fault::unsupported, site, "a flag cannot be for PIPE_ALL");
    if (vector_pipe(from) < 0 || vector_pipe(to) < 0) return true;
    if (!set) wait_for(from, site);
    const int number = (vector_pipe(from) * 4 + vector_pipe(to)) * 8 + int(id);
    trace(set ? Kind::notify : Kind::wait, set ? from : to, site, number);
    uint64_t& flags = core().registers.flags[number / 64];
    const uint64_t bit = uint64_t(1) << number % 64, before = flags;
    flags = set ? before | bit : before & ~bit;
    return before & bit;
}

GPUASC_INLINE void swap_lock(pipe_t pipe, int64_t id, bool take, bool blocks, Site site) {
    require_range("mutex_id", id, 0, 31, site);
    if (bool(core().registers.locks >> id & 1) == take) fail(Fault::lock_misused, site, "", id);
    if (!take) wait_for(pipe, site);
    core().registers.locks ^= 1u << id;
    if (blocks || !take) trace(take ? Kind::lock : Kind::unlock, pipe, site, id);
    order();
}

GPUASC_INLINE void broadcast(pipe_t from, int64_t id, Site site) {
    use_event(id, site);
    wait_for(from, site);
    trace(Kind::broadcast, from, site);
}

// One of sixteen 4-bit counters.
GPUASC_INLINE uint32_t count_of(uint64_t counters, int id) { return counters >> 4 * id & 15; }
GPUASC_INLINE void count_up(uint64_t& counters, int id) {
    counters ^= uint64_t((count_of(counters, id) ^ (count_of(counters, id) + 1)) & 15) << 4 * id;
}

}  // namespace gpuasc

GPUASC_INLINE void asc_sync_pipe(pipe_t pipe, GPUASC_SITE) {
    gpuasc::wait_for(pipe, site);
    gpuasc::order();
    gpuasc::trace(gpuasc::Kind::barrier, pipe, site);
}

GPUASC_INLINE void asc_sync_data_barrier(mem_dsb_t which, GPUASC_SITE) {
    if (GPUASC_COMMUNICATES) gpuasc::hw::full_fence();
    if (which != DSB_UB) gpuasc::trace(gpuasc::Kind::data_barrier, PIPE_S, site);
    else if (GPUASC_THREADS) gpuasc::trace_thread_sync(gpuasc::ThreadSync::ub_barrier, 0, site);
    if (GPUASC_LOADED && which == DSB_UB) gpuasc::notice(gpuasc::Notice::ub_barrier, 0, site);
}

GPUASC_INLINE void asc_sync(GPUASC_SITE) { asc_sync_pipe(PIPE_ALL, site); }
GPUASC_INLINE void asc_sync_mte2(int64_t id, GPUASC_SITE) { gpuasc::broadcast(PIPE_MTE2, id, site); }
GPUASC_INLINE void asc_sync_mte3(int64_t id, GPUASC_SITE) { gpuasc::broadcast(PIPE_MTE3, id, site); }
GPUASC_INLINE void asc_sync_vec(int64_t id, GPUASC_SITE) { gpuasc::broadcast(PIPE_V, id, site); }
GPUASC_INLINE void asc_sync_vec(GPUASC_SITE) { asc_sync(site); }

GPUASC_INLINE void asc_sync_notify(pipe_t pipe, pipe_t tpipe, int64_t id, GPUASC_SITE) {
    gpuasc::swap_flag(pipe, tpipe, id, true, site);
}

GPUASC_INLINE void asc_sync_wait(pipe_t pipe, pipe_t tpipe, int64_t id, GPUASC_SITE) {
    if (!gpuasc::swap_flag(pipe, tpipe, id, false, site)) gpuasc::fail(gpuasc::Fault::never_notified, site, "", id);
}

GPUASC_INLINE void asc_lock(pipe_t pipe, int64_t mutex_id, asc_lock_mode mode = ASC_LOCK_BLOCK, GPUASC_SITE) {
    gpuasc::swap_lock(pipe, mutex_id, true, mode == ASC_LOCK_BLOCK, site);
}
GPUASC_INLINE void asc_unlock(pipe_t pipe, int64_t mutex_id, asc_lock_mode = ASC_LOCK_BLOCK, GPUASC_SITE) {
    gpuasc::swap_lock(pipe, mutex_id, false, true, site);
}

// A core is never 16 arrivals ahead of its own waits, so counting modulo 16 is enough.
GPUASC_INLINE void asc_sync_inter_arrive(pipe_t pipe, int64_t flag_id, GPUASC_SITE) {
    using namespace gpuasc;
    const int id = flag_id & 15;
    wait_for(pipe, site);
    Registers& mine = core().registers;
    const uint32_t number = count_of(mine.arrived, id);
    if ((number - count_of(mine.waited, id)) % 16 == 15) fail(Fault::barrier_overrun, site, "", id);
    count_up(mine.arrived, id);
    switch_point(site);
    trace(Kind::arrive, pipe, site, id);
    changed();
    Shared& shared = *launch().shared;
    hw::fence();
    if (atomic<Op::inc>(&shared.arrivals[id][number], uint32_t(launch().cores - 1)) == launch().cores - 1) {
        hw::fence();
        atomic<Op::add>(&shared.released[id], 1u);
    }
}

GPUASC_INLINE void asc_sync_inter_wait(pipe_t pipe, int64_t flag_id, GPUASC_SITE) {
    using namespace gpuasc;
    const int id = flag_id & 15;
    for (While<0> loop(site);; loop.again()) {
        if (read_gm<true>(&launch().shared->released[id]) % 16 != count_of(core().registers.waited, id)) break;
    }
    count_up(core().registers.waited, id);
    trace(Kind::pass, pipe, site, id);
    changed();
}
