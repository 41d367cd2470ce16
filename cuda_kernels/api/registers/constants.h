// The enumerations and settings of register-level code, for host code too.
#pragma once

#include "cuda_kernels/api/cpp/parameters.h"

namespace AscendC {

GPUASC_PRECISIONS(Log, Log, )
GPUASC_PRECISIONS(Log2, Log2, )
GPUASC_PRECISIONS(Log10, Log10, )

enum class SpecialPurposeReg { AR = 74 };

namespace Reg {

using AscendC::ReduceType;

// clang-format off
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class PairReduce { SUM };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = DIST_US };
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
    DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32,
};
enum class StoreDist {
    DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32,
    DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32,
};
// clang-format on

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait = {};

// gpuasc has one algorithm for each function, which is as exact as the best of these.
#define GPUASC_SPECIFIC_MODE(Name, ...)                 \
    struct Name##SpecificMode {                         \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; \
        __VA_ARGS__ Name##Algo algo = {};               \
    };
GPUASC_SPECIFIC_MODE(Exp)
GPUASC_SPECIFIC_MODE(Ln)
GPUASC_SPECIFIC_MODE(Log)
GPUASC_SPECIFIC_MODE(Log2)
GPUASC_SPECIFIC_MODE(Log10)
GPUASC_SPECIFIC_MODE(Div, bool precisionMode = false;)
GPUASC_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC
