// Sorting. A sorted list is of 8-byte entries: a score, and in the second word the index that came with it.
#pragma once

#include "ascendc/elementwise.h"
#include "ascendc/move_unit.h"

namespace AscendC {

template <class T> constexpr uint32_t GetSortLen(uint32_t count) { return count * 8 / sizeof(T); }
template <class T> constexpr uint32_t GetSortOffset(uint32_t count) { return GetSortLen<T>(count); }

// These chips sort scores as they are.
template <class T> GPUASC_INLINE void Concat(LocalTensor<T>& scores, GPUASC_TENSOR src, GPUASC_TENSOR, int32_t) {
    scores = src;
}

// Each repeat has 32 scores. They are sorted all together, or repeat by repeat.
template <class T, bool together>
GPUASC_INLINE void Sort(GPUASC_TENSOR dst, GPUASC_TENSOR scores, const LocalTensor<uint32_t>& indices, GPUASC_TENSOR,
                        int64_t repeats, GPUASC_SITE) {
    static_assert(gpuasc::is_float<T>, "unsupported: Sort takes half and float");
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    gpuasc::sort_scores(dst.span, gpuasc::along(scores), indices.span, 32 * repeats, together ? 32 * repeats : 32,
                        site);
}

template <class T>
GPUASC_INLINE void Sort32(GPUASC_TENSOR dst, GPUASC_TENSOR scores, const LocalTensor<uint32_t>& indices,
                          int64_t repeats, GPUASC_SITE) {
    Sort<T, false>(dst, scores, indices, dst, repeats, site);
}

template <class T>
GPUASC_INLINE void Extract(GPUASC_TENSOR scores, const LocalTensor<uint32_t>& indices, GPUASC_TENSOR sorted,
                           int64_t repeats, GPUASC_SITE) {
    const gpuasc::Call call(true);
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    gpuasc::move_grid(scores.span, sorted.span, sizeof(T), {{1, 1, 32 * repeats}, {0, 0, sizeof(T)}, {0, 0, 8}}, site);
    gpuasc::move_grid(indices.span, sorted.span, 4, {{1, 1, 32 * repeats}, {0, 0, 4}, {0, 0, 8}, 4}, site);
}

}  // namespace AscendC
