// Runs an element-wise instruction on the host, through the loops of vector_loops.h.
#pragma once

#include "cuda_kernels/core/vector/interpreter.h"
#include "cuda_kernels/engines/cpu/vector_loops.h"

namespace gpuasc::loops {

// Room for one repeat's elements.
struct alignas(32) OneRepeat {
    char bytes[repeat_bytes];
};

// Brings the blocks of one repeat side by side, as far as they are in use.
inline Stream gathered(OneRepeat& room, const Operand& x, const Lanes& lanes, int64_t repeat) {
    const char* const from = x.span.address() + x.offset(repeat, 0, lanes.width);
    if (x.type.code == 0) {
        for (int i = 0; 8 * i < lanes.end(repeat); ++i) room.bytes[i] = from[i];
    }
    for (int block = 0; block * ub_block < lanes.end(repeat) * x.type.size(); ++block) {
        __builtin_memcpy(room.bytes + block * ub_block, from + block * x.block_step(), ub_block);
    }
    return {room.bytes, 0};
}

// Writes the lanes of one repeat that are in use. In a byte of bits, the other lanes become 0.
inline void scatter(const OneRepeat& room, const Operand& x, const Lanes& lanes, int64_t repeat) {
    char* const to = x.span.address() + x.offset(repeat, 0, lanes.width);
    const int size = x.type.size(), end = lanes.end(repeat), per_block = size ? ub_block / size : 8;
    for (int block = 0, first = 0; first < end; ++block, first += per_block) {
        uint64_t chosen = lanes.chosen(repeat, first, per_block);
        const char* const from = room.bytes + block * ub_block;
        if (size == 0) {
            write_lane(to + block, 1, room.bytes[block] & chosen);
        } else if (chosen == low_bits(per_block) && !watching()) {
            __builtin_memcpy(to + block * x.block_step(), from, ub_block);
        } else {
            for (; chosen != 0; chosen &= chosen - 1) {
                const int at = __builtin_ctzll(chosen) * size;
                write_lane(to + block * x.block_step() + at, size, read_bits(from + at, size));
            }
        }
    }
}

// The loops that an instruction's lanes go through, in this order. Only `main` is always there.
struct Stages {
    Loop widen[3], main, narrow;
    int width;  // of a repeat, in the lanes of `main`
};

inline Stages stages_of_cast(const Instruction& in, int width, bool saturate) {
    const CastRow name = cast_row(in.dst.type, in.src[0].type);
    if (name == CastRow::missing) return {};
    Stages s = {{widening(in.src[0].type)}, casting(name), narrowing(in.dst.type, saturate), width};
    const bool shortens = name == CastRow::real_to_half || name == CastRow::real_to_bfloat;
    if (name == CastRow::exact) s.main = s.widen[0], s.widen[0] = nullptr;
    if (shortens && in.rounding <= Rounding::even) s.main = s.narrow, s.narrow = nullptr;
    if (name == CastRow::int_to_float && in.rounding <= Rounding::even) s.main = nearest_float;
    return s;
}

// Without `main` if there are no loops for the instruction.
inline Stages stages_of(const Instruction& in, int width, bool saturate) {
    const Element type = in.src[0].type;
    if (in.op == Operation::convert) return stages_of_cast(in, width, saturate);
    if (in.op == Operation::select) return {{}, selection(type.size()), nullptr, width};
    if (const Loop loop = bitwise(in.op)) return {{}, loop, nullptr, width * type.size() / 4};
    if (in.op == Operation::abs && type.is_real() && type.size() == 2 && !saturate)
        return {{}, type.code == type_code<half> ? absolute<half> : absolute<bfloat16_t>, nullptr, width};
    const Element result = in.dst.type;
    if (result.code != 0 && (result.is_real() != type.is_real() || result.size() / 8 != type.size() / 8)) return {};
    return {{widening(type), widening(in.src[1].type), widening(in.src[2].type)},
            arithmetic(in.op, type),
            narrowing(result, saturate),
            width};
}

class Runner {
public:
    GPUASC_INLINE Runner(const Instruction& in, const Lanes& lanes, const Stages& stages)
        : in(in), lanes(lanes), stages(stages), wide_step(lanes.width == 32 ? 32 * 8 : lanes.width * 4) {
        if (in.op == Operation::convert) conversion = Conversion(in);
    }

    // Whole repeats run where they lie in UB, many at a time. The others are gathered and scattered one at a time,
    // which also gives the right result where operands overlap.
    GPUASC_INLINE void run() {
        bool regular = in.dst.block_step() == ub_block && has_independent_lanes(in, lanes);
        bool staged = stages.narrow || in.op == Operation::index;
        for (int i = 0; i < 3; ++i) {
            regular &= in.src[i].type.code == 0 || in.src[i].block_step() == ub_block;
            staged |= stages.widen[i] != nullptr;
        }
        const int64_t full = regular ? lanes.full_rounds() : 0, most = staged ? wide_bytes / wide_step : full;
        for (int64_t repeat = 0, rounds = lanes.rounds(); repeat < rounds;) {
            const int64_t limit = watching() && most > 4 ? 4 : most;
            const int64_t count = repeat >= full ? 1 : full - repeat < limit ? full - repeat : limit;
            if (repeat >= full) {
                run(repeat, 1, false, {narrow[3].bytes, 0});
                scatter(narrow[3], in.dst, lanes, repeat);
            } else if (!watching() || would_change(repeat, count)) {
                run(repeat, count, true, in_ub(in.dst, repeat));
            }
            repeat += count;
        }
    }

    // For the lanes of a register: one or two whole repeats, whose result overlaps no source.
    GPUASC_INLINE void run_register() { run(0, lanes.rounds(), true, in_ub(in.dst, 0)); }

private:
    static constexpr int wide_bytes = 2048;

    // `direct` says that the sources can be read where they lie.
    GPUASC_CALLED void run(int64_t repeat, int64_t count, bool direct, Stream to) {
        Work work;
        Stream* const sources[3] = {&work.a, &work.b, &work.c};
        for (int i = 0; i < 3; ++i) *sources[i] = source(i, repeat, count, direct);
        work.to = stages.narrow ? Stream{wide[3], wide_step} : to;
        work.repeats = count, work.width = stages.width, work.conversion = &conversion;
        stages.main(work);
        if (stages.narrow) loops::run(stages.narrow, to, work.to, count, lanes.width);
    }

    // For a core that seems to be waiting: tries up to four whole repeats aside, and tells the engine if they differ.
    bool would_change(int64_t repeat, int64_t count) {
        const Stream tried = {narrow[0].bytes, repeat_bytes}, now = in_ub(in.dst, repeat);
        run(repeat, count, true, tried);
        const int words = in.dst.type.code ? lanes.width * in.dst.type.size() / 4 : lanes.width / 32;
        uint32_t difference = 0;
        for (int64_t r = 0; r < count; ++r) {
#pragma omp simd reduction(| : difference)
            for (int i = 0; i < words; ++i) difference |= tried.repeat<uint32_t>(r)[i] ^ now.repeat<uint32_t>(r)[i];
        }
        if (difference != 0) changed();
        return difference != 0;
    }

    GPUASC_INLINE Stream in_ub(const Operand& x, int64_t repeat) const {
        const int64_t step = x.repeat_step(lanes.width);
        return {x.span.address() + repeat * step, step};
    }

    // Source `i` as the main loop wants it.
    GPUASC_INLINE Stream source(int i, int64_t repeat, int64_t count, bool direct) {
        const Operand& x = in.src[i];
        if (in.op == Operation::index && i == 1) return positions(repeat * lanes.width, count * lanes.width);
        if (x.form == Operand::scalar || x.form == Operand::single) {
            if (x.type.size() != 0 && (repeat == 0 || x.form == Operand::single)) fill(i);
            return {wide[i], 0};
        }
        const Stream from = direct ? in_ub(x, repeat) : gathered(narrow[i], x, lanes, repeat);
        if (!stages.widen[i]) return from;
        loops::run(stages.widen[i], {wide[i], wide_step}, from, count, lanes.width);
        return {wide[i], wide_step};
    }

    // A scalar becomes one repeat of equal lanes.
    void fill(int i) {
        const Element type = in.src[i].type;
        uint64_t word = scalar_bits(in.src[i]);
        int size = type.size();
        if (stages.widen[i]) {
            const Number value = decoded(word, type);
            word = type.is_real() ? bits(float(value.real)) : uint32_t(value.whole), size = 4;
        }
        for (; size < 8; size *= 2) word |= word << 8 * size;
        spread(wide_step / 256 * 32, [to = reinterpret_cast<uint64_t*>(wide[i]), word](int64_t at) { to[at] = word; });
    }

    template <class W> GPUASC_INLINE void count_up(int32_t first, int32_t count) {
        W* const to = reinterpret_cast<W*>(wide[1]);
        spread(count / 32 * 32, [=](int64_t i) { to[i] = W(first + int32_t(i)); });
    }

    // The second source of Operation::index is the number of each lane.
    Stream positions(int32_t first, int32_t count) {
        if (in.dst.type.is_real()) count_up<float>(first, count);
        else if (in.dst.type.size() == 8) count_up<int64_t>(first, count);
        else count_up<int32_t>(first, count);
        return {wide[1], wide_step};
    }

    const Instruction& in;
    const Lanes& lanes;
    const Stages& stages;
    const int64_t wide_step;  // the bytes of a widened repeat
    Conversion conversion;
    // For the three sources, then the result.
    OneRepeat narrow[4];
    alignas(32) char wide[4][wide_bytes];
};

inline void compute(const Instruction& in, const Lanes& lanes, Site site) {
    const Stages stages = stages_of(in, lanes.width, core().registers.saturate);
    if (stages.main) Runner(in, lanes, stages).run();
    else interpret(in, lanes, site);
}

}  // namespace gpuasc::loops
