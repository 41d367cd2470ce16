// Runs any vector call one lane at a time, with types and operations as values. It defines the results: the engines'
// typed loops must give the same bits, and leave it the calls that they have no loop for.
#pragma once

#include "cuda_kernels/core/vector/instruction.h"

namespace gpuasc {

GPUASC_INLINE Number lane_result(const Instruction& in, int64_t repeat, int lane, int width, Site site) {
    const Element type = in.src[0].type;
    Number a = read_lane(in.src[0], repeat, lane, width), b = read_lane(in.src[1], repeat, lane, width);
    if (in.op <= Operation::not_equal) return whole(compared(in.op, type, a, b));
    if (in.op == Operation::convert) {
        const bool between_floats = type.is_real() && in.dst.type.is_real() && type.code != in.dst.type.code;
        if (between_floats && in.rounding <= Rounding::even) return a;  // as every result is rounded
        if (!in.src[1].type.is_real()) return converted(a, type, in.dst.type, in.rounding);
        return real(double(a.whole) * b.real);  // by the scale of SetDeqScale
    }
    if (in.op == Operation::index)
        b = type.is_real() ? real(double(repeat * width + lane)) : whole(repeat * width + lane);
    const Number c = read_lane(in.src[2], repeat, lane, width);
    if (type.is_real()) return real(real_result(in.op, a.real, b.real, c.real));
    return whole(whole_result(in.op, type, a, b, c, site));
}

// A repeat reads all its lanes before it writes any, so operands may overlap within one.
GPUASC_APART void interpret(const Instruction& in, const Lanes& lanes, Site site) {
    const bool saturate = core().registers.saturate;
    const Operand& dst = in.dst;
    const int width = lanes.width;
    uint64_t results[most_lanes];
    for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        const int end = lanes.end(repeat);
        for (int lane = 0; lane < end; ++lane) {
            const Number result = lanes.has(repeat, lane) ? lane_result(in, repeat, lane, width, site) : whole(0);
            results[lane] = dst.type.code ? encoded(result, dst.type, saturate) : result.whole;
        }
        for (int lane = 0; lane < end; lane += dst.type.code ? 1 : 8) {
            char* const to = dst.span.address() + dst.offset(repeat, lane, width);
            if (dst.type.code == 0) {
                for (int bit = 1; bit < 8 && lane + bit < end; ++bit) results[lane] |= results[lane + bit] << bit;
                write_lane(to, 1, results[lane]);
            } else if (lanes.has(repeat, lane)) {
                write_lane(to, dst.type.size(), results[lane]);
            }
        }
    }
}

struct Partial {
    Number value;
    int64_t index;  // negative if no lane took part
};

// Joins two nodes of a reduction's tree. Of equal extremes, the first is kept.
GPUASC_APART Partial joined(const Reduction& r, Partial a, Partial b, Site site) {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    const Element type = r.src.type;
    const Number exact = type.is_real() ? real(real_result(r.op, a.value.real, b.value.real, 0))
                                        : whole(whole_result(r.op, type, a.value, b.value, {}, site));
    const bool saturate = core().registers.saturate;
    const uint64_t raw = encoded(exact, type, saturate);
    return {decoded(raw, type), raw == encoded(a.value, type, saturate) ? a.index : b.index};
}

GPUASC_APART void write_partial(const Reduction& r, int64_t offset, Partial result) {
    if (result.index < 0) return;
    const uint64_t raw = encoded(result.value, r.src.type, core().registers.saturate);
    write_result(r.dst.address() + offset, r.output, r.src.type.size(), raw, result.index);
    core().tensors.reduced = raw;
}

GPUASC_APART void interpret(const Reduction& r, const Lanes& lanes, Site site) {
    const int width = lanes.width, group = r.group_lanes(width);
    const bool all = r.has_one_result();
    Partial partials[most_lanes], subtrees[32];  // one subtree for each bit of the number of repeats so far
    int depth = 0;
    for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        for (int lane = 0; lane < width; ++lane) {
            partials[lane] = {{}, -1};
            if (lanes.has(repeat, lane))
                partials[lane] = {read_lane(r.src, repeat, lane, width), all * repeat * width + lane};
        }
        for (int first = 0; first < width; first += group) {
            for (int step = 1; step < group; step *= 2) {
                for (int at = first; at < first + group; at += 2 * step) {
                    partials[at] = joined(r, partials[at], partials[at + step], site);
                }
            }
            if (!all) write_partial(r, r.result_offset(repeat, first, width), partials[first]);
        }
        if (!all) continue;
        subtrees[depth++] = partials[0];
        for (int64_t done = repeat; depth > 1 && (done & 1 || r.group == Reduction::all_in_turn); done /= 2, --depth) {
            subtrees[depth - 2] = joined(r, subtrees[depth - 2], subtrees[depth - 1], site);
        }
    }
    for (; depth > 1; --depth) subtrees[depth - 2] = joined(r, subtrees[depth - 2], subtrees[depth - 1], site);
    if (depth == 1) write_partial(r, 0, subtrees[0]);
}

}  // namespace gpuasc
