// Namespace Ops::Base, the helpers that the vendor's operator libraries share; and the checked forms of memcpy.
#pragma once

#include "cuda_kernels/api/op_host/callbacks.h"

#define OPBASE_API

using errno_t = int;
constexpr errno_t EOK = 0;

errno_t memcpy_s(void* to, size_t capacity, const void* from, size_t bytes);
errno_t memset_s(void* to, size_t capacity, int value, size_t bytes);

namespace Ops::Base {

// With a divisor of 0, the two divisions give the dividend, and the two alignments 0.
template <class T> constexpr T FloorDiv(T x, T divisor) { return divisor == 0 ? x : x / divisor; }
template <class T> constexpr T CeilDiv(T x, T divisor) {
    if (divisor == 0) return x;
    const bool rounds_up = x % divisor != 0 && (x < 0) == (divisor < 0);
    return x / divisor + rounds_up;
}
template <class T> constexpr T FloorAlign(T x, T unit) { return unit == 0 ? 0 : x / unit * unit; }
template <class T> constexpr T CeilAlign(T x, T unit) { return CeilDiv(x, unit) * unit; }

template <class Context> uint32_t GetUbBlockSize(Context*) { return 32; }
template <class Context> uint32_t GetVRegSize(Context*) { return 256; }
template <class Context> uint32_t GetCacheLineSize(Context*) { return 256; }
template <class Context> uint32_t GetSimtMaxThreadNum(Context*) { return 2048; }
template <class Context> uint32_t GetAivCoreNum(Context*) { return gpuasc::host::platform.vector_cores; }
template <class Context> uint32_t GetAicCoreNum(Context*) { return gpuasc::host::platform.cube_cores; }
template <class Context> uint32_t GetUbSize(Context*) { return gpuasc::host::platform.ub; }
template <class Context> uint32_t GetWorkspaceSize(Context*) { return gpuasc::host::platform.system_workspace; }
template <class Context> bool IsRegbaseSocVersion(Context*) {
    return NpuArch(gpuasc::host::platform.arch) == NpuArch::DAV_3510;
}

// What a log message calls the operator.
template <class Source> std::string GetOpInfo(const Source&) { return gpuasc::host::call.type; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<int64_t>& lengths);
inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);
const gert::Shape& EnsureNotScalar(const gert::Shape& shape);

// The values of an integer input that the host may read. False for any other.
bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t index, gert::Shape& values);
template <class T> bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t index, T& value) {
    gert::Shape values;
    if (!GetConstIntToShape(context, index, values)) return false;
    value = T(values[0]);
    return true;
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
// Input 1 has the axes, and attribute 0 is keep_dims.
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

}  // namespace Ops::Base
