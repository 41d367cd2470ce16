// Namespace gert: the shapes, tensors and attributes that host code is given.
#pragma once

#include <initializer_list>
#include <limits>

#include "cuda_kernels/api/op_host/graph.h"

namespace gert {

// As the vendor's does, it lets axes past its rank be read and written.
class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(std::initializer_list<int64_t> lengths) {
        for (int64_t length : lengths) AppendDim(length);
    }

    size_t GetDimNum() const { return rank; }
    void SetDimNum(size_t count) { rank = count; }
    bool IsScalar() const { return rank == 0; }
    void SetScalar() { rank = 0; }
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims[axis] : kInvalidDimValue; }
    const int64_t& operator[](size_t axis) const { return dims[axis]; }
    int64_t& operator[](size_t axis) { return dims[axis]; }

    void SetDim(size_t axis, int64_t length) {
        if (axis >= kMaxDimNum) return;
        dims[axis] = length;
        if (rank < axis) rank = axis;  // not axis + 1: the vendor's leaves the new axis out
    }
    Shape& AppendDim(int64_t length) {
        if (rank < kMaxDimNum) dims[rank++] = length;
        return *this;
    }
    int64_t GetShapeSize() const {
        int64_t size = 1;
        for (size_t axis = 0; axis < rank; ++axis) {
            if (ge::MulOverflow(size, dims[axis], size)) return kInvalidDimValue;
        }
        return size;
    }
    bool operator==(const Shape& other) const {
        for (size_t axis = 0; axis < rank; ++axis) {
            if (dims[axis] != other.dims[axis]) return false;
        }
        return rank == other.rank;
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    size_t rank = 0;
    int64_t dims[kMaxDimNum] = {};
};

// Buffers are contiguous, so host code is never given strides.
struct Stride : Shape {
    using Shape::Shape;
    int64_t GetStride(size_t axis) const { return GetDim(axis); }
    void SetStride(size_t axis, int64_t stride) { SetDim(axis, stride); }
    Stride& AppendStride(int64_t stride) { return AppendDim(stride), *this; }
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(std::initializer_list<int64_t> origin, std::initializer_list<int64_t> storage)
        : origin(origin), storage(storage) {}
    const Shape& GetShape() const { return origin; }
    const Shape& GetOriginShape() const { return origin; }
    const Shape& GetStorageShape() const { return storage; }
    Shape& MutableShape() { return origin; }
    Shape& MutableOriginShape() { return origin; }
    Shape& MutableStorageShape() { return storage; }
    bool operator==(const StorageShape& other) const { return origin == other.origin && storage == other.storage; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin, storage;
};

struct StorageFormat {
    ge::Format format = ge::FORMAT_ND;

    ge::Format GetOriginFormat() const { return format; }
    ge::Format GetStorageFormat() const { return format; }
};

struct CompileTimeTensorDesc {
    ge::DataType type = ge::DT_UNDEFINED;
    StorageFormat format;

    ge::DataType GetDataType() const { return type; }
    const StorageFormat& GetFormat() const { return format; }
    ge::Format GetOriginFormat() const { return format.GetOriginFormat(); }
    ge::Format GetStorageFormat() const { return format.GetStorageFormat(); }
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing };

struct Tensor : CompileTimeTensorDesc {
    StorageShape shape;
    void* data = nullptr;  // null unless the operator declares that its host code reads the values

    const StorageShape& GetShape() const { return shape; }
    const Shape& GetOriginShape() const { return shape.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape.GetStorageShape(); }
    int64_t GetShapeSize() const { return shape.GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return GetShapeSize() * ge::GetSizeByDataType(type); }
    TensorPlacement GetPlacement() const { return data ? kOnHost : kOnDeviceHbm; }
    const void* GetAddr() const { return data; }
    template <class T> const T* GetData() const { return static_cast<const T*>(data); }
    template <class T> T* GetData() { return static_cast<T*>(data); }
};

// A list attribute. Its elements follow it in memory; gpuasc/operators/attributes.py lays it out.
class ContinuousVector {
public:
    size_t GetSize() const { return size; }
    size_t GetCapacity() const { return size; }
    const void* GetData() const { return this + 1; }
    void* MutableData() { return this + 1; }

private:
    size_t size;
};

template <class T> struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

// A list of lists. The offset of each, from here, follows it.
class ContinuousVectorVector {
public:
    size_t GetSize() const { return size; }
    const ContinuousVector* Get(size_t index) const {
        if (index >= size) return nullptr;
        const size_t offset = reinterpret_cast<const size_t*>(this + 1)[index];
        return reinterpret_cast<const ContinuousVector*>(reinterpret_cast<const char*>(this) + offset);
    }

private:
    size_t size;
};

// An operator's attributes, by declared position. Like the vendor's getters, these cast and do not convert.
struct RuntimeAttrs {
    std::vector<void*> values;

    size_t GetAttrNum() const { return values.size(); }
    template <class T> const T* GetAttrPointer(size_t index) const {
        return index < values.size() ? static_cast<const T*>(values[index]) : nullptr;
    }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
    }
    const TypedContinuousVector<float>* GetListFloat(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<float>>(index);
    }
    const ContinuousVectorVector* GetListListInt(size_t index) const {
        return GetAttrPointer<ContinuousVectorVector>(index);
    }
};

// Ranges of shapes serve whole graphs. Their callbacks are compiled, and never called.
template <class T> class Range {
public:
    T* GetMin() const;
    T* GetMax() const;
    void SetMin(T* least);
    void SetMax(T* most);
};

}  // namespace gert
