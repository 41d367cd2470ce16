// Tells the checker of things that no access shows. gpuasc/spec/events.py lists them.
#pragma once

#include "cuda_kernels/core/trace.h"

namespace gpuasc {

GPUASC_INLINE void notice(Notice what, uint64_t detail, Site site) {
    if (tracing()) record(Kind::notice, scalar_pipe, site, {uint64_t(what), 0, 0, detail});
}

// Follows each write of a register that a kernel should leave as it found it. Only changes are traced.
GPUASC_NOINLINE void track_setting(Setting which, bool is_default, Site site) {
#if GPUASC_TRACES
    if (!tracing()) return;
    uint8_t& changed = core().tensors.changed_settings;
    const uint8_t bit = 1 << int(which);
    if (is_default == !(changed & bit)) return;
    changed ^= bit;
    notice(is_default ? Notice::register_reset : Notice::register_set, uint64_t(which), site);
#endif
}

}  // namespace gpuasc
