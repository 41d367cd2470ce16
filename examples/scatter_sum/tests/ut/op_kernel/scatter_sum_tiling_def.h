// The tiling struct, for the test and the kernel alike. The build includes this file before each of them.
#pragma once

#include "kernel_tiling/kernel_tiling.h"

struct ScatterSumTilingData {
    uint32_t inputRows, outputRows, width, rowsPerCore;
};

inline void InitTilingData(const uint8_t* tiling, ScatterSumTilingData* data) { memcpy(data, tiling, sizeof *data); }

#define GET_TILING_DATA(name, tiling) \
    ScatterSumTilingData name;        \
    InitTilingData(tiling, &name)
