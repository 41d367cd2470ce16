// Casts to integers saturate, unless the kernel has changed CTRL so that they keep their low bits. That is rare, so it
// has no row.
#pragma once

#include "cuda_kernels/core/vector/instruction.h"

namespace gpuasc {

// Bits of CTRL. With the second at 0, a Cast of registers says for itself whether it saturates.
constexpr int ctrl_casts_wrap = 59, ctrl_global_saturation = 60;

GPUASC_INLINE bool control_is_changed(int bit) { return core().tensors.changed_control >> (bit - ctrl_casts_wrap) & 1; }
GPUASC_INLINE bool casts_wrap() { return control_is_changed(ctrl_casts_wrap); }

// From a narrower integer, a cast always saturates.
GPUASC_INLINE constexpr bool can_wrap(Element to, Element from) {
    return !to.is_real() && (from.is_real() || to.size() <= from.size());
}

#ifndef GPUASC_INSTRUMENTED

// Infinities still saturate, and NaN still becomes 0.
GPUASC_CALLED void cast_wrapping(const Instruction& in, const Lanes& lanes) {
    const Element from = in.src[0].type, to = in.dst.type;
    for (int64_t repeat = 0; repeat < lanes.rounds(); ++repeat) {
        for (int lane = 0; lane < lanes.width; ++lane) {
            if (!lanes.has(repeat, lane)) continue;
            Number n = read_lane(in.src[0], repeat, lane, lanes.width);
            if (from.is_real() && n.real - n.real != 0) {
                n = converted(n, from, to, in.rounding);
            } else if (from.is_real() && n.real * n.real >= 0x1p126) {  // whole already: its digits, shifted up
                const int shift = int(n.whole >> 52 & 0x7ff) - 1075;
                const uint64_t low = shift < 64 ? (uint64_t(n.whole) << 12 >> 12 | uint64_t(1) << 52) << shift : 0;
                n = whole(n.real < 0 ? 0 - low : low);
            } else if (from.is_real()) {
                n = converted(n, from, {type_code<int64_t>}, in.rounding);
            }
            write_lane(in.dst.span.address() + in.dst.offset(repeat, lane, lanes.width), to.size(),
                       encoded(n, to, false));
        }
    }
}

#endif

}  // namespace gpuasc
