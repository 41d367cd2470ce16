// SIMT threads on a GPU, for core/threads.h. thread_call.h runs them.
//
// The build defines GPUASC_THREADS_POLL as 0 if no thread can wait for the scalar code.
#pragma once

#include "cuda_kernels/engines/cuda/engine.h"
#include "cuda_kernels/engines/cuda/nvrtc_std.h"

namespace gpuasc {

GPUASC_INLINE Dim3 thread_shape() { return {block_call.shape[0], block_call.shape[1], block_call.shape[2]}; }

GPUASC_INLINE Dim3 thread_index() {
    const uint32_t number = thread_number(), width = block_call.shape[0], height = block_call.shape[1];
    if (number < width) return {number, 0, 0};
    return {number % width, number / width % height, number / width / height};
}

// A thread does not go on with values that a faulted one should have given it.
GPUASC_INLINE void stop_if_another_has() {
    if (block_call.stopped) stop();
}

// ---- UB that threads declare. They all reach a declaration at once, and one of them must place the array.

struct PlacedArrays {
    static constexpr uint32_t most = 16;  // any others are looked up under the lock

    struct {
        uint32_t declaration;
        const char* function;
        char* start;
    } arrays[most];
    volatile uint32_t count;
    uint32_t lock;
};

__shared__ PlacedArrays block_placed;

// Threads could not poison UB as they come to it without overwriting each other's stores.
GPUASC_INLINE void use_all_declared_ub() {
    const Region last = ub_near(ub_start() + launch().ub_bytes);
    use_ub(last.base + last.bytes);
}

// `place` finds the array or makes it. While a call is running, only one thread at a time may do that.
template <class Place> GPUASC_INLINE char* place_in_turn(uint32_t declaration, const char* function, Place place) {
    PlacedArrays& placed = block_placed;
    bool locked = false;
    for (uint32_t seen = 0; block_call.running;) {
        const uint32_t count = placed.count;
        __threadfence_block();
        for (; seen < count; ++seen) {
            if (placed.arrays[seen].declaration != declaration || placed.arrays[seen].function != function) continue;
            if (locked) atomicExch(&placed.lock, 0u);
            return placed.arrays[seen].start;
        }
        if (locked) break;
        locked = atomicExch(&placed.lock, 1u) == 0;
        if (!locked) stop_if_another_has(), __nanosleep(100);
    }
    char* const start = place();
    if (!locked) return start;
    use_all_declared_ub();
    if (const uint32_t count = placed.count; count < placed.most) {
        placed.arrays[count] = {declaration, function, start};
        __threadfence_block();
        placed.count = count + 1;
    }
    __threadfence_block();
    atomicExch(&placed.lock, 0u);
    return start;
}

// ---- A quick way round the search for a pointer's array: most lines of a source use one array throughout a call.

// Each is filled once in a call, `bytes` last, so a reader needs no lock.
struct KnownArray {
    volatile uint64_t bytes;
    volatile unsigned long long base;
};

constexpr uint32_t known_array_count = 8;

__shared__ KnownArray block_known[known_array_count];

GPUASC_INLINE bool is_in_ub(const volatile void* p);

template <class T> GPUASC_NOINLINE void check_and_remember(const T* p, KnownArray& known, Site site) {
    const bool in_ub = is_in_ub(p);
    if (in_ub) bound<Space::ub>(p, site).element(site);
    else bound<Space::gm>(p, site).element(site);
    if (known.base != 0) return;
    const Region array = in_ub ? ub_near(p) : region_near(p);
    if (atomicCAS(const_cast<unsigned long long*>(&known.base), 0, uintptr_t(array.base)) == 0)
        known.bytes = array.bytes;
}

template <class T> GPUASC_INLINE T* checked_element(T* p, Site site) {
    KnownArray& known = block_known[uint32_t(site.line) % known_array_count];
    const uint64_t bytes = known.bytes, offset = uintptr_t(p) - known.base;
    if (offset >= (bytes & -sizeof(T)) || offset % sizeof(T) != 0) check_and_remember(p, known, site);
    return hw::in_main_memory(p);
}

// ---- Starting and finishing

GPUASC_NOINLINE void join_threads() {
    if (needs_leaders_warp()) {
        block_call.leader_is_thread = true;
        block_job.run();
        block_call.leader_is_thread = false;
    }
    finish_job();
    block_call.running = false;
    stop_if_another_has();
}

GPUASC_INLINE void finish_threads(Site) {
    if (block_call.running && !in_thread()) join_threads();
}

template <class Body> GPUASC_INLINE void start_threads(Dim3 shape, const Body& body, Site site) {
    static_assert(sizeof(Body) <= sizeof block_scratch,
                  "unsupported: more than 4 KiB of arguments in a vf call on a GPU; use the native backend");
    const uint32_t count = shape.x * shape.y * shape.z, rounded = (count + warp_size - 1) / warp_size * warp_size;
    if (launch().block_on_trial && count > worker_count()) fail(Fault::block_too_small, site, "", count, blockDim.y);
    if (core().ub_arrays != 0) use_all_declared_ub();
    block_placed.count = block_placed.lock = 0;
    for (KnownArray& known : block_known) known.bytes = 0, known.base = 0;
    ThreadCall& call = block_call;
    call.shape[0] = shape.x, call.shape[1] = shape.y, call.shape[2] = shape.z;
    call.count = count, call.warps_taken = 0;
    call.cuda_threads = rounded < blockDim.y ? rounded : blockDim.y;
    call.running = true;
    construct_at(block_scratch, body);
    start_job(run_threads<Body>);
    // During a call the leader would have to do its copies alone.
    if (!GPUASC_THREADS_POLL) join_threads();
}

GPUASC_INLINE void thread_barrier(Site site) {
    if (block_call.count > blockDim.y) fail(Fault::block_too_small, site, "", block_call.count, blockDim.y);
    wait_for_turn(at_barrier);
    stop_if_another_has();
}

// ---- Active lanes
//
// On the chip, lanes rejoin at the end of a branch or a loop. CUDA promises no such thing, so __activemask() is of no
// use. Instead all the lanes of a warp meet before each warp call, and those that are least far on go first.
//
// gpuasc/source/lane_places.py has each lane note its position in the text. A function or a loop is a scope, which the
// lanes at one position enter together, and those lanes then come before all that are outside it. So a place is a
// position, below a top byte that falls as scopes get deeper.

constexpr uint32_t one_scope = 1 << 24, last_position = one_scope - 1;

GPUASC_INLINE void lane_at(uint32_t position) {
    block_places[threadIdx.y] = (block_places[threadIdx.y] & ~last_position) | position;
}

// For an argument that has calls of its own: the outer call comes after it.
template <class T> GPUASC_INLINE T&& lane_at(uint32_t position, T&& argument) {
    lane_at(position);
    return static_cast<T&&>(argument);
}

// Returns the active lanes.
GPUASC_INLINE uint32_t meet_warp() {
    const uint32_t lanes = wait_for_turn(block_places[threadIdx.y]);
    stop_if_another_has();
    return lanes;
}

// Code with warp calls also counts on the lanes of a warp being in step wherever other threads could tell.
GPUASC_INLINE uint32_t thread_step(Site) { return GPUASC_WARPS ? meet_warp() : 0; }

// A warp makes one load for all its lanes, so those that read one address get one value, even if it is changing.
template <class T> GPUASC_INLINE T same_for_warp(uint32_t lanes, const volatile void* address, T value) {
    if (!GPUASC_WARPS) return value;
    const uint32_t peers = __match_any_sync(lanes, static_cast<unsigned long long>(uintptr_t(address)));
    return bit_cast<T>(Bits<T>(__shfl_sync(peers, static_cast<unsigned long long>(bits(value)), __ffs(peers) - 1)));
}

// gpuasc/source/volatile_reads.py puts this round each expression that may read volatile memory. Most do not.
template <class T> GPUASC_INLINE constexpr T&& read_at(uint32_t, T&& other) { return static_cast<T&&>(other); }

template <class T, class = std::enable_if_t<!__is_class(T) && !__is_union(T)>>
GPUASC_INLINE T read_at(uint32_t position, volatile T& word) {
    if (!in_thread() || __isLocal(const_cast<const T*>(&word))) return word;
    const uint32_t place = block_places[threadIdx.y];
    lane_at(position);
    const uint32_t lanes = meet_warp();
    block_places[threadIdx.y] = place;
    return same_for_warp(lanes, &word, word);
}

class WarpScope {
public:
    GPUASC_INLINE WarpScope() : outer(block_places[threadIdx.y]) {
        if (!in_thread()) return;
        meet_warp();
        block_places[threadIdx.y] = outer < one_scope ? 0 : (outer & ~last_position) - one_scope;
    }
    GPUASC_INLINE ~WarpScope() { block_places[threadIdx.y] = outer; }

private:
    uint32_t outer;
};

using WarpLoop = WarpScope;

// No lane starts the next round of a loop while another is in this one.
struct WarpRound {
    GPUASC_INLINE ~WarpRound() {
        if (!in_thread()) return;
        lane_at(last_position);
        meet_warp();
        lane_at(0);
    }
};

// Every active lane must make the same calls of it.
class Warp {
public:
    template <class U> GPUASC_INLINE Warp(U value, Site) : lanes(meet_warp()), value(value), wide(sizeof(U) == 8) {}

    GPUASC_INLINE uint32_t active() const { return lanes; }
    GPUASC_INLINE uint32_t ballot() const { return __ballot_sync(lanes, value != 0); }

    GPUASC_INLINE uint64_t value_of(uint32_t lane) const {
        const uint64_t low = __shfl_sync(lanes, uint32_t(value), lane);
        const uint64_t high = wide ? __shfl_sync(lanes, uint32_t(value >> 32), lane) : 0;
        return lanes >> lane & 1 ? high << 32 | low : 0x7ffa7ffa7ffa7ffa;  // poison, as on a CPU
    }

private:
    uint32_t lanes;
    uint64_t value;
    bool wide;
};

}  // namespace gpuasc
