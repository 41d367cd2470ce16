// The reductions, under their present names and their older ones.
#pragma once

#include "cuda_kernels/api/cpp/elementwise.h"
#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/api/cpp/work_areas.h"
#include "cuda_kernels/core/vector/reduce_unit.h"

namespace gpuasc {

constexpr Operation operation_of(AscendC::ReduceType type) {
    return type == AscendC::ReduceType::SUM   ? Operation::add
           : type == AscendC::ReduceType::MAX ? Operation::max
                                              : Operation::min;
}

// Where the vendor's code for some chips has the scalar pipe finish a reduction.
GPUASC_INLINE void through_scalar_pipe(Site site) {
    if (GPUASC_CHIP_SCALAR_FINISHES_REDUCTIONS) hand_over(PIPE_V, PIPE_S, site);
}

}  // namespace gpuasc

namespace AscendC {

#define GPUASC_STRIDES int32_t dst_repeat, int32_t src_block, int32_t src_repeat
#define GPUASC_REDUCE(type, group, output)                                                                             \
    gpuasc::notice_if_reduction_lacked<gpuasc::Reduction::group, T>(site);                                             \
    gpuasc::reduce<gpuasc::operation_of(type), T>(                                                                     \
        {gpuasc::operation_of(type), gpuasc::Reduction::group,                                                         \
         type == ReduceType::SUM ? gpuasc::Reduction::value : gpuasc::Reduction::Output(output), dst.span, dst_repeat, \
         gpuasc::across(src, src_block, src_repeat)},                                                                  \
        GPUASC_BY_MASK(T), site)

#define GPUASC_REDUCE_GROUPS(Name, group)                                                                             \
    template <ReduceType type, class T, class = T, bool sets = true>                                                  \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, gpuasc::Mask mask, int64_t repeats, GPUASC_STRIDES, \
                            GPUASC_SITE) {                                                                            \
        GPUASC_REDUCE(type, group, ReduceOrder::ORDER_ONLY_VALUE);                                                    \
    }
GPUASC_REDUCE_GROUPS(ReducePairElem, pair)
GPUASC_REDUCE_GROUPS(ReduceDataBlock, block)

template <ReduceType type, class T, class = T, bool sets = true>
GPUASC_INLINE void ReduceRepeat(GPUASC_TENSOR dst, GPUASC_TENSOR src, gpuasc::Mask mask, int64_t repeats,
                                GPUASC_STRIDES, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, GPUASC_SITE) {
    GPUASC_REDUCE(type, repeat, order);
}

// The older names for pairs and blocks take the repeats before the mask.
#define GPUASC_OLDER_GROUPS(Name, type, group)                                                                        \
    template <class T, bool sets = true>                                                                              \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t repeats, gpuasc::Mask mask, GPUASC_STRIDES, \
                            GPUASC_SITE) {                                                                            \
        GPUASC_REDUCE(ReduceType::type, group, ReduceOrder::ORDER_ONLY_VALUE);                                        \
    }
GPUASC_OLDER_GROUPS(PairReduceSum, SUM, pair)

template <class T, bool sets = true>
GPUASC_INLINE void RepeatReduceSum(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t repeats, gpuasc::Mask mask, int32_t,
                                   int32_t src_block, int32_t dst_repeat, int32_t src_repeat, GPUASC_SITE) {
    GPUASC_REDUCE(ReduceType::SUM, repeat, ReduceOrder::ORDER_ONLY_VALUE);
}

#define GPUASC_REDUCTIONS(Name, type)                                                                              \
    GPUASC_OLDER_GROUPS(BlockReduce##Name, type, block)                                                            \
    template <class T, bool sets = true>                                                                           \
    GPUASC_INLINE void WholeReduce##Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, gpuasc::Mask mask, int64_t repeats, \
                                         GPUASC_STRIDES, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,       \
                                         GPUASC_SITE) {                                                            \
        GPUASC_REDUCE(ReduceType::type, repeat, order);                                                            \
    }
GPUASC_REDUCTIONS(Sum, SUM)
GPUASC_REDUCTIONS(Max, MAX)
GPUASC_REDUCTIONS(Min, MIN)

// The calls that give one result. They leave their work area as it is, but a check counts it as overwritten.
template <class T, bool sets = true>
GPUASC_INLINE void ReduceSum(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_TENSOR work, int64_t count, GPUASC_SITE) {
    using gpuasc::Reduction;
    constexpr auto group = GPUASC_CHIP_SCALAR_FINISHES_REDUCTIONS ? Reduction::all_in_turn : Reduction::all_as_tree;
    const gpuasc::Lanes lanes = GPUASC_BY_COUNT(T);
    gpuasc::notice_if_reduction_lacked<group, T>(site);
    gpuasc::reduce<gpuasc::Operation::add, T>(
        {gpuasc::Operation::add, group, Reduction::value, dst.span, 0, gpuasc::along(src)}, lanes, site);
    if (!GPUASC_CHIP_SCALAR_FINISHES_REDUCTIONS)
        gpuasc::overwrite_work_area(work.span, gpuasc::work_of_sum<T>(lanes.rounds()), dst, 1, site);
    gpuasc::through_scalar_pipe(site);
}

template <class T>
GPUASC_INLINE void ReduceSum(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_TENSOR work, gpuasc::Mask mask,
                             int64_t repeats, int32_t src_repeat, GPUASC_SITE) {
    using gpuasc::Reduction;
    const gpuasc::Lanes lanes = gpuasc::masked_lanes(true, mask, repeats, gpuasc::lanes_of<T>, site, 0x7fffffff);
    gpuasc::notice_if_reduction_lacked<Reduction::all_as_tree, T>(site);
    gpuasc::reduce<gpuasc::Operation::add, T>({gpuasc::Operation::add, Reduction::all_as_tree, Reduction::value,
                                               dst.span, 0, gpuasc::across(src, 1, src_repeat)},
                                              lanes, site);
    gpuasc::overwrite_work_area(work.span, gpuasc::work_of_sum<T>(lanes.rounds()), dst, 1, site);
}

#define GPUASC_EXTREME_BODY(op, operand, chosen)                                                                     \
    using gpuasc::Reduction;                                                                                         \
    const gpuasc::Lanes lanes = chosen;                                                                              \
    gpuasc::notice_if_reduction_lacked<Reduction::all_as_tree, T>(site);                                             \
    gpuasc::reduce<gpuasc::Operation::op, T>(                                                                        \
        {gpuasc::Operation::op, Reduction::all_as_tree, index ? Reduction::value_index : Reduction::value, dst.span, \
         0, operand},                                                                                                \
        lanes, site);                                                                                                \
    gpuasc::overwrite_work_area(work.span, gpuasc::work_of_extreme<T>(lanes.rounds(), index), dst, index ? 2 : 1,    \
                                site);                                                                               \
    if (index) gpuasc::through_scalar_pipe(site)
#define GPUASC_EXTREME(Name, op)                                                                                    \
    template <class T>                                                                                              \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_TENSOR work, int64_t count,                \
                            bool index = false, GPUASC_SITE) {                                                      \
        GPUASC_EXTREME_BODY(op, gpuasc::along(src), gpuasc::counted_lanes(true, count, gpuasc::lanes_of<T>, site)); \
    }                                                                                                               \
    template <class T>                                                                                              \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_TENSOR work, gpuasc::Mask mask,            \
                            int64_t repeats, int32_t src_repeat, bool index = false, GPUASC_SITE) {                 \
        GPUASC_EXTREME_BODY(op, gpuasc::across(src, 1, src_repeat),                                                 \
                            gpuasc::masked_lanes(true, mask, repeats, gpuasc::lanes_of<T>, site, 0x7fffffff));      \
    }
GPUASC_EXTREME(ReduceMax, max)
GPUASC_EXTREME(ReduceMin, min)

// The result of the last ReduceSum, by two names.
template <class T = int64_t> GPUASC_INLINE T GetAccVal(GPUASC_SITE) {
    gpuasc::through_scalar_pipe(site);
    GPUASC_FOLLOW(read_reduced, site);
    return gpuasc::bit_cast<T>(gpuasc::Bits<T>(gpuasc::core().tensors.reduced));
}
template <class T> GPUASC_INLINE T GetReduceRepeatSumSpr(GPUASC_SITE) { return GetAccVal<T>(site); }

}  // namespace AscendC
