// The vector calls that broadcast, gather and transpose.
#pragma once

#include "cuda_kernels/api/cpp/elementwise.h"
#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/core/vector/move_unit.h"

namespace gpuasc {

template <class T> GPUASC_INLINE Span span_of(const AscendC::LocalTensor<T>& tensor, Site) { return tensor.span; }

template <class T, class Block>
GPUASC_INLINE void transpose_blocks(const Block* dst, const Block* src, const AscendC::TransDataTo5HDParams& p,
                                    Site site) {
    static_assert(sizeof(T) <= 4, "unsupported: TransDataTo5HD on 64-bit elements");
    Transposition t = {{}, {}, sizeof(T), p.repeatTimes, p.dstRepStride, p.srcRepStride, p.dstHighHalf, p.srcHighHalf};
    for (int i = 0; i < 16; ++i) t.dst[i] = span_of(dst[i], site), t.src[i] = span_of(src[i], site);
    transpose(t, site);
}

template <class T>
GPUASC_INLINE int64_t gather_by_mask(Span dst, const AscendC::LocalTensor<T>& src, Operand pattern, bool counts,
                                     uint32_t count, const AscendC::GatherMaskParams& p, Site site) {
    return core().tensors.kept = compress(dst, across(src, p.src0BlockStride, p.src0RepeatStride), pattern,
                                          counts ? count : repeat_bytes / sizeof(T), p.repeatTimes, site);
}

}  // namespace gpuasc

namespace AscendC {

// Each of 8 elements fills a block.
template <class T>
GPUASC_INLINE void Brcb(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t repeats, const BrcbRepeatParams& p, GPUASC_SITE) {
    constexpr int64_t size = sizeof(T), block = gpuasc::ub_block;
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    gpuasc::move_grid(
        dst.span, src.span, size,
        {{repeats, 8, block / size}, {p.dstRepStride * block, p.dstBlkStride * block, size}, {8 * size, size, 0}},
        site);
}

#define GPUASC_BROADCAST(Name)                                                                                         \
    template <class T, int32_t rank, int32_t axis, bool = false>                                                       \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const uint32_t* to, const uint32_t* from,            \
                            GPUASC_SITE) {                                                                             \
        static_assert(rank == 1 || rank == 2, "unsupported: Broadcast in more than two dimensions");                   \
        constexpr int64_t size = sizeof(T);                                                                            \
        const int64_t rows = rank == 2 ? to[0] : 1, columns = to[rank - 1], given = from[rank - 1];                    \
        const int64_t src_row = rank == 2 && from[0] != 1 ? given * size : 0;                                          \
        gpuasc::move_grid(dst.span, src.span, size,                                                                    \
                          {{1, rows, columns}, {0, columns * size, size}, {0, src_row, given == 1 ? 0 : size}}, site); \
    }                                                                                                                  \
    template <class T, int32_t rank, int32_t axis, bool = false>                                                       \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const uint32_t* to, const uint32_t* from,            \
                            const LocalTensor<uint8_t>&, GPUASC_SITE) {                                                \
        Name<T, rank, axis>(dst, src, to, from, site);                                                                 \
    }
GPUASC_BROADCAST(Broadcast)
GPUASC_BROADCAST(BroadCast)

// The offsets and `base` are in bytes.
template <class T, bool sets = true>
GPUASC_INLINE void Gather(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint32_t>& offsets, uint32_t base,
                          int64_t count, GPUASC_SITE) {
    gpuasc::gather(gpuasc::along(dst), src.template ReinterpretCast<uint8_t>()[base].span, offsets.span,
                   GPUASC_BY_COUNT(T), site);
}

template <class T, bool sets = true>
GPUASC_INLINE void Gather(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint32_t>& offsets, uint32_t base,
                          gpuasc::Mask mask, int64_t repeats, uint16_t dst_repeat, GPUASC_SITE) {
    gpuasc::gather(gpuasc::across(dst, 1, dst_repeat), src.template ReinterpretCast<uint8_t>()[base].span, offsets.span,
                   GPUASC_BY_MASK(T), site);
}

// Each repeat gathers 8 blocks, from offsets in bytes.
template <class T>
GPUASC_INLINE void Gatherb(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint32_t>& offsets, int64_t repeats,
                           const GatherRepeatParams& p, GPUASC_SITE) {
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    gpuasc::gather_blocks(gpuasc::across(dst, p.dstBlkStride ? p.dstBlkStride : 1, p.dstRepStride), src.span,
                          offsets.span, repeats, site);
}

template <class T, class U>
GPUASC_INLINE void GatherMask(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<U>& pattern, bool counts,
                              uint32_t count, const GatherMaskParams& p, uint64_t& kept, GPUASC_SITE) {
    kept =
        gpuasc::gather_by_mask(dst.span, src, gpuasc::across(pattern, 1, p.src1RepeatStride), counts, count, p, site);
    gpuasc::hand_over(PIPE_V, PIPE_S, site);  // for the count
}

// Patterns 1 and 2 keep one of each two elements, 3 to 6 one of each four, and 7 all.
template <class T>
GPUASC_INLINE void GatherMask(GPUASC_TENSOR dst, GPUASC_TENSOR src, uint8_t pattern, bool counts, uint32_t count,
                              const GatherMaskParams& p, uint64_t& kept, GPUASC_SITE) {
    gpuasc::require_range("src1Pattern", pattern, 1, 7, site);
    const uint8_t chosen = pattern == 7 ? 0xff : pattern < 3 ? 0x55 << (pattern - 1) : 0x11 << (pattern - 3);
    kept = gpuasc::gather_by_mask(dst.span, src, gpuasc::given(chosen), counts, count, p, site);
}

template <class T>
GPUASC_INLINE void TransDataTo5HD(const LocalTensor<T> (&dst)[16], const LocalTensor<T> (&src)[16],
                                  const TransDataTo5HDParams& p, GPUASC_SITE) {
    gpuasc::transpose_blocks<T>(dst, src, p, site);
}

template <class T>
GPUASC_INLINE void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& p,
                                  GPUASC_SITE) {
    gpuasc::transpose_blocks<T>(dst, src, p, site);
}

template <class T>
GPUASC_INLINE void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                                  const TransDataTo5HDParams& p, GPUASC_SITE) {
    uint64_t to[16], from[16];
    for (int i = 0; i < 16; ++i) to[i] = dst.GetValue(i, site), from[i] = src.GetValue(i, site);
    gpuasc::transpose_blocks<T>(to, from, p, site);
}

template <class T> GPUASC_INLINE void TransDataTo5HDImpl(T** dst, T** src, const TransDataTo5HDParams& p, GPUASC_SITE) {
    gpuasc::transpose_blocks<T>(dst, src, p, site);
}

// 16 by 16.
template <class T> GPUASC_INLINE void Transpose(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_SITE) {
    static_assert(sizeof(T) == 2, "unsupported: Transpose on elements of other than 16 bits");
    LocalTensor<T> to[16], from[16];
    for (int i = 0; i < 16; ++i) to[i] = dst[16 * i], from[i] = src[16 * i];
    gpuasc::transpose_blocks<T>(to, from, {}, site);
}

}  // namespace AscendC
