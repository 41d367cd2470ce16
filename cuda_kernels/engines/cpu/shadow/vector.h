// Follows undefined bytes through one element-wise instruction or reduction. Only the repeats that read an
// undefined byte are gone through lane by lane.
#pragma once

#include "cuda_kernels/engines/cpu/shadow/overlap.h"

namespace gpuasc {

class VectorFollower {
public:
    VectorFollower(UbShadow& ub, Ledger& ledger, const Core& me, const Lanes& lanes, Site site)
        : ub(ub), ledger(ledger), me(me), lanes(lanes), site(site) {}

    void execute(const Instruction& in, Overlaps& overlaps) {
        const Placed dst(ub, in.dst, lanes);
        const Placed src[3] = {{ub, in.src[0], lanes}, {ub, in.src[1], lanes}, {ub, in.src[2], lanes}};
        if (!admit(dst) || !admit(src[0]) || !admit(src[1]) || !admit(src[2])) return;
        ub.require_inside(dst.end, dst.buffer_start, dst.buffer_end, site);
        for (int i = 0; i < 3; ++i) overlaps.check(ub, in.op, dst, src[i], i, site);

        const bool all_defined = std::all_of(src, src + 3, [&](auto& x) { return is_defined(x, x.start, x.end); });
        if (all_defined && dst.is_one_run()) return ub.tags.fill(dst.start, dst.end, 0);
        if (all_defined && ub.tags.first(dst.start, dst.end) == 0) return;
        for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
            if (all_defined || std::all_of(src, src + 3, [&](auto& x) { return is_defined(x, repeat); }))
                dst.for_runs(repeat, [&](int64_t start, int64_t end) { ub.tags.fill(start, end, 0); });
            else if (dst.is_bits()) compare_lanes(dst, src, repeat);
            else compute_lanes(in.op, dst, src, repeat);
        }
    }

    void reduce(const Reduction& r) {
        const Placed src(ub, r.src, lanes);
        if (!admit(src) || src.end == src.start) return;
        const int width = lanes.width, group = r.group_lanes(width);
        const int64_t dst = ub.position(r.dst.address());
        ub.require_not_freed(dst, Accessor::vector, site);
        const auto write = [&](int64_t offset, Tag tag) {
            ub.reduced = ledger.after(tag, StepKind::reduced, me, site);
            const int64_t start = dst + offset, end = start + r.result_bytes();
            if (ub.covers(start, end)) ub.tags.fill(start, end, ub.reduced);
        };
        if (r.has_one_result()) {
            Tag tag = 0;
            const int64_t rounds = is_defined(src, src.start, src.end) ? 0 : lanes.rounds();
            for (int64_t repeat = 0; repeat < rounds && tag == 0; ++repeat) {
                if (!is_defined(src, repeat)) tag = group_tag(src, repeat, 0, width);
            }
            return write(0, tag);
        }
        for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
            const bool defined = is_defined(src, repeat);
            Tag tags[most_lanes / 2] = {};
            for (int first = 0; first < width && !defined; first += group)
                tags[first / group] = group_tag(src, repeat, first, first + group);
            for (int first = 0; first < width; first += group) {
                int lane = first;
                while (lane < first + group && !lanes.has(repeat, lane)) ++lane;
                if (lane < first + group) write(r.result_offset(repeat, first, width), tags[first / group]);
            }
        }
    }

private:
    bool admit(const Placed& x) {
        if (x.end == x.start) return true;
        ub.require_not_freed(x.start, Accessor::vector, site);
        return ub.covers(x.start, x.end);
    }

    bool is_defined(const Placed& x, int64_t start, int64_t end) const {
        return start >= end || (start >= x.buffer_start && end <= x.buffer_end && ub.tags.first(start, end) == 0);
    }

    bool is_defined(const Placed& x, int64_t repeat) const {
        bool defined = true;
        if (x.operand.in_ub())
            x.for_runs(repeat, [&](int64_t start, int64_t end) { defined = defined && is_defined(x, start, end); });
        return defined;
    }

    Tag byte_tag(const Placed& x, int64_t at) {
        if (at >= x.buffer_start && at < x.buffer_end) return ub.tags.at(at);
        return ledger.step(StepKind::beyond_buffer, me, site, x.buffer_end - x.buffer_start);
    }

    Tag lane_tag(const Placed& x, int64_t repeat, int lane) {
        if (!x.operand.in_ub()) return 0;
        const int64_t at = x.at(repeat, lane);
        for (int i = 0; i < x.size; ++i) {
            const Tag tag = byte_tag(x, at + i);
            if (tag != 0 && !(x.is_bits() && defined_bits(tag) >> lane % 8 & 1)) return step_of(tag);
        }
        return 0;
    }

    Tag group_tag(const Placed& x, int64_t repeat, int first, int last) {
        for (int lane = first; lane < last; ++lane) {
            if (const Tag tag = lanes.has(repeat, lane) ? lane_tag(x, repeat, lane) : 0) return tag;
        }
        return 0;
    }

    uint8_t byte_value(const Placed& x, int64_t repeat, int lane, int byte) const {
        return x.operand.in_ub() ? me.ub[x.at(repeat, lane) + byte] : x.operand.raw >> 8 * byte;
    }

    bool is_defined_zero(const Placed& x, int64_t repeat, int lane, int size) {
        for (int i = 0; i < size; ++i) {
            if (byte_value(x, repeat, lane, i) != 0) return false;
        }
        return lane_tag(x, repeat, lane) == 0;
    }

    Tag computed(Tag tag) {
        if (tag != latest_source) latest_source = tag, latest_result = ledger.after(tag, StepKind::computed, me, site);
        return latest_result;
    }

    // A mask keeps a defined bit for each defined lane, so that Select can use those.
    void compare_lanes(const Placed& dst, const Placed* src, int64_t repeat) {
        const int used = lanes.end(repeat);
        Tag bytes[most_lanes / 8] = {};
        for (int lane = 0; lane < used; ++lane) {
            Tag tag = 0;
            for (int i = 0; i < 2 && tag == 0 && lanes.has(repeat, lane); ++i) tag = lane_tag(src[i], repeat, lane);
            if (tag != 0)
                bytes[lane / 8] = with_defined_bits(computed(tag), defined_bits(bytes[lane / 8]) & ~(1 << lane % 8));
        }
        for (int lane = 0; lane < used; lane += 8)
            ub.tags.fill(dst.at(repeat, lane), dst.at(repeat, lane) + 1, bytes[lane / 8]);
    }

    // A bit of the result is defined if both operands' are, or if one of them is defined and decides it alone.
    Tag bitwise_tag(Operation op, const Placed* src, int64_t repeat, int lane, int byte) {
        Tag tags[2] = {};
        uint8_t decisive = 0;
        for (int i = 0; i < 2; ++i) {
            if (src[i].operand.in_ub()) tags[i] = byte_tag(src[i], src[i].at(repeat, lane) + byte);
            const uint8_t value = byte_value(src[i], repeat, lane, byte);
            if (op == Operation::bit_and) decisive |= defined_bits(tags[i]) & ~value;
            if (op == Operation::bit_or) decisive |= defined_bits(tags[i]) & value;
        }
        const uint8_t defined = (defined_bits(tags[0]) & defined_bits(tags[1])) | decisive;
        return with_defined_bits(tags[0] ? tags[0] : tags[1], defined);
    }

    Tag result_tag(Operation op, const Placed* src, int64_t repeat, int lane) {
        if (op == Operation::select) {
            if (const Tag choice = lane_tag(src[2], repeat, lane)) return choice;
            return lane_tag(src[!(byte_value(src[2], repeat, lane, 0) >> lane % 8 & 1)], repeat, lane);
        }
        // These clear integers, whatever they held. They do not clear floats, because NaN stays NaN.
        if (!src[0].operand.type.is_real()) {
            const bool is_same = src[1].operand.in_ub() && src[0].at(repeat, lane) == src[1].at(repeat, lane);
            const auto is_zero = [&](int i) { return is_defined_zero(src[i], repeat, lane, src[0].size); };
            if ((op == Operation::sub && is_same) || (op == Operation::mul && (is_zero(0) || is_zero(1)))) return 0;
        }
        for (int i = 0; i < 3; ++i) {
            if (const Tag tag = lane_tag(src[i], repeat, lane)) return tag;
        }
        return 0;
    }

    void compute_lanes(Operation op, const Placed& dst, const Placed* src, int64_t repeat) {
        const bool by_bits = op == Operation::copy || (op >= Operation::bit_and && op <= Operation::bit_not);
        results.clear();
        for (int lane = 0, used = lanes.end(repeat); lane < used; ++lane) {
            if (!lanes.has(repeat, lane)) continue;
            const int64_t at = dst.at(repeat, lane);
            if (!by_bits) append(results, at, at + dst.size, computed(result_tag(op, src, repeat, lane)));
            for (int i = 0; by_bits && i < dst.size; ++i)
                append(results, at + i, at + i + 1, computed(bitwise_tag(op, src, repeat, lane, i)));
        }
        for (const Run& run : results) ub.tags.fill(run.start, run.end, run.tag);
    }

    UbShadow& ub;
    Ledger& ledger;
    const Core& me;
    const Lanes& lanes;
    Site site;
    std::vector<Run> results;  // of one repeat, which reads all its lanes before it writes any
    Tag latest_source = 0, latest_result = 0;
};

}  // namespace gpuasc
