// Runs a reduction on the host. The tree is built a level at a time, and each level is one loop over pairs.
#pragma once

#include "cuda_kernels/engines/cpu/vector.h"

namespace gpuasc::loops {

// Lanes are held as the bits of a float or an int32_t.
using Level = void (*)(uint32_t* to, const uint32_t* from, int64_t pairs);

template <Operation op, class W> void level(uint32_t* to, const uint32_t* from, int64_t pairs) {
    W* const joined = reinterpret_cast<W*>(to);
    const W* const nodes = reinterpret_cast<const W*>(from);
    spread(pairs, [=](int64_t i) { joined[i] = Row<op, is_float<W>>::of(nodes[2 * i], nodes[2 * i + 1], W()); });
}

// Joins each node of the first half to one of the second, which is quicker. For when the order cannot matter.
template <Operation op, class W> void fold(uint32_t* to, const uint32_t* from, int64_t pairs) {
    W* const joined = reinterpret_cast<W*>(to);
    const W* const nodes = reinterpret_cast<const W*>(from);
    spread(pairs, [=](int64_t i) { joined[i] = Row<op, is_float<W>>::of(nodes[i], nodes[pairs + i], W()); });
}

// Three levels of a sum of floats at once. `groups` is a multiple of 8.
inline void sums_of_eight(uint32_t* to, const uint32_t* from, int64_t groups) {
#ifdef __F16C__
    const auto neighbours = [](EightFloats a, EightFloats b) {  // within each half of the registers
        EightFloats evens, odds;
        asm("vshufps $0x88, %2, %1, %0" : "=x"(evens) : "x"(a), "x"(b));
        asm("vshufps $0xdd, %2, %1, %0" : "=x"(odds) : "x"(a), "x"(b));
        return evens + odds;
    };
    for (int64_t i = 0; i < groups; i += 8) {
        typedef float Unaligned __attribute__((vector_size(32), aligned(4)));
        const Unaligned* const x = reinterpret_cast<const Unaligned*>(from + 8 * i);
        const EightFloats first = neighbours(neighbours(x[0], x[1]), neighbours(x[2], x[3]));
        const EightFloats second = neighbours(neighbours(x[4], x[5]), neighbours(x[6], x[7]));
        EightFloats lows, highs;
        asm("vperm2f128 $0x20, %2, %1, %0" : "=x"(lows) : "x"(first), "x"(second));
        asm("vperm2f128 $0x31, %2, %1, %0" : "=x"(highs) : "x"(first), "x"(second));
        *reinterpret_cast<Unaligned*>(to + i) = lows + highs;
    }
#else
    spread(groups, [=](int64_t i) {
        const float* const x = reinterpret_cast<const float*>(from) + 8 * i;
        to[i] = bits(((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])));
    });
#endif
}

template <Operation op, class W> Level joining(const Reduction& r) {
    if constexpr (op == Operation::add && is_float<W>) return level<op, W>;
    else return r.group == Reduction::all_as_tree ? fold<op, W> : level<op, W>;
}

class Reducer {
public:
    // Saturation changes a lane that is joined with `neutral`, so it needs the interpreter.
    static bool takes(const Reduction& r) {
        const Element type = r.src.type;
        if (type.code == type_code<half>) return !core().registers.saturate;
        return type.is_real() || type.size() < 4 || type.code == type_code<int32_t>;
    }

    Reducer(const Reduction& r, const Lanes& lanes) : r(r), lanes(lanes), widen(widening(r.src.type)) {
        const bool real = r.src.type.is_real();
        if (r.op == Operation::add) {
            join = real ? joining<Operation::add, float>(r) : joining<Operation::add, int32_t>(r);
            neutral = real ? sign_bit<float> : 0;  // -0, since +0 would turn a sum of -0 into +0
            if (real) round = narrowing(r.src.type, false);
        } else if (r.op == Operation::max) {
            join = real ? joining<Operation::max, float>(r) : joining<Operation::max, int32_t>(r);
            neutral = real ? sign_bit<float> | infinity<float> : 0x80000000;
        } else {
            join = real ? joining<Operation::min, float>(r) : joining<Operation::min, int32_t>(r);
            neutral = real ? infinity<float> : 0x7fffffff;
        }
    }

    // Repeats are taken in batches of a power of two, so that each batch is a whole subtree.
    void run() {
        const int width = lanes.width;
        int64_t batch = has_independent_groups(r, lanes) ? most / width : 1;
        for (int64_t repeat = 0, rounds = lanes.rounds(); repeat < rounds; repeat += batch) {
            while (repeat + batch > rounds) batch /= 2;
            const int count = int(batch) * width,
                      group = r.group == Reduction::all_as_tree ? count : r.group_lanes(width);
            const uint32_t *const leaves = load(repeat, batch), *const results = joined(leaves, count, group);
            if (r.has_one_result()) add_batch(repeat, batch, leaves, results, count / group);
            else write_groups(repeat, count, group, leaves, results);
        }
        if (!r.has_one_result()) return;
        while (depth > 1) join_last_two();
        write(0, subtrees[0], best_index);
    }

private:
    static constexpr int most = 1024;  // lanes in a batch

    // The lanes of a batch, side by side and widened. Those not in use become `neutral`.
    const uint32_t* load(int64_t first, int64_t batch) {
        const int width = lanes.width;
        const bool dense = r.src.is_dense(width) && first + batch <= lanes.full_rounds();
        char* const start = r.src.span.address() + r.src.offset(first, 0, width);
        if (dense && !widen && batch > 1) return reinterpret_cast<const uint32_t*>(start);
        if (dense && widen) return loops::run(widen, stream(loaded), {start, 0}, 1, int(batch) * width), loaded;
        for (int64_t i = 0; i < batch; ++i) {
            uint32_t* const to = loaded + i * width;
            loops::run(widen ? widen : bitwise(Operation::copy), stream(to), gathered(room, r.src, lanes, first + i), 1,
                       width);
            for (int lane = 0; first + i >= lanes.full_rounds() && lane < width; lane += 32) {
                const uint32_t chosen = uint32_t(lanes.chosen(first + i, lane, 32)), absent = neutral;
                spread(32, [=](int64_t at) { to[lane + at] = chosen & lane_bits[at] ? to[lane + at] : absent; });
            }
        }
        return loaded;
    }

    // One node for each `group` of the `count` given.
    const uint32_t* joined(const uint32_t* nodes, int count, int group) {
        const bool adds_floats = r.op == Operation::add && r.src.type.code == type_code<float>;
        for (uint32_t* to = levels; group > 1;) {
            if (adds_floats && group >= 8 && count >= 64) sums_of_eight(to, nodes, count /= 8), group /= 8;
            else join(to, nodes, count /= 2), group /= 2;
            const int padded = (count + 31) / 32 * 32;
            if (round)
                loops::run(round, stream(rounded), stream(to), 1, padded),
                    loops::run(widen, stream(to), stream(rounded), 1, padded);
            nodes = to, to += padded;
        }
        return nodes;
    }

    void write_groups(int64_t first, int count, int group, const uint32_t* leaves, const uint32_t* results) {
        const int width = lanes.width;
        for (int64_t repeat = first; count > 0; ++repeat, count -= width, leaves += width) {
            int64_t offset = r.result_offset(repeat, 0, width);
            for (int lane = 0; lane < width; lane += group, ++results, offset += r.result_bytes()) {
                if (group < width && lanes.chosen(repeat, lane, group) == 0) continue;
                write(offset, *results, r.output == Reduction::value ? 0 : index_of(*results, leaves, repeat, lane));
            }
        }
    }

    // Joins a batch to those before it. As in a binary counter, two subtrees of one size become one.
    void add_batch(int64_t repeat, int64_t batch, const uint32_t* leaves, const uint32_t* results, int count) {
        uint32_t kept[most / 64];  // since join_last_two reuses the levels
        for (int i = 0; i < count; ++i) kept[i] = results[i];
        const uint32_t before = subtrees[0];
        for (int i = 0; i < count; ++i) {
            subtrees[depth++] = kept[i];
            const bool at_once = r.group == Reduction::all_in_turn || r.op != Operation::add;
            for (int64_t done = repeat / batch; depth > 1 && (at_once || done & 1); done /= 2) join_last_two();
        }
        if (r.output != Reduction::value && (repeat == 0 || subtrees[0] != before))
            best_index = repeat * lanes.width + index_of(subtrees[0], leaves, repeat, 0);
    }

    void join_last_two() {
        --depth;
        subtrees[depth - 1] = *joined(subtrees + depth - 1, 2, 2);
    }

    // The first lane in use, from `at` on, that holds an extreme.
    int index_of(uint32_t extreme, const uint32_t* leaves, int64_t repeat, int at) const {
        const bool nan = r.src.type.is_real() && is_nan(bit_cast<float>(extreme));
        for (;; ++at) {
            const bool equal = nan ? is_nan(bit_cast<float>(leaves[at])) : leaves[at] == extreme;
            if (equal && lanes.has(repeat + at / lanes.width, at % lanes.width)) return at;
        }
    }

    void write(int64_t offset, uint32_t node, int64_t index) const {
        const Element type = r.src.type;
        const uint64_t raw = encoded(type.is_real() ? real(bit_cast<float>(node)) : whole(int32_t(node)), type, false);
        write_result(r.dst.address() + offset, r.output, type.size(), raw, index);
        core().tensors.reduced = raw;
    }

    static Stream stream(void* start) { return {static_cast<char*>(start), 0}; }

    const Reduction& r;
    const Lanes& lanes;
    Level join;
    Loop widen, round = nullptr;  // `round` narrows the nodes of a sum of 16-bit floats
    uint32_t neutral;             // joined with it, a lane stays as it is
    int depth = 0;
    int64_t best_index = 0;
    uint32_t subtrees[32] = {};
    OneRepeat room;
    alignas(32) uint32_t loaded[most], levels[most + 5 * 32];
    alignas(32) uint16_t rounded[most / 2];
};

inline void compute(const Reduction& r, const Lanes& lanes, Site site) {
    if (Reducer::takes(r)) Reducer(r, lanes).run();
    else interpret(r, lanes, site);
}

}  // namespace gpuasc::loops
