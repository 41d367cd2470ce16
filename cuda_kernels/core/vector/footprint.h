// The bytes that a vector call reads and writes. They are checked and traced once a call, whichever loop runs it.
#pragma once

#include "cuda_kernels/core/vector/instruction.h"

#ifndef GPUASC_INSTRUMENTED

namespace gpuasc {

GPUASC_CALLED void require_inside(const Operand& x, bool writes, const Lanes& lanes, Site site) {
    x.span.require_aligned(x.form == Operand::single ? x.type.size() : ub_block, site);
    if (writes) x.span.own(0, x.extent(lanes), site);
    else x.span.any(0, x.extent(lanes), site);
}

GPUASC_NOINLINE void require_inside(const Instruction& in, const Lanes& lanes, Site site) {
    require_inside(in.dst, true, lanes, site);
    for (const Operand& x : in.src) {
        if (x.in_ub()) require_inside(x, false, lanes, site);
    }
}

GPUASC_NOINLINE void require_inside(const Reduction& r, const Lanes& lanes, Site site) {
    require_inside(r.src, false, lanes, site);
    const int bytes = r.result_bytes(), block_results = 8 * r.src.type.size();
    r.dst.require_aligned(r.group == Reduction::block  ? block_results
                          : r.group == Reduction::pair ? ub_block
                                                       : bytes,
                          site);
    int first = 0;
    while (!lanes.has(0, first)) ++first;
    for (int64_t repeat = 0; repeat < (r.has_one_result() ? 1 : lanes.rounds()); ++repeat) {
        if (repeat == 1 && lanes.rounds() > 3) repeat = lanes.rounds() - 2;  // the others lie between these
        r.dst.own(r.result_offset(repeat, first, lanes.width), bytes, site);
        r.dst.own(r.result_offset(repeat, lanes.end(repeat) - 1, lanes.width), bytes, site);
    }
}

// Traces a call's elements as few ranges. The destination and each of up to three sources has a range of its own, which
// grows while that operand's elements repeat or follow each other. So a broadcast is one read and one write.
class Runs {
public:
    GPUASC_INLINE explicit Runs(Site site) : site(site) {}
    GPUASC_INLINE ~Runs() { flush(); }

    struct Piece {
        const char* at;
        int size;  // 0 for an operand that has no part in this element
    };

    GPUASC_INLINE void add(Piece dst, Piece a, Piece b = {}, Piece c = {}) {
        if (tracing()) extend(dst, a, b, c);
    }

    GPUASC_INLINE void flush() {
        if (tracing()) trace_all();
    }

private:
    static constexpr int operands = 4, destination = 3;

    GPUASC_CALLED void extend(Piece dst, Piece a, Piece b, Piece c) {
        const Piece next[operands] = {a, b, c, dst};
        for (int i = 0; i < operands; ++i) {
            if (next[i].size == 0) continue;
            if (next[i].at < start[i] || next[i].at > end[i]) {
                trace_run(i);
                start[i] = end[i] = next[i].at;
            }
            if (next[i].at + next[i].size > end[i]) end[i] = next[i].at + next[i].size;
        }
    }

    GPUASC_CALLED void trace_run(int i) {
        if (i == destination) trace_vector_write(start[i], end[i] - start[i], 0, site);
        else trace_vector_read(start[i], end[i] - start[i], site);
        start[i] = end[i] = nullptr;
    }

    GPUASC_CALLED void trace_all() {
        for (int i = 0; i < operands; ++i) trace_run(i);
    }

    const char *start[operands] = {}, *end[operands] = {};
    Site site;
};

// Whether the elements in use have no gap between them.
GPUASC_INLINE bool is_one_run(const Operand& x, const Lanes& lanes) {
    const bool unmasked = lanes.count >= 0 || lanes.full_rounds() != 0;
    return unmasked && x.type.code != 0 && x.is_dense(lanes.width);
}

// Bits are traced apart from the elements, and by whole repeats. Select uses only the lanes that it chooses.
inline void trace_instruction(const Instruction& in, const Lanes& lanes, Site site) {
    const Call call(!in.on_pointers);
    const int64_t rounds = lanes.rounds(), used = (rounds - 1) * lanes.width + lanes.end(rounds - 1);
    const Operand& choice = in.src[2];
    bool dense = in.op != Operation::select && is_one_run(in.dst, lanes);
    for (const Operand& x : in.src) dense &= !x.in_ub() || is_one_run(x, lanes);
    if (dense) {
        for (const Operand& x : in.src) {
            if (x.in_ub()) trace_vector_read(x.span.address(), used * x.type.size(), site);
        }
        return trace_vector_write(in.dst.span.address(), used * in.dst.type.size(), used, site);
    }
    if (in.op == Operation::select) {
        trace_vector_read(choice.span.address(), ((choice.form == Operand::strided ? lanes.end(0) : used) + 7) / 8,
                          site);
    }
    Runs runs(site);
    for (int64_t repeat = 0; repeat < rounds; ++repeat) {
        for (int lane = 0; lane < lanes.width; ++lane) {
            const auto piece = [&](const Operand& x) -> Runs::Piece {
                if (!x.in_ub() || x.type.code == 0) return {};
                return {x.span.address() + x.offset(repeat, lane, lanes.width), x.type.size()};
            };
            if (!lanes.has(repeat, lane)) continue;
            if (in.op != Operation::select) runs.add(piece(in.dst), piece(in.src[0]), piece(in.src[1]), piece(choice));
            else runs.add(piece(in.dst), piece(in.src[!read_lane(choice, repeat, lane, lanes.width).whole]));
        }
    }
    runs.flush();
    if (in.dst.type.code == 0) trace_vector_write(in.dst.span.address(), (used + 7) / 8, 0, site);
}

inline void trace_reduction(const Reduction& r, const Lanes& lanes, Site site) {
    const Call call(true);
    const int width = lanes.width, group = r.group_lanes(width);
    const bool dense = r.has_one_result() && is_one_run(r.src, lanes);
    if (dense) trace_vector_read(r.src.span.address(), r.src.extent(lanes), site);
    for (int64_t repeat = 0; !dense && repeat < lanes.rounds(); ++repeat) {
        for (int first = 0; first < width; first += group) {
            Runs reads(site);
            bool used = false;
            for (int lane = first; lane < first + group; ++lane) {
                if (!lanes.has(repeat, lane)) continue;
                reads.add({}, {r.src.span.address() + r.src.offset(repeat, lane, width), r.src.type.size()});
                used = true;
            }
            reads.flush();
            if (used && !r.has_one_result())
                trace_vector_write(r.dst.address() + r.result_offset(repeat, first, width), r.result_bytes(), 0, site);
        }
    }
    if (r.has_one_result()) trace_vector_write(r.dst.address(), r.result_bytes(), 0, site);
}

}  // namespace gpuasc

#endif
