// Runs an element-wise instruction on a GPU. Each thread takes 16 bytes at a time, and widens, computes and narrows
// them in registers. Only the operations and types that a kernel uses are built.
#pragma once

#include "cuda_kernels/core/vector/casts.h"
#include "cuda_kernels/core/vector/interpreter.h"

namespace gpuasc::pieces {

constexpr int per_repeat = 16;

// An operand, small enough to hand to other threads.
struct View {
    char* start;  // null for a scalar
    uint32_t block_step, repeat_step;
    uint64_t scalar;

    template <class T> GPUASC_INLINE T* element(uint32_t repeat, uint32_t lane) const {
        const uint32_t within = lane * uint32_t(sizeof(T));
        return reinterpret_cast<T*>(
            hw::in_main_memory(start + (repeat * repeat_step + within / 32 * block_step + within % 32)));
    }

    // For an operand with a bit for each lane.
    GPUASC_INLINE uint8_t* byte(uint32_t repeat, uint32_t lane) const {
        return reinterpret_cast<uint8_t*>(hw::in_main_memory(start + (repeat * repeat_step + lane / 8)));
    }

    template <class T, int count> GPUASC_INLINE Pack<T, count> load(uint32_t repeat, uint32_t lane) const {
        if (start) return *reinterpret_cast<const Pack<T, count>*>(element<T>(repeat, lane));
        Pack<T, count> same_in_all;
        GPUASC_UNROLL
        for (int i = 0; i < count; ++i) same_in_all.at[i] = bit_cast<T>(Bits<T>(scalar));
        return same_in_all;
    }
};

// Not inlined, because every typed loop needs four.
GPUASC_NOINLINE View view_of(const Operand& x, int width) {
    if (x.form == Operand::scalar || x.form == Operand::single) return {nullptr, 0, 0, scalar_bits(x)};
    return {x.span.address(), uint32_t(x.block_step()), uint32_t(x.repeat_step(width)), 0};
}

// Which lanes of a call are in use, in 32-bit arithmetic: a call that fits UB has few enough.
struct Chosen {
    uint64_t low, high;
    int32_t count;

    GPUASC_INLINE explicit Chosen(const Lanes& lanes)
        : low(lanes.count < 0 ? lanes.mask[0] : ~uint64_t(0)),
          high(lanes.count < 0 ? lanes.mask[1] : ~uint64_t(0)),
          count(int32_t(lanes.count < 0 ? lanes.repeats * lanes.width : lanes.count)) {}

    // A bit for each of `many` lanes.
    template <int width, int many> GPUASC_INLINE uint32_t of(uint32_t repeat, uint32_t lane) const {
        const int32_t left = count - int32_t(repeat * width + lane), taken = left < 0 ? 0 : left < many ? left : many;
        return uint32_t((width > 64 && lane >= 64 ? high : low) >> lane % 64) & ((1u << taken) - 1);
    }
};

// One instruction, cut into pieces of `count` lanes. Operation::less stands for any comparison.
template <Operation op, class To, class From> struct Typed {
    static constexpr bool compares = op == Operation::less;
    static constexpr int width = lanes_of<To, From>, in_pack = width / per_repeat, count = compares ? 8 : in_pack;
    using Result = Pack<To, compares ? 1 : count>;

    View dst, a, b, c;
    Chosen chosen;
    Conversion conversion;
    Operation comparison;
    Rounding rounding;
    bool saturate;
    uint8_t end;  // of the lanes in the first repeat

    GPUASC_INLINE Typed(const Instruction& in, const Lanes& lanes)
        : dst(view_of(in.dst, width)),
          a(view_of(in.src[0], width)),
          b(view_of(in.src[1], width)),
          c(view_of(in.src[2], width)),
          chosen(lanes),
          comparison(in.op),
          rounding(in.rounding),
          saturate(core().registers.saturate),
          end(uint8_t(lanes.end(0))) {
        if constexpr (op == Operation::convert) conversion = Conversion(in);
    }

    // A byte of comparisons is written even if the mask leaves out all its lanes, unless no later lane is in use.
    GPUASC_INLINE bool takes_part(uint32_t repeat, uint32_t lane) const {
        if constexpr (compares) return lane < end && int32_t(repeat * width + lane) < chosen.count;
        else return chosen.of<width, count>(repeat, lane) != 0;
    }

    GPUASC_INLINE Result computed(uint32_t repeat, uint32_t lane) const {
        Result result = {};
        if constexpr (compares) {
            for (int first = 0; first < 8 && takes_part(repeat, lane + first); first += in_pack) {
                const auto x = a.load<From, in_pack>(repeat, lane + first),
                           y = b.load<From, in_pack>(repeat, lane + first);
                GPUASC_UNROLL
                for (int i = 0; i < in_pack; ++i)
                    result.at[0] |= compared<Wide<From>>(comparison, x.at[i], y.at[i]) << (first + i);
            }
        } else {
            // The compiler drops the loads that a row makes no use of.
            const auto x = a.load<From, count>(repeat, lane), y = b.load<From, count>(repeat, lane);
            const auto z = op == Operation::select ? Result() : c.load<To, count>(repeat, lane);
            const uint32_t choice = op == Operation::select ? *c.byte(repeat, lane) >> lane % 8 : 0;
            GPUASC_UNROLL
            for (int i = 0; i < count; ++i) {
                if constexpr (op == Operation::select) result.at[i] = choice >> i & 1 ? x.at[i] : y.at[i];
                else if constexpr (op == Operation::convert) result.at[i] = cast(x.at[i]);
                else {
                    using W = Wide<To>;
                    const W second = op == Operation::index ? W(repeat * width + lane + i) : W(y.at[i]);
                    result.at[i] = narrowed<To>(Row<op, is_float<W>>::of(W(x.at[i]), second, W(z.at[i])), saturate);
                }
            }
        }
        return result;
    }

    GPUASC_INLINE void store(uint32_t repeat, uint32_t lane, Result result) const {
        const uint32_t used = chosen.of<width, count>(repeat, lane);
        if constexpr (compares) {
            *dst.byte(repeat, lane) = result.at[0] & used;
        } else if (To* const to = dst.element<To>(repeat, lane); used == (1u << count) - 1) {
            *reinterpret_cast<Result*>(to) = result;
        } else {
            GPUASC_UNROLL
            for (int i = 0; i < count; ++i) {
                if (used >> i & 1) to[i] = result.at[i];
            }
        }
    }

private:
    GPUASC_INLINE To cast(From x) const {
        constexpr Element to = {element_code<To>}, from = {element_code<From>};
        constexpr CastRow row = cast_row(to, from);
        if constexpr (row == CastRow::missing) {
            return bit_cast<To>(Bits<To>(encoded(converted(decoded(bits(x), from), from, to, rounding), to, saturate)));
        } else {
            return narrowed<To>(Converter<row>::of(Wide<From>(x), conversion), saturate);
        }
    }
};

// Where lanes depend on each other, one thread goes through the repeats, and reads each in full before it writes it.
template <class Call> GPUASC_NOINLINE void in_order(const Instruction& in, const Lanes& lanes) {
    typename Call::Result results[Call::width / Call::count];
    for (uint32_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        const Call call(in, lanes);  // which reads again a scalar that lies in UB
#pragma unroll 1
        for (int lane = 0; lane < Call::width; lane += Call::count) {
            if (call.takes_part(repeat, lane)) results[lane / Call::count] = call.computed(repeat, lane);
        }
#pragma unroll 1
        for (int lane = 0; lane < Call::width; lane += Call::count) {
            if (call.takes_part(repeat, lane)) call.store(repeat, lane, results[lane / Call::count]);
        }
    }
}

template <Operation op, class To, class From>
GPUASC_INLINE void compute(const Instruction& in, const Lanes& lanes, Site site) {
    constexpr bool rowless = op == Operation::less || op == Operation::select || op == Operation::convert;
    if constexpr (rowless || (is_float<To> == is_float<From> && Row<op, is_float<To>>::exists)) {
        using Call = Typed<op, To, From>;
        if (!has_independent_lanes(in, lanes)) return in_order<Call>(in, lanes);
        constexpr uint32_t each = Call::width / Call::count;
        spread(lanes.rounds() * each, [call = Call(in, lanes)](int64_t i) {
            const uint32_t repeat = uint32_t(i) / each, lane = uint32_t(i) % each * Call::count;
            if (call.takes_part(repeat, lane)) call.store(repeat, lane, call.computed(repeat, lane));
        });
    } else {
        interpret(in, lanes, site);
    }
}

}  // namespace gpuasc::pieces
