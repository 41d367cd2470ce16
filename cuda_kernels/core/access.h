// A core's scalar accesses to memory: checked, ordered, and visible to the engine.
#pragma once

// 1 for a user's C++, whose pointers are plain ones.
#ifndef GPUASC_LOADED
#define GPUASC_LOADED 0
#endif

// 1 for a source with SIMT threads.
#ifndef GPUASC_THREADS
#define GPUASC_THREADS 0
#endif

#include "cuda_kernels/core/shadow.h"

// 0 promises that no core can learn of another's progress, so that nothing needs a fence.
#ifndef GPUASC_COMMUNICATES
#define GPUASC_COMMUNICATES 1
#endif

namespace gpuasc {

#if defined(__CUDACC_RTC__) && GPUASC_THREADS
GPUASC_INLINE void finish_threads(Site);  // see core/threads.h
#elif defined(__CUDACC_RTC__)
GPUASC_INLINE void finish_threads(Site) {}
#endif

enum class Space { gm, ub };

// The allocation that starts last at or before an address.
GPUASC_INLINE Region region_near(const void* address) {
    const Region* first = launch().regions;
    for (uint32_t count = launch().region_count; count > 1; count -= count / 2) {
        if (first[count / 2].base <= address) first += count / 2;
    }
    return *first;
}

GPUASC_INLINE Region ub_near(const void* address) { return ub_array_near(ub_start(), core().ub_arrays, address); }

// A user's C++ pays only for the UB that it uses. This poisons what lies between the core's high-water mark and `end`,
// which must be within the chip's UB. It comes before any access that could pass the mark.
GPUASC_INLINE void use_ub(const char* end) {
    char* const mark = ub_start() + core().ub_used;
    if (GPUASC_LOADED && end > mark) poison_ub(mark, whole_blocks(end - mark));
}

#ifndef __CUDACC_RTC__
// For ThreadScheduler::recent: the array near an address, as far as it is ready for use. None during a check.
GPUASC_INLINE Region array_for_thread(const void* address) {
    if (tracing() || following()) return {};
    if (uintptr_t(address) - uintptr_t(ub_start()) >= launch().ub_bytes) return region_near(address);
    const Region array = ub_near(address);
    const int64_t ready = ub_start() + core().ub_used - array.base;
    return {array.base, ready < 0 ? 0 : uint64_t(ready) < array.bytes ? ready : array.bytes};
}
#endif

// A pointer that knows its array, so that an access is caught even if it would land in another one.
template <class T, Space space> struct Pointer {
    using Element = T;

    T* base;
    int64_t size, at;

    GPUASC_INLINE Pointer operator+(int64_t count) const { return {base, size, int64_t(uint64_t(at) + count)}; }

    GPUASC_INLINE T* element(Site site) const {
        if (uint64_t(at) >= uint64_t(size)) overrun(sizeof(T), site);
        return hw::in_main_memory(base + at);
    }

    GPUASC_INLINE char* bytes(int64_t count, Site site, bool is_copied_in = false) const {
        if (uint64_t(at) > uint64_t(size) || uint64_t(count) > (size - at) * sizeof(T))
            overrun(count, site, is_copied_in);
        if constexpr (space == Space::ub) use_ub(reinterpret_cast<const char*>(base + at) + count);
        return hw::in_main_memory(reinterpret_cast<char*>(base + at));
    }

    GPUASC_INLINE void overrun(int64_t count, Site site, bool is_copied_in = false) const {
        if (!GPUASC_LOADED || space == Space::ub || !launch().slack) fault(count, site);
        if (GPUASC_TRACES && launch().slack_only_copied_in && !is_copied_in) fault(count, site);
        const int64_t asked = region_near(base).bytes, reserved = whole_blocks(asked) + 32;
        if (asked == 0 || at < 0 || at > reserved || at * int64_t(sizeof(T)) + count > reserved) fault(count, site);
        file(launch().shared->warning, Fault::out_of_bounds, core().block, site, "GM",
             {{int64_t(base), at, sizeof(T), count, asked}});
    }

    [[noreturn]] GPUASC_INLINE void fault(int64_t count, Site site) const {
        const int64_t start = space == Space::ub ? reinterpret_cast<char*>(base) - ub_start() : int64_t(base);
        const int64_t bytes =
            !GPUASC_LOADED ? size * sizeof(T) : (space == Space::ub ? ub_near(base) : region_near(base)).bytes;
        fail(Fault::out_of_bounds, site, space == Space::ub ? "UB" : "GM", start, at, sizeof(T), count, bytes);
    }
};

GPUASC_INLINE void require_multiple(const char* subject, int64_t value, int64_t unit, Site site) {
    if (value % unit != 0) fail(Fault::misaligned, site, subject, value, unit);
}

GPUASC_INLINE void require_range(const char* subject, int64_t value, int64_t low, int64_t high, Site site) {
    if (value < low || value > high) fail(Fault::out_of_range, site, subject, value, low, high);
}

template <Space space, class T> GPUASC_INLINE Pointer<T, space> bound(Pointer<T, space> p, Site) { return p; }

// A plain pointer belongs to the allocation that it points into.
template <Space space, class T> GPUASC_INLINE Pointer<T, space> bound(const volatile T* pointer, Site site) {
    const T* const p = const_cast<const T*>(pointer);
    const Region region = space == Space::gm ? region_near(p) : ub_near(p);
    const int64_t offset = int64_t(uintptr_t(p) - uintptr_t(region.base)), size = sizeof(T);
    if (uint64_t(offset) < region.bytes) require_multiple("the address in its allocation", offset, size, site);
    else if (offset % size != 0) Pointer<char, space>{region.base, int64_t(region.bytes), offset}.fault(size, site);
    return {reinterpret_cast<T*>(region.base), int64_t(region.bytes / size), offset / size};
}

// Not by decltype(bound(...)): NVRTC would then report this line, instead of the caller's, for every fault.
template <class P> struct Pointee {
    using type = typename P::Element;
};
template <class T> struct Pointee<T*> {
    using type = T;
};
template <class T> struct Pointee<const T*> : Pointee<T*> {};
template <class T> struct Pointee<volatile T*> : Pointee<T*> {};
template <class T> struct Pointee<const volatile T*> : Pointee<T*> {};
template <class P> using ElementOf = typename Pointee<P>::type;

GPUASC_INLINE void require_ub_block(const char* address, Site site) {
    require_multiple("the UB address", address - (GPUASC_LOADED ? ub_near(address).base : ub_start()), ub_block, site);
}

template <class T> GPUASC_INLINE Bits<T>* word_at(T* p) { return reinterpret_cast<Bits<T>*>(p); }

GPUASC_INLINE void order() {
    if (GPUASC_COMMUNICATES) hw::fence();
}

template <bool acquire, class T> GPUASC_INLINE T read_gm(T* p) {
    const Bits<T> value = acquire ? hw::load_acquire(word_at(p)) : hw::load(word_at(p));
    if (watching()) saw(word_at(p), value);
    return bit_cast<T>(value);
}

// A write that changes nothing is, to a waiting loop, a read.
template <class T> GPUASC_INLINE void note_write(T* p, T old, T now) {
    if (bits(old) == bits(now)) saw(word_at(p), bits(old));
    else changed();
}

template <class T> GPUASC_INLINE void write_ub(T* p, T value) {
    if (watching() && bits(*p) != bits(value)) changed();
    *p = value;
}

template <class T> GPUASC_INLINE void trace_scalar(Kind kind, T* p, Site site, uint64_t value = 0) {
    if (tracing()) record(kind, scalar_pipe, site, {uint64_t(p), sizeof(T), value, 0, 0, type_code<T>, Flag::valued});
}

template <bool uncached, class T, Space space> GPUASC_INLINE T load(Pointer<T, space> p, Site site) {
    T* const address = p.element(site);
    if constexpr (space == Space::gm) switch_point(site);
    GPUASC_FOLLOW(read, address, sizeof(T), site);
    if constexpr (space == Space::ub) return trace_ub(Kind::ub_read, scalar_pipe, address, sizeof(T), site), *address;
    trace_scalar(uncached ? Kind::load_dev : Kind::load, address, site);
    return read_gm<uncached>(address);
}

template <bool uncached, class T, Space space> GPUASC_INLINE void store(Pointer<T, space> p, T value, Site site) {
    T* const address = p.element(site);
    if constexpr (space == Space::ub) {
        GPUASC_FOLLOW(write, address, sizeof(T), site);
        trace_ub(Kind::ub_write, scalar_pipe, address, sizeof(T), site);
        return write_ub(address, value);
    }
    switch_point(site);
    if (uncached && tracing()) pace(site);
    GPUASC_FOLLOW(write, address, sizeof(T), site);
    trace_scalar(uncached ? Kind::store_dev : Kind::store, address, site, bits(value));
    if (watching()) note_write(address, bit_cast<T>(hw::load(word_at(address))), value);
    if (uncached && GPUASC_COMMUNICATES) hw::store_release(word_at(address), bits(value));
    else hw::store(word_at(address), bits(value));
}

template <Op op, class T> GPUASC_INLINE T apply_atomic(T* p, T value, T compare) {
#ifndef __CUDACC_RTC__
    if (core().seeded) {  // one thread runs all the cores, and a locked instruction is slow
        const T old = bit_cast<T>(hw::load(word_at(p)));
        hw::store(word_at(p), bits(combine<op>(old, value, compare)));
        return old;
    }
#endif
    return atomic<op>(p, value, compare);
}

template <Op op, class T> GPUASC_INLINE T scalar_atomic(Pointer<T, Space::gm> p, T value, T compare, Site site) {
    T* const address = p.element(site);
    switch_point(site);
    if (tracing()) pace(site);
    GPUASC_FOLLOW(update, address, sizeof(T), op, site);
    order();
    const T old = apply_atomic<op>(address, value, compare);
    order();
    if (watching()) note_write(address, old, combine<op>(old, value, compare));
    if (tracing()) {
        const uint8_t flags = bits(old) == bits(combine<op>(old, value, compare)) ? Flag::unchanged : 0;
        const Facts facts = {uint64_t(address), sizeof(T), bits(value), bits(old), uint8_t(op), type_code<T>, flags};
        return bit_cast<T>(Bits<T>(record(Kind::atomic, scalar_pipe, site, facts)));
    }
    return old;
}

}  // namespace gpuasc
