// The contexts that an operator's callbacks are given. All are views of the one call that main.cpp has read.
#pragma once

#include <cstring>
#include <new>

#include "cuda_kernels/api/op_host/platform.h"
#include "cuda_kernels/api/op_host/tensors.h"

namespace gert {

// Which of the tensors that are present belong to one declared port.
struct AnchorInstanceInfo {
    size_t first, count;

    size_t GetInstanceStart() const { return first; }
    size_t GetInstanceNum() const { return count; }
};

class TilingData {
public:
    TilingData() = default;
    TilingData(void* start, size_t capacity) : start(static_cast<char*>(start)), capacity(capacity) {}

    void* GetData() const { return start; }
    size_t GetCapacity() const { return capacity; }
    size_t GetDataSize() const { return size; }
    void SetDataSize(size_t bytes) { size = bytes; }
    template <class T> ge::graphStatus Append(const T& value) { return Append(&value, 1); }
    template <class T> ge::graphStatus Append(const T* values, size_t count) {
        if (size + count * sizeof(T) > capacity) return ge::GRAPH_FAILED;
        std::memcpy(start + size, values, count * sizeof(T));
        size += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }

private:
    char* start = nullptr;
    size_t capacity = 0, size = 0;
};

}  // namespace gert

namespace gpuasc::host {

// The inputs of a call, or its outputs. Whatever is asked for and missing is null.
struct Side {
    std::vector<gert::Tensor> tensors;
    std::vector<gert::AnchorInstanceInfo> ports;

    gert::Tensor* present(size_t index) { return index < tensors.size() ? &tensors[index] : nullptr; }
    gert::AnchorInstanceInfo* port(size_t index) { return index < ports.size() ? &ports[index] : nullptr; }
    gert::Tensor* declared(size_t index, size_t instance = 0) {
        return port(index) && instance < ports[index].count ? &tensors[ports[index].first + instance] : nullptr;
    }
};

struct Call {
    std::string type;
    Side inputs, outputs;
    gert::RuntimeAttrs attributes;
    bool deterministic = false;
    fe::PlatFormInfos platform_infos;
    void* compile_info = nullptr;

    // What the tiling decides.
    uint64_t key = 0;
    uint32_t blocks = 0, local_memory = 0, schedule_mode = 0;
    bool needs_atomic = false;
    gert::TilingData tiling;
    size_t workspaces[16] = {}, workspace_count = 0;
};
inline Call call;

inline const gert::StorageShape* storage_shape(const gert::Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
inline gert::Shape* shape(gert::Tensor* tensor) { return tensor ? &tensor->shape.MutableOriginShape() : nullptr; }
inline ge::DataType type(const gert::Tensor* tensor) { return tensor ? tensor->type : ge::DT_UNDEFINED; }

class CallView {
protected:
    Call& call = host::call;
    Side &inputs = call.inputs, &outputs = call.outputs;
};

}  // namespace gpuasc::host

namespace gert {

struct ComputeNodeInfo : gpuasc::host::CallView {
    const char* GetNodeType() const { return call.type.c_str(); }
    const char* GetNodeName() const { return call.type.c_str(); }
    size_t GetInputsNum() const { return inputs.tensors.size(); }
    size_t GetOutputsNum() const { return outputs.tensors.size(); }
    size_t GetIrInputsNum() const { return inputs.ports.size(); }
    size_t GetIrOutputsNum() const { return outputs.ports.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t port) const { return inputs.port(port); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t port) const { return outputs.port(port); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs.present(index); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return outputs.present(index); }
    const RuntimeAttrs* GetAttrs() const { return &call.attributes; }
};

// A plain `index` counts the tensors that are present. A `port` counts the declared inputs or outputs.
class ExtendedKernelContext : public gpuasc::host::CallView {
public:
    const char* GetNodeType() const { return node.GetNodeType(); }
    const char* GetNodeName() const { return node.GetNodeName(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node; }
    const RuntimeAttrs* GetAttrs() const { return node.GetAttrs(); }
    size_t GetComputeNodeInputNum() const { return node.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t port) const { return inputs.port(port); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t port) const { return outputs.port(port); }

    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return inputs.present(index); }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return outputs.present(index); }
    const CompileTimeTensorDesc* GetRequiredInputDesc(size_t port) const { return inputs.declared(port); }
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t port) const { return inputs.declared(port); }
    const CompileTimeTensorDesc* GetDynamicInputDesc(size_t port, size_t i) const { return inputs.declared(port, i); }

    const Tensor* GetInputTensor(size_t index) const { return inputs.present(index); }
    const Tensor* GetRequiredInputTensor(size_t port) const { return inputs.declared(port); }
    const Tensor* GetOptionalInputTensor(size_t port) const { return inputs.declared(port); }
    const Tensor* GetDynamicInputTensor(size_t port, size_t i) const { return inputs.declared(port, i); }

private:
    ComputeNodeInfo node;
};

struct InferShapeContext : ExtendedKernelContext {
    const Shape* GetInputShape(size_t index) const { return gpuasc::host::shape(inputs.present(index)); }
    const Shape* GetRequiredInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    const Shape* GetOptionalInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    const Shape* GetDynamicInputShape(size_t port, size_t i) const {
        return gpuasc::host::shape(inputs.declared(port, i));
    }
    Shape* GetOutputShape(size_t index) const { return gpuasc::host::shape(outputs.present(index)); }
};

struct InferDataTypeContext : ExtendedKernelContext {
    ge::DataType GetInputDataType(size_t index) const { return gpuasc::host::type(inputs.present(index)); }
    ge::DataType GetRequiredInputDataType(size_t port) const { return GetDynamicInputDataType(port, 0); }
    ge::DataType GetOptionalInputDataType(size_t port) const { return GetDynamicInputDataType(port, 0); }
    ge::DataType GetDynamicInputDataType(size_t port, size_t i) const {
        return gpuasc::host::type(inputs.declared(port, i));
    }
    ge::DataType GetOutputDataType(size_t index) const { return gpuasc::host::type(outputs.present(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
        if (!outputs.present(index)) return ge::GRAPH_FAILED;
        outputs.present(index)->type = type;
        return ge::GRAPH_SUCCESS;
    }
};

struct InferShapeRangeContext : ExtendedKernelContext {
    const Range<Shape>* GetInputShapeRange(size_t index) const;
    const Range<Shape>* GetRequiredInputShapeRange(size_t port) const;
    const Range<Shape>* GetOptionalInputShapeRange(size_t port) const;
    const Range<Shape>* GetDynamicInputShapeRange(size_t port, size_t i) const;
    const Range<Tensor>* GetInputTensorRange(size_t index) const;
    Range<Shape>* GetOutputShapeRange(size_t index);
};

struct TilingParseContext : ExtendedKernelContext {
    fe::PlatFormInfos* GetPlatformInfo() const { return &call.platform_infos; }
    const char* GetCompiledJson() const { return "{}"; }  // only the vendor's older compiler fills it
    template <class T> T* GetCompiledInfo() const { return static_cast<T*>(call.compile_info); }
};

struct TilingContext : ExtendedKernelContext {
    fe::PlatFormInfos* GetPlatformInfo() const { return &call.platform_infos; }
    const void* GetCompileInfo() const { return call.compile_info; }
    template <class T> const T* GetCompileInfo() const { return static_cast<const T*>(call.compile_info); }
    int32_t GetDeterministic() const { return call.deterministic; }
    int32_t GetDeterministicLevel() const { return call.deterministic; }

    const StorageShape* GetInputShape(size_t index) const { return gpuasc::host::storage_shape(inputs.present(index)); }
    const StorageShape* GetRequiredInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    const StorageShape* GetOptionalInputShape(size_t port) const { return GetDynamicInputShape(port, 0); }
    const StorageShape* GetDynamicInputShape(size_t port, size_t i) const {
        return gpuasc::host::storage_shape(inputs.declared(port, i));
    }
    const StorageShape* GetOutputShape(size_t index) const {
        return gpuasc::host::storage_shape(outputs.present(index));
    }

    bool InputIsView(size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetOutputStride(size_t) const { return nullptr; }
    const Stride* GetOptionalInputStride(size_t) const { return nullptr; }
    const Stride* GetDynamicInputStride(size_t, size_t) const { return nullptr; }

    ge::graphStatus SetTilingKey(uint64_t key) { return set(call.key, key); }
    ge::graphStatus SetBlockDim(uint32_t blocks) { return set(call.blocks, blocks); }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return set(call.blocks, blocks); }
    ge::graphStatus SetLocalMemorySize(uint32_t bytes) { return set(call.local_memory, bytes); }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return set(call.local_memory, bytes); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { return set(call.schedule_mode, mode); }
    ge::graphStatus SetNeedAtomic(bool needed) { return set(call.needs_atomic, needed); }
    uint64_t GetTilingKey() const { return call.key; }
    uint32_t GetBlockDim() const { return call.blocks; }
    uint32_t GetSimdNumBlocks() const { return call.blocks; }
    uint32_t GetLocalMemorySize() const { return call.local_memory; }
    uint32_t GetDynUBufSize() const { return call.local_memory; }
    uint32_t GetScheduleMode() const { return call.schedule_mode; }
    bool NeedAtomic() const { return call.needs_atomic; }

    size_t GetWorkspaceNum() const { return call.workspace_count; }
    size_t* GetWorkspaceSizes(size_t count) const {
        if (count > std::size(call.workspaces)) return nullptr;
        call.workspace_count = count;
        return call.workspaces;
    }
    TilingData* GetRawTilingData() const { return &call.tiling; }
    template <class T> T* GetTilingData() const {
        if (sizeof(T) > call.tiling.GetCapacity()) return nullptr;
        call.tiling.SetDataSize(sizeof(T));
        return static_cast<T*>(call.tiling.GetData());
    }

private:
    template <class T> static ge::graphStatus set(T& field, T value) {
        field = value;
        return ge::GRAPH_SUCCESS;
    }
};

}  // namespace gert
