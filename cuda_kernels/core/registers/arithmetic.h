// Element-wise instructions on registers. The vector engine's rows compute every lane; this lays the operands out for
// them, and then applies the mask.
#pragma once

#include "cuda_kernels/core/registers/register.h"
#include "cuda_kernels/core/vector/wrapping.h"

namespace gpuasc {
// The host's typed loops, with no bounds and no trace. These two are defined in engines/cpu/tile_calls.h.
void compute_lanes(const Instruction&, const Lanes&, Site);
// The short way, for an operation that is a single loop over a register's 64 words. Returns false for any other.
bool compute_words(Operation, Element type, char* to, char* a, char* b, char* c);
}  // namespace gpuasc

namespace gpuasc::registers {

enum class Overflow : int8_t { unstated = -1, wraps, saturates };  // as in SatMode

// The destination of a comparison is a mask, with lanes as wide as those of one register of the sources.
struct Arithmetic {
    Operation op;
    Vector dst, src[3];
    Masking masking;
    // For a conversion. Lanes of the narrower type are spaced out to the wider; `slot` is their place in each space.
    Rounding rounding;
    uint8_t slot;
    Overflow overflow;
};

enum class WithCarry { add, subtract, multiply };

GPUASC_APART void compute(const Arithmetic&, Site);
// On 32-bit lanes. `high` gets the carry as a mask, or the product's high word. A product takes no `carry`.
GPUASC_APART void compute(WithCarry, const Vector& low, const Vector& high, const Vector& a, const Vector& b,
                          const Register* carry, const Register& mask, Site);

#ifndef GPUASC_INSTRUMENTED

// One instruction in progress. The constructor lays out the operands, the caller runs `in` on `lanes`, and `finish`
// writes the destination.
class Computation {
public:
    Instruction in;
    Lanes lanes;

    GPUASC_CALLED Computation(const Arithmetic& call, Site site)
        : call(call), site(site), saturated_before(core().registers.saturate) {
        const Element from = call.src[0].type, to = compares() ? Element{0} : call.dst.type;
        const int widest = from.size() > to.size() ? from.size() : to.size();
        const int count = call.dst.parts == 2 || call.src[0].parts == 2 ? width / 4 : width / widest;
        lanes = {count, 0, {}, widest == 8 ? 32 : widest == 4 ? 64 : most_lanes};
        in = {call.op, operand(result, to), {}, call.rounding};
        for (int i = 0; i < 3; ++i) {
            const Vector& x = call.src[i];
            if (x.first) sources[i] = dense(x, rooms[i]);
            in.src[i] = x.first ? operand(sources[i], x.type) : Operand{Operand::scalar, x.type, 0, 0, {}, x.scalar};
        }
        if (call.op == Operation::convert) prepare_conversion();
    }

    // The engine has no row for a wrapping cast or an integer division. This computes those, and returns false for
    // others.
    GPUASC_CALLED bool compute_without_row() {
        const Element to = in.dst.type;
        if (call.op == Operation::convert && wraps()) return cast_wrapping(in, lanes), true;
        if (call.op != Operation::div || to.is_real()) return false;
        // Spare lanes are divided too, so a zero cannot be a fault.
        for (int lane = 0; lane < lanes.count; ++lane) {
            const Number a = read_lane(in.src[0], 0, lane, 0), b = read_lane(in.src[1], 0, lane, 0);
            const int64_t quotient = b.whole == 0 ? -1 : whole_result(Operation::div, to, a, b, {}, site);
            write_bits(result.data + lane * to.size(), to.size(), quotient);
        }
        return true;
    }

    GPUASC_CALLED void finish() {
        core().registers.saturate = saturated_before;
        if (compares()) expand_bits();
        if (following()) follow();
        if (call.op == Operation::convert && is_spaced()) space_out();
        else commit(call.dst, result, call.masking);
    }

private:
    static GPUASC_INLINE Operand operand(Bytes bytes, Element type) {
        return {Operand::contiguous, type, 0, 0, {bytes.data, 2 * width, 0}};
    }

    GPUASC_INLINE bool compares() const { return call.op <= Operation::not_equal; }

    // In a conversion between widths, each lane takes `spacing` bytes of a register, and one of the narrower type
    // starts `start_of` bytes into those.
    GPUASC_INLINE bool is_spaced() const { return call.dst.lane_step() != call.src[0].lane_step(); }
    GPUASC_INLINE int spacing() const { return width / int(lanes.count); }
    GPUASC_INLINE int start_of(const Vector& x) const { return call.slot * x.lane_step() % spacing(); }

    GPUASC_INLINE bool has_own_overflow() const {
        return call.overflow != Overflow::unstated && control_is_changed(ctrl_global_saturation);
    }

    GPUASC_INLINE bool wraps() const {
        const bool wanted = has_own_overflow() ? call.overflow == Overflow::wraps : casts_wrap();
        return wanted && can_wrap(in.dst.type, in.src[0].type);
    }

    GPUASC_INLINE void prepare_conversion() {
        const Vector& x = call.src[0];
        if (has_own_overflow()) core().registers.saturate = call.overflow == Overflow::saturates;
        if (x.type.code == type_code<int32_t> && in.dst.type.code == type_code<half>)
            in.src[1] = {Operand::scalar, in.dst.type, 0, 0, {}, bits(half(1.0f))};  // the engine's scale
        if (x.lane_step() == spacing()) return;
        resize_lanes(rooms[0], x.type.size(), sources[0], spacing(), int(lanes.count), start_of(x));
        sources[0] = rooms[0];
        in.src[0] = operand(sources[0], x.type);
    }

    // Writes a conversion's results to their places. The mask governs the source's lanes, so its bits move too.
    GPUASC_INLINE void space_out() {
        const int count = int(lanes.count), size = call.dst.type.size(), start = start_of(call.dst);
        const Bytes spaced = rooms[0], chosen = rooms[1];
        Register mask;
        resize_lanes(chosen, 1, *call.masking.mask, spacing(), count, start_of(call.src[0]));
        resize_lanes(mask, spacing(), chosen, 1, count, start);
        if (size == spacing()) return commit(call.dst, result, {&mask, call.masking.merges});
        resize_lanes(spaced, spacing(), result, size, count, start);
        commit(call.dst, spaced, {&mask, call.masking.merges});
    }

    // The engine's comparisons give a bit for each lane. This turns each into a mask's byte, 0 or 255.
    GPUASC_INLINE void expand_bits() {
        constexpr uint64_t ones = 0x0101010101010101, one_bit_each = 0x8040201008040201;
        Register bytes;
        fill(bytes, width);
        for (int i = 0; i < lanes.count / 8; ++i) {
            const uint64_t apart = uint8_t(result.data[i]) * ones & one_bit_each;  // byte k keeps bit k
            write_bits(bytes.data + 8 * i, 8, ((apart + 127 * ones) >> 7 & ones) * 255);
        }
        resize_lanes(result, call.dst.type.size(), bytes, 1, int(lanes.count));
    }

    // Whether these bytes of an operand are all defined, and all have this value.
    GPUASC_INLINE bool is_all(int source, int at, int count, uint8_t value) const {
        const Vector& x = call.src[source];
        for (int i = at; i < at + count; ++i) {
            if (uint8_t(x.first ? sources[source].data[i] : x.scalar >> i % x.type.size() * 8) != value) return false;
        }
        return !x.first || sources[source].tag(at, count) == 0;
    }

    // As for calls on UB, some results are defined whatever an operand holds.
    GPUASC_INLINE bool is_decided(int at, int size) const {
        const Operation op = call.op;
        if (call.src[0].type.is_real()) return false;
        if (op == Operation::sub || op == Operation::bit_xor) return call.src[0].first == call.src[1].first;
        const uint8_t decisive = op == Operation::bit_or ? 255 : 0;
        return (op == Operation::mul || op == Operation::bit_and || op == Operation::bit_or) &&
               (is_all(0, at, size, decisive) || is_all(1, at, size, decisive));
    }

    // Tags each lane of the result that was computed from undefined bytes.
    GPUASC_INLINE void follow() {
        const bool by_bytes = call.op >= Operation::bit_and && call.op <= Operation::bit_not;
        const int bytes = int(lanes.count) * call.src[0].type.size();
        const int size = by_bytes ? 1 : call.src[0].type.size(), step = by_bytes ? 1 : call.dst.type.size();
        Bytes(result).set_tag(0, bytes / size * step, 0);
        uint32_t latest = 0, computed = 0;
        for (int i = 2; i >= 0; --i) {
            if (!call.src[i].first || is_defined(sources[i], bytes)) continue;
            for (int lane = 0; lane < bytes / size; ++lane) {
                const uint32_t tag = sources[i].tag(lane * size, size);
                if (tag == 0 || is_decided(lane * size, size)) continue;
                if (tag != latest) latest = tag, computed = carried(tag, false, site);
                Bytes(result).set_tag(lane * step, compares() ? 1 : step, computed);
            }
        }
    }

    const Arithmetic& call;
    const Site site;
    const bool saturated_before;
    Bytes sources[3];
    Pair rooms[3], result;
};

#ifndef __CUDACC_RTC__
// Most instructions take and give whole registers of one type, and need no layout. Returns false for the others.
GPUASC_INLINE bool compute_plainly(const Arithmetic& call) {
    const bool needs_layout = call.op <= Operation::index || call.dst.parts == 2;  // comparisons and casts among them
    if (needs_layout || following()) return false;
    Register result, scalars[3];
    char* sources[3];
    for (int i = 0; i < 3; ++i) {
        const Vector& x = call.src[i];
        if (!x.first && x.type.size() != 0) fill(scalars[i], width, repeated(x.scalar, x.type.size()));
        sources[i] = Bytes(x.first ? *x.first : scalars[i]).data;
    }
    if (!compute_words(call.op, call.dst.type, result.data, sources[0], sources[1], sources[2])) return false;
    blend(*call.dst.first, result, call.dst.type.size(), call.masking);
    return true;
}

GPUASC_APART void compute(const Arithmetic& call, Site site) {
    if (compute_plainly(call)) return;
    Computation computation(call, site);
    if (!computation.compute_without_row()) compute_lanes(computation.in, computation.lanes, site);
    computation.finish();
}
#endif

GPUASC_APART void compute(WithCarry op, const Vector& low, const Vector& high, const Vector& a, const Vector& b,
                          const Register* carry, const Register& mask, Site site) {
    const Bytes x = *a.first, y = *b.first;
    Register lows, highs, chosen;
    copy(chosen, mask, width);  // the carry may be written to the mask itself
    for (int at = 0; at < width; at += 4) {
        const uint64_t first = read_bits(x.data + at, 4), second = read_bits(y.data + at, 4);
        // A subtraction adds the complement, so its carry is 1 if nothing was borrowed.
        const uint64_t carried_in = carry && Bytes(*carry).is_on(at);
        const uint64_t sum = first + (op == WithCarry::subtract ? uint32_t(~second) : second) + carried_in;
        const uint64_t product = uint64_t(decoded(first, a.type).whole) * decoded(second, a.type).whole;
        write_bits(lows.data + at, 4, op == WithCarry::multiply ? product : sum);
        write_bits(highs.data + at, 4, op == WithCarry::multiply ? product >> 32 : 255 * (sum >> 32));
        uint32_t tag = x.tag(at, 4) ? x.tag(at, 4) : y.tag(at, 4);
        tag = carried(tag == 0 && carry ? Bytes(*carry).tag(at, 1) : tag, false, site);
        Bytes(lows).set_tag(at, 4, tag), Bytes(highs).set_tag(at, 4, tag);
    }
    blend(*low.first, lows, 4, {&chosen});
    blend(*high.first, highs, 4, {&chosen});
}

#endif

// As with `execute`, a GPU builds a loop for each operation and type that the kernel uses, and the host has them all.
// Operation::less stands for any comparison.
#ifdef __CUDACC_RTC__

template <class T> GPUASC_INLINE T lane_of(const Operand& x, int lane) {
    return x.in_ub() ? reinterpret_cast<const T*>(x.span.start)[lane] : bit_cast<T>(Bits<T>(x.raw));
}

template <Operation op, class To, class From> GPUASC_NOINLINE void compute_typed(const Arithmetic& call, Site site) {
    Computation computation(call, site);
    const Instruction& in = computation.in;
    constexpr bool may_lack_row = !is_float<To> && (op == Operation::div || op == Operation::convert);
    const int count = may_lack_row && computation.compute_without_row() ? 0 : int(computation.lanes.count);
    const bool saturate = core().registers.saturate;
    char* const to = in.dst.span.start;
    each_lane(count, [&](int lane) {
        using W = Wide<From>;
        const From a = lane_of<From>(in.src[0], lane);
        const W b = op == Operation::index ? W(lane) : W(lane_of<From>(in.src[1], lane));
        if constexpr (op == Operation::less) {
            to[lane / 8] = char((lane % 8 ? to[lane / 8] : 0) | compared<W>(in.op, a, b) << lane % 8);
        } else if constexpr (op == Operation::convert) {
            constexpr Element from = {element_code<From>}, type = {element_code<To>};
            const Number n = converted(decoded(bits(a), from), from, type, in.rounding);
            reinterpret_cast<Bits<To>*>(to)[lane] = Bits<To>(encoded(n, type, saturate));
        } else if constexpr (Row<op, is_float<W>>::exists) {
            const W c = W(lane_of<From>(in.src[2], lane));
            reinterpret_cast<To*>(to)[lane] = narrowed<To>(Row<op, is_float<W>>::of(W(a), b, c), saturate);
        }
    });
    computation.finish();
}

template <Operation op, class To, class From = To> GPUASC_INLINE void compute(const Arithmetic& call, Site site) {
    compute_typed<op, Lane<To>, Lane<From>>(call, site);
}

#else

template <Operation, class To, class From = To> GPUASC_INLINE void compute(const Arithmetic& call, Site site) {
    compute(call, site);
}

#endif

}  // namespace gpuasc::registers
