#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(ScatterSumTilingData)
TILING_DATA_FIELD_DEF(uint32_t, inputRows);
TILING_DATA_FIELD_DEF(uint32_t, outputRows);
TILING_DATA_FIELD_DEF(uint32_t, width);
TILING_DATA_FIELD_DEF(uint32_t, rowsPerCore);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(ScatterSum, ScatterSumTilingData)

}  // namespace optiling
