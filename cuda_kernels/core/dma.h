// Copies between GM and UB, once a chip's arguments have been turned into bytes.
#pragma once

#include "cuda_kernels/core/access.h"

// Bit n is set if the mode register can hold n. Leaving modes out shortens the build.
#ifndef GPUASC_MODES
#define GPUASC_MODES 0xffffffff
#endif

namespace gpuasc {

// What goes into the rest of the UB blocks that a burst occupies. The last puts the pad value on its left alone.
enum class Fill { poison, first_element, pad_value, left_only };

struct Bursts {
    int64_t count, length, gm_stride, ub_stride;
    Fill fill = Fill::poison;
    int64_t left = 0, right = 0;  // padding
};

struct Ends {
    char *gm, *ub;
    uint8_t type;             // the type_code of the elements in GM
    bool from_table = false;  // a constant of the source, which is in no allocation and cannot race
};

// What an engine moves in one go: some whole bursts, or a part of one.
struct Stretch {
    char *gm, *ub;
    int64_t bursts, length, gm_stride, ub_stride;
};

}  // namespace gpuasc

#if defined(__CUDACC_RTC__)
#include "cuda_kernels/engines/cuda/copies.h"
#elif !defined(GPUASC_INSTRUMENTED)
#include "cuda_kernels/engines/cpu/copies.h"
#endif

namespace gpuasc {

template <bool inward, class G, class U>
GPUASC_INLINE Ends checked_ends(Pointer<G, Space::gm> gm, Pointer<U, Space::ub> ub, const Bursts& b, uint8_t type,
                                Site site) {
    require_multiple("the length in bytes", b.length, sizeof(G), site);
    char* const local = ub.bytes((b.count - 1) * b.ub_stride + b.left + b.length + b.right, site);
    require_ub_block(local, site);
    return {gm.bytes((b.count - 1) * b.gm_stride + b.length, site, inward), local, type};
}

template <class U> void copy_in(Ends ends, const Bursts& b, Site site);
template <class U> void copy_out(Ends ends, const Bursts& b, Site site);

#ifndef GPUASC_INSTRUMENTED  // which links engines/cpu/hooks.cpp's optimised copy instead

// An outward burst keeps its operands, and in an atomic mode what GM held.
GPUASC_INLINE void trace_burst(Kind kind, char* gm, const char* ub, int64_t length, uint8_t type, Site site) {
    if (!tracing() || length == 0) return;
    const bool outward = kind == Kind::copy_out;
    const uint8_t mode = outward && (core().registers.mode & 7) ? core().registers.mode : 0;
    const uint64_t data = outward ? keep(ub, length) : 0;
    if (mode != 0) keep(gm, length);
    record(kind, outward ? mte3_pipe : mte2_pipe, site,
           {uint64_t(gm), uint64_t(length), data, uint64_t(ub - ub_start()), mode, type});
}

// How many bursts go in one stretch. Those that overlap go one by one, so that the last one stays.
GPUASC_INLINE int64_t bursts_at_once(const Bursts& b, bool overlap) {
    return dma::joins_bursts && !overlap && b.count * b.length < (int64_t(1) << 31) ? b.count : 1;
}

// Where a burst's padding on the right ends, from the start of the copy in UB.
GPUASC_INLINE int64_t padded_end(const Bursts& b, int64_t burst) {
    const bool packed = b.ub_stride == b.length && burst + 1 < b.count;  // the next burst follows at once
    const int64_t end = burst * b.ub_stride + b.left + b.length;
    return packed || b.fill == Fill::left_only ? end : whole_blocks(end + b.right);
}

template <class U> inline void pad_burst(char* ub, const Bursts& b, int64_t burst, Site site) {
    char* const start = ub + burst * b.ub_stride;
    char* const data = start + b.left;
    const int64_t end = data + b.length - ub, last = padded_end(b, burst);
    const U value = b.fill >= Fill::pad_value ? U(core().registers.pad_value) : *reinterpret_cast<U*>(data);
    const uint8_t flags = b.fill == Fill::poison ? Flag::undefined : 0;
    trace_ub(Kind::ub_write, mte2_pipe, start, b.left, site, 0, flags);
    trace_ub(Kind::ub_write, mte2_pipe, ub + end, last - end, site, 0, flags);
    [[maybe_unused]] const char* const model = b.fill == Fill::first_element ? data : nullptr;
    GPUASC_FOLLOW(pad, start, b.left, b.fill == Fill::poison, model, site);
    GPUASC_FOLLOW(pad, ub + end, last - end, b.fill == Fill::poison, model, site);
    for (char* p = start; p < data; p += sizeof(U)) write_ub(reinterpret_cast<U*>(p), value);
    for (int64_t at = end; at < last; at += sizeof(U)) {
        write_ub(reinterpret_cast<U*>(ub + at), b.fill == Fill::poison ? U(0x7ffa7ffa7ffa7ffa >> at % 2 * 8) : value);
    }
}

template <class U> void copy_in(Ends ends, const Bursts& b, Site site) {
    const int64_t together = bursts_at_once(b, b.ub_stride < padded_end(b, 0));
    const bool pads = b.left != 0 || b.right != 0 || b.length % ub_block != 0;
    dma::Cuts cuts(b.count * b.length);
    for (int64_t burst = 0; burst < b.count; burst += together) {
        char* const data = ends.ub + burst * b.ub_stride + b.left;
        char* const from = ends.gm + burst * b.gm_stride;
        const Undisturbed whole(site);
        GPUASC_FOLLOW(copy_in, data, from, b.length, site);
        if (ends.from_table) trace_ub(Kind::ub_write, mte2_pipe, data, b.length, site);
        else trace_burst(Kind::copy_in, from, data, b.length, ends.type, site);
        for (int64_t at = 0, bytes; at < b.length; at += bytes) {
            bytes = cuts.next(b.length - at, site);
            dma::read<U>({from + at, data + at, together, bytes, b.gm_stride, b.ub_stride});
        }
        if (pads) dma::each_burst(together, [=, ub = ends.ub](int64_t i) { pad_burst<U>(ub, b, burst + i, site); });
        if (burst % 16 == 15) tick(site);
    }
}

// `write` moves a stretch of elements of `size` bytes.
template <class Write> void write_bursts_by(Write write, int size, Ends ends, const Bursts& b, Site site) {
    require_multiple("the GM address in its buffer", ends.gm - region_near(ends.gm).base, size, site);
    require_multiple("the length in bytes", b.length, size, site);
    require_multiple("the GM stride", b.count > 1 ? b.gm_stride : 0, size, site);
    const int64_t together = bursts_at_once(b, b.gm_stride < b.length);
    dma::Cuts cuts(b.count * b.length);
    for (int64_t burst = 0; burst < b.count; burst += together) {
        char* const to = ends.gm + burst * b.gm_stride;
        char* const from = ends.ub + burst * b.ub_stride;
        const Undisturbed whole(site);
        GPUASC_FOLLOW(copy_out, to, from, b.length, site);
        trace_burst(Kind::copy_out, to, from, b.length, ends.type, site);
        for (int64_t at = 0, bytes; at < b.length; at += bytes) {
            bytes = cuts.next(b.length - at, site);
            write({to + at, from + at, together, bytes, b.gm_stride, b.ub_stride});
        }
        if (burst % 16 == 15) tick(site);
    }
    if (watching()) changed();
}

template <Op op, class T, bool saturate = false>
GPUASC_INLINE void write_bursts(Ends ends, const Bursts& b, Site site) {
    write_bursts_by(dma::writer<op, T, saturate>(), sizeof(T), ends, b, site);
}

// Does the copy if the mode register holds `mode`.
template <int mode> GPUASC_INLINE bool copy_in_mode(Ends ends, const Bursts& b, Site site) {
    constexpr int type = mode & 7;
    constexpr Op op = Op(mode >> 3);
    if constexpr (type >= 1 && type <= 6 && (GPUASC_MODES >> mode & 1)) {
        if (core().registers.mode == mode) {
            if constexpr (type == 1) write_bursts<op, float>(ends, b, site);
            else if constexpr (type == 3) write_bursts<op, int16_t>(ends, b, site);
            else if constexpr (type == 4) write_bursts<op, int32_t>(ends, b, site);
            else if constexpr (type == 5) write_bursts<op, int8_t>(ends, b, site);
            else if constexpr (type == 6) write_bursts<op, bfloat16_t>(ends, b, site);
            else if (core().registers.saturate) write_bursts<op, half, true>(ends, b, site);
            else write_bursts<op, half>(ends, b, site);
            return true;
        }
    }
    if constexpr (mode < 23) return copy_in_mode<mode + 1>(ends, b, site);
    else return false;
}

template <class U> void copy_out(Ends ends, const Bursts& b, Site site) {
    const int mode = core().registers.mode;
    if ((mode & 7) != 0) {
        if (!copy_in_mode<1>(ends, b, site)) fail(Fault::no_such_mode, site, "", mode & 7, mode >> 3);
    } else if (b.count == 1 || b.gm_stride % sizeof(U) == 0) {
        write_bursts<Op::exch, U>(ends, b, site);
    } else {
        write_bursts<Op::exch, uint8_t>(ends, b, site);
    }
}

#endif

// The plain copies take void*, so a raw pointer's type matters only to the checker.
template <class P> GPUASC_INLINE P untyped(P p) { return p; }
template <class T> GPUASC_INLINE uint8_t* untyped(T* p) { return (uint8_t*)p; }

template <bool inward, bool typed, class G, class U>
GPUASC_INLINE void copy(G gm, U ub, const Bursts& b, Site site, uint8_t type = type_code<ElementOf<G>>) {
    if constexpr (!typed && !same<void(G, U), void(decltype(untyped(gm)), decltype(untyped(ub)))>) {
        copy<inward, false>(untyped(gm), untyped(ub), b, site, type);
    } else if (b.count != 0 && b.length != 0) {
        static_assert(!typed || same<ElementOf<G>, ElementOf<U>>, "an _align copy needs two pointers of one type");
        const Ends ends = checked_ends<inward>(bound<Space::gm>(gm, site), bound<Space::ub>(ub, site), b, type, site);
        const Call call(false);
        if constexpr (inward) copy_in<Bits<ElementOf<G>>>(ends, b, site);
        else copy_out<Bits<ElementOf<G>>>(ends, b, site);
    }
}

}  // namespace gpuasc
