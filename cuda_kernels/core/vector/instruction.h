// What a vector call asks of the vector pipe: an operation, its operands, and the lanes that take part.
//
// A lane is one element's place in a call. Lanes come in repeats of 256 bytes, and a repeat in blocks of 32.
#pragma once

#include "cuda_kernels/core/vector/number.h"
#include "cuda_kernels/core/vector/span.h"

namespace gpuasc {

constexpr int repeat_bytes = 256, most_lanes = 128;

// In a repeat of a call on these types.
template <class... T>
constexpr int lanes_of = ((sizeof(T) == 8) || ...)   ? 32
                         : ((sizeof(T) == 4) || ...) ? 64
                                                     : most_lanes;

GPUASC_INLINE uint64_t low_bits(int64_t count) {
    return count <= 0 ? 0 : count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
}

// Which elements take part: the first `count`, or if that is negative, those of the mask in each repeat.
struct Lanes {
    int64_t count, repeats;
    uint64_t mask[2];
    int width;  // of a repeat: 32, 64 or 128

    GPUASC_INLINE int64_t rounds() const { return count < 0 ? repeats : in_repeats(count + width - 1); }

    GPUASC_INLINE bool has(int64_t repeat, int lane) const {
        return count < 0 ? mask[lane / 64] >> lane % 64 & 1 : repeat * width + lane < count;
    }

    // A bit for each of `many` lanes from `first` on. They must not cross a multiple of 64.
    GPUASC_INLINE uint64_t chosen(int64_t repeat, int first, int many) const {
        const uint64_t word = first < 64 ? mask[0] : mask[1];
        return (count < 0 ? word >> first % 64 : low_bits(count - repeat * width - first)) & low_bits(many);
    }

    // One past the last lane in use.
    GPUASC_INLINE int end(int64_t repeat) const {
        if (count >= 0) return count - repeat * width < width ? int(count - repeat * width) : width;
        const uint64_t low = mask[0] & low_bits(width), high = width > 64 ? mask[1] : 0;
        return high ? 128 - __builtin_clzll(high) : low ? 64 - __builtin_clzll(low) : 0;
    }

    GPUASC_INLINE bool empty() const { return rounds() == 0 || end(0) == 0; }

    // How many repeats, from the first on, use every lane.
    GPUASC_INLINE int64_t full_rounds() const {
        if (count >= 0) return in_repeats(count);
        return (~mask[0] & low_bits(width)) == 0 && (width <= 64 || ~mask[1] == 0) ? repeats : 0;
    }

private:
    GPUASC_INLINE int64_t in_repeats(int64_t lanes) const { return lanes >> (5 + width / 64); }  // lanes / width
};

struct Operand {
    enum Form : uint8_t { scalar, contiguous, strided, single };  // the last is one element of UB for all lanes

    Form form;
    Element type;
    uint16_t block_stride, repeat_stride;  // in blocks
    Span span;
    uint64_t raw;  // of a scalar

    GPUASC_INLINE bool in_ub() const { return form != scalar; }

    // Where a lane's element lies, in bytes. Strided bits start again with each repeat.
    GPUASC_INLINE int64_t offset(int64_t repeat, int lane, int width) const {
        if (type.code == 0) return (form == strided ? lane : repeat * width + lane) / 8;
        if (form == single) return 0;
        const uint32_t within = lane * type.size();
        if (form == contiguous) return repeat * width * type.size() + within;
        return (repeat * repeat_stride + within / 32 * block_stride) * ub_block + within % 32;
    }

    // The bytes from one block of a repeat to the next, and from one repeat to the next.
    GPUASC_INLINE int block_step() const { return form == strided ? block_stride * ub_block : ub_block; }
    GPUASC_INLINE int repeat_step(int width) const { return int(offset(1, 0, width)); }

    // Whether each lane's element directly follows that of the lane before.
    GPUASC_INLINE bool is_dense(int width) const {
        return block_step() == ub_block && repeat_step(width) == width * type.size();
    }

    // The bytes up to the end of the furthest element in use. If the last repeat is short, that may be in the one
    // before.
    GPUASC_CALLED int64_t extent(const Lanes& lanes) const {
        if (form == contiguous && lanes.count > 0 && type.code != 0) return lanes.count * type.size();
        const int64_t last = lanes.rounds() - 1, in_last = offset(last, lanes.end(last) - 1, lanes.width);
        const int64_t before = form == strided && last > 0 ? offset(last - 1, lanes.end(0) - 1, lanes.width) : 0;
        return (in_last > before ? in_last : before) + (type.code ? type.size() : 1);
    }

    // Whether it may have a byte in the range.
    GPUASC_INLINE bool touches(const Lanes& lanes, const char* start, int64_t bytes) const {
        return in_ub() && span.address() < start + bytes && start < span.address() + whole_blocks(extent(lanes));
    }
};

struct Instruction {
    Operation op;
    Operand dst, src[3];
    Rounding rounding;
    bool on_pointers;  // a call of the C API, and not one on tensors
};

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

    GPUASC_INLINE bool has_one_result() const { return group >= all_as_tree; }

    // The lanes of one repeat that go into one result.
    GPUASC_INLINE int group_lanes(int width) const { return group == pair ? 2 : group == block ? width / 8 : width; }

    GPUASC_INLINE int result_bytes() const {
        return output == value ? src.type.size() : output == index ? 4 : 2 * src.type.size();
    }

    // Where in `dst` the result goes that a lane has a part in.
    GPUASC_INLINE int64_t result_offset(int64_t round, int lane, int width) const {
        if (has_one_result()) return 0;
        const int lanes = group_lanes(width);
        return (round * dst_stride * (width / lanes) + lane / lanes) * result_bytes();
    }
};

#ifndef GPUASC_INSTRUMENTED

// Whether the lanes may run in any order: no two write one element, and none writes what another reads.
GPUASC_NOINLINE bool has_independent_lanes(const Instruction& in, const Lanes& lanes) {
    const Operand& dst = in.dst;
    const int width = lanes.width;
    if (dst.form == Operand::strided) {
        const int64_t one_repeat = dst.offset(0, lanes.end(0) - 1, width);
        if (dst.block_stride == 0 || (lanes.rounds() > 1 && dst.repeat_step(width) <= one_repeat)) return false;
    }
    const int64_t written = dst.extent(lanes);
    for (const Operand& x : in.src) {
        if (!x.touches(lanes, dst.span.address(), written)) continue;
        const bool in_place = x.span.address() == dst.span.address() && x.type.size() == dst.type.size() &&
                              x.form == dst.form && x.block_step() == dst.block_step() &&
                              x.repeat_step(width) == dst.repeat_step(width);
        if (!in_place) return false;
    }
    return true;
}

// Whether a reduction's groups may run in any order.
GPUASC_INLINE bool has_independent_groups(const Reduction& r, const Lanes& lanes) {
    const int64_t written = r.result_offset(lanes.rounds() - 1, lanes.width - 1, lanes.width) + r.result_bytes();
    return r.has_one_result() || (r.dst_stride > 0 && !r.src.touches(lanes, r.dst.address(), written));
}

GPUASC_CALLED Number read_lane(const Operand& x, int64_t repeat, int lane, int width) {
    if (!x.in_ub()) return decoded(x.raw, x.type);
    const char* const p = x.span.address() + x.offset(repeat, lane, width);
    return x.type.code == 0 ? whole(*p >> lane % 8 & 1) : decoded(read_bits(p, x.type.size()), x.type);
}

// The bits of an operand that is the same in every lane.
GPUASC_INLINE uint64_t scalar_bits(const Operand& x) {
    return x.form == Operand::single ? read_bits(x.span.address(), x.type.size()) : x.raw;
}

// One result of a reduction: the bits of its value, and the index of the lane that it came from.
GPUASC_INLINE void write_result(char* to, Reduction::Output output, int size, uint64_t raw, int64_t index) {
    if (output == Reduction::index) return write_lane(to, 4, index);
    write_lane(to + (output == Reduction::index_value ? size : 0), size, raw);
    if (output != Reduction::value) write_lane(to + (output == Reduction::value_index ? size : 0), size, index);
}

#endif

}  // namespace gpuasc
