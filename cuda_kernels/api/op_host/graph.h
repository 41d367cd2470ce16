// Namespace ge: element types, formats and status codes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

// GPUASC_DATA_TYPES(X) and GPUASC_FORMATS(X) call X(name, number) for each constant of gpuasc/source/constants.py.
#include "gpuasc/op_host_constants.h"

#define GPUASC_ENUMERATOR(name, number) name = number,
#define GPUASC_C_ENUMERATOR(name, number) C_##name = number,
#define GPUASC_NAME_CASE(name, number) \
    case number: return #name;

enum C_DataType { GPUASC_DATA_TYPES(GPUASC_C_ENUMERATOR) };
enum C_Format { GPUASC_FORMATS(GPUASC_C_ENUMERATOR) };

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xffffffff, FAILED = 0xffffffff;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;  // to a list of tiling classes, this means "try the next"
constexpr graphStatus GRAPH_NULL_PTR = 1343225857;

constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
inline const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM}, UNKNOWN_RANK = {UNKNOWN_DIM_NUM};

enum DataType { GPUASC_DATA_TYPES(GPUASC_ENUMERATOR) };
enum Format { GPUASC_FORMATS(GPUASC_ENUMERATOR) };

constexpr int kDataTypeSizeBitOffset = 1000;  // added to the bits of a type that is narrower than a byte

constexpr int GetSizeByDataType(DataType type) {
    switch (type) {
        case DT_INT8:
        case DT_UINT8:
        case DT_BOOL:
        case DT_QINT8:
        case DT_QUINT8:
        case DT_HIFLOAT8:
        case DT_FLOAT8_E5M2:
        case DT_FLOAT8_E4M3FN:
        case DT_FLOAT8_E8M0: return 1;
        case DT_FLOAT16:
        case DT_BF16:
        case DT_INT16:
        case DT_UINT16:
        case DT_QINT16:
        case DT_QUINT16: return 2;
        case DT_FLOAT:
        case DT_INT32:
        case DT_UINT32:
        case DT_QINT32:
        case DT_COMPLEX32: return 4;
        case DT_DOUBLE:
        case DT_INT64:
        case DT_UINT64:
        case DT_COMPLEX64: return 8;
        case DT_COMPLEX128: return 16;
        case DT_INT4:
        case DT_FLOAT4_E2M1:
        case DT_FLOAT4_E1M2: return kDataTypeSizeBitOffset + 4;
        default: return -1;
    }
}

constexpr int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

template <class A, class B, class Result> bool AddOverflow(A a, B b, Result& sum) {
    return __builtin_add_overflow(a, b, &sum);
}
template <class A, class B, class Result> bool MulOverflow(A a, B b, Result& product) {
    return __builtin_mul_overflow(a, b, &product);
}

class AscendString {
public:
    AscendString(const char* given = "") : text(given) {}
    const char* GetString() const { return text.c_str(); }
    size_t GetLength() const { return text.size(); }

private:
    std::string text;
};

struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type) { return type_name(type); }
    static std::string FormatToSerialString(Format format) { return short_name(format); }
    static AscendString DataTypeToAscendString(DataType type) { return type_name(type); }
    static AscendString FormatToAscendString(Format format) { return short_name(format); }
    static bool GetDataTypeLength(DataType type, uint32_t& length) {
        const int size = GetSizeByDataType(type);
        if (size > 0) length = size;
        return size > 0;
    }

private:
    static const char* type_name(int type) {
        switch (type) { GPUASC_DATA_TYPES(GPUASC_NAME_CASE) }
        return "UNDEFINED";
    }
    static const char* format_name(int format) {
        switch (format) { GPUASC_FORMATS(GPUASC_NAME_CASE) }
        return "FORMAT_RESERVED";
    }
    static const char* short_name(int format) { return format_name(format) + sizeof "FORMAT_" - 1; }
};

// The shape that the tiling calls of the vendor's libraries take. A tensor's own is a gert::Shape.
class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& given) : dims(given) {}
    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims.size() ? dims[axis] : 0; }
    std::vector<int64_t> GetDims() const { return dims; }
    int64_t GetShapeSize() const {
        int64_t size = dims.empty() ? 0 : 1;
        for (int64_t length : dims) size *= length;
        return size;
    }

private:
    std::vector<int64_t> dims;
};

// Only callbacks for whole graphs take one, and none of those is ever called, so its members need no bodies.
class TensorDesc {
public:
    DataType GetDataType() const;
    Format GetFormat() const;
    Format GetOriginFormat() const;
    Shape GetShape() const;
    Shape GetOriginShape() const;
};
class Operator {
public:
    TensorDesc GetInputDesc(uint32_t index) const;
    TensorDesc GetOutputDesc(uint32_t index) const;
    TensorDesc GetInputDescByName(const char* name) const;
    TensorDesc GetOutputDescByName(const char* name) const;
    template <class Name, class Value> graphStatus GetAttr(const Name&, Value&) const { return GRAPH_FAILED; }
};

}  // namespace ge
