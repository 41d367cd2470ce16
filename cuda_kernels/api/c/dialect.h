// What Ascend C has built in: keywords, constants and small types, for host code too.
#pragma once

#include "cuda_kernels/core/types.h"
#include "gpuasc/spec/chip.h"

// In a user's source, the keywords are read and removed before it is compiled.
#ifndef GPUASC_HOST_PASS
#include "cuda_kernels/core/access.h"

// A kernel is an ordinary function here: the engine's entry point calls it once for each core.
#undef __global__
#define __global__
#define __vector__
#define __aicore__
#define __gm__
#define __ubuf__

#define GPUASC_SITE gpuasc::Site site = gpuasc::here()
#endif

// Starts the text of a static_assert for what the chip itself lacks. gpuasc/source/diagnostics.py looks for it.
#define GPUASC_CHIP_LACKS "unsupported by the chip: "

#define GM_ADDR __gm__ uint8_t*
#define ASC_IS_AIV constexpr(g_coreType == ::AscendC::AIV)
#define ASC_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV ASC_IS_AIV
#define ASCEND_IS_AIC ASC_IS_AIC
#define ASCEND_IS_NOT_AIC ASC_IS_AIV
#define ASCEND_IS_NOT_AIV ASC_IS_AIC

namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
}
constexpr int32_t g_coreType = AscendC::AIV;

constexpr uint32_t ASC_UB_SIZE = GPUASC_CHIP_UB_BYTES;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB };
enum asc_lock_mode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
enum class asc_saturation_mode : uint8_t { FLOAT = 48, FLOAT8 = 50, INT = 53, CAST = 59 };
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_CLEAN = 4
};
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_KEEP = 4,
    NOTALLOC_CLEAN,
    NOTALLOC_DROP
};

union asc_store_atomic_config {
    uint64_t config = 0;
    struct {
        uint64_t atomic_type : 3, atomic_op : 2, reserved1 : 59;
    };
};

// Bytes that can be copied but not computed with.
struct hifloat8_t {
    uint8_t raw;
};
struct fp8_e8m0_t {
    uint8_t raw;
};
struct fp8_e5m2_t {
    uint8_t raw;
};
struct fp8_e4m3fn_t {
    uint8_t raw;
};

#ifdef GPUASC_HOST_PASS  // for the initialisers of members, which the host compiler still sees
int64_t asc_get_block_idx(), asc_get_block_num(), get_block_idx(), get_block_num();
extern const int64_t block_idx, block_num;
#endif
