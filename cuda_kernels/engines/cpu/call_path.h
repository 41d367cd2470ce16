// What tells one site of a trace from another: the access or sync itself, and every call that led to it.
#pragma once

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

inline uint64_t mixed(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

// The return address of the user's function that is `level` calls out from the innermost, or null.
inline const void* caller(const Core& me, uint32_t level) {
    return level < me.depth ? me.callers[(me.depth - 1 - level) % 16] : nullptr;
}

// Two reads on one line, as a macro leaves them, have the same Site, but one may poll and the other not. A user's C++
// is built with frame pointers, so the return addresses on the stack tell them apart.
inline uint64_t with_return_addresses(uint64_t hash, const Core& me, void* innermost) {
    constexpr uintptr_t library_reach = 1 << 28;  // a word further than this from the first is no return address
    const uintptr_t* frame = static_cast<const uintptr_t*>(innermost);
    const uintptr_t first = frame[1];
    while (frame[1] - first + library_reach < 2 * library_reach) {
        hash = mixed(hash, frame[1]);
        if (frame[0] <= uintptr_t(frame) || frame[0] > uintptr_t(&me) - 16 || frame[0] % 8 != 0) break;
        frame = reinterpret_cast<const uintptr_t*>(frame[0]);
    }
    return hash;
}

inline bool is_scalar_read(Kind kind) { return kind == Kind::load || kind == Kind::load_dev || kind == Kind::atomic; }

// Never 0.
inline uint64_t call_path(const Core& me, Kind kind, Site site, void* frame) {
    uint64_t hash = mixed(uint64_t(site.file), uint64_t(uint32_t(site.line)) << 32);
    hash += uint8_t(kind);
    for (uint32_t level = 0; level < me.depth && level < 16; ++level) hash = mixed(hash, uint64_t(caller(me, level)));
    if (is_scalar_read(kind) && site.line >= 0 && me.launch->loaded) hash = with_return_addresses(hash, me, frame);
    return mixed(hash, 0) | 1;
}

}  // namespace gpuasc
