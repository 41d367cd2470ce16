// It has template keys, a plain tiling struct, an output in place, and no InferShape.
#include "../op_kernel/tally_tiling.h"
#include "register/op_def_registry.h"

static ge::graphStatus Tiling(gert::TilingContext* context) {
    TallyTiling* tiling = context->GetTilingData<TallyTiling>();
    tiling->count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    tiling->mistake = *context->GetAttrs()->GetInt(1);
    context->GetWorkspaceSizes(1)[0] = (16 << 20) + 64;
    ASCENDC_TPL_SEL_PARAM(context, true, *context->GetAttrs()->GetInt(0), context->GetInputDesc(0)->GetDataType());
    return context->SetBlockDim(1);
}

namespace ops {

class Tally : public OpDef {
public:
    explicit Tally(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Input("total").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Output("total").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        Output("y").Follow("x", FollowType::DTYPE);
        Attr("times").Int();
        Attr("mistake").AttrType(OPTIONAL).Int();
        OpAICoreConfig config;
        config.DynamicShapeSupportFlag(true).ExtendCfgInfo("opInterface.value", "add_up");
        AICore().SetTiling(Tiling).AddConfig("ascend910b", config);
    }
};
OP_ADD(Tally);

}  // namespace ops
