// The DMA atomic mode: state of one core, which makes its copies into GM accumulate.
#pragma once

#include "cuda_kernels/api/c/dialect.h"

namespace gpuasc {

GPUASC_INLINE void set_mode(int mode, Site site) {
    core().registers.mode = uint8_t(mode);
    trace(Kind::mode, scalar_pipe, site, mode);
}

}  // namespace gpuasc

#define GPUASC_MODE_SETTER(op, suffix, type)                         \
    GPUASC_INLINE void asc_set_atomic_##op##_##suffix(GPUASC_SITE) { \
        gpuasc::set_mode(type | int(gpuasc::Op::op) << 3, site);     \
    }
#define GPUASC_MODE_SETTERS(suffix, type) \
    GPUASC_MODE_SETTER(add, suffix, type) \
    GPUASC_MODE_SETTER(max, suffix, type) \
    GPUASC_MODE_SETTER(min, suffix, type)

GPUASC_MODE_SETTERS(float, 1)
GPUASC_MODE_SETTERS(float16, 2)
GPUASC_MODE_SETTERS(int16, 3)
GPUASC_MODE_SETTERS(int32, 4)
GPUASC_MODE_SETTERS(int, 4)
GPUASC_MODE_SETTERS(int8, 5)
GPUASC_MODE_SETTERS(bfloat, 6)

GPUASC_INLINE void asc_disable_dma_atomic(GPUASC_SITE) { gpuasc::set_mode(0, site); }
GPUASC_INLINE void asc_set_atomic_none(GPUASC_SITE) { gpuasc::set_mode(0, site); }
