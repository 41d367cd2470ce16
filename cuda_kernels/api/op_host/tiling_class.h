// The base of the tiling classes that an operator lists by priority, so that the first capable one is used.
#pragma once

#include <memory>

#include "cuda_kernels/api/op_host/contexts.h"

namespace Ops::Base {

struct AiCoreParams {
    uint64_t ubSize = 0, blockDim = 0, numBlocks = 0, aicNum = 0, l1Size = 0, l0aSize = 0, l0bSize = 0, l0cSize = 0;
};

struct CompileInfoCommon {
    uint32_t aivNum, aicNum;
    uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
    int64_t coreNum;
    int32_t socVersion;
    uint32_t rsvd;
};

class TilingBaseClass {
public:
    explicit TilingBaseClass(gert::TilingContext* context) : context_(context) {}
    virtual ~TilingBaseClass() = default;
    virtual void Reset(gert::TilingContext* context) { context_ = context; }

    ge::graphStatus DoTiling() {
        ge::graphStatus status = GetShapeAttrsInfo();
        if (status == ge::GRAPH_SUCCESS) status = GetPlatformInfo();
        if (status == ge::GRAPH_SUCCESS) status = IsCapable() ? DoOpTiling() : ge::GRAPH_PARAM_INVALID;
        if (status == ge::GRAPH_SUCCESS) status = DoLibApiTiling();
        if (status == ge::GRAPH_SUCCESS) status = GetWorkspaceSize();
        if (status == ge::GRAPH_SUCCESS) status = PostTiling();
        if (status == ge::GRAPH_SUCCESS) context_->SetTilingKey(GetTilingKey());
        return status;
    }

protected:
    virtual ge::graphStatus GetShapeAttrsInfo() = 0;
    virtual ge::graphStatus GetPlatformInfo() = 0;
    virtual bool IsCapable() = 0;
    virtual ge::graphStatus DoOpTiling() = 0;
    virtual ge::graphStatus DoLibApiTiling() = 0;
    virtual ge::graphStatus GetWorkspaceSize() = 0;
    virtual ge::graphStatus PostTiling() = 0;
    virtual uint64_t GetTilingKey() const = 0;
    virtual void DumpTilingInfo() {}  // for the debug log, which is off

    gert::TilingContext* context_;
    std::unique_ptr<platform_ascendc::PlatformAscendC> ascendcPlatform_;
    uint32_t blockDim_ = 0;
    uint64_t workspaceSize_ = 0, tilingKey_ = 0;
    AiCoreParams aicoreParams_;
};

}  // namespace Ops::Base
