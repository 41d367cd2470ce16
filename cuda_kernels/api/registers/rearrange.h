// Calls that fill, move, select, compress and reduce the lanes of registers. Some have an older name as well.
#pragma once

#include "cuda_kernels/api/registers/types.h"

namespace gpuasc::registers {

constexpr Operation operation_of(ReduceType type) {
    return type == ReduceType::SUM ? Operation::add : type == ReduceType::MAX ? Operation::max : Operation::min;
}

template <ReduceType type, int group_bytes, class To, class From>
GPUASC_INLINE void reduce_groups(To& dst, const From& src, const MaskReg& mask, Site site) {
    using T = ElementIn<To>;
    using U = ElementIn<From>;
    static_assert(
        is_number<U> && sizeof(U) > 1 && (same<T, U> || (type == ReduceType::SUM && !is_float<T> && !is_float<U>)),
        "unsupported: a reduction with these element types");
    reduce(operation_of(type), vector(dst), vector(src), mask.bits, group_bytes / sizeof(U), site);
}

}  // namespace gpuasc::registers

namespace AscendC::Reg {

template <class = DefaultType, class S, class R, class = typename R::ActualT, int = R::REG_NUM>
GPUASC_INLINE void Duplicate(R& dst, S value) {
    using namespace gpuasc::registers;
    duplicate(vector(dst), scalar_for<R>(value), {});
}

template <class = DefaultType, GPUASC_MERGE, class S, class R>
GPUASC_INLINE void Duplicate(R& dst, const S& value, const MaskReg& mask) {
    using namespace gpuasc::registers;
    duplicate(vector(dst), scalar_for<R>(value), under<mode>(mask));
}

template <class = DefaultType, HighLowPart lane = HighLowPart::LOWEST, GPUASC_MERGE, class R>
GPUASC_INLINE void Duplicate(R& dst, const R& src, const MaskReg& mask) {
    using namespace gpuasc::registers;
    static_assert(lane == HighLowPart::LOWEST, "unsupported: Duplicate of the highest lane");
    duplicate(vector(dst), vector(src), under<mode>(mask));
}

template <class = DefaultType, class R> GPUASC_INLINE void Select(R& dst, const R& a, const R& b, const MaskReg& mask) {
    using namespace gpuasc::registers;
    select(vector(dst), vector(a), vector(b), mask.bits);
}

template <class = DefaultType, class R> GPUASC_INLINE void Interleave(R& low, R& high, const R& even, const R& odd) {
    using namespace gpuasc::registers;
    interleave(vector(low), vector(high), vector(even), vector(odd));
}

template <class = DefaultType, class R> GPUASC_INLINE void DeInterleave(R& even, R& odd, const R& low, const R& high) {
    using namespace gpuasc::registers;
    deinterleave(vector(even), vector(odd), vector(low), vector(high));
}

template <class = DefaultType, class = DefaultType, HighLowPart part = HighLowPart::LOWEST, class Narrow, class Wide>
GPUASC_INLINE void Pack(Narrow& dst, const Wide& src) {
    using namespace gpuasc::registers;
    static_assert(2 * sizeof(ElementIn<Narrow>) == sizeof(ElementIn<Wide>),
                  "unsupported: Pack, other than to half the width");
    pack(vector(dst), vector(src), part == HighLowPart::HIGHEST);
}

template <class = DefaultType, class = DefaultType, HighLowPart part = HighLowPart::LOWEST, class Wide, class Narrow>
GPUASC_INLINE void UnPack(Wide& dst, const Narrow& src) {
    using namespace gpuasc::registers;
    static_assert(2 * sizeof(ElementIn<Narrow>) == sizeof(ElementIn<Wide>),
                  "unsupported: UnPack, other than to twice the width");
    unpack(vector(dst), vector(src), part == HighLowPart::HIGHEST);
}

// Within a register. An index counts modulo the number of lanes.
template <class = DefaultType, class = DefaultType, class R, class Indices>
GPUASC_INLINE void Gather(R& dst, const R& src, const Indices& indices) {
    using namespace gpuasc::registers;
    static_assert(sizeof(ElementIn<R>) == sizeof(ElementIn<Indices>) && R::REG_NUM == 1,
                  "unsupported: Gather from a register, with indices of another width");
    permute(vector(dst), vector(src), vector(indices));
}

#define GPUASC_MOVES(Move, Squeeze, Unsqueeze)                                                                \
    template <class = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, class R>                      \
    GPUASC_INLINE void Move(R& dst, const R& src, const MaskReg& mask) {                                      \
        using namespace gpuasc::registers;                                                                    \
        move(vector(dst), vector(src), under<mode>(mask));                                                    \
    }                                                                                                         \
    template <class = DefaultType, class R, int = R::REG_NUM> GPUASC_INLINE void Move(R& dst, const R& src) { \
        gpuasc::registers::move(gpuasc::registers::vector(dst), gpuasc::registers::vector(src), {});          \
    }                                                                                                         \
    template <class = DefaultType, GatherMaskMode counts = GatherMaskMode::NO_STORE_REG, class R>             \
    GPUASC_INLINE void Squeeze(R& dst, const R& src, const MaskReg& mask) {                                   \
        using namespace gpuasc::registers;                                                                    \
        static_assert(R::REG_NUM == 1, "unsupported: Squeeze of RegTraitNumTwo");                             \
        const int bytes = squeeze(vector(dst), vector(src), mask.bits, counts == GatherMaskMode::STORE_REG);  \
        gpuasc::TensorState& mine = gpuasc::core().tensors;                                                   \
        if (counts == GatherMaskMode::STORE_REG) mine.squeezed += bytes, mine.last_squeezed = bytes;          \
    }                                                                                                         \
    template <class = DefaultType, class R> GPUASC_INLINE void Unsqueeze(R& dst, const MaskReg& mask) {       \
        static_assert(R::REG_NUM == 1, "unsupported: Unsqueeze of RegTraitNumTwo");                           \
        gpuasc::registers::count_earlier_lanes(gpuasc::registers::vector(dst), mask.bits);                    \
    }
GPUASC_MOVES(Move, Squeeze, Unsqueeze)
GPUASC_MOVES(Copy, GatherMask, PrefixSum)

// AR counts the bytes that Squeeze has kept. Reading it waits for the vector pipe.
template <SpecialPurposeReg> GPUASC_INLINE void ClearSpr() {
    gpuasc::core().tensors.squeezed = gpuasc::core().tensors.last_squeezed = 0;
}
template <SpecialPurposeReg> GPUASC_INLINE int64_t GetSpr(GPUASC_SITE) {
    gpuasc::hand_over(PIPE_V, PIPE_S, site);
    return gpuasc::core().tensors.squeezed;
}

template <class = DefaultType, class = DefaultType, HistogramsBinType bins, HistogramsType type, class Bytes,
          class Counts>
GPUASC_INLINE void Histograms(Counts& dst, const Bytes& src, GPUASC_MASK) {
    static_assert(sizeof(typename Counts::ActualT) == 2 && sizeof(typename Bytes::ActualT) == 1,
                  "unsupported: Histograms counts uint8_t into uint16_t");
    gpuasc::registers::histogram(dst.reg[0], src.reg[0], mask.bits, 128 * int(bins), type == HistogramsType::ACCUMULATE,
                                 site);
}

// Each row: the name, its leading template parameter if any, the kind of reduction, and the bytes that give one result.
#define GPUASC_REDUCTION(Name, kind, group_bytes, ...)                                                                \
    template <__VA_ARGS__ class = DefaultType, class = DefaultType, MaskMergeMode = MaskMergeMode::ZEROING, class To, \
              class From>                                                                                             \
    GPUASC_INLINE void Name(To& dst, const From& src, GPUASC_MASK) {                                                  \
        gpuasc::registers::reduce_groups<kind, group_bytes>(dst, src, mask, site);                                    \
    }
GPUASC_REDUCTION(Reduce, type, 256 * From::REG_NUM, ReduceType type = ReduceType::SUM, )
GPUASC_REDUCTION(ReduceSum, ReduceType::SUM, 256 * From::REG_NUM)
GPUASC_REDUCTION(ReduceMax, ReduceType::MAX, 256 * From::REG_NUM)
GPUASC_REDUCTION(ReduceMin, ReduceType::MIN, 256 * From::REG_NUM)
GPUASC_REDUCTION(ReduceDataBlock, type, 32, ReduceType type = ReduceType::SUM, )
GPUASC_REDUCTION(ReduceSumWithDataBlock, ReduceType::SUM, 32)
GPUASC_REDUCTION(ReduceMaxWithDataBlock, ReduceType::MAX, 32)
GPUASC_REDUCTION(ReduceMinWithDataBlock, ReduceType::MIN, 32)
GPUASC_REDUCTION(PairReduceElem, ReduceType::SUM, 2 * sizeof(typename From::ActualT), PairReduce = PairReduce::SUM, )

}  // namespace AscendC::Reg

namespace AscendC {
using Reg::ClearSpr, Reg::GetSpr;
}
