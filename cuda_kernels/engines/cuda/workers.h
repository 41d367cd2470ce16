// The threads that do the tiles of a core which is a whole block.
//
// The core's own thread, the leader, runs the kernel once. To have work done it writes a Job to shared memory and
// meets the workers at two barriers: the first lets them start, and the second tells it that they have finished.
// It may do other things in between. The barriers also make each side's writes visible to the other.
#pragma once

#include "cuda_kernels/engines/cuda/ptx.h"

namespace gpuasc {

// The rest of the leader's warp is kept only for SIMT threads. As workers, they would take turns with the leader.
constexpr uint32_t first_worker = 32;

GPUASC_INLINE bool core_is_block() { return GPUASC_TILES && blockDim.y != 1; }
GPUASC_INLINE uint32_t worker_number() { return threadIdx.y - first_worker; }
GPUASC_INLINE uint32_t worker_count() { return blockDim.y - first_worker; }

struct alignas(16) Job {
    void (*run)();  // what every worker calls; null between jobs
    int64_t count;
    uint64_t body[32];  // the bytes of a lambda
};

__shared__ Job block_job;
__shared__ Pack<uint64_t, 2> block_scratch[256];

// 4 KB for the workers of one call to share, or null if the core is one thread.
GPUASC_INLINE char* spread_scratch() { return core_is_block() ? reinterpret_cast<char*>(block_scratch) : nullptr; }

GPUASC_INLINE void start_job(void (*run)()) {
    block_job.run = run;
    ptx::barrier();
}

GPUASC_INLINE void finish_job() {
    ptx::barrier();
    block_job.run = nullptr;
}

// A barrier does not wait for threads that have ended. So when the leader ends, for whatever reason, the workers
// pass the first barrier, find no job, and end too.
GPUASC_INLINE void work_for_core() {
    if (!GPUASC_THREADS && threadIdx.y < first_worker) return;
    for (;;) {
        ptx::barrier();
        const auto run = block_job.run;
        if (run == nullptr) return;
        run();
        ptx::barrier();
    }
}

// A lambda cannot be assigned, but it can be constructed in place.
template <class T> GPUASC_INLINE void construct_at(void* place, const T& value) {
    struct Holder {
        T value;
        static GPUASC_INLINE void* operator new(size_t, void* place) { return place; }
    };
    new (place) Holder{value};
}

// The one compiled copy of a body, for the workers and for a core that works alone.
template <class Body> __noinline__ void run_share(const Body body, uint32_t first, uint32_t step, int64_t count) {
#pragma unroll 1
    for (int64_t i = first; i < count; i += step) body(i);
}

template <class Body> __noinline__ void run_workers_share() {
    if (worker_number() >= block_job.count) return;
    run_share(*reinterpret_cast<const Body*>(block_job.body), worker_number(), worker_count(), block_job.count);
}

// Calls body(i) for each i below count, in any order; neighbouring threads get neighbouring i. The body must capture
// by value, and no pointer into the stack, which other threads cannot read. It may not call spread itself.
template <class Body> GPUASC_INLINE void spread(int64_t count, const Body body) {
    static_assert(sizeof(Body) <= sizeof(Job::body) && alignof(Body) <= 16);
    const bool workers_are_busy = GPUASC_THREADS && block_job.run != nullptr;
    if (core_is_block() && count > 1 && !workers_are_busy) {
        construct_at(block_job.body, body);
        block_job.count = count;
        start_job(run_workers_share<Body>);
        finish_job();
    } else {
        run_share(body, 0, 1, count);
    }
}

}  // namespace gpuasc
