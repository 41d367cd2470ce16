// Copies between GM and UB, in each chip's own units. Sizes are 64 bits wide so that a bad one is seen, not cut.
#pragma once

#include "cuda_kernels/api/c/sync.h"
#include "cuda_kernels/core/dma.h"

template <class T> GPUASC_INLINE void asc_set_copy_pad_val(T value) {
    gpuasc::core().registers.pad_value = gpuasc::bits(value);
    gpuasc::core().registers.has_pad_value = true;
}

namespace gpuasc {

constexpr int64_t most_bytes = (1 << 21) - 1;

GPUASC_INLINE Bursts padded(Bursts b, int64_t left, int64_t right, int64_t element, int64_t most, Site site) {
    require_range("left_padding_num", left, 0, most / element, site);
    require_range("right_padding_num", right, 0, most / element, site);
    b.left = left * element;
    b.right = right * element;
    return b;
}

#if GPUASC_CHIP_COPY_GAPS

GPUASC_INLINE Fill aligned_fill() { return core().registers.has_pad_value ? Fill::pad_value : Fill::first_element; }

GPUASC_INLINE Bursts contiguous(int64_t size, bool aligned, Site site) {
    require_range("size", size, 0, most_bytes, site);
    if (!aligned) require_multiple("size", size, ub_block, site);
    return {1, size, 0, 0, aligned_fill()};
}

// Everything in blocks of 32 bytes.
GPUASC_INLINE Bursts in_blocks(int64_t count, int64_t length, int64_t gm_gap, int64_t ub_gap, Site site) {
    require_range("burst_count", count, 1, 4095, site);
    require_range("burst_len", length, 1, 65535, site);
    require_range("the GM gap", gm_gap, 0, 65535, site);
    require_range("the UB gap", ub_gap, 0, 65535, site);
    return {count, length * ub_block, (length + gm_gap) * ub_block, (length + ub_gap) * ub_block};
}

// The length and the GM gap in bytes, the UB gap in blocks.
GPUASC_INLINE Bursts in_bytes(Bursts b, int64_t gm_gap, int64_t ub_gap, Site site) {
    require_range("burst_count", b.count, 0, 4095, site);
    require_range("burst_len", b.length, 0, most_bytes, site);
    require_range("the GM gap", gm_gap, 0, 0xffffffff, site);
    require_range("the UB gap", ub_gap, 0, 0xffffffff, site);
    b.gm_stride = b.length + gm_gap;
    b.ub_stride = whole_blocks(b.left + b.length + b.right) + ub_gap * ub_block;
    b.fill = aligned_fill();
    return b;
}

#else

GPUASC_INLINE Bursts contiguous(int64_t size, bool aligned, Site site) {
    require_range("size", size, 1, most_bytes, site);
    return {1, size, 0, 0, aligned ? Fill::first_element : Fill::poison};
}

// Everything in bytes. In UB the bursts are packed, or each starts a block.
GPUASC_INLINE Bursts strided(Bursts b, Site site) {
    require_range("burst_count", b.count, 1, most_bytes, site);
    require_range("burst_len", b.length, 1, most_bytes, site);
    require_range("the GM stride", b.gm_stride, 0, (int64_t(1) << 40) - 1, site);
    require_range("the UB stride", b.ub_stride, 0, most_bytes, site);
    if (b.count > 1 && b.ub_stride != b.length) require_multiple("the UB stride", b.ub_stride, ub_block, site);
    return b;
}

#endif

}  // namespace gpuasc

#define GPUASC_COPY template <class D, class S> GPUASC_INLINE void

#define GPUASC_CONTIGUOUS_COPIES(suffix, aligned)                                              \
    GPUASC_COPY asc_copy_gm2ub##suffix(D dst, S src, int64_t size, GPUASC_SITE) {              \
        gpuasc::copy<true, aligned>(src, dst, gpuasc::contiguous(size, aligned, site), site);  \
    }                                                                                          \
    GPUASC_COPY asc_copy_ub2gm##suffix(D dst, S src, int64_t size, GPUASC_SITE) {              \
        gpuasc::copy<false, aligned>(dst, src, gpuasc::contiguous(size, aligned, site), site); \
    }                                                                                          \
    GPUASC_COPY asc_copy_gm2ub##suffix##_sync(D dst, S src, int64_t size, GPUASC_SITE) {       \
        asc_copy_gm2ub##suffix(dst, src, size, site), asc_sync(site);                          \
    }                                                                                          \
    GPUASC_COPY asc_copy_ub2gm##suffix##_sync(D dst, S src, int64_t size, GPUASC_SITE) {       \
        asc_copy_ub2gm##suffix(dst, src, size, site), asc_sync(site);                          \
    }

GPUASC_CONTIGUOUS_COPIES(, false)
GPUASC_CONTIGUOUS_COPIES(_align, true)

#if GPUASC_CHIP_COPY_GAPS

GPUASC_COPY asc_copy_gm2ub(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t src_gap, int64_t dst_gap,
                           GPUASC_SITE) {
    gpuasc::copy<true, false>(src, dst, gpuasc::in_blocks(burst_count, burst_len, src_gap, dst_gap, site), site);
}

GPUASC_COPY asc_copy_ub2gm(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t src_gap, int64_t dst_gap,
                           GPUASC_SITE) {
    gpuasc::copy<false, false>(dst, src, gpuasc::in_blocks(burst_count, burst_len, dst_gap, src_gap, site), site);
}

GPUASC_COPY asc_copy_gm2ub_align(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t left_padding_num,
                                 int64_t right_padding_num, int64_t src_gap, int64_t dst_gap, GPUASC_SITE) {
    using namespace gpuasc;
    const Bursts b = padded({burst_count, burst_len, 0, 0}, left_padding_num, right_padding_num, sizeof(ElementOf<S>),
                            ub_block, site);
    copy<true, true>(src, dst, in_bytes(b, src_gap, dst_gap, site), site);
}

GPUASC_COPY asc_copy_ub2gm_align(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t left_padding_num,
                                 int64_t right_padding_num, int64_t src_gap, int64_t dst_gap, GPUASC_SITE) {
    using namespace gpuasc;
    const Bursts b = padded({burst_count, burst_len, 0, 0}, left_padding_num, right_padding_num, 1, 0, site);
    copy<false, true>(dst, src, in_bytes(b, dst_gap, src_gap, site), site);
}

#else

GPUASC_COPY asc_copy_gm2ub(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t src_stride, int64_t dst_stride,
                           GPUASC_SITE) {
    gpuasc::copy<true, false>(src, dst, gpuasc::strided({burst_count, burst_len, src_stride, dst_stride}, site), site);
}

GPUASC_COPY asc_copy_ub2gm(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t dst_stride, int64_t src_stride,
                           GPUASC_SITE) {
    gpuasc::copy<false, false>(dst, src, gpuasc::strided({burst_count, burst_len, dst_stride, src_stride}, site), site);
}

// The cache mode is policy only. It is a template so that the deprecated uint8_t is accepted too.
template <class D, class S, class CacheMode>
GPUASC_INLINE void asc_copy_gm2ub_align(D dst, S src, int64_t burst_count, int64_t burst_len, int64_t left_padding_num,
                                        int64_t right_padding_num, bool enable_constant_pad, CacheMode,
                                        int64_t src_stride, int64_t dst_stride, GPUASC_SITE) {
    using namespace gpuasc;
    const Fill fill =
        enable_constant_pad || left_padding_num || right_padding_num ? Fill::pad_value : Fill::first_element;
    const Bursts b = padded({burst_count, burst_len, src_stride, dst_stride, fill}, left_padding_num, right_padding_num,
                            sizeof(ElementOf<S>), ub_block, site);
    copy<true, true>(src, dst, strided(b, site), site);
}

template <class D, class S, class CacheMode>
GPUASC_INLINE void asc_copy_ub2gm_align(D dst, S src, int64_t burst_count, int64_t burst_len, CacheMode,
                                        int64_t dst_stride, int64_t src_stride, GPUASC_SITE) {
    gpuasc::copy<false, true>(dst, src, gpuasc::strided({burst_count, burst_len, dst_stride, src_stride}, site), site);
}

#endif
