// IMPL_OP and its kin, with which an operator registers its tiling and its inference.
#pragma once

#include <type_traits>

#include "cuda_kernels/api/op_host/contexts.h"

#define GPUASC_JOIN_NOW(a, b) a##b
#define GPUASC_JOIN(a, b) GPUASC_JOIN_NOW(a, b)
#define GPUASC_AT_START [[maybe_unused]] static const auto& GPUASC_JOIN(gpuasc_registered_, __COUNTER__) =

namespace gert {
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };
}

namespace gpuasc::host {

struct Attribute {
    std::string name, kind;
    bool is_required = true, has_default = false;
    std::vector<std::string> default_items;  // as text; a list has one for each element

    template <class T> static std::string text(const T& value);
    template <class T> Attribute& set_default(const T& value) {
        has_default = true;
        default_items = {text(value)};
        return *this;
    }
    template <class T> Attribute& set_default_list(const std::vector<T>& values) {
        has_default = true;
        default_items.clear();
        for (const T& value : values) default_items.push_back(text(value));
        return *this;
    }
};
template <> std::string Attribute::text(const bool&);
template <> std::string Attribute::text(const int64_t&);
template <> std::string Attribute::text(const float&);
template <> std::string Attribute::text(const std::string&);
template <> std::string Attribute::text(const std::vector<int64_t>&);

template <class Context> using Callback = ge::graphStatus (*)(Context*);

struct Callbacks {
    Callback<gert::TilingContext> tiling = nullptr;
    Callback<gert::TilingParseContext> parse = nullptr;
    Callback<gert::InferShapeContext> infer_shape = nullptr;
    Callback<gert::InferDataTypeContext> infer_type = nullptr;
    void* (*new_compile_info)() = nullptr;
    std::vector<int32_t> read_on_host;          // the declared inputs whose values these need
    std::vector<Attribute> private_attributes;  // which follow the declared ones

    Callbacks& Tiling(Callback<gert::TilingContext> callback, size_t /* capacity */ = 0) {
        tiling = callback;
        return *this;
    }
    template <class CompileInfo> Callbacks& TilingParse(Callback<gert::TilingParseContext> callback) {
        parse = callback;
        new_compile_info = []() -> void* { return new CompileInfo(); };
        return *this;
    }
    Callbacks& InferShape(Callback<gert::InferShapeContext> callback) {
        infer_shape = callback;
        return *this;
    }
    Callbacks& InferDataType(Callback<gert::InferDataTypeContext> callback) {
        infer_type = callback;
        return *this;
    }
    Callbacks& InputsDataDependency(std::initializer_list<int32_t> ports);
    Callbacks& TilingInputsDataDependency(std::initializer_list<int32_t> ports,
                                          std::initializer_list<gert::TilingPlacement> = {}) {
        return InputsDataDependency(ports);
    }
    template <class T> Callbacks& PrivateAttr(const char* name, T value) {
        Attribute attribute = {name, "", false};
        if constexpr (std::is_same_v<T, bool>) attribute.set_default(value).kind = "bool";
        else if constexpr (std::is_integral_v<T>) attribute.set_default(int64_t(value)).kind = "int";
        else if constexpr (std::is_floating_point_v<T>) attribute.set_default(float(value)).kind = "float";
        else if constexpr (std::is_same_v<T, const char*>) attribute.set_default(std::string(value)).kind = "str";
        else attribute.set_default_list<int64_t>(value).kind = "list[int]";
        private_attributes.push_back(attribute);
        return *this;
    }
    Callbacks& InferOutDataTypeSameWithFirstInput() {
        return InferDataType([](gert::InferDataTypeContext* context) {
            for (size_t index = 0; index < context->GetComputeNodeOutputNum(); ++index) {
                context->SetOutputDataType(index, context->GetInputDataType(0));
            }
            return ge::GRAPH_SUCCESS;
        });
    }

    // These serve whole graphs.
    Callbacks& InferShapeRange(Callback<gert::InferShapeRangeContext>) { return *this; }
    Callbacks& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    template <class Function> Callbacks& GenSimplifiedKey(Function) { return *this; }
};

Callbacks& callbacks_of(const char* type);

}  // namespace gpuasc::host

#define IMPL_OP(type) GPUASC_AT_START ::gpuasc::host::callbacks_of(#type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
