// Where the lanes of a vector instruction's operands lie in UB.
#pragma once

#include "cuda_kernels/core/vector/instruction.h"
#include "cuda_kernels/engines/cpu/shadow/ub.h"

namespace gpuasc {

// An operand, by positions in the core's UB.
struct Placed {
    Placed(UbShadow& ub, const Operand& x, const Lanes& lanes)
        : operand(x), lanes(lanes), size(x.type.code ? x.type.size() : 1) {
        if (!x.in_ub()) return;
        start = ub.position(x.span.address());
        end = start + x.extent(lanes);
        std::tie(buffer_start, buffer_end) = ub.buffer_of(x.span);
        if (x.form == Operand::strided && x.block_stride == 0) end = whole_blocks(end);
    }

    int64_t at(int64_t repeat, int lane) const { return start + operand.offset(repeat, lane, lanes.width); }

    bool is_bits() const { return operand.type.code == 0; }
    bool is_one_run() const {
        const bool is_dense = operand.form == Operand::contiguous || (!is_bits() && operand.is_dense(lanes.width));
        return is_dense && (lanes.count >= 0 || lanes.full_rounds() != 0);
    }

    // Calls visit(start, end) for the runs of bytes that the lanes of a repeat occupy.
    template <class Visit> void for_runs(int64_t repeat, Visit visit) const {
        const int used = lanes.end(repeat);
        if (used == 0) return;
        if (is_bits() || is_one_run() || operand.form == Operand::single)
            return visit(at(repeat, 0), at(repeat, used - 1) + size);
        const int in_block = ub_block / size;
        for (int first = 0; first < used; first += in_block) {
            const int last = std::min(used, first + in_block);
            if (lanes.chosen(repeat, first, last - first) == low_bits(last - first)) {
                visit(at(repeat, first), at(repeat, last - 1) + size);
                continue;
            }
            for (int lane = first; lane < last; ++lane) {
                if (lanes.has(repeat, lane)) visit(at(repeat, lane), at(repeat, lane) + size);
            }
        }
    }

    const Operand& operand;
    const Lanes& lanes;
    int size;                                  // of a lane, or 1 for bits
    int64_t start = 0, end = 0;                // of all its lanes
    int64_t buffer_start = 0, buffer_end = 0;  // of the buffer that it belongs to
};

}  // namespace gpuasc
