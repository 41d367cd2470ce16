// Functions that the vendor's compiler knows without any header. Their names are also free for the user's own, so
// gpuasc/source/device_text.py sends a call here only if the source declares no such name.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc::builtins {

GPUASC_INLINE int64_t clz(uint64_t word) { return word ? __builtin_clzll(word) : 64; }
GPUASC_INLINE int64_t bcnt1(uint64_t word) { return __builtin_popcountll(word); }
GPUASC_INLINE int64_t bcnt0(uint64_t word) { return bcnt1(~word); }
GPUASC_INLINE int64_t sff1(uint64_t word) { return word ? __builtin_ctzll(word) : -1; }
GPUASC_INLINE int64_t sff0(uint64_t word) { return sff1(~word); }

// There are no cycles to count, and a real time would keep a seed from replaying. So it counts the core's calls.
GPUASC_INLINE uint64_t clock() {
    if (watching()) changed();  // a loop that waits for the clock is not stuck
    return atomic<Op::add>(&core().tensors.clock, uint64_t(1)) + 1;
}

}  // namespace gpuasc::builtins
