// How a core's block of CUDA threads runs one vf call. It is a Job of workers.h.
//
// A CUDA warp takes a warp of the call, runs it to its end, and takes the next, until none is left. If the workers are
// too few to hold all the threads at once, the leader's warp takes part too, but only from when the scalar code waits
// for the call. Until then the leader is free, and the threads may wait for it.
//
// A thread that has ended or faulted cannot just leave, because the hardware would wait for it. It keeps coming to its
// warp's votes and to the call's barriers, and says there that it has ended.
#pragma once

#include "cuda_kernels/core/thread_types.h"
#include "cuda_kernels/engines/cuda/workers.h"

namespace gpuasc {

struct ThreadCall {
    uint32_t shape[3], count;
    uint32_t warps_taken;
    uint32_t cuda_threads;      // that take part: whole warps
    uint32_t first_thread[32];  // for each CUDA warp, the number of the thread that its lane 0 is running
    bool running, leader_is_thread;
    volatile bool stopped;  // by a fault
};

__shared__ ThreadCall block_call;

constexpr uint32_t whole_warp = ~0u;

GPUASC_INLINE bool in_thread() { return threadIdx.y != 0 || block_call.leader_is_thread; }
GPUASC_INLINE uint32_t thread_number() {
    return block_call.first_thread[threadIdx.y / warp_size] + threadIdx.y % warp_size;
}
GPUASC_INLINE bool needs_leaders_warp() { return block_call.cuda_threads == blockDim.y; }

// Whether some threads of the call have not started yet.
GPUASC_INLINE bool threads_are_queued() {
    return block_call.running && block_call.warps_taken * warp_size < block_call.count;
}

// A lane's place says how far on it is; see "Active lanes" in threads.h. The lowest place goes first.
constexpr uint32_t at_barrier = ~0u - 1, at_end = ~0u, outermost_place = 254u << 24;

__shared__ uint32_t block_places[GPUASC_MOST_THREADS];

struct Turn {
    uint32_t place, lanes;
};

// All 32 lanes come here, from wherever they are, and learn whose turn it is.
GPUASC_INLINE Turn next_turn(uint32_t place) {
    __syncwarp();
#if __CUDA_ARCH__ >= 800
    const uint32_t lowest = __reduce_min_sync(whole_warp, place);
#else
    uint32_t lowest = place;
    GPUASC_UNROLL
    for (int distance = 1; distance < 32; distance *= 2) {
        const uint32_t other = __shfl_xor_sync(whole_warp, lowest, distance);
        lowest = other < lowest ? other : lowest;
    }
#endif
    return {lowest, __ballot_sync(whole_warp, place == lowest)};
}

// Returns the lanes that are at the same place, once no other is at a lower one.
GPUASC_NOINLINE uint32_t wait_for_turn(uint32_t place) {
    for (;;) {
        const Turn turn = next_turn(place);
        if (turn.place == at_barrier) ptx::barrier_with_vote(block_call.cuda_threads, true);
        if (turn.place == place) return turn.lanes;
    }
}

// Gives this CUDA warp the call's next warp of threads. False if the call has no more.
GPUASC_INLINE bool take_warp() {
    uint32_t first = block_call.count;
    if (threadIdx.y % warp_size == 0) {
        if (!block_call.stopped) first = warp_size * atomicAdd(&block_call.warps_taken, 1u);
        block_call.first_thread[threadIdx.y / warp_size] = first;
    }
    __syncwarp();
    return __shfl_sync(whole_warp, first, 0) < block_call.count;
}

// For a warp with nothing left to run. When no other comes from asc_syncthreads, all have ended.
GPUASC_INLINE void attend_barriers() {
    while (ptx::barrier_with_vote(block_call.cuda_threads, false)) {
    }
}

// Every lane of the block runs this, except the leader, which joins from finish_threads if it is needed.
template <class Body> __noinline__ void run_threads() {
    if (threadIdx.y < first_worker) {
        if (!needs_leaders_warp()) return;
        __syncwarp();
    } else if (worker_number() >= block_call.cuda_threads) {
        return;
    }
    while (take_warp()) {
        if (GPUASC_WARPS) block_places[threadIdx.y] = outermost_place;
        if (thread_number() < block_call.count) Body (*reinterpret_cast<const Body*>(block_scratch))();
        wait_for_turn(at_end);
    }
    attend_barriers();
}

// After a fault, takes the steps that run_threads and finish_threads still expect of this CUDA thread.
GPUASC_NOINLINE void abandon_threads() {
    if (!block_call.running) return;
    block_call.stopped = true;
    if (in_thread() || needs_leaders_warp()) {
        if (in_thread()) wait_for_turn(at_end);
        else __syncwarp();
        take_warp();
        attend_barriers();
    }
    if (threadIdx.y == 0) finish_job();
}

}  // namespace gpuasc
