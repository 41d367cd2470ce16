// SIMT threads, between api/simt/ and an engine. Each engine's threads.h defines:
//
//   start_threads(shape, job, site)  calls job() in each thread, on a copy of its own. It may return before they end.
//   finish_threads(site)             waits for the threads of the core's last start_threads, if any are left.
//   in_thread()                      whether the caller is a thread, and not the core's scalar code.
//   thread_number()                  counted with x fastest
//   thread_index(), thread_shape()
//   thread_barrier(site)             waits for the threads of the block that have not ended.
//   thread_step(site)                comes before an atomic, a fence or an uncached access. Returns `lanes` for:
//   same_for_warp(lanes, address, v) makes the lanes that have just loaded from one address agree on its value.
//   Warp(value, site)                meets the lanes that are active at this call. active() has a bit for each,
//                                    ballot() for each whose value is not 0, and value_of(lane) is that lane's value.
//   WarpLoop, WarpRound              go around each loop that has such a meeting, and in its body.
//
// The build defines GPUASC_THREADS for a source with threads, and GPUASC_WARPS as 1 if it has warp calls.
#pragma once

#include "cuda_kernels/core/access.h"
#include "cuda_kernels/core/thread_types.h"

#ifdef __CUDACC_RTC__
#include "cuda_kernels/engines/cuda/threads.h"
#else
#include "cuda_kernels/engines/cpu/threads.h"
#endif

namespace gpuasc {

GPUASC_INLINE void require_thread(const char* name, Site site) {
    if (!in_thread()) fail(Fault::outside_threads, site, name);
}

GPUASC_INLINE bool is_in_ub(const volatile void* p) { return uintptr_t(p) - uintptr_t(ub_start()) < launch().ub_bytes; }

// A thread's pointer does not say which memory it points into.
template <class T> GPUASC_INLINE T* checked_for_thread(const volatile T* p, Site site) {
#ifdef __CUDACC_RTC__
    return checked_element(const_cast<T*>(p), site);
#else
    Region& recent = core().threads->recent_at(site.line);
    if (holds_element(recent, p, sizeof(T))) return const_cast<T*>(p);
    recent = array_for_thread(const_cast<T*>(p));
    if (!is_in_ub(p)) return bound<Space::gm>(p, site).element(site);
    T* const address = bound<Space::ub>(p, site).element(site);
    use_ub(reinterpret_cast<const char*>(address + 1));
    return address;
#endif
}

enum class Scope { block, chip };

GPUASC_INLINE void thread_fence(Scope scope, Site site) {
    // First, so that the lanes which meet at the fence learn of each other's.
    trace_thread_sync(scope == Scope::chip ? ThreadSync::chip_fence : ThreadSync::block_fence, 0, site);
    thread_step(site);
    hw::full_fence();
}

// Engines have no SIMT cache, so every path leads to memory. The path matters only to a check.
enum class CachePath { through, around };

template <class T> GPUASC_INLINE T thread_load(const volatile T* p, CachePath path, Site site) {
    T* const address = checked_for_thread(p, site);
    const uint32_t lanes = thread_step(site);
    GPUASC_FOLLOW(read, address, sizeof(T), site);
    trace_scalar(path == CachePath::around ? Kind::load_dev : Kind::load, address, site);
    using Word = typename Sized<(sizeof(T) < 8 ? sizeof(T) : 8)>::Unsigned;
    Pack<Word, sizeof(T) / sizeof(Word)> words;
    for (size_t i = 0; i < sizeof(T) / sizeof(Word); ++i)
        words.at[i] = same_for_warp(lanes, address, read_gm<false>(reinterpret_cast<Word*>(address) + i));
    return bit_cast<T>(words);
}

template <class T> GPUASC_INLINE void thread_store(volatile T* p, T value, CachePath path, Site site) {
    T* const address = checked_for_thread(p, site);
    thread_step(site);
    GPUASC_FOLLOW(write, address, sizeof(T), site);
    trace_scalar(path == CachePath::around ? Kind::store_dev : Kind::store, address, site);
    using Word = typename Sized<(sizeof(T) < 8 ? sizeof(T) : 8)>::Unsigned;
    const auto words = bit_cast<Pack<Word, sizeof(T) / sizeof(Word)>>(value);
    for (size_t i = 0; i < sizeof(T) / sizeof(Word); ++i) hw::store(reinterpret_cast<Word*>(address) + i, words.at[i]);
    if (watching()) changed();
}

// Drops the line of the SIMT cache that holds an address, or every line for 0.
GPUASC_INLINE void drop_thread_lines(uint64_t address, Site site) {
    thread_step(site);
    trace_thread_sync(ThreadSync::drop_lines, address, site);
}

// Two 16-bit floats, which an atomic updates as one word.
template <class T> constexpr bool is_pair = false;
template <class T> constexpr bool is_pair<Vector<Float16<T>, 2>> = true;

template <Op op, class T> GPUASC_INLINE T combine_any(T old, T value, T compare) {
    if constexpr (is_pair<T> && op != Op::cas) return {combine<op>(old.x, value.x), combine<op>(old.y, value.y)};
    else return combine<op>(old, value, compare);
}

// Returns the old value.
template <Op op, class T> GPUASC_INLINE T apply_thread_atomic(T* p, T value, T compare) {
    if constexpr (sizeof(T) == 2) {  // the other half of the word keeps its bits
        const uint64_t shift = uintptr_t(p) % 4 * 8;
        const auto step = [](uint32_t word, uint64_t operand) {
            const uint32_t at = uint32_t(operand >> 32);
            const T next = combine<op>(bit_cast<T>(uint16_t(word >> at)), bit_cast<T>(uint16_t(operand)));
            return (word & ~(0xffffu << at)) | uint32_t(bits(next)) << at;
        };
        uint32_t* const word = reinterpret_cast<uint32_t*>(uintptr_t(p) / 4 * 4);
        return bit_cast<T>(uint16_t(update(word, shift << 32 | bits(value), step) >> shift));
    } else if constexpr (is_pair<T> && (op == Op::exch || op == Op::cas)) {
        return bit_cast<T>(apply_atomic<op>(word_at(p), bits(value), bits(compare)));
    } else if constexpr (is_pair<T>) {
        const auto step = [](uint32_t old, uint32_t operand) {
            return bits(combine_any<op>(bit_cast<T>(old), bit_cast<T>(operand), T()));
        };
        return bit_cast<T>(update(word_at(p), bits(value), step));
    } else {
        return apply_atomic<op>(p, value, compare);
    }
}

// Unlike a scalar atomic, it orders no other access.
template <Op op, class T> GPUASC_INLINE T thread_atomic(volatile T* p, T value, T compare, Site site) {
    if (sizeof(T) == 8 && is_in_ub(p)) fail(Fault::unsupported, site, "the chip has no 64-bit atomics on UB");
    T* const address = checked_for_thread(p, site);
    thread_step(site);
    GPUASC_FOLLOW(update, address, sizeof(T), op, site);
    settle_stores();
    const T old = apply_thread_atomic<op>(address, value, compare);
    uint64_t seen = bits(old);  // only a trial of the checker's changes it
    if (tracing()) {
        const uint8_t flags = bits(old) == bits(combine_any<op>(old, value, compare)) ? Flag::unchanged : 0;
        seen = record(Kind::atomic, v_pipe, site,
                      {uint64_t(address), sizeof(T), bits(value), bits(old), uint8_t(op), 0, flags});
    }
    if (watching()) note_write(address, old, combine_any<op>(old, value, compare));
    // On the chip, the result of a 16-bit atomic is a plain load after the update.
    if (sizeof(T) != 2) return bit_cast<T>(Bits<T>(seen));
    T result = bit_cast<T>(hw::load(word_at(address)));
    GPUASC_FOLLOW(unreliable, &result, sizeof(T), Unreliable::atomic_result, site);
    return result;
}

}  // namespace gpuasc
