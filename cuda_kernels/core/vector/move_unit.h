// The vector pipe's instructions that only move elements about.
#pragma once

#include "cuda_kernels/core/vector/vector_unit.h"

namespace gpuasc {

// Element [i][j][k] of `dst` comes from the same of `src`. Steps are in bytes.
struct Grid {
    int64_t counts[3], dst_steps[3], src_steps[3], src_start;
};

struct Transposition {
    Span dst[16], src[16];
    int size, repeats, dst_stride, src_stride;
    bool dst_high, src_high;  // for bytes: which half of each block
};

struct Merge {
    Span lists[4];
    int lengths[4];  // in entries
    Element score;
    bool stops;  // as soon as one list is used up
};

GPUASC_APART void move_grid(Span dst, Span src, int size, const Grid&, Site);
GPUASC_APART void transpose(const Transposition&, Site);
GPUASC_APART void gather(const Operand& dst, Span src, Span offsets, const Lanes&, Site);
GPUASC_APART void gather_blocks(const Operand& dst, Span src, Span offsets, int64_t repeats, Site);
// Of equal scores, that of the earlier list comes first. Returns 16 bits for what it took from each list.
GPUASC_APART uint64_t merge_lists(Span dst, const Merge&, Site);
// Highest first, in groups of `group`. Equal scores keep their order.
GPUASC_APART void sort_scores(Span dst, const Operand& scores, Span indices, int64_t count, int64_t group, Site);
// Packs the elements whose bit in `pattern` is set, and counts them. A scalar pattern is one byte, repeated.
GPUASC_APART int64_t compress(Span dst, const Operand& src, const Operand& pattern, int64_t length, int64_t repeats,
                              Site);

#ifndef GPUASC_INSTRUMENTED

class Mover {
public:
    GPUASC_INLINE Mover(int size, Site site) : call(true), runs(site), size(size), site(site) {}
    GPUASC_INLINE ~Mover() { GPUASC_FOLLOW(commit, site); }

    GPUASC_INLINE void move(const Span& dst, int64_t to, const Span& src, int64_t from) {
        put(dst, to, src, from, read_bits(src.any(from, size, site), size));
        runs.add({}, {src.address() + from, size});
    }

    // The caller has read `raw` from there, and traces that read.
    GPUASC_INLINE void put(const Span& dst, int64_t to, const Span& src, int64_t from, uint64_t raw) {
        char* const place = dst.own(to, size, site);
        GPUASC_FOLLOW(move, place, src, from, size, site);
        write_lane(place, size, raw);
        runs.add({place, size}, {});
    }

private:
    Call call;
    Runs runs;
    int size;
    Site site;
};

GPUASC_APART void move_grid(Span dst, Span src, int size, const Grid& g, Site site) {
    dst.require_aligned(ub_block, site), src.require_aligned(ub_block, site);
    Mover mover(size, site);
    for (int64_t i = 0; i < g.counts[0]; ++i) {
        for (int64_t j = 0; j < g.counts[1]; ++j) {
            for (int64_t k = 0; k < g.counts[2]; ++k) {
                mover.move(dst, i * g.dst_steps[0] + j * g.dst_steps[1] + k * g.dst_steps[2], src,
                           g.src_start + i * g.src_steps[0] + j * g.src_steps[1] + k * g.src_steps[2]);
            }
        }
    }
}

// Column c of the 16 source blocks becomes row c, of 16 elements. A row of 32-bit ones takes two blocks.
GPUASC_APART void transpose(const Transposition& t, Site site) {
    const int columns = t.size == 4 ? 8 : 16;
    Mover mover(t.size, site);
    for (int i = 0; i < 16; ++i) t.dst[i].require_aligned(ub_block, site), t.src[i].require_aligned(ub_block, site);
    for (int repeat = 0; repeat < t.repeats; ++repeat) {
        const int step = t.repeats == 1 ? 1 : repeat;  // a lone repeat is moved by the strides too
        const int64_t from = step * t.src_stride * ub_block + 16 * (t.size == 1 && t.src_high);
        const int64_t to = step * t.dst_stride * ub_block + 16 * (t.size == 1 && t.dst_high);
        uint32_t tile[16][16];
        for (int row = 0; row < 16; ++row) {
            const char* const block = t.src[row].any(from, columns * t.size, site);
            trace_vector_read(block, columns * t.size, site);
            for (int c = 0; c < columns; ++c) tile[c][row] = uint32_t(read_bits(block + c * t.size, t.size));
        }
        for (int c = 0; c < columns; ++c) {
            for (int row = 0; row < 16; ++row) {
                mover.put(t.dst[t.size == 4 ? 2 * c + row / 8 : c], to + row % columns * t.size, t.src[row],
                          from + c * t.size, tile[c][row]);
            }
        }
    }
}

GPUASC_APART void gather(const Operand& dst, Span src, Span offsets, const Lanes& lanes, Site site) {
    const int size = dst.type.size();
    dst.span.require_aligned(ub_block, site), offsets.require_aligned(ub_block, site);
    Mover mover(size, site);
    for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        const int end = lanes.end(repeat);
        const char* const row = offsets.any(4 * repeat * lanes.width, 4 * end, site);
        trace_vector_read(row, 4 * end, site);
        for (int lane = 0; lane < end; ++lane) {
            if (!lanes.has(repeat, lane)) continue;
            const int64_t from = read_bits(row + 4 * lane, 4);
            require_multiple("an offset of Gather", src.at + from, size, site);
            const int64_t to = dst.offset(repeat, lane, lanes.width);
            mover.move(dst.span, to, src, from);
            GPUASC_FOLLOW(depend, dst.span.address() + to, size, offsets, 32 * (repeat * lanes.width + lane), 32, site);
        }
    }
}

GPUASC_APART void gather_blocks(const Operand& dst, Span src, Span offsets, int64_t repeats, Site site) {
    const int size = dst.type.size();
    dst.span.require_aligned(ub_block, site), offsets.require_aligned(ub_block, site);
    Mover mover(size, site);
    const char* const row = offsets.any(0, 4 * 8 * repeats, site);
    trace_vector_read(row, 4 * 8 * repeats, site);
    for (int64_t block = 0; block < 8 * repeats; ++block) {
        const int64_t from = read_bits(row + 4 * block, 4), to = dst.offset(block / 8, block % 8 * ub_block / size, 0);
        require_multiple("an offset of Gatherb", src.at + from, ub_block, site);
        for (int at = 0; at < ub_block; at += size) mover.move(dst.span, to + at, src, from + at);
        GPUASC_FOLLOW(depend, dst.span.address() + to, ub_block, offsets, 32 * block, 32, site);
    }
}

GPUASC_APART uint64_t merge_lists(Span dst, const Merge& m, Site site) {
    dst.require_aligned(ub_block, site);
    Mover mover(8, site);
    int taken[4] = {};
    for (int i = 0; i < 4; ++i) m.lists[i].require_aligned(m.lengths[i] ? 8 : 1, site);
    for (int64_t done = 0;; ++done) {
        int best = -1;
        double highest = 0;
        for (int i = 0; i < 4; ++i) {
            if (taken[i] == m.lengths[i]) continue;
            const double score =
                decoded(read_bits(m.lists[i].any(8 * taken[i], 8, site), m.score.size()), m.score).real;
            if (best < 0 || score > highest || (score != score && highest == highest)) best = i, highest = score;
        }
        if (best < 0) break;
        mover.move(dst, 8 * done, m.lists[best], 8 * taken[best]);
        if (++taken[best] == m.lengths[best] && m.stops) break;
    }
    return taken[0] | uint64_t(taken[1]) << 16 | uint64_t(taken[2]) << 32 | uint64_t(taken[3]) << 48;
}

GPUASC_APART int64_t compress(Span dst, const Operand& src, const Operand& pattern, int64_t length, int64_t repeats,
                              Site site) {
    const int size = src.type.size();
    dst.require_aligned(ub_block, site), src.span.require_aligned(ub_block, site);
    Mover mover(size, site);
    int64_t kept = 0;
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        const int64_t start = repeat * pattern.repeat_stride * ub_block, bytes = (length + 7) / 8;
        const char* const chosen = pattern.in_ub() ? pattern.span.any(start, bytes, site) : nullptr;
        if (chosen) trace_vector_read(chosen, bytes, site), GPUASC_FOLLOW(steer, chosen, length, site);
        for (int lane = 0; lane < length; ++lane) {
            if ((chosen ? chosen[lane / 8] : pattern.raw) >> lane % 8 & 1) {
                mover.move(dst, size * kept, src.span, src.offset(repeat, lane, 0));
                if (chosen)
                    GPUASC_FOLLOW(depend, dst.address() + size * kept, size, pattern.span, 8 * start + lane, 1, site);
                ++kept;
            }
        }
    }
    return kept;
}

// A heap sort in place. Until the end, an entry holds its score's position where the index will go.
GPUASC_APART void sort_scores(Span dst, const Operand& scores, Span indices, int64_t count, int64_t group, Site site) {
    const int size = scores.type.size();
    dst.require_aligned(ub_block, site), scores.span.require_aligned(ub_block, site),
        indices.require_aligned(ub_block, site);
    uint64_t* const entries = reinterpret_cast<uint64_t*>(dst.own(0, 8 * count, site));
    const char *const from = scores.span.any(0, size * count, site), *const labels = indices.any(0, 4 * count, site);
    for (int64_t i = count - 1; i >= 0; --i) entries[i] = read_bits(from + i * size, size) | uint64_t(i) << 32;
    const auto later = [&](uint64_t a, uint64_t b) {
        const double x = decoded(uint32_t(a), scores.type).real, y = decoded(uint32_t(b), scores.type).real;
        return x == y || (x != x && y != y) ? a >> 32 > b >> 32 : x < y || y != y;
    };
    for (uint64_t* heap = entries; heap < entries + count; heap += group) {
        for (int64_t unbuilt = group / 2, end = group; end > 1;) {
            int64_t at = unbuilt > 0 ? --unbuilt : -1;
            const uint64_t sinking = heap[at < 0 ? --end : at];
            if (at < 0) heap[end] = heap[at = 0];
            for (int64_t child; (child = 2 * at + 1) < end; at = child) {
                child += child + 1 < end && later(heap[child + 1], heap[child]);
                if (!later(heap[child], sinking)) break;
                heap[at] = heap[child];
            }
            heap[at] = sinking;
        }
    }
    const Call call(true);
    Runs runs(site);
    for (int64_t i = 0; i < count; ++i) {
        const uint64_t position = entries[i] >> 32;
        entries[i] = uint32_t(entries[i]) | read_bits(labels + 4 * position, 4) << 32;
        runs.add({dst.address() + 8 * i, 8}, {from + size * position, size}, {labels + 4 * position, 4});
        GPUASC_FOLLOW(define, dst.address() + 8 * i, 4, site);
        GPUASC_FOLLOW(move, dst.address() + 8 * i + 4, indices, 4 * position, 4, site);
    }
    for (int64_t first = 0; first < count; first += group)  // one undefined score can move every entry of its group
        GPUASC_FOLLOW(depend, dst.address() + 8 * first, 8 * group, scores.span, 8 * size * first, 8 * size * group,
                      site);
    GPUASC_FOLLOW(commit, site);
    changed();
}

#endif

}  // namespace gpuasc
