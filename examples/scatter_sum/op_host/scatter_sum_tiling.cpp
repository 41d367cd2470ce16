#include "scatter_sum_tiling.h"

#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

namespace optiling {

constexpr uint64_t ONE_CORE = 1, MANY_CORES = 2;  // the tiling keys
constexpr int64_t LEAST_ROWS_PER_CORE = 16;
constexpr int64_t UB_BYTES_PER_COLUMN = 4 * sizeof(float);  // two queues of two rows

static ge::graphStatus TilingForScatterSum(gert::TilingContext* context) {
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    const gert::Shape& index = context->GetInputShape(1)->GetStorageShape();
    OP_CHECK_IF(index.GetDimNum() != 1 || index.GetDim(0) != x.GetDim(0),
                OP_LOGE(context, "index must hold one number for each of the %ld rows of x", x.GetDim(0)),
                return ge::GRAPH_FAILED);

    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    const int64_t rows = x.GetDim(0), width = x.GetDim(1), widest = ubBytes / UB_BYTES_PER_COLUMN / 16 * 16;
    OP_CHECK_IF(width < 1 || width > widest, OP_LOGE(context, "a row must have 1 to %ld elements", widest),
                return ge::GRAPH_FAILED);

    const int64_t cores = std::clamp<int64_t>(rows / LEAST_ROWS_PER_CORE, 1, platform.GetCoreNumAiv());
    ScatterSumTilingData tiling;
    tiling.set_inputRows(rows);
    tiling.set_outputRows(context->GetOutputShape(0)->GetStorageShape().GetDim(0));
    tiling.set_width(width);
    tiling.set_rowsPerCore(Ops::Base::CeilDiv(rows, cores));  // rounded up, so the last cores may get none
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());

    context->SetBlockDim(cores);
    context->SetTilingKey(cores == 1 ? ONE_CORE : MANY_CORES);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(ScatterSum).Tiling(TilingForScatterSum);

}  // namespace optiling
