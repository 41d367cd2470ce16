// The structs that describe a copy or the strides of a vector call. Their fields are as narrow as the vendor's.
#pragma once

#include "ascendc/constants.h"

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
    using Gap = std::conditional_t<GPUASC_CHIP == 2201, uint32_t, int64_t>;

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
