// The C API's spellings of register calls: a row for each, which names its C++ call. A source gets this only if it
// names one of the C types. The casts have too many names to list, so gpuasc/source/registers.py writes their rows.
#pragma once

#include "cuda_kernels/api/registers/api.h"

using vector_bool = AscendC::Reg::MaskReg;
#define GPUASC_VECTOR_OF(T) using vector_##T = AscendC::Reg::RegTensor<T>;
GPUASC_VECTOR_OF(float)
GPUASC_VECTOR_OF(half)
GPUASC_VECTOR_OF(bfloat16_t)
GPUASC_VECTOR_OF(int8_t)
GPUASC_VECTOR_OF(uint8_t)
GPUASC_VECTOR_OF(int16_t)
GPUASC_VECTOR_OF(uint16_t)
GPUASC_VECTOR_OF(int32_t)
GPUASC_VECTOR_OF(uint32_t)
GPUASC_VECTOR_OF(int64_t)
GPUASC_VECTOR_OF(uint64_t)

// clang-format off
enum {  // as in MaskPattern
    PAT_ALL, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128, PAT_M3, PAT_M4,
    PAT_H, PAT_Q, PAT_ALLF = 15,
};
// clang-format on

#define GPUASC_C_MASKS(n)                                                               \
    GPUASC_INLINE vector_bool asc_create_mask_b##n(decltype(PAT_ALL) pattern) {         \
        return gpuasc::registers::patterned(AscendC::Reg::MaskPattern(pattern), n / 8); \
    }                                                                                   \
    GPUASC_INLINE vector_bool asc_update_mask_b##n(uint32_t& left) {                    \
        return AscendC::Reg::UpdateMask<uint##n##_t>(left);                             \
    }
GPUASC_C_MASKS(8)
GPUASC_C_MASKS(16)
GPUASC_C_MASKS(32)

namespace gpuasc::registers {

// Of the distributions from `first` to `last`, each for elements twice as wide as the one before, the one for T.
template <auto first, auto last, class T, int first_size = 1> constexpr auto for_width() {
    constexpr int steps = sizeof(T) / first_size / 2;
    static_assert(sizeof(T) >= first_size && sizeof(T) <= 4 && int(first) + steps <= int(last),
                  "unsupported: this load or store with elements of this width");
    return decltype(first)(int(first) + steps);
}

}  // namespace gpuasc::registers

// A row gives the C name, its parameters, and the C++ call. R and S are the types of registers, masks or scalars, and
// T is an element in UB.
#define GPUASC_UNWRAP(...) __VA_ARGS__
#define GPUASC_C_ROW(types, name, parameters, ...)                                                  \
    template <GPUASC_UNWRAP types> GPUASC_INLINE void name(GPUASC_UNWRAP parameters, GPUASC_SITE) { \
        using namespace AscendC::Reg;                                                               \
        AscendC::Reg::__VA_ARGS__;                                                                  \
    }
#define GPUASC_C_R(...) GPUASC_C_ROW((class R), __VA_ARGS__)
#define GPUASC_C_RS(...) GPUASC_C_ROW((class R, class S), __VA_ARGS__)
#define GPUASC_C_RT(...) GPUASC_C_ROW((class R, class T), __VA_ARGS__)
#define GPUASC_C_RST(...) GPUASC_C_ROW((class R, class S, class T), __VA_ARGS__)
#define GPUASC_C_MASK const vector_bool& mask
#define GPUASC_POST PostLiteral::POST_MODE_UPDATE

// Aligned loads and stores. Offsets and steps are in elements.
#define GPUASC_FOR_WIDTH(Dist, first, last, ...) \
    gpuasc::registers::for_width<Dist::DIST_##first, Dist::DIST_##last, __VA_ARGS__>()
#define GPUASC_C_LOAD(name, ...)                                                                         \
    GPUASC_C_ROW((class T), name, (AscendC::Reg::RegTensor<T> & dst, const T* p, int32_t offset = 0),    \
                 LoadAlign<const T, __VA_ARGS__>(dst, p + offset, {}, site))                             \
    GPUASC_C_ROW((class T), name##_postupdate, (AscendC::Reg::RegTensor<T> & dst, T * &p, int32_t step), \
                 LoadAlign<T, GPUASC_POST, __VA_ARGS__>(dst, p, step, site))
GPUASC_C_LOAD(asc_loadalign, LoadDist::DIST_NORM)
GPUASC_C_LOAD(asc_loadalign_brc, GPUASC_FOR_WIDTH(LoadDist, BRC_B8, BRC_B32, T))
GPUASC_C_LOAD(asc_loadalign_brc_elem, GPUASC_FOR_WIDTH(LoadDist, BRC_B8, BRC_B32, T))
GPUASC_C_LOAD(asc_loadalign_upsample, GPUASC_FOR_WIDTH(LoadDist, US_B8, US_B16, T))
GPUASC_C_LOAD(asc_loadalign_downsample, GPUASC_FOR_WIDTH(LoadDist, DS_B8, DS_B16, T))
GPUASC_C_LOAD(asc_loadalign_unpack, GPUASC_FOR_WIDTH(LoadDist, UNPACK_B8, UNPACK_B32, T))

#define GPUASC_C_STORE(name, ...)                                                                           \
    GPUASC_C_RT(name, (T * p, const R& src, GPUASC_C_MASK), StoreAlign<T, __VA_ARGS__>(p, src, mask, site)) \
    GPUASC_C_RT(name, (T * p, const R& src, int32_t offset, GPUASC_C_MASK),                                 \
                StoreAlign<T, __VA_ARGS__>(p + offset, src, mask, site))                                    \
    GPUASC_C_RT(name##_postupdate, (T * &p, const R& src, int32_t step, GPUASC_C_MASK),                     \
                StoreAlign<T, GPUASC_POST, __VA_ARGS__>(p, src, step, mask, site))
GPUASC_C_STORE(asc_storealign, StoreDist::DIST_NORM)
GPUASC_C_STORE(asc_storealign_pack, GPUASC_FOR_WIDTH(StoreDist, PACK_B16, PACK_B32, T, 2))
GPUASC_C_RT(asc_storealign_1st, (T * p, const R& src, int32_t offset = 0), Store(p + offset, src, 1, site))

// Block by block, with the stride and the step in blocks; and of masks, with the step in bytes.
GPUASC_C_RT(asc_loadalign_postupdate, (R & dst, T*& p, uint16_t stride, uint16_t step, GPUASC_C_MASK),
            LoadAlign<T, DataCopyMode::DATA_BLOCK_COPY, GPUASC_POST>(dst, p, stride, step, mask, site))
GPUASC_C_RT(asc_storealign_postupdate, (T * &p, const R& src, uint16_t stride, uint16_t step, GPUASC_C_MASK),
            StoreAlign<T, DataCopyMode::DATA_BLOCK_COPY, GPUASC_POST>(p, src, stride, step, mask, site))
GPUASC_C_ROW((class T), asc_loadalign, (vector_bool & dst, T* p), LoadAlign(dst, p, AddrReg(), site))
GPUASC_C_ROW((class T), asc_loadalign_postupdate, (vector_bool & dst, T*& p, int32_t step),
             LoadAlign<T, GPUASC_POST>(dst, p, step, site))
GPUASC_C_ROW((class T), asc_storealign, (T * p, GPUASC_C_MASK), StoreAlign(p, mask, AddrReg(), site))

// At any address, and by index.
GPUASC_C_RT(asc_load, (R & dst, T* p), Load(dst, p, site))
GPUASC_C_RT(asc_store, (T * p, const R& src), Store(p, src, site))
GPUASC_C_RT(asc_store, (T * p, const R& src, uint32_t count), Store(p, src, count, site))
GPUASC_C_RST(asc_gather, (R & dst, T* p, const S& indices, GPUASC_C_MASK), Gather(dst, p, indices, mask, site))
GPUASC_C_RST(asc_gather_datablock, (R & dst, T* p, const S& offsets, GPUASC_C_MASK),
             GatherB(dst, p, offsets, mask, site))
GPUASC_C_RST(asc_scatter, (T * p, const R& src, const S& indices, GPUASC_C_MASK), Scatter(p, src, indices, mask, site))

#define GPUASC_C_UNARY(name, ...) \
    GPUASC_C_RS(name, (R & dst, const S& a, GPUASC_C_MASK), __VA_ARGS__(dst, a, mask, site))
#define GPUASC_C_ROUNDING(name, mode) GPUASC_C_UNARY(name, Truncate<DefaultType, AscendC::RoundMode::mode>)
#define GPUASC_C_HISTOGRAM(name, type)                                                                               \
    GPUASC_C_UNARY(name##_bin0, Histograms<DefaultType, DefaultType, HistogramsBinType::BIN0, HistogramsType::type>) \
    GPUASC_C_UNARY(name##_bin1, Histograms<DefaultType, DefaultType, HistogramsBinType::BIN1, HistogramsType::type>)
GPUASC_C_UNARY(asc_abs, Abs)
GPUASC_C_UNARY(asc_neg, Neg)
GPUASC_C_UNARY(asc_not, Not)
GPUASC_C_UNARY(asc_relu, Relu)
GPUASC_C_UNARY(asc_exp, Exp)
GPUASC_C_UNARY(asc_ln, Ln)
GPUASC_C_UNARY(asc_sqrt, Sqrt)
GPUASC_C_UNARY(asc_reduce_sum, ReduceSum)
GPUASC_C_UNARY(asc_reduce_max, ReduceMax)
GPUASC_C_UNARY(asc_reduce_min, ReduceMin)
GPUASC_C_UNARY(asc_reduce_sum_datablock, ReduceSumWithDataBlock)
GPUASC_C_UNARY(asc_reduce_max_datablock, ReduceMaxWithDataBlock)
GPUASC_C_UNARY(asc_reduce_min_datablock, ReduceMinWithDataBlock)
GPUASC_C_UNARY(asc_pair_reduce_sum, PairReduceElem)
GPUASC_C_ROUNDING(asc_rint, CAST_RINT)
GPUASC_C_ROUNDING(asc_floor, CAST_FLOOR)
GPUASC_C_ROUNDING(asc_ceil, CAST_CEIL)
GPUASC_C_ROUNDING(asc_round, CAST_ROUND)
GPUASC_C_ROUNDING(asc_trunc, CAST_TRUNC)
GPUASC_C_HISTOGRAM(asc_frequency_histogram, FREQUENCY)
GPUASC_C_HISTOGRAM(asc_cumulative_histogram, ACCUMULATE)

#define GPUASC_C_BINARY(name, Call) \
    GPUASC_C_RS(name, (R & dst, const R& a, const S& b, GPUASC_C_MASK), Call(dst, a, b, mask, site))
#define GPUASC_C_WITH_SCALAR(name, Call) GPUASC_C_BINARY(name, Call) GPUASC_C_BINARY(name##_scalar, Call##s)
GPUASC_C_WITH_SCALAR(asc_add, Add)
GPUASC_C_WITH_SCALAR(asc_mul, Mul)
GPUASC_C_WITH_SCALAR(asc_max, Max)
GPUASC_C_WITH_SCALAR(asc_min, Min)
GPUASC_C_WITH_SCALAR(asc_shiftleft, ShiftLeft)
GPUASC_C_WITH_SCALAR(asc_shiftright, ShiftRight)
GPUASC_C_BINARY(asc_sub, Sub)
GPUASC_C_BINARY(asc_div, Div)
GPUASC_C_BINARY(asc_and, And)
GPUASC_C_BINARY(asc_or, Or)
GPUASC_C_BINARY(asc_xor, Xor)
GPUASC_C_BINARY(asc_axpy, Axpy)

#define GPUASC_C_COMPARISON(name, mode)                                             \
    GPUASC_C_R(name, (vector_bool & dst, const R& a, const R& b, GPUASC_C_MASK),    \
               Compare<DefaultType, AscendC::CMPMODE::mode>(dst, a, b, mask, site)) \
    GPUASC_C_RS(name##_scalar, (vector_bool & dst, const R& a, S b, GPUASC_C_MASK), \
                Compares<DefaultType, AscendC::CMPMODE::mode>(dst, a, b, mask, site))
GPUASC_C_COMPARISON(asc_lt, LT)
GPUASC_C_COMPARISON(asc_le, LE)
GPUASC_C_COMPARISON(asc_gt, GT)
GPUASC_C_COMPARISON(asc_ge, GE)
GPUASC_C_COMPARISON(asc_eq, EQ)
GPUASC_C_COMPARISON(asc_ne, NE)

// Filling and moving lanes.
GPUASC_C_RS(asc_duplicate_scalar, (R & dst, S value), Duplicate(dst, value))
GPUASC_C_RS(asc_duplicate_scalar, (R & dst, S value, GPUASC_C_MASK), Duplicate(dst, value, mask))
GPUASC_C_R(asc_duplicate, (R & dst, const R& src, GPUASC_C_MASK), Duplicate(dst, src, mask))
GPUASC_C_RS(asc_arange, (R & dst, S first), Arange(dst, first, site))
GPUASC_C_R(asc_copy, (R & dst, const R& src, GPUASC_C_MASK), Move(dst, src, mask))
GPUASC_C_R(asc_select, (R & dst, const R& a, const R& b, GPUASC_C_MASK), Select(dst, a, b, mask))
GPUASC_C_R(asc_squeeze, (R & dst, const R& src, GPUASC_C_MASK), Squeeze(dst, src, mask))
GPUASC_C_RS(asc_gather, (R & dst, const R& src, const S& indices), Gather(dst, src, indices))
GPUASC_C_R(asc_intlv, (R & low, R& high, const R& a, const R& b), Interleave(low, high, a, b))
GPUASC_C_R(asc_deintlv, (R & even, R& odd, const R& a, const R& b), DeInterleave(even, odd, a, b))
GPUASC_C_RS(asc_pack_to_low, (R & dst, const S& src), Pack(dst, src))
GPUASC_C_RS(asc_unpack_lower, (R & dst, const S& src), UnPack(dst, src))

// `slot` is a RegLayout as a number, `overflow` a SatMode, and `rounding` a RoundMode.
#define GPUASC_C_CAST(name, From, To, slot, overflow, rounding)                                       \
    GPUASC_INLINE void name(vector_##To& dst, const vector_##From& src, GPUASC_C_MASK, GPUASC_SITE) { \
        using namespace AscendC::Reg;                                                                 \
        const CastTrait how = {RegLayout(slot), SatMode::overflow, MaskMergeMode::ZEROING,            \
                               AscendC::RoundMode::rounding};                                         \
        gpuasc::registers::convert(dst, src, how, mask, site);                                        \
    }
