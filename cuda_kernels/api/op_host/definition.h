// Namespace ops: the class with which an operator declares its ports, its attributes and its chips.
#pragma once

#include <list>

#include "cuda_kernels/api/op_host/callbacks.h"

// A setting that matters only to the vendor's graph compiler or to its packaging.
#define GPUASC_NO_EFFECT(Class, name) \
    template <class... Arguments> Class& name(const Arguments&...) { return *this; }

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    double value;
    template <class T> ScalarVar(ScalarType, T given) : value(given) {}
};

struct OpParamDef {
    std::string name;
    int option = -1;  // an Option, once it is set
    std::vector<ge::DataType> types;
    std::vector<ge::Format> formats;
    bool any_type = false, any_format = false;  // every combination is allowed, so the list is not one of columns
    bool read_on_host = false, shape_from_kernel = false;
    std::string type_follows, shape_follows;  // the name of an input
    std::vector<double> initial_values;       // one, or one for each column

    OpParamDef& ParamType(Option given);
    OpParamDef& DataType(const std::vector<ge::DataType>& columns);
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& allowed);
    OpParamDef& Format(const std::vector<ge::Format>& columns);
    OpParamDef& FormatList(const std::vector<ge::Format>& allowed);
    OpParamDef& ValueDepend(Option given, DependScope = DependScope::ALL);
    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& columns);
    OpParamDef& OutputShapeDependOnCompute();

    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    GPUASC_NO_EFFECT(OpParamDef, AutoContiguous)
    GPUASC_NO_EFFECT(OpParamDef, IgnoreContiguous)
    GPUASC_NO_EFFECT(OpParamDef, Scalar)
    GPUASC_NO_EFFECT(OpParamDef, ScalarList)
    GPUASC_NO_EFFECT(OpParamDef, To)
    GPUASC_NO_EFFECT(OpParamDef, Version)
    GPUASC_NO_EFFECT(OpParamDef, Comment)
};

struct OpAttrDef : gpuasc::host::Attribute {
    OpAttrDef& AttrType(Option option) {
        is_required = option == REQUIRED;
        return *this;
    }
    OpAttrDef& Bool() { return of_kind("bool"); }
    OpAttrDef& Int() { return of_kind("int"); }
    OpAttrDef& Float() { return of_kind("float"); }
    OpAttrDef& String() { return of_kind("str"); }
    OpAttrDef& ListBool() { return of_kind("list[bool]"); }
    OpAttrDef& ListInt() { return of_kind("list[int]"); }
    OpAttrDef& ListFloat() { return of_kind("list[float]"); }
    OpAttrDef& ListListInt() { return of_kind("list[list[int]]"); }
    OpAttrDef& Bool(bool value) { return set_default(value), Bool(); }
    OpAttrDef& Int(int64_t value) { return set_default(value), Int(); }
    OpAttrDef& Float(float value) { return set_default(value), Float(); }
    OpAttrDef& String(const char* value) { return set_default(std::string(value)), String(); }
    OpAttrDef& ListBool(const std::vector<bool>& values) { return set_default_list(values), ListBool(); }
    OpAttrDef& ListInt(const std::vector<int64_t>& values) { return set_default_list(values), ListInt(); }
    OpAttrDef& ListFloat(const std::vector<float>& values) { return set_default_list(values), ListFloat(); }
    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& values) {
        return set_default_list(values), ListListInt();
    }
    GPUASC_NO_EFFECT(OpAttrDef, Version)
    GPUASC_NO_EFFECT(OpAttrDef, Comment)

private:
    OpAttrDef& of_kind(const char* given) {
        kind = given;
        return *this;
    }
};

// Lists, because the references that Input and Output return must stay valid.
struct DeclaredPorts {
    std::list<OpParamDef> declared_inputs, declared_outputs;

    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
};

// One chip's settings. It may declare ports again, with other types.
struct OpAICoreConfig : DeclaredPorts {
    std::string soc, file, function;

    OpAICoreConfig(const char* /* soc */ = nullptr) {}
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    GPUASC_NO_EFFECT(OpAICoreConfig, DynamicCompileStaticFlag)
    GPUASC_NO_EFFECT(OpAICoreConfig, DynamicFormatFlag)
    GPUASC_NO_EFFECT(OpAICoreConfig, DynamicRankSupportFlag)
    GPUASC_NO_EFFECT(OpAICoreConfig, DynamicShapeSupportFlag)
    GPUASC_NO_EFFECT(OpAICoreConfig, NeedCheckSupportFlag)
    GPUASC_NO_EFFECT(OpAICoreConfig, PrecisionReduceFlag)
};

struct OpAICoreDef {
    gpuasc::host::Callbacks* callbacks;
    std::vector<OpAICoreConfig> configs;

    OpAICoreDef& SetTiling(gpuasc::host::Callback<gert::TilingContext> tiling) {
        callbacks->Tiling(tiling);
        return *this;
    }
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = {});
    std::nullptr_t GetCheckSupport() const { return nullptr; }
    GPUASC_NO_EFFECT(OpAICoreDef, SetCheckSupport)
    GPUASC_NO_EFFECT(OpAICoreDef, SetOpSelectFormat)
    GPUASC_NO_EFFECT(OpAICoreDef, SetOpSupportInfo)
    GPUASC_NO_EFFECT(OpAICoreDef, SetOpSpecInfo)
    GPUASC_NO_EFFECT(OpAICoreDef, SetParamGeneralize)
    GPUASC_NO_EFFECT(OpAICoreDef, LaunchWithZeroEleOutputTensors)
};

class OpDef : public DeclaredPorts {
public:
    std::list<OpAttrDef> declared_attributes;

    explicit OpDef(const char* type) : core{&gpuasc::host::callbacks_of(type)} {}
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return core; }
    OpDef& SetInferShape(gpuasc::host::Callback<gert::InferShapeContext> infer) {
        core.callbacks->InferShape(infer);
        return *this;
    }
    OpDef& SetInferDataType(gpuasc::host::Callback<gert::InferDataTypeContext> infer) {
        core.callbacks->InferDataType(infer);
        return *this;
    }
    GPUASC_NO_EFFECT(OpDef, SetInferShapeRange)
    GPUASC_NO_EFFECT(OpDef, FormatMatchMode)
    GPUASC_NO_EFFECT(OpDef, EnableFallBack)
    GPUASC_NO_EFFECT(OpDef, Comment)

private:
    OpAICoreDef core;
};

}  // namespace ops

// Registers a callback for the graph compiler, which never runs here.
#define FUNC_CHECK_SUPPORTED "check_supported"
namespace optiling {
struct OpCheckFuncHelper {
    template <class... Arguments> OpCheckFuncHelper(const Arguments&...) {}
};
}  // namespace optiling

namespace gpuasc::host {
bool add_operator(const char* type, ops::OpDef* (*make)());
}

#define OP_ADD(type, ...) \
    GPUASC_AT_START ::gpuasc::host::add_operator(#type, []() -> ::ops::OpDef* { return new type(#type); })
