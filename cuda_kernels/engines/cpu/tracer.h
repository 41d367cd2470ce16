// The host's half of core/trace.h. Events go into buffers that gpuasc/backends/native/tracer.py owns and empties.
// Nothing here may call memcpy, which is wrapped in a user's C++.
#pragma once

namespace gpuasc {

GPUASC_INLINE bool tracing() { return launch().trace != nullptr; }

GPUASC_INLINE const void* caller(const Core& me, uint32_t i) {
    return i < me.depth ? me.callers[(me.depth - 1 - i) % 16] : nullptr;
}

GPUASC_INLINE uint16_t site_number(Trace& t, const Core& me, Site site) {
    uint64_t hash = uint64_t(site.file) * 31 + site.line;
    for (uint32_t i = 0; i < 4; ++i) hash = hash * 31 + uint64_t(caller(me, i));
    for (uint64_t slot = hash * 0x9e3779b97f4a7c15 >> 47;; ++slot) {
        uint16_t& entry = t.slots[slot % site_slots];
        if (entry == 0) {
            if (t.site_count == most_sites) return t.full = true, 0;
            Path& path = t.sites[t.site_count];
            path.site.file = site.file, path.site.line = site.line;
            for (uint32_t i = 0; i < 4; ++i) path.callers[i] = caller(me, i);
            entry = uint16_t(++t.site_count);
        }
        const Path& path = t.sites[entry - 1];
        bool same = path.site.file == site.file && path.site.line == site.line;
        for (uint32_t i = 0; i < 4; ++i) same &= path.callers[i] == caller(me, i);
        if (same) return entry - 1;
    }
}

GPUASC_INLINE void copy_bytes(volatile char* to, const char* from, uint64_t bytes) {
    using Word __attribute__((aligned(1))) = uint64_t;
    uint64_t at = 0;
    for (; at + 8 <= bytes; at += 8) *(volatile Word*)(to + at) = *(const Word*)(from + at);
    for (; at < bytes; ++at) to[at] = from[at];
}

GPUASC_INLINE void append(Trace& t, const Event& event) {
    t.full |= t.event_count == t.most_events;
    if (!t.full) copy_bytes((char*)(t.events + t.event_count++), (const char*)&event, sizeof event);
}

GPUASC_INLINE void settle_store(Trace& t) {
    if (t.store.bytes == 0) return;
    if (t.store.bytes <= 8) {
        copy_bytes((char*)&t.store.value, (const char*)t.store.address, t.store.bytes);
        t.store.flags |= Flag::valued;
    }
    append(t, t.store);
    t.store.bytes = 0;
}

__attribute__((noinline)) GPUASC_OUTLINE void record(Kind kind, int pipe, Site site, const Facts& f) {
    Core& me = core();
    Trace& t = *launch().trace;
    settle_store(t);
    if (vector_pipe(pipe) < 0) return;
    const bool accesses = kind <= Kind::ub_write;
    const uint8_t flags = f.flags | (accesses ? me.call & (Flag::tensor_call | Flag::continues) : 0);
    const Event event = {me.block,
                         site_number(t, me, site),
                         kind,
                         uint8_t(vector_pipe(pipe)),
                         f.mode,
                         f.type,
                         flags,
                         0,
                         uint32_t(f.bytes),
                         int64_t(f.address),
                         f.value,
                         f.other};
    if (accesses && me.call != 0) me.call |= Flag::continues;
    if (kind == Kind::store && !(flags & Flag::valued)) copy_bytes((char*)&t.store, (const char*)&event, sizeof event);
    else append(t, event);
}

// Adds bytes to the trace's data, in a whole number of words, and says where.
__attribute__((noinline)) GPUASC_OUTLINE uint64_t keep(const char* from, uint64_t bytes) {
    Trace& t = *launch().trace;
    const uint64_t at = t.data_bytes;
    t.full |= at + bytes > t.most_data;
    if (t.full) return 0;
    copy_bytes(t.data + at, from, bytes);
    t.data_bytes += (bytes + 7) / 8 * 8;
    return at;
}

// While one exists, the core's accesses are those of one instruction.
class Call {
public:
    GPUASC_INLINE explicit Call(bool tensor) : outer(core().call) { core().call |= open | tensor * Flag::tensor_call; }
    GPUASC_INLINE ~Call() { core().call = outer ? outer | (core().call & Flag::continues) : 0; }

private:
    static constexpr uint8_t open = 128;
    uint8_t outer;
};

// A traced burst is not interleaved with other cores, so that the trace's order is the order in GM.
class Undisturbed {
public:
    GPUASC_INLINE explicit Undisturbed(Site site) {
        if (tracing()) switch_point(site), core().preempt = false;
    }
    GPUASC_INLINE ~Undisturbed() {
        if (tracing()) core().preempt = true;
    }
};

}  // namespace gpuasc
