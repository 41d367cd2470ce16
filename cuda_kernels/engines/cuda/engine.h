// Cores on a GPU: one thread each. A fault ends the thread and is recorded, since a trap would ruin the context.
//
// The build defines GPUASC_REGIONS, GPUASC_ARGUMENT_BYTES, and GPUASC_LOOPS if a core could run for ever.
#pragma once

#include "cuda_kernels/core/ub.h"

namespace gpuasc {

constexpr int threads_per_block = 128;

struct Core {
    Registers registers;
    uint32_t block, ticks, ub_arrays;
    uint64_t progress, deadline;  // the launch's progress when last seen to change, and when to give up on it
#if GPUASC_LOADED
    TensorState tensors;
#endif
};

// In shared memory because the vendor's calls take no context, and CUDA has no thread_local.
__shared__ Core block_cores[threads_per_block];
__shared__ Launch block_launch;
__shared__ Region block_regions[GPUASC_REGIONS];

GPUASC_INLINE Core& core() { return block_cores[threadIdx.x]; }
GPUASC_INLINE const Launch& launch() { return block_launch; }
GPUASC_INLINE uint64_t slot() { return uint64_t(blockIdx.x) * threads_per_block + threadIdx.x; }
GPUASC_INLINE char* ub_start() { return launch().ub + slot() * launch().ub_bytes; }

[[noreturn]] __noinline__ void fail(Fault fault, Site site, const char* subject = "", int64_t a = 0, int64_t b = 0,
                                    int64_t c = 0, int64_t d = 0, int64_t e = 0) {
    file(launch().shared->fault, fault, core().block, site, subject, {{a, b, c, d, e}});
    ptx::exit();
}

// The hardware interleaves cores, and a waiting one is not parked, so these have nothing to do.
GPUASC_INLINE void switch_point(Site) {}
GPUASC_INLINE constexpr bool watching() { return false; }
template <class U> GPUASC_INLINE void saw(const U*, U) {}
GPUASC_INLINE void changed() {}

// A running kernel cannot be killed, so every loop comes here now and then to see whether it should end.
GPUASC_INLINE void tick(Site site) {
    Core& me = core();
    if (++me.ticks % 16 != 0) return;
    const Shared& shared = *launch().shared;
    if (hw::load(&shared.fault.state) != no_report) ptx::exit();
    const uint64_t progress = hw::load(&shared.progress), now = ptx::nanoseconds();
    if (me.deadline == 0 || progress != me.progress) {
        me.progress = progress;
        me.deadline = now + launch().timeout_ns;
    } else if (now > me.deadline) {
        fail(Fault::timeout, site, "", launch().cores - launch().resident > hw::load(&shared.queue));
    }
}

// For a user's C++: each round of each loop, and each UB array.
GPUASC_INLINE void loop_round(Site site) { tick(site); }
GPUASC_INLINE void poison_ub(char* memory, uint64_t bytes) { poison(memory, bytes); }

template <int words> class While {
public:
    GPUASC_INLINE explicit While(Site site) : site(site) {}

    template <class... Steering> GPUASC_INLINE void again(Steering...) {
        if (round % 16 == 0) tick(site);
        // With nothing but memory to change its course, a long loop is a wait: leave the bus to the others.
        if (words == 0 && round >= 16) __nanosleep(200);
        ++round;
    }

private:
    Site site;
    uint32_t round = 0;
};

struct Parameters {
    Launch launch;
    Region regions[GPUASC_REGIONS];
    uint64_t arguments[GPUASC_ARGUMENT_BYTES / 8];
};

}  // namespace gpuasc

// Outside our namespace, where our names cannot hide the user's.
GPUASC_INLINE void gpuasc_run_core(const char* arguments);

extern "C" __global__ void __launch_bounds__(gpuasc::threads_per_block) gpuasc_entry(const gpuasc::Parameters given) {
    using namespace gpuasc;
    if (threadIdx.x == 0) {
        block_launch = given.launch;
        if (given.launch.regions == nullptr) block_launch.regions = block_regions;
        GPUASC_UNROLL
        for (int i = 0; i < GPUASC_REGIONS; ++i) block_regions[i] = given.regions[i];
    }
    __syncthreads();
    if (slot() >= given.launch.resident) return;
    Shared& shared = *given.launch.shared;
    for (uint64_t block = slot(); block < given.launch.cores;) {
        core() = {};
        core().block = uint32_t(block);
        core().registers.saturate = given.launch.saturate;
        if (!GPUASC_LOADED) poison(ub_start(), given.launch.ub_bytes);
        gpuasc_run_core(reinterpret_cast<const char*>(given.arguments));
        if (GPUASC_LOOPS) hw::store(&shared.progress, block + 1);
        if (given.launch.resident == given.launch.cores || hw::load(&shared.fault.state) != no_report) return;
        block = given.launch.resident + atomic<Op::add>(&shared.queue, uint64_t(1));
    }
}

// Follows the kernel's source.
#define GPUASC_ENTRY(...) \
    GPUASC_INLINE void gpuasc_run_core(const char* arguments) { gpuasc::invoke(__VA_ARGS__, arguments); }
