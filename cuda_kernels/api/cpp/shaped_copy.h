// The forms of DataCopy that take a shape: slices, the NZ layout, and loops in up to five dimensions.
#pragma once

#include "cuda_kernels/api/cpp/copy.h"

namespace gpuasc {

// The pieces of a slice, numbered along its first dimension first.
struct Slice {
    const AscendC::SliceInfo* dimensions;
    int64_t rank, piece;  // the second in elements

    GPUASC_INLINE int64_t step(int d) const { return (d == 0 ? piece : 1) + dimensions[d].stride; }
    GPUASC_INLINE int64_t reach(int d) const {
        return int64_t(dimensions[d].endIndex) + 1 - dimensions[d].startIndex + dimensions[d].stride;
    }

    GPUASC_INLINE int64_t checked_pieces(Site site) const {
        int64_t pieces = 1;
        for (int d = 0; d < rank; ++d) {
            if (reach(d) < step(d) || reach(d) % step(d) != 0)
                fail(Fault::misuse, site, "a slice must end where one of its pieces does");
            if (d != 0) require_range("burstLen, after the first dimension,", dimensions[d].burstLen, 1, 1, site);
            if (d + 1 < rank) require_range("endIndex", dimensions[d].endIndex, 0, dimensions[d].shapeValue, site);
            pieces *= reach(d) / step(d);
        }
        return pieces;
    }

    GPUASC_INLINE int64_t offset(int64_t number) const {
        int64_t at = 0, pitch = 1;
        for (int d = 0; d < rank; pitch *= dimensions[d++].shapeValue) {
            const int64_t pieces = reach(d) / step(d);
            at += (dimensions[d].startIndex + number % pieces * step(d)) * pitch;
            number /= pieces;
        }
        return at;
    }
};

template <bool inward, class T>
GPUASC_NOINLINE void copy_slices(const AscendC::GlobalTensor<T>& gm, const AscendC::LocalTensor<T>& ub,
                                 const AscendC::SliceInfo* in_gm, const AscendC::SliceInfo* in_ub, int64_t rank,
                                 Site site) {
    require_range("dimValue", rank, 1, AscendC::K_MAX_DIM, site);
    require_range("burstLen", in_gm->burstLen, 1, 65535, site);
    const int64_t length = int64_t(in_gm->burstLen) * ub_block, piece = length / sizeof(T);
    const Slice far = {in_gm, rank, piece}, near = {in_ub, rank, piece};
    const int64_t pieces = far.checked_pieces(site);
    if (in_ub->burstLen != in_gm->burstLen || near.checked_pieces(site) != pieces)
        fail(Fault::misuse, site, "the two slices must have the same burstLen, and as many pieces");
    const Call call(true);
    for (int64_t i = 0; i < pieces; ++i)
        copy_tensor<inward>(gm[far.offset(i)], ub[near.offset(i)].span, {1, length, 0, 0}, site);
}

// Pads with `value`, and leaves the register of SetPadValue as it was.
class PadValue {
public:
    GPUASC_INLINE explicit PadValue(uint64_t value) : before(core().registers.pad_value) {
        core().registers.pad_value = value;
    }
    GPUASC_INLINE ~PadValue() { core().registers.pad_value = before; }

private:
    uint64_t before;
};

// The copy in several dimensions, element by element, but for a run that is contiguous at both ends.
template <class U, int rank>
GPUASC_NOINLINE void copy_loops(Span ub, const AscendC::GlobalTensor<U>& gm, const AscendC::NdDmaLoopInfo<rank>& p,
                                bool nearest, U constant, Site site) {
    constexpr int64_t size = sizeof(U);
    int64_t extent[rank], total = 1;
    for (int d = 0; d < rank; ++d) {
        require_range("loopSize", p.loopSize[d], 1, (1 << 20) - 1, site);
        total *= extent[d] = p.loopLpSize[d] + p.loopSize[d] + p.loopRpSize[d];
        require_range("the number of elements", total, 1, 0x7fffffff, site);
    }
    ub.require_aligned(ub_block, site);
    const Call call(true);
    const PadValue padding(constant);
    const bool contiguous = p.loopSrcStride[0] == 1 && p.loopDstStride[0] == 1;
    for (int64_t number = 0, run; number < total; number += run) {
        int64_t to = 0, from = 0, rest = number;
        bool outside = false;
        for (int d = 0; d < rank; rest /= extent[d++]) {
            const int64_t place = rest % extent[d], wanted = place - p.loopLpSize[d];
            const int64_t source = wanted < 0 ? 0 : wanted < p.loopSize[d] ? wanted : p.loopSize[d] - 1;
            to += place * p.loopDstStride[d], from += source * p.loopSrcStride[d], outside |= source != wanted;
        }
        run = contiguous && number % extent[0] == p.loopLpSize[0] ? p.loopSize[0] : 1;
        const int64_t padded = outside && !nearest ? run * size : 0;
        const Ends ends = {gm.element(from, site).bytes(run * size, site), ub.own(to * size, run * size, site), 0};
        copy_in<U>(ends, {1, run * size - padded, 0, 0, Fill::left_only, padded}, site);
    }
}

}  // namespace gpuasc

namespace AscendC {

template <class T>
GPUASC_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo* to,
                            const SliceInfo* from, uint32_t rank = 1, GPUASC_SITE) {
    gpuasc::copy_slices<true>(src, dst, from, to, rank, site);
}

template <class T>
GPUASC_INLINE void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo* to,
                            const SliceInfo* from, uint32_t rank = 1, GPUASC_SITE) {
    gpuasc::copy_slices<false>(dst, src, to, from, rank, site);
}

// Each block-wide column of a matrix becomes a run of blocks. The last is padded with zeros.
template <class T, bool small_blocks = false>
GPUASC_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& p, GPUASC_SITE) {
    static_assert(!small_blocks, "unsupported: DataCopy with enableSmallC0");
    constexpr int64_t size = sizeof(T), block = gpuasc::ub_block, wide = block / size;
    gpuasc::require_range("ndNum", p.ndNum, 0, 4095, site);
    const gpuasc::Call call(true);
    const gpuasc::PadValue zeros(0);
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        for (int64_t at = 0; at < p.dValue; at += wide) {
            const gpuasc::Bursts rows = {p.nValue, (p.dValue - at < wide ? p.dValue - at : wide) * size,
                                         int64_t(p.srcDValue) * size, p.dstNzNStride * block, gpuasc::Fill::pad_value};
            gpuasc::copy_tensor<true>(src[matrix * p.srcNdMatrixStride + at],
                                      dst[matrix * p.dstNzMatrixStride + at * p.dstNzC0Stride].span, rows, site);
        }
    }
}

// On the way out, a column is 16 elements wide whatever their type.
template <class T>
GPUASC_INLINE void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& p,
                            GPUASC_SITE) {
    constexpr int64_t size = sizeof(T);
    static_assert(size > 1, "unsupported: DataCopy from the NZ layout on 8-bit elements");
    gpuasc::require_range("ndNum", p.ndNum, 0, 4095, site);
    gpuasc::require_multiple("dValue", p.dValue, 16, site);
    const gpuasc::Call call(true);
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        for (int64_t at = 0; at < p.dValue; at += 16) {
            gpuasc::copy_tensor<false>(dst[matrix * p.dstNdMatrixStride + at],
                                       src[matrix * p.srcNdMatrixStride * 256 + at * p.srcNStride].span,
                                       {p.nValue, 16 * size, p.dstDStride * size, 16 * size}, site);
        }
    }
}

template <class T, uint8_t rank, const NdDmaConfig& config = kDefaultNdDmaConfig>
GPUASC_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const NdDmaParams<T, rank>& p,
                            GPUASC_SITE) {
    static_assert(GPUASC_CHIP_COPY_LOOPS || rank == 0,
                  GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no DataCopy by NdDmaParams");
    constexpr uint16_t left = config.loopLpSize, right = config.loopRpSize;
    constexpr bool nearest = config.isNearestValueMode;
    NdDmaLoopInfo<rank> loops = p.loopInfo;
    for (int d = 0; d < rank; ++d) {
        if (left != NdDmaConfig::unsetPad) loops.loopLpSize[d] = uint8_t(left);
        if (right != NdDmaConfig::unsetPad) loops.loopRpSize[d] = uint8_t(right);
    }
    gpuasc::copy_loops<gpuasc::Bits<T>, rank>(dst.span, src.template ReinterpretCast<gpuasc::Bits<T>>(), loops, nearest,
                                              gpuasc::bits(p.constantValue), site);
}

GPUASC_INLINE void NdDmaDci() {}  // that copy has no cache here

}  // namespace AscendC
