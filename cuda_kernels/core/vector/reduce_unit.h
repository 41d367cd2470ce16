// The vector pipe's reductions. A sum is a binary tree of neighbours, rounded to the element type at each node.
#pragma once

#include "cuda_kernels/core/vector/vector_unit.h"

namespace gpuasc {

struct Reduction {
    // What gives one result. The last two differ in how they add up the repeats.
    enum Group : uint8_t { pair, block, repeat, all_as_tree, all_in_turn };
    enum Output : uint8_t { value_index, index_value, value, index };  // as in ReduceOrder

    Operation op;  // add, max or min
    Group group;
    Output output;
    Span dst;
    int64_t dst_stride;  // in the results of one repeat
    Operand src;
};

GPUASC_APART void reduce(const Reduction&, const Lanes&, Site);

#ifndef GPUASC_INSTRUMENTED

struct Partial {
    Number value;
    int64_t index;  // negative if no lane took part
};

// Of equal extremes, the first is kept.
GPUASC_APART Partial joined(const Reduction& r, Partial a, Partial b, Site site) {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    const Element type = r.src.type;
    const Number exact = type.is_real() ? real(real_result(r.op, a.value.real, b.value.real, 0))
                                        : whole(whole_result(r.op, type, a.value, b.value, {}, site));
    const bool saturate = core().registers.saturate;
    const uint64_t raw = encoded(exact, type, saturate);
    return {decoded(raw, type), raw == encoded(a.value, type, saturate) ? a.index : b.index};
}

GPUASC_APART void write_partial(const Reduction& r, int64_t position, Partial result, Site site) {
    if (result.index < 0) return;
    const int size = r.src.type.size();
    const int bytes = r.output == Reduction::value ? size : r.output == Reduction::index ? 4 : 2 * size;
    r.dst.require_aligned(r.group == Reduction::block ? 8 * size : r.group == Reduction::pair ? ub_block : bytes, site);
    char* const to = r.dst.own(position * bytes, bytes, site);
    const uint64_t raw = encoded(result.value, r.src.type, core().registers.saturate);
    if (r.output == Reduction::index) write_lane(to, 4, result.index);
    else write_lane(to + size * (r.output == Reduction::index_value), size, raw);
    if (bytes == 2 * size && r.output != Reduction::index) {
        write_lane(to + size * (r.output == Reduction::value_index), size, result.index);
    }
    trace_vector_write(to, bytes, 0, site);
    core().tensors.reduced = raw;
}

GPUASC_APART void reduce(const Reduction& r, const Lanes& lanes, Site site) {
    const Call call(true);
    const int width = lanes.width, size = r.src.type.size();
    const int group = r.group == Reduction::pair ? 2 : r.group == Reduction::block ? width / 8 : width;
    const bool all = r.group >= Reduction::all_as_tree;
    Partial partials[most_lanes], subtrees[32];  // one subtree for each bit of the number of repeats so far
    int depth = 0;
    for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        require_inside(r.src, false, repeat, lanes.end(repeat), width, site);
        for (int lane = 0; lane < width; ++lane) {
            partials[lane] = {{}, -1};
            if (lanes.has(repeat, lane))
                partials[lane] = {read_lane(r.src, repeat, lane, width), all * repeat * width + lane};
        }
        for (int first = 0; first < width; first += group) {
            Runs reads(site);
            for (int lane = first; tracing() && lane < first + group; ++lane) {
                if (lanes.has(repeat, lane))
                    reads.add({}, {r.src.span.address() + r.src.offset(repeat, lane, width), size});
            }
            reads.flush();
            for (int step = 1; step < group; step *= 2) {
                for (int at = first; at < first + group; at += 2 * step) {
                    partials[at] = joined(r, partials[at], partials[at + step], site);
                }
            }
            if (!all) write_partial(r, (repeat * r.dst_stride * width + first) / group, partials[first], site);
        }
        if (!all) continue;
        subtrees[depth++] = partials[0];
        for (int64_t done = repeat; depth > 1 && (done & 1 || r.group == Reduction::all_in_turn); done /= 2, --depth) {
            subtrees[depth - 2] = joined(r, subtrees[depth - 2], subtrees[depth - 1], site);
        }
    }
    for (; depth > 1; --depth) subtrees[depth - 2] = joined(r, subtrees[depth - 2], subtrees[depth - 1], site);
    if (depth == 1) write_partial(r, 0, subtrees[0], site);
}

#endif

}  // namespace gpuasc
