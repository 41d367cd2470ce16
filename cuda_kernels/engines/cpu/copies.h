// Moves the bytes of a copy on the host.
#pragma once

#include "cuda_kernels/core/access.h"
#include "cuda_kernels/core/tiles.h"
#include "cuda_kernels/engines/cpu/spread.h"

namespace gpuasc::dma {

constexpr bool joins_bursts = false;  // each is traced by itself

// Lets other cores run before a copy and at a few places within it, so that they can see it half done.
class Cuts {
public:
    GPUASC_INLINE explicit Cuts(int64_t total)
        : places(total < (int64_t(1) << 32) ? (total + unit - 1) / unit : 1 << 28) {}

    // How many of the `wanted` bytes may go now. The seed picks each distance, up to that of the whole copy.
    GPUASC_INLINE int64_t next(int64_t wanted, Site site) {
        if (left <= 0) {
            if (!tracing()) switch_point(site);  // a traced burst has had its switch
            left = core().preempt ? unit * (1 + int64_t(core().scheduler->draw(places))) : INT64_MAX - unit;
        }
        const int64_t allowed = (left + unit - 1) / unit * unit, bytes = wanted < allowed ? wanted : allowed;
        left -= bytes;
        return bytes;
    }

private:
    static constexpr int64_t unit = 16;

    uint32_t places;
    int64_t left = 0;
};

template <class U> __attribute__((noinline)) void read_elements(U* to, U* from, int64_t count) {
    int64_t done = 0;
    for (; done < count && watching(); ++done) write_ub(to + done, read_gm<false>(from + done));
    spread(count - done, [to = to + done, from = from + done](int64_t i) { to[i] = from[i]; });
}

// A core that seems to be waiting lists the words that it reads, so those are as wide as they can be.
template <class U> GPUASC_INLINE void read(const Stretch& s) {
    const uintptr_t alignment = uintptr_t(s.ub) | uintptr_t(s.gm) | s.length;
    if (alignment % 8 == 0) read_elements((uint64_t*)s.ub, (uint64_t*)s.gm, s.length / 8);
    else if (alignment % sizeof(U) == 0) read_elements((U*)s.ub, (U*)s.gm, s.length / sizeof(U));
    else read_elements((uint8_t*)s.ub, (uint8_t*)s.gm, s.length);
}

// In a seeded launch one thread runs all cores, so an atomic copy needs no atomic instructions.
template <Op op, class T, bool saturate> void write(const Stretch& s) {
    const int64_t count = s.length / sizeof(T);
    if (op == Op::exch || core().seeded) {
        spread(count, [to = (Bits<T>*)s.gm, from = (Bits<T>*)s.ub](int64_t i) {
            to[i] = bits(combine_copied<op, saturate>(bit_cast<T>(to[i]), bit_cast<T>(from[i])));
        });
    } else {
        using Pieces = Copy<op, T, saturate>;
        for (uint64_t piece = 0; piece < Pieces::most_pieces(count); ++piece)
            Pieces::piece((T*)s.gm, (T*)s.ub, count, piece);
    }
}

// All have one type, so the code that calls them is built once.
template <Op op, class T, bool saturate> GPUASC_INLINE auto writer() { return &write<op, T, saturate>; }

template <class Pad> GPUASC_INLINE void each_burst(int64_t, Pad pad) { pad(0); }

}  // namespace gpuasc::dma
