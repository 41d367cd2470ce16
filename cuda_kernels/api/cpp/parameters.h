// The structs that describe a copy or the strides of a vector call. Their fields are as narrow as the vendor's.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"

namespace AscendC {

struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };

    constexpr DataCopyParams() {}
    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t src, uint16_t dst)
        : blockCount(count), blockLen(length), srcStride(src), dstStride(dst) {}
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<GPUASC_CHIP_WIDE_COPY_PARAMETERS, int64_t, uint32_t>;

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;

    constexpr DataCopyExtParams() {}
    constexpr DataCopyExtParams(uint16_t count, uint32_t length, Gap src, Gap dst, uint32_t reserved)
        : blockCount(count), blockLen(length), srcStride(src), dstStride(dst), rsv(reserved) {}
};

template <class T> struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = T();

    constexpr DataCopyPadExtParams() {}
    constexpr DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
};

// Its value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

struct LoopModeParams {
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;

    constexpr LoopModeParams() {}
    constexpr LoopModeParams(uint32_t inner, uint32_t outer, uint64_t src1, uint64_t dst1, uint64_t src2, uint64_t dst2)
        : loop1Size(inner),
          loop2Size(outer),
          loop1SrcStride(src1),
          loop1DstStride(dst1),
          loop2SrcStride(src2),
          loop2DstStride(dst2) {}
};

struct SliceInfo {
    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;

    constexpr SliceInfo() {}
    constexpr SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks, uint32_t shape = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(shape) {}
};

struct Nd2NzParams {
    using Wide = std::conditional_t<GPUASC_CHIP_WIDE_COPY_PARAMETERS, uint32_t, uint16_t>;
    using Wider = std::conditional_t<GPUASC_CHIP_WIDE_COPY_PARAMETERS, uint64_t, uint16_t>;

    uint16_t ndNum = 0, nValue = 0;
    Wide dValue = 0;
    Wider srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    Wide dstNzMatrixStride = 0;

    constexpr Nd2NzParams() {}
    constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, Wide columns, Wider src_matrix, Wider src_row,
                          uint16_t dst_column, uint16_t dst_row, Wide dst_matrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(src_matrix),
          srcDValue(src_row),
          dstNzC0Stride(dst_column),
          dstNzNStride(dst_row),
          dstNzMatrixStride(dst_matrix) {}
};

struct Nz2NdParamsFull {
    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0;
    uint16_t dstDStride = 0, dstNdMatrixStride = 1;

    constexpr Nz2NdParamsFull() {}
    constexpr Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t src_matrix,
                              uint16_t src_column, uint16_t dst_row, uint16_t dst_matrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(src_matrix),
          srcNStride(src_column),
          dstDStride(dst_row),
          dstNdMatrixStride(dst_matrix) {}
};

template <uint8_t rank> struct NdDmaLoopInfo {
    static_assert(rank >= 1 && rank <= 5, "a copy has 1 to 5 dimensions");

    uint64_t loopSrcStride[rank] = {};
    uint32_t loopDstStride[rank] = {}, loopSize[rank] = {};
    uint8_t loopLpSize[rank] = {}, loopRpSize[rank] = {};
};

template <class T, uint8_t rank> struct NdDmaParams {
    NdDmaLoopInfo<rank> loopInfo;
    T constantValue;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;

    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
constexpr NdDmaConfig kDefaultNdDmaConfig = {};

// Their older names.
template <uint8_t rank> using MultiCopyLoopInfo = NdDmaLoopInfo<rank>;
template <class T, uint8_t rank> using MultiCopyParams = NdDmaParams<T, rank>;
using MultiCopyConfig = NdDmaConfig;

struct UnaryRepeatParams {
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    uint32_t blockNumber = 8;

    constexpr UnaryRepeatParams() {}
    constexpr UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst, uint8_t src)
        : dstBlkStride(dst_block), srcBlkStride(src_block), dstRepStride(dst), srcRepStride(src) {}
};

struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    uint32_t blockNumber = 8;

    constexpr BinaryRepeatParams() {}
    constexpr BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst, uint8_t src0,
                                 uint8_t src1)
        : dstBlkStride(dst_block),
          src0BlkStride(src0_block),
          src1BlkStride(src1_block),
          dstRepStride(dst),
          src0RepStride(src0),
          src1RepStride(src1) {}
};

struct CopyRepeatParams {
    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;

    constexpr CopyRepeatParams() {}
    constexpr CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst, uint16_t src)
        : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst), srcRepeatSize(src) {}
};

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;

    constexpr BrcbRepeatParams() {}
    constexpr BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
};

struct GatherMaskParams {
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;

    constexpr GatherMaskParams() {}
    constexpr GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t src0, uint8_t src1)
        : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(src0), src1RepeatStride(src1) {}
};

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;

    constexpr TransDataTo5HDParams() {}
    constexpr TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeats, uint16_t dst, uint16_t src)
        : dstHighHalf(dst_high), srcHighHalf(src_high), repeatTimes(repeats), dstRepStride(dst), srcRepStride(src) {}
};

struct GatherRepeatParams {
    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;

    constexpr GatherRepeatParams() {}
    constexpr GatherRepeatParams(uint8_t block, uint8_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
};

struct MrgSort4Info {
    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;

    constexpr MrgSort4Info() {}
    constexpr MrgSort4Info(const uint16_t* lengths, bool stops, uint16_t lists, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(stops),
          validBit(lists),
          repeatTimes(uint8_t(repeats)) {}
};

struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};

struct BinaryDefaultType {};
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {};

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};
constexpr SortConfig DEFAULT_SORT_CONFIG = {};

// How precise a call must be. Each is exact here, which meets them all.
#define GPUASC_PRECISIONS(Name, NAME, ...)                                                            \
    enum class Name##Algo{INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE, __VA_ARGS__}; \
    struct Name##Config {                                                                             \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                      \
    };                                                                                                \
    constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
GPUASC_PRECISIONS(Exp, EXP, )
GPUASC_PRECISIONS(Ln, LN, )
GPUASC_PRECISIONS(Reciprocal, RECIPROCAL, )
GPUASC_PRECISIONS(Sqrt, SQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
GPUASC_PRECISIONS(Rsqrt, RSQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
GPUASC_PRECISIONS(Div, DIV, DIFF_COMPENSATION, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE)

// It only tunes the vendor's code for a queue.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

struct SumParams {
    uint32_t outter = 1, inner, n;
};

}  // namespace AscendC
