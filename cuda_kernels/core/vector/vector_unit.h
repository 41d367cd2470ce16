// The vector pipe: element-wise instructions over lanes, with masks and strides. Types and operations are values
// here, so that the host compiles this once and not with every kernel.
#pragma once

#include "cuda_kernels/core/vector/number.h"
#include "cuda_kernels/core/vector/span.h"
#include "cuda_kernels/core/vector/contiguous.h"

namespace gpuasc {

constexpr int repeat_bytes = 256, most_lanes = 128;

// Which elements take part: the first `count`, or if that is negative, those of the mask in each repeat.
struct Lanes {
    int64_t count, repeats;
    uint64_t mask[2];
    int width;  // of a repeat

    GPUASC_INLINE int64_t rounds() const { return count < 0 ? repeats : (count + width - 1) / width; }

    GPUASC_INLINE bool has(int64_t repeat, int lane) const {
        return count < 0 ? mask[lane / 64] >> lane % 64 & 1 : repeat * width + lane < count;
    }

    // One past the last lane in use.
    GPUASC_INLINE int end(int64_t repeat) const {
        int lane = width;
        while (lane > 0 && !has(repeat, lane - 1)) --lane;
        return lane;
    }
};

struct Operand {
    enum Form : uint8_t { scalar, contiguous, strided, single };  // the last is one element of UB for all lanes

    Form form;
    Element type;
    uint16_t block_stride, repeat_stride;  // in blocks
    Span span;
    uint64_t raw;  // of a scalar

    GPUASC_INLINE bool in_ub() const { return form != scalar; }

    // In bytes. Strided bits start again with each repeat.
    GPUASC_INLINE int64_t offset(int64_t repeat, int lane, int width) const {
        if (type.code == 0) return (form == strided ? lane : repeat * width + lane) / 8;
        if (form == single) return 0;
        const uint32_t within = lane * type.size();
        if (form == contiguous) return repeat * width * type.size() + within;
        return (repeat * repeat_stride + within / 32 * block_stride) * ub_block + within % 32;
    }
};

struct Instruction {
    Operation op;
    Operand dst, src[3];
    Rounding rounding;
};

GPUASC_APART void execute(const Instruction&, const Lanes&, Site);
GPUASC_APART uint64_t convert_scalar(uint64_t raw, Element from, Element to, Rounding);

#ifndef GPUASC_INSTRUMENTED

// Checks one repeat of an operand, whose lanes before `end` may be in use.
GPUASC_APART void require_inside(const Operand& x, bool writes, int64_t repeat, int end, int width, Site site) {
    if (!x.in_ub() || end == 0) return;
    x.span.require_aligned(x.form == Operand::single ? x.type.size() : ub_block, site);
    const int64_t extent = x.offset(repeat, end - 1, width) + (x.type.code ? x.type.size() : 1);
    if (writes) x.span.own(0, extent, site);
    else x.span.any(0, extent, site);
}

GPUASC_INLINE Number read_lane(const Operand& x, int64_t repeat, int lane, int width) {
    if (!x.in_ub()) return decoded(x.raw, x.type);
    const char* const p = x.span.address() + x.offset(repeat, lane, width);
    return x.type.code == 0 ? whole(*p >> lane % 8 & 1) : decoded(read_bits(p, x.type.size()), x.type);
}

GPUASC_INLINE void write_lane(char* p, int size, uint64_t raw) {
    if (watching() && read_bits(p, size) != raw) changed();
    write_bits(p, size, raw);
}

// Traces elements as runs that are contiguous in the destination and in up to three sources.
class Runs {
public:
    GPUASC_INLINE explicit Runs(Site site) : site(site) {}
    GPUASC_INLINE ~Runs() { flush(); }

    struct Piece {
        const char* at;
        int size;
    };

    GPUASC_INLINE void add(Piece dst, Piece a, Piece b = {}, Piece c = {}) {
        if (!tracing()) return;
        const Piece next[4] = {dst, a, b, c};
        for (int i = 0; i < 4; ++i) {
            if (next[i].at != first[i].at + count * first[i].size) flush();
        }
        for (int i = 0; i < 4 && count == 0; ++i) first[i] = next[i];
        ++count;
    }

    GPUASC_INLINE void flush() {
        for (int i = 1; i < 4; ++i) trace_vector_read(first[i].at, count * first[i].size, site);
        trace_vector_write(first[0].at, count * first[0].size, count, site);
        count = 0;
    }

private:
    Piece first[4] = {};
    int64_t count = 0;
    Site site;
};

// Bits are traced apart from the elements, and by whole repeats. Select uses only the lanes that it chooses.
inline void trace_instruction(const Instruction& in, const Lanes& lanes, Site site) {
    const Call call(true);
    const int64_t rounds = lanes.rounds(), used = (rounds - 1) * lanes.width + lanes.end(rounds - 1);
    const Operand& choice = in.src[2];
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

GPUASC_APART uint64_t convert_scalar(uint64_t raw, Element from, Element to, Rounding mode) {
    return encoded(converted(decoded(raw, from), from, to, mode), to, core().registers.saturate);
}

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

// The commonest instructions go to the C API's loops, which are ten times as fast. False for the others.
GPUASC_INLINE bool computed_at_once(const Instruction& in, int64_t count, Site site) {
    const Operand &a = in.src[0], &b = in.src[1];
    const bool fills = in.op == Operation::copy && !a.in_ub() && (a.type.size() == 2 || a.type.size() == 4);
    const bool is_plain = in.op >= Operation::add && in.op <= Operation::mul && a.type.code == type_code<float> &&
                          a.form == Operand::contiguous && b.form != Operand::single;
    if (count <= 0 || count > 0xffff || in.dst.form != Operand::contiguous || !(fills || is_plain)) return false;
    require_inside(in.dst, true, 0, int(count), 0, site);
    for (const Operand& src : in.src) require_inside(src, false, 0, int(count), 0, site);
    const auto floats = [](const Operand& x) { return reinterpret_cast<float*>(x.span.address()); };
    float *const to = floats(in.dst), scalar = bit_cast<float>(uint32_t(b.raw));
    if (in.op == Operation::add) compute<Vector::add>(to, floats(a), floats(b), scalar, count);
    else if (in.op == Operation::sub) compute<Vector::sub>(to, floats(a), floats(b), scalar, count);
    else if (in.op == Operation::mul) compute<Vector::mul>(to, floats(a), floats(b), scalar, count);
    else if (a.type.size() == 4) compute<Vector::duplicate, uint32_t>(word_at(to), nullptr, nullptr, a.raw, count);
    else compute<Vector::duplicate, uint16_t>(reinterpret_cast<uint16_t*>(to), nullptr, nullptr, a.raw, count);
    return true;
}

// A repeat reads all its lanes before it writes any, so operands may overlap within one.
GPUASC_APART void execute(const Instruction& in, const Lanes& lanes, Site site) {
    const bool saturate = core().registers.saturate;
    const Operand& dst = in.dst;
    const int width = lanes.width;
    uint64_t results[most_lanes];
    const int64_t rounds = computed_at_once(in, lanes.count, site) ? 0 : lanes.rounds();
    for (int64_t repeat = 0; repeat < rounds; ++repeat) {
        const int end = lanes.end(repeat);
        require_inside(dst, true, repeat, end, width, site);
        for (const Operand& src : in.src) require_inside(src, false, repeat, end, width, site);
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
    if (tracing() && lanes.rounds() > 0) trace_instruction(in, lanes, site);
    tick(site);
}

#endif

}  // namespace gpuasc
