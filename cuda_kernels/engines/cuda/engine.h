// Cores on a GPU. A fault ends its thread and is recorded, since a trap would ruin the context.
//
// The launch's block shape says what a core is, so one build serves both ways:
//   (n, 1)  n cores of one thread each
//   (1, n)  one core. Its first thread runs the kernel, and the others do its tiles: see workers.h.
//           They are also its SIMT threads, if it has any: see thread_call.h.
// Either way threadIdx.x picks the core within the block.
//
// The build defines GPUASC_REGIONS, GPUASC_ARGUMENT_BYTES, GPUASC_LOOPS if a core could run for ever, GPUASC_TILES
// if it has UB, GPUASC_RECURSES if its stack needs watching, and GPUASC_CORES_PER_BLOCK, the n of the first shape.
#pragma once

#include "cuda_kernels/core/ub.h"
#include "cuda_kernels/engines/cuda/workers.h"

#if GPUASC_THREADS
#include "cuda_kernels/engines/cuda/thread_call.h"
#endif

namespace gpuasc {

struct Core {
    Registers registers;
    uint32_t block, ticks, ub_arrays;
    uint32_t ub_used;             // bytes from ub_start() that have been poisoned
    uint64_t progress, deadline;  // the launch's progress when last seen to change, and when to give up on it
#if GPUASC_RECURSES
    int64_t stack_start;
#endif
#if GPUASC_LOADED
    TensorState tensors;
#endif
};

// In shared memory because the vendor's calls take no context, and CUDA has no thread_local.
extern __shared__ Core block_cores[];
__shared__ Launch block_launch;
__shared__ Region block_regions[GPUASC_REGIONS];

constexpr size_t shared_bytes_in_any_block =
    sizeof block_launch + sizeof block_regions + sizeof block_job + sizeof block_scratch;
static_assert(GPUASC_THREADS || shared_bytes_in_any_block + GPUASC_CORES_PER_BLOCK * sizeof(Core) <= 48 << 10,
              "Core has outgrown a block's shared memory, for the launches in which a core is a thread");

GPUASC_INLINE Core& core() { return block_cores[threadIdx.x]; }
GPUASC_INLINE const Launch& launch() { return block_launch; }
GPUASC_INLINE uint64_t slot() { return uint64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
GPUASC_INLINE char* ub_start() { return launch().ub + slot() * launch().ub_bytes; }

// Ends the caller, once the launch has a fault or is cancelled.
[[noreturn]] GPUASC_INLINE void stop() {
#if GPUASC_THREADS
    abandon_threads();
#endif
    ptx::exit();
}

[[noreturn]] __noinline__ void fail(Fault fault, Site site, const char* subject = "", int64_t a = 0, int64_t b = 0,
                                    int64_t c = 0, int64_t d = 0, int64_t e = 0) {
    Report& report = launch().shared->fault;
    if (file(report, fault, core().block, site, subject, {{a, b, c, d, e}})) {
#if GPUASC_THREADS
        if (in_thread()) report.thread = thread_number() + 1;
#endif
    }
    stop();
}

// The hardware interleaves cores, and a waiting one is not parked, so these have nothing to do.
GPUASC_INLINE void switch_point(Site) {}
GPUASC_INLINE constexpr bool watching() { return false; }
template <class U> GPUASC_INLINE void saw(const U*, U) {}
GPUASC_INLINE void changed() {}

GPUASC_NOINLINE void end_if_due(Site site) {
    // SIMT threads share these two. One that finds the new progress must not find the old deadline, hence the order.
    // A fence would do that too, but with one in the kernel, the assembler has every atomic return its result.
    volatile uint64_t &last_progress = core().progress, &deadline = core().deadline;
    const Shared& shared = *launch().shared;
    if (hw::load(&shared.fault.state) != no_report) stop();
    const uint64_t progress = hw::load(&shared.progress), now = ptx::nanoseconds();
    if (progress != last_progress || deadline == 0) {
        deadline = now + launch().timeout_ns;
        last_progress = progress;
    } else if (now > deadline) {
#if GPUASC_THREADS
        if (threads_are_queued()) fail(Fault::timeout_with_queued_threads, site, "", block_call.count, worker_count());
#endif
        fail(Fault::timeout, site, "", launch().cores - launch().resident > hw::load(&shared.queue));
    }
}

// A running kernel cannot be killed, so every loop comes here, and now and then looks whether it should end.
GPUASC_INLINE void tick(Site site) {
#if GPUASC_THREADS
    __shared__ uint8_t ticks[GPUASC_MOST_THREADS];
    if (++ticks[threadIdx.y] % 64 == 0) end_if_due(site);
#else
    if (++core().ticks % 16 == 0) end_if_due(site);
#endif
}

// For each round of each loop in a user's C++.
GPUASC_INLINE void loop_round(Site site) { tick(site); }

// In a source with threads, with a count that belongs to the calling function.
GPUASC_INLINE void loop_round(Site site, uint32_t& rounds) {
    if (++rounds == 64) end_if_due(site), rounds = 0;
}

// Where the calling function's frame lies in the thread's stack.
GPUASC_INLINE int64_t stack_position() {
    volatile uint64_t marker = 0;
    return __cvta_generic_to_local(const_cast<uint64_t*>(&marker));
}

// Starts each function of a user's that may call itself. A real overflow of the stack would ruin the context.
GPUASC_INLINE void recursive_call(Site site) {
    tick(site);  // the compiler may have turned the recursion into a loop
#if GPUASC_RECURSES
    const int64_t depth = stack_position() - core().stack_start;
    if (uint64_t(depth < 0 ? -depth : depth) > launch().stack_bytes) fail(Fault::stack_full, site);
#endif
}

// Every byte of UB comes here before its first use. The host may have reserved less than the chip has for a user's
// C++; a core that needs more stops the launch, and the host runs it again with more.
GPUASC_NOINLINE void poison_ub(char* memory, uint64_t bytes) {
    const uint64_t end = memory + bytes - ub_start();
    if (end > core().ub_used) core().ub_used = uint32_t(end);
    if (GPUASC_LOADED && end > launch().ub_bytes) {
        atomic<Op::max>(&launch().shared->ub_used, end);
        hw::cas<uint32_t>(&launch().shared->fault.state, no_report, report_cancelled);
        stop();
    }
    spread(bytes / 16, [memory](int64_t i) { poison(memory + 16 * i, 16); });
}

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

// The host reads this, to give each block the shared memory for its cores.
extern "C" {
__device__ uint32_t gpuasc_core_bytes = sizeof(gpuasc::Core);
}

extern "C" __global__ void __launch_bounds__(GPUASC_MOST_THREADS) gpuasc_entry(const gpuasc::Parameters given) {
    using namespace gpuasc;
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        if (GPUASC_TILES) block_job.run = nullptr;
#if GPUASC_THREADS
        block_call.running = block_call.leader_is_thread = block_call.stopped = false;
#endif
        block_launch = given.launch;
        if (given.launch.regions == nullptr) block_launch.regions = block_regions;
        GPUASC_UNROLL
        for (int i = 0; i < GPUASC_REGIONS; ++i) block_regions[i] = given.regions[i];
    }
    __syncthreads();
    if (GPUASC_TILES && threadIdx.y != 0) return work_for_core();
    if (slot() >= given.launch.resident) return;
    Shared& shared = *given.launch.shared;
    for (uint64_t block = slot(); block < given.launch.cores;) {
        core() = {};
        core().block = uint32_t(block);
        core().registers.saturate = given.launch.saturate;
#if GPUASC_RECURSES
        core().stack_start = stack_position();
#endif
        if (GPUASC_TILES && !GPUASC_LOADED) poison_ub(ub_start(), given.launch.ub_bytes);
        gpuasc_run_core(reinterpret_cast<const char*>(given.arguments));
        if (GPUASC_TILES && GPUASC_LOADED && core().ub_used > hw::load(&shared.ub_used)) {
            atomic<Op::max>(&shared.ub_used, uint64_t(core().ub_used));
        }
        if (GPUASC_LOOPS) hw::store(&shared.progress, block + 1);
        if (given.launch.resident == given.launch.cores || hw::load(&shared.fault.state) != no_report) return;
        block = given.launch.resident + atomic<Op::add>(&shared.queue, uint64_t(1));
    }
}

// Follows the kernel's source.
#define GPUASC_ENTRY(...) \
    GPUASC_INLINE void gpuasc_run_core(const char* arguments) { gpuasc::invoke(__VA_ARGS__, arguments); }
