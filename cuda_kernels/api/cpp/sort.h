// Sorting. A sorted list is of 8-byte entries: a score, and in the second word the index that came with it.
#pragma once

#include "cuda_kernels/api/cpp/elementwise.h"
#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/api/cpp/work_areas.h"
#include "cuda_kernels/core/vector/move_unit.h"

namespace AscendC {

template <class T> constexpr uint32_t GetSortLen(uint32_t count) { return count * 8 / sizeof(T); }
template <class T> constexpr uint32_t GetSortOffset(uint32_t count) { return GetSortLen<T>(count); }

// These chips sort scores as they are.
template <class T> GPUASC_INLINE void Concat(LocalTensor<T>& scores, GPUASC_TENSOR src, GPUASC_TENSOR, int32_t) {
    scores = src;
}

// Each repeat has 32 scores. They are sorted all together, or repeat by repeat.
template <class T, bool together>
GPUASC_INLINE void Sort(GPUASC_TENSOR dst, GPUASC_TENSOR scores, const LocalTensor<uint32_t>& indices,
                        GPUASC_TENSOR work, int64_t repeats, GPUASC_SITE) {
    static_assert(gpuasc::is_float<T>, "unsupported: Sort takes half and float");
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    gpuasc::sort_scores(dst.span, gpuasc::along(scores), indices.span, 32 * repeats, together ? 32 * repeats : 32,
                        site);
    if (together && repeats > 1)  // the vendor merges the repeats' lists through the work area
        gpuasc::overwrite_work_area(work.span, 8 * 32 * repeats, dst, GetSortLen<T>(32 * repeats), site);
}

template <class T>
GPUASC_INLINE void Sort32(GPUASC_TENSOR dst, GPUASC_TENSOR scores, const LocalTensor<uint32_t>& indices,
                          int64_t repeats, GPUASC_SITE) {
    Sort<T, false>(dst, scores, indices, dst, repeats, site);
}

template <class T> struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;

    GPUASC_INLINE MrgSortSrcList() {}
    GPUASC_INLINE MrgSortSrcList(GPUASC_TENSOR a, GPUASC_TENSOR b, GPUASC_TENSOR c, GPUASC_TENSOR d)
        : src1(a), src2(b), src3(c), src4(d) {}
};

// Repeats count only for four lists that are merged to their ends. Each then moves on by all four.
template <class T>
GPUASC_INLINE void MrgSort(GPUASC_TENSOR dst, const MrgSortSrcList<T>& src, const MrgSort4Info& p, GPUASC_SITE) {
    static_assert(gpuasc::is_float<T>, "unsupported: MrgSort takes half and float");
    if (p.validBit != 3 && p.validBit != 7 && p.validBit != 15)
        gpuasc::fail(gpuasc::Fault::misuse, site, "validBit must be 3, 7 or 15");
    gpuasc::Merge merge = {{src.src1.span, src.src2.span, src.src3.span, src.src4.span},
                           {},
                           {gpuasc::element_code<T>},
                           p.ifExhaustedSuspension};
    int64_t bytes = 0;
    for (int i = 0; p.validBit >> i & 1; ++i) {
        gpuasc::require_range("the length of a list", p.elementLengths[i], 0, 4095, site);
        bytes += 8 * (merge.lengths[i] = p.elementLengths[i]);
    }
    const gpuasc::Call call(true);
    gpuasc::Span to = dst.span;
    for (int left = p.validBit == 15 && !merge.stops ? p.repeatTimes : p.repeatTimes != 0; left > 0; --left) {
        gpuasc::core().tensors.merged = gpuasc::merge_lists(to, merge, site);
        to.at += bytes;
        for (gpuasc::Span& list : merge.lists) list.at += bytes;
    }
}

template <class Count> GPUASC_INLINE void GetMrgSortResult(Count& a, Count& b, Count& c, Count& d, GPUASC_SITE) {
    const uint64_t merged = gpuasc::core().tensors.merged;
    gpuasc::hand_over(PIPE_V, PIPE_S, site);
    a = uint16_t(merged), b = uint16_t(merged >> 16), c = uint16_t(merged >> 32), d = uint16_t(merged >> 48);
}

template <class T, bool stops = false>
GPUASC_INLINE void MrgSort(GPUASC_TENSOR dst, const MrgSortSrcList<T>& src, const uint16_t* lengths, uint32_t* taken,
                           uint16_t lists, int32_t repeats, GPUASC_SITE) {
    MrgSort(dst, src, MrgSort4Info(lengths, stops, lists, repeats), site);
    if (stops) GetMrgSortResult(taken[0], taken[1], taken[2], taken[3], site);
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
