// A list of tensors in one kernel argument. It is a row of 64-bit words in GM:
//
//   the offset in bytes of the addresses | for each tensor, its rank and then its sizes | each tensor's address
//
// The high half of a rank's word is the number of tensors in the first, unless that is 0, and the index in the others.
// A rank of 0 is followed by one unused word. All the tensors of a list have the same rank.
#pragma once

#include "cuda_kernels/api/cpp/tensor.h"

namespace AscendC {

template <class T> class TensorDesc {
public:
    GPUASC_INLINE void SetShapeAddr(uint64_t* sizes) { shape = sizes; }
    GPUASC_INLINE uint64_t GetDim() const { return rank; }
    GPUASC_INLINE uint64_t GetIndex() const { return index; }
    GPUASC_INLINE T* GetDataPtr() const { return data; }

    GPUASC_INLINE uint64_t GetShape(uint32_t axis, GPUASC_SITE) const {
        gpuasc::require_range("the axis", axis, 0, int64_t(rank) - 1, site);
        return shape[axis];
    }

    // As with the vendor's, the size that it is given counts bytes.
    GPUASC_INLINE GlobalTensor<T> GetDataObj() const {
        uint64_t bytes = sizeof(T);
        for (uint32_t axis = 0; axis < rank; ++axis) bytes *= shape[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data, bytes);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint64_t* shape = nullptr;
    T* data = nullptr;
    uint32_t rank = 0, index = 0;
};

class ListTensorDesc {
public:
    GPUASC_INLINE ListTensorDesc() {}
    GPUASC_INLINE ListTensorDesc(const void* list, uint32_t bytes = ~0u, uint32_t tensors = ~0u, GPUASC_SITE) {
        Init(list, bytes, tensors, site);
    }

    // The vendor's uses the two sizes only to check the list.
    GPUASC_INLINE void Init(const void* list, uint32_t = ~0u, uint32_t = ~0u, GPUASC_SITE) {
        words = static_cast<const uint64_t*>(list);
        addresses = uint32_t(word(0, site) / 8);
        const uint64_t first = word(1, site);
        rank = uint32_t(first);
        count = uint32_t(first >> 32 ? first >> 32 : (word(addresses - entry_words(), site) >> 32) + 1);
    }

    GPUASC_INLINE uint32_t GetSize() const { return count; }

    template <class T> GPUASC_INLINE T* GetDataPtr(uint32_t index, GPUASC_SITE) const {
        gpuasc::require_range("the index in this list of tensors", index, 0, int64_t(count) - 1, site);
        return reinterpret_cast<T*>(word(addresses + index, site));
    }

    template <class T> GPUASC_INLINE void GetDesc(TensorDesc<T>& tensor, uint32_t index, GPUASC_SITE) const {
        if (!tensor.shape)
            gpuasc::fail(gpuasc::Fault::misuse, site, "GetDesc needs SetShapeAddr on its TensorDesc first");
        tensor.data = GetDataPtr<T>(index, site), tensor.rank = rank, tensor.index = index;
        for (uint32_t axis = 0; axis < rank; ++axis) tensor.shape[axis] = word(2 + index * entry_words() + axis, site);
    }

private:
    GPUASC_INLINE uint32_t entry_words() const { return rank == 0 ? 2 : 1 + rank; }

    GPUASC_INLINE uint64_t word(uint32_t at, gpuasc::Site site) const {
        return gpuasc::load<false>(gpuasc::bound<gpuasc::Space::gm>(words, site) + at, site);
    }

    const uint64_t* words = nullptr;
    uint32_t addresses = 0, rank = 0, count = 0;  // the first is a position in `words`
};

}  // namespace AscendC
