// The DMA atomic mode: state of one core, which makes its copies into GM accumulate.
#pragma once

#include "gpuasc/dialect.h"

#define GPUASC_MODE_SETTER(op, suffix, type)                             \
    GPUASC_INLINE void asc_set_atomic_##op##_##suffix() {                \
        gpuasc::core().registers.mode = type | int(gpuasc::Op::op) << 3; \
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

GPUASC_INLINE void asc_disable_dma_atomic() { gpuasc::core().registers.mode = 0; }
GPUASC_INLINE void asc_set_atomic_none() { asc_disable_dma_atomic(); }
