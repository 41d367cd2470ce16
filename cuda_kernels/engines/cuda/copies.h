// Moves the bytes of a copy on a GPU. All bursts go in one spread, and neighbouring threads take neighbouring pieces.
#pragma once

#include "cuda_kernels/core/access.h"
#include "cuda_kernels/core/tiles.h"

namespace gpuasc::dma {

constexpr bool joins_bursts = true;

// The hardware interleaves cores, so a copy need not be cut.
struct Cuts {
    GPUASC_INLINE explicit Cuts(int64_t) {}
    GPUASC_INLINE int64_t next(int64_t wanted, Site) { return wanted; }
};

// Calls move(gm, ub, number) for each of a burst's `pieces`, with the ends of that burst.
template <class Move> GPUASC_INLINE void each_piece(const Stretch& s, uint32_t pieces, Move move) {
    spread(s.bursts * pieces, [=](int64_t i) {
        const uint32_t burst = s.bursts == 1 ? 0 : uint32_t(i) / pieces;
        move(hw::in_main_memory(s.gm + burst * s.gm_stride), hw::in_main_memory(s.ub + burst * s.ub_stride),
             uint32_t(i) - burst * pieces);
    });
}

template <class U> GPUASC_INLINE void read_elements(char* to, const char* from, int bytes) {
#pragma unroll 1
    for (int at = 0; at < bytes; at += sizeof(U)) *(U*)(to + at) = hw::load((const U*)(from + at));
}

template <class U> GPUASC_INLINE void read(const Stretch& s) {
    each_piece(s, (s.length + 15) / 16, [length = int(s.length)](char* gm, char* ub, int number) {
        char *const to = ub + 16 * number, *const from = gm + 16 * number;
        const int bytes = length - 16 * number < 16 ? length - 16 * number : 16;
        const uint32_t alignment = uint32_t(uintptr_t(to) | uintptr_t(from)) | bytes;
        if (alignment % 16 == 0) hw::store_pack((uint64_t*)to, hw::load_pack((const uint64_t*)from));
        else if (alignment % sizeof(U) == 0) read_elements<U>(to, from, bytes);
        else read_elements<uint8_t>(to, from, bytes);
    });
}

template <Op op, class T, bool saturate> GPUASC_INLINE void write(const Stretch& s) {
    using Pieces = Copy<op, T, saturate>;
    const int64_t count = s.length / sizeof(T);
    each_piece(s, Pieces::most_pieces(count),
               [count](char* gm, char* ub, uint32_t number) { Pieces::piece((T*)gm, (const T*)ub, count, number); });
}

template <Op op, class T, bool saturate> GPUASC_INLINE auto writer() {
    return [](const Stretch& s) { write<op, T, saturate>(s); };
}

template <class Pad> GPUASC_INLINE void each_burst(int64_t count, Pad pad) { spread(count, pad); }

}  // namespace gpuasc::dma
