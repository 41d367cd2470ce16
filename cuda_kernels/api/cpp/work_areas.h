// How much of its temporary buffer the vendor's code for a call overwrites. Ours needs none, so only a check cares.
#pragma once

#include "cuda_kernels/api/cpp/mask.h"

namespace gpuasc {

// Comes after the call. `results` counts the elements of `dst` that it wrote, which may lie within the work area.
template <class T>
GPUASC_INLINE void overwrite_work_area(const Span& work, int64_t bytes, const AscendC::LocalTensor<T>& dst,
                                       int64_t results, Site site) {
    GPUASC_FOLLOW(work_area, work, bytes, true, dst.span.address(), results * sizeof(T), site);
}

// For the calls whose use of it depends on the type and the chip.
template <class T>
GPUASC_INLINE void may_overwrite_work_area(const Span& work, int64_t bytes, const AscendC::LocalTensor<T>& dst,
                                           int64_t results, Site site) {
    GPUASC_FOLLOW(work_area, work, bytes, false, dst.span.address(), results * sizeof(T), site);
}

// ReduceSum keeps a sum for each repeat there.
template <class T> GPUASC_INLINE int64_t work_of_sum(int64_t repeats) { return repeats > 1 ? repeats * sizeof(T) : 0; }

// ReduceMax and ReduceMin keep a value and an index for each. To find the index, they keep the later rounds too.
template <class T> GPUASC_INLINE int64_t work_of_extreme(int64_t repeats, bool index) {
    if (!GPUASC_CHIP_EXTREMES_USE_WORK_AREA || repeats <= 1) return 0;
    int64_t bytes = 2 * repeats * sizeof(T), total = 0;
    for (; index && bytes > 2 * int64_t(sizeof(T)); bytes = 2 * sizeof(T) * ((bytes - 1) / repeat_bytes + 1))
        total += whole_blocks(bytes);
    return total + bytes;
}

// The largest power of two below `count`, which the first step of a pairwise sum leaves.
GPUASC_INLINE int64_t first_fold(int64_t count) {
    int64_t left = 1;
    while (2 * left < count) left *= 2;
    return left;
}

// The least that the host's GetReduceSumMaxMinTmpSize and its kin ask for, to reduce each row or each column.
template <class T> GPUASC_INLINE int64_t work_of_axis(Operation op, bool along_rows, int64_t rows, int64_t columns) {
    const int64_t row_bytes = columns * sizeof(T);
    if (!along_rows) return rows > 1 ? first_fold(rows) * whole_blocks(row_bytes) : 0;
    if (op == Operation::add) return row_bytes > repeat_bytes ? rows * first_fold(columns) * sizeof(T) : 0;
    return row_bytes <= ub_block ? 0 : rows * (row_bytes < repeat_bytes ? ub_block : repeat_bytes);
}

}  // namespace gpuasc
