// Writes all that host code is told into its tiling. The attribute `trouble` makes it fail in one way or another.
#include <unistd.h>

#include "log/log.h"
#include "register/op_def_registry.h"
#include "shared.h"
#include "tiling/tiling_api.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, small);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Seen)
TILING_DATA_FIELD_DEF(uint8_t, flag);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(int16_t, present);
TILING_DATA_FIELD_DEF(float, scale);
TILING_DATA_FIELD_DEF_ARR(int32_t, 3, axes);
TILING_DATA_FIELD_DEF(int64_t, corner);
TILING_DATA_FIELD_DEF(uint32_t, ub);
TILING_DATA_FIELD_DEF(int32_t, biasLength);
TILING_DATA_FIELD_DEF(int32_t, parts);
TILING_DATA_FIELD_DEF(int32_t, calls);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, Seen)

struct CompileInfo {
    uint32_t cores;
    uint64_t ub;
};

static ge::graphStatus Parse(gert::TilingParseContext* context) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetCompiledInfo<CompileInfo>()->cores = platform.GetCoreNumAiv();
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, context->GetCompiledInfo<CompileInfo>()->ub);
    return ge::GRAPH_SUCCESS;
}

static int Deeper(int depth) { return Deeper(depth + 1) + 1; }  // recursion

static ge::graphStatus Tiling(gert::TilingContext* context) {
    static int calls = 0;
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    const string trouble = attrs->GetStr(0);
    volatile int zero = 0;
    OP_CHECK_IF(trouble == "refuse", OP_LOGE(context, "%d 个 is too many", 7), return ge::GRAPH_FAILED);
    if (trouble == "silent") return ge::GRAPH_FAILED;
    if (trouble == "divide") return calls / zero;                                      // divide
    if (trouble == "null") return context->GetInputTensor(0)->GetData<int32_t>()[0];  // null
    if (trouble == "throw") return vector<int>().at(1);                                // throw
    if (trouble == "recursion") return Deeper(0);
    if (trouble == "exit") exit(0);
    if (trouble == "missing") return shared::DefinedNowhere();
    while (trouble == "spin" && !zero) {}  // spin
    if (trouble == "sleep") pause();       // sleep
    if (trouble == "talk") printf("hello from the tiling\n");

    const auto* axes = attrs->GetListInt(3);
    const gert::ContinuousVectorVector* grid = attrs->GetListListInt(4);
    const gert::StorageShape* bias = context->GetOptionalInputShape(1);
    int32_t firstAxes[3] = {};
    std::copy_n(axes->GetData(), std::min<size_t>(axes->GetSize(), 3), firstAxes);
    Seen seen;
    seen.set_flag(*attrs->GetBool(1));
    seen.inner.set_small(context->GetRequiredInputTensor(2)->GetData<int32_t>()[0]);
    seen.set_present(context->GetComputeNodeInputNum());
    seen.set_scale(*attrs->GetFloat(2));
    seen.set_axes(firstAxes);
    seen.set_corner(static_cast<const int64_t*>(grid->Get(1)->GetData())[0]);
    seen.set_ub(context->GetCompileInfo<CompileInfo>()->ub);
    seen.set_biasLength(bias ? bias->GetStorageShape().GetShapeSize() : -1);
    seen.set_parts(context->GetIrInputInstanceInfo(3)->GetInstanceNum());
    seen.set_calls(++calls);
    seen.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    if (trouble != "no size") context->GetRawTilingData()->SetDataSize(seen.GetDataSize());
    context->SetBlockDim(trouble == "no blocks" ? 0 : shared::Halved(context->GetCompileInfo<CompileInfo>()->cores));
    context->SetTilingKey(trouble == "key" ? 99 : 10 + context->GetDeterministic());
    context->GetWorkspaceSizes(1)[0] = (16 << 20) + 100;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Probe).Tiling(Tiling).TilingParse<CompileInfo>(Parse).TilingInputsDataDependency({2});

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetRequiredInputTensor(2)->GetData<int32_t>()[0]};
    *context->GetOutputShape(1) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferDataType(gert::InferDataTypeContext* context) {
    return context->SetOutputDataType(1, *context->GetAttrs()->GetBool(1) ? ge::DT_INT64 : ge::DT_INT32);
}

class Probe : public OpDef {
public:
    explicit Probe(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_BOOL, ge::DT_INT4});
        Input("bias").ParamType(OPTIONAL).DataTypeList({ge::DT_FLOAT, ge::DT_FLOAT16});
        Input("length").ParamType(REQUIRED).DataTypeList({ge::DT_INT32});
        Input("parts").ParamType(DYNAMIC).DataTypeList({ge::DT_INT32});
        Output("seen").ParamType(REQUIRED).DataTypeList({ge::DT_INT64}).InitValue({ScalarType::INT64, -5});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_INT32, ge::DT_INT64, ge::DT_INT32, ge::DT_INT32});
        Attr("trouble").AttrType(OPTIONAL).String("none");
        Attr("wide").AttrType(OPTIONAL).Bool(false);
        Attr("scale").AttrType(OPTIONAL).Float(0.1);
        Attr("axes").AttrType(OPTIONAL).ListInt({1, -2});
        Attr("grid").AttrType(OPTIONAL).ListListInt({{1, 2}, {3}});
        SetInferShape(InferShape).SetInferDataType(InferDataType);
        OpAICoreConfig newer;
        newer.Input("bias").DataTypeList({ge::DT_BF16});
        AICore().AddConfig("ascend310p").AddConfig("ascend910b").AddConfig("ascend950", newer);
    }
};
OP_ADD(Probe);

}  // namespace ops
