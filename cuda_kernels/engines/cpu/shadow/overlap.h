// The vendor's rules for a destination that overlaps a source. Within a repeat, they must coincide or be apart. No
// repeat may read what an earlier one wrote, except to accumulate into the second source of Add and its kin.
#pragma once

#include "cuda_kernels/engines/cpu/shadow/operands.h"

namespace gpuasc {

// A set of bytes of UB, as a bit for each byte of a block.
class ByteSet {
public:
    void add(int64_t start, int64_t end) {
        for_blocks(start, end, [&](int64_t block, uint32_t bytes) { blocks[block] |= bytes; });
    }

    bool meets(int64_t start, int64_t end) const {
        bool found = false;
        for_blocks(start, end, [&](int64_t block, uint32_t bytes) { found |= (blocks[block] & bytes) != 0; });
        return found;
    }

    void clear(int64_t start, int64_t end) {
        if (blocks.size() <= size_t(end / ub_block)) blocks.resize(end / ub_block + 1);
        std::fill(blocks.begin() + start / ub_block, blocks.begin() + end / ub_block + 1, 0);
    }

private:
    template <class Visit> static void for_blocks(int64_t start, int64_t end, Visit visit) {
        for (int64_t at = start - start % ub_block; at < end; at += ub_block) {
            const int64_t low = std::max(start, at) - at, high = std::min(end - at, ub_block);
            visit(at / ub_block, uint32_t((uint64_t(1) << high) - (uint64_t(1) << low)));
        }
    }

    std::vector<uint32_t> blocks;
};

class Overlaps {
public:
    // `which` numbers the source from 0.
    void check(UbShadow& ub, Operation op, const Placed& dst, const Placed& src, int which, Site site) {
        if (!src.operand.in_ub() || dst.end <= src.start || src.end <= dst.start) return;
        if (dst.is_one_run() && src.is_one_run() && dst.start == src.start && src.size >= dst.size && !src.is_bits())
            return;  // in place, or narrowing in place
        written.clear(std::min(dst.start, src.start), std::max(dst.end, src.end));
        bool reads_result = false, is_partial = false, coincides = true;
        for (int64_t repeat = 0; repeat < dst.lanes.rounds(); ++repeat) {
            const bool same_lanes = have_same_lanes(dst, src, repeat);
            src.for_runs(repeat, [&](int64_t start, int64_t end) {
                if (written.meets(start, end)) reads_result = true, coincides &= same_lanes;
            });
            dst.for_runs(repeat, [&](int64_t start, int64_t end) { written.add(start, end); });
            // Kernels convert and compare in place, where the lanes differ in size and so cannot coincide.
            if (same_lanes || dst.size != src.size || dst.is_bits() || src.is_bits() || reads_result) continue;
            src.for_runs(repeat, [&](int64_t start, int64_t end) { is_partial |= written.meets(start, end); });
        }
        const bool may_accumulate = op >= Operation::add && op <= Operation::min && op != Operation::div && which == 1;
        const bool has_stride_0 =
            dst.operand.form == Operand::strided && (dst.operand.repeat_stride == 0 || src.operand.repeat_stride == 0);
        if (reads_result && may_accumulate && has_stride_0) return;
        if (reads_result)
            ub.see(coincides ? Sight::accumulates : Sight::reads_own_result, site, 0, dst.start - src.start);
        else if (is_partial) ub.see(Sight::partial_overlap, site, 0, dst.start - src.start);
    }

private:
    static bool have_same_lanes(const Placed& a, const Placed& b, int64_t repeat) {
        const int last = a.lanes.end(repeat) - 1;
        return a.size == b.size && a.is_bits() == b.is_bits() && a.at(repeat, 0) == b.at(repeat, 0) &&
               a.at(repeat, last) == b.at(repeat, last);
    }

    ByteSet written;
};

}  // namespace gpuasc
