// DataCopy, DataCopyPad, and the calls that fill GM. Their units are the same on every chip.
#pragma once

#include "cuda_kernels/api/cpp/elementwise.h"
#include "cuda_kernels/core/vector/move_unit.h"
#include "cuda_kernels/api/cpp/pipe.h"

namespace gpuasc {

template <bool inward, class U>
GPUASC_NOINLINE void copy_bursts(AscendC::GlobalTensor<U> gm, Span ub, const Bursts& b, uint8_t type, Site site) {
    require_multiple("the length in bytes", b.length, sizeof(U), site);
    ub.require_aligned(ub_block, site);
    const int64_t last = b.count - 1;
    const CopyLoops& loops = core().tensors.loops[inward];
    const Call call(true);
    for (int64_t outer = 0; outer < (loops.on ? loops.counts[1] : 1); ++outer) {
        for (int64_t inner = 0; inner < (loops.on ? loops.counts[0] : 1); ++inner) {
            const int64_t near = inner * loops.ub_steps[0] + outer * loops.ub_steps[1];
            const int64_t far = inner * loops.gm_steps[0] + outer * loops.gm_steps[1];
            char* const local = ub.own(near, last * b.ub_stride + b.left + b.length + b.right, site);
            const int64_t reach = far + last * b.gm_stride + b.length;
            const bool table = inward && in_table(gm.GetPhyAddr(), reach, site);
            char* const start = table ? (char*)gm.GetPhyAddr() : gm.element(0, site).bytes(reach, site, inward);
            const Ends ends = {start + far, local, type, table};
            if constexpr (inward) copy_in<U>(ends, b, site);
            else copy_out<U>(ends, b, site);
        }
    }
}

template <bool inward, class T>
GPUASC_INLINE void copy_tensor(const AscendC::GlobalTensor<T>& gm, Span ub, const Bursts& b, Site site) {
    static_assert(!same<T, int4b_t>, "unsupported: int4b_t");
    if (b.count == 0 || b.length == 0) return;
    copy_bursts<inward>(gm.template ReinterpretCast<Bits<T>>(), ub, b, type_code<T>, site);
}

// The vendor drops the rest of a block without a word. That is seldom meant, so a check stops at it.
GPUASC_INLINE AscendC::DataCopyParams in_one_burst(int64_t bytes, Site site) {
    require_range("the length in bytes", bytes, 0, 65535 * ub_block, site);
    if (tracing()) require_multiple("the length in bytes", bytes, ub_block, site);
    return {1, uint16_t(bytes / ub_block), 0, 0};
}

GPUASC_INLINE Bursts block_bursts(const AscendC::DataCopyParams& p, bool inward, Site site) {
    require_range("blockCount", p.blockCount, 0, 4095, site);
    const int64_t length = p.blockLen * ub_block, src = length + p.srcStride * ub_block,
                  dst = length + p.dstStride * ub_block;
    return {p.blockCount, length, inward ? src : dst, inward ? dst : src};
}

// The gap in GM is in bytes, and that in UB in blocks. With wide parameters, it may go back to the burst's start.
GPUASC_INLINE Bursts byte_bursts(Bursts b, int64_t gm_gap, int64_t ub_gap, AscendC::PaddingMode mode, Site site) {
    const int64_t room = whole_blocks(b.left + b.length + b.right);
    require_range("blockCount", b.count, 0, 4095, site);
    require_range("blockLen", b.length, 0, most_bytes, site);
    if (b.count <= 1) return b;
    require_range("the stride in GM", gm_gap, -b.length, (int64_t(1) << 40) - 1, site);
    require_range("the stride in UB", ub_gap, -room / ub_block, 65535, site);
    b.gm_stride = b.length + gm_gap;
    b.ub_stride = mode == AscendC::PaddingMode::Compact ? b.length : room + ub_gap * ub_block;
    return b;
}

template <class T, class Params, class Value>
GPUASC_INLINE void copy_padded(Span dst, const AscendC::GlobalTensor<T>& src, const Params& p,
                               const AscendC::DataCopyPadExtParams<Value>& pad, AscendC::PaddingMode mode, Site site) {
    if (pad.isPad) asc_set_copy_pad_val(pad.paddingValue);
    Bursts b = {p.blockCount, p.blockLen, 0, 0};
    if (mode == AscendC::PaddingMode::Normal)
        b = padded(b, pad.leftPadding, pad.rightPadding, sizeof(T), ub_block, site);
    if (b.left || b.right) b.fill = core().registers.has_pad_value ? Fill::pad_value : Fill::poison;
    else b.fill = pad.isPad && GPUASC_CHIP_PAD_VALUE_REGISTER ? Fill::pad_value : Fill::first_element;
    copy_tensor<true>(src, dst, byte_bursts(b, p.srcStride, p.dstStride, mode, site), site);
}

// From the UB that the TPipe has not given out. What holds the value already is not written again, so that two
// calls in a row race only if their values differ.
template <class T>
GPUASC_INLINE void fill_gm(const AscendC::GlobalTensor<T>& gm, int64_t count, T value, int64_t most, Site site) {
    require_range("the number of elements", count, 0, int64_t(1) << 48, site);
    if (count == 0) return;
    const uint32_t start = core().tensors.pipe ? GetTPipePtr(site)->next : 0;
    if (start == ASC_UB_SIZE) fail(Fault::misuse, site, "this call needs 32 bytes of UB that InitBuffer has not taken");
    int64_t tile = (ASC_UB_SIZE - start < most ? ASC_UB_SIZE - start : most) / sizeof(T), ready = 0;
    if (count < tile) tile = whole_blocks(count * sizeof(T)) / sizeof(T);
    const AscendC::LocalTensor<T> source(AscendC::TPosition::VECCALC, start, tile, site);
    while (ready < tile && reinterpret_cast<Bits<T>*>(source.span.start)[ready] == bits(value)) ++ready;
    ready -= ready % (ub_block / sizeof(T));
    execute<Operation::copy, Bits<T>>({Operation::copy, raw(along(source[ready])), {raw(given(value))}},
                                      {tile - ready, 0, {}, lanes_of<T>}, site);
    hand_over(PIPE_V, PIPE_MTE3, site);
    for (int64_t at = 0; at < count; at += tile) {
        copy_tensor<false>(gm[at], source.span, {1, (count - at < tile ? count - at : tile) * int64_t(sizeof(T)), 0, 0},
                           site);
    }
}

}  // namespace gpuasc

namespace AscendC {

template <class T>
GPUASC_INLINE void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& p,
                            GPUASC_SITE) {
    gpuasc::copy_tensor<true>(src, dst.span, gpuasc::block_bursts(p, true, site), site);
}

template <class T>
GPUASC_INLINE void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& p,
                            GPUASC_SITE) {
    gpuasc::copy_tensor<false>(dst, src.span, gpuasc::block_bursts(p, false, site), site);
}

// Within UB, a copy is work for the vector pipe.
template <class T>
GPUASC_INLINE void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& p,
                            GPUASC_SITE) {
    const gpuasc::Bursts b = gpuasc::block_bursts(p, true, site);
    constexpr int size = sizeof(T);
    gpuasc::move_grid(dst.span, src.span, size,
                      {{1, b.count, b.length / size}, {0, b.ub_stride, size}, {0, b.gm_stride, size}}, site);
}

#define GPUASC_COPY_BY_COUNT(Dst, Src)                                                               \
    template <class T>                                                                               \
    GPUASC_INLINE void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count, GPUASC_SITE) { \
        DataCopy(dst, src, gpuasc::in_one_burst(count * sizeof(T), site), site);                     \
    }
GPUASC_COPY_BY_COUNT(LocalTensor, GlobalTensor)
GPUASC_COPY_BY_COUNT(GlobalTensor, LocalTensor)
GPUASC_COPY_BY_COUNT(LocalTensor, LocalTensor)

#define GPUASC_PADDED_COPIES(Params, Padding)                                                                          \
    template <class T, PaddingMode mode = PaddingMode::Normal>                                                         \
    GPUASC_INLINE void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& p,             \
                                   const Padding& pad, GPUASC_SITE) {                                                  \
        gpuasc::copy_padded(dst.span, src, p, pad, mode, site);                                                        \
    }                                                                                                                  \
    template <class T, PaddingMode mode = PaddingMode::Normal>                                                         \
    GPUASC_INLINE void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& p,             \
                                   GPUASC_SITE) {                                                                      \
        const gpuasc::Bursts b = {p.blockCount, p.blockLen, 0, 0};                                                     \
        gpuasc::copy_tensor<false>(dst, src.span, gpuasc::byte_bursts(b, p.dstStride, p.srcStride, mode, site), site); \
    }
GPUASC_PADDED_COPIES(DataCopyParams, DataCopyPadParams)
GPUASC_PADDED_COPIES(DataCopyExtParams, DataCopyPadExtParams<T>)

// Operators reach past the vendor's interface for these, which take pointers.
template <class T, class Params, class Padding>
GPUASC_INLINE void DataCopyPadGm2UBImpl(T* dst, T* src, const Params& p, const Padding& pad, GPUASC_SITE) {
    GlobalTensor<T> gm;
    gm.SetGlobalBuffer(src);
    gpuasc::copy_padded(gpuasc::span_of(dst, site), gm, p, pad, PaddingMode::Normal, site);
}

template <class T, class Params> GPUASC_INLINE void DataCopyPadUB2GMImpl(T* dst, T* src, const Params& p, GPUASC_SITE) {
    GlobalTensor<T> gm;
    gm.SetGlobalBuffer(dst);
    DataCopyPad(gm, LocalTensor<T>(gpuasc::span_of(src, site), nullptr, 0, TPosition::VECOUT), p, site);
}

template <bool able = GPUASC_CHIP_COPY_LOOPS>
GPUASC_INLINE void SetLoopModePara(const LoopModeParams& p, DataCopyMVType way, GPUASC_SITE) {
    static_assert(able, GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no SetLoopModePara");
    const bool inward = way == DataCopyMVType::OUT_TO_UB;
    const uint64_t src[2] = {p.loop1SrcStride, p.loop2SrcStride}, dst[2] = {p.loop1DstStride, p.loop2DstStride};
    gpuasc::CopyLoops loops = {{}, {}, {p.loop1Size, p.loop2Size}, true};
    for (int i = 0; i < 2; ++i) {
        const uint64_t in_ub = inward ? dst[i] : src[i], in_gm = inward ? src[i] : dst[i];
        gpuasc::require_range("a loop's size", loops.counts[i], 0, gpuasc::most_bytes, site);
        gpuasc::require_range("a loop's stride in GM", in_gm, 0, (int64_t(1) << 40) - 1, site);
        gpuasc::require_range("a loop's stride in UB", in_ub, 0, gpuasc::most_bytes, site);
        gpuasc::require_multiple("a loop's stride in UB", in_ub, gpuasc::ub_block, site);
        loops.gm_steps[i] = in_gm, loops.ub_steps[i] = uint32_t(in_ub);
    }
    gpuasc::core().tensors.loops[inward] = loops;
    const bool single = p.loop1Size == 1 && p.loop2Size == 1;
    gpuasc::track_setting(inward ? gpuasc::Setting::loops_in : gpuasc::Setting::loops_out, single, site);
}

GPUASC_INLINE void ResetLoopModePara(DataCopyMVType way, GPUASC_SITE) {
    const bool inward = way == DataCopyMVType::OUT_TO_UB;
    gpuasc::core().tensors.loops[inward].on = false;
    gpuasc::track_setting(inward ? gpuasc::Setting::loops_in : gpuasc::Setting::loops_out, true, site);
}

template <class T, TPosition = TPosition::MAX> GPUASC_INLINE void SetPadValue(T value) { asc_set_copy_pad_val(value); }

template <class T>
GPUASC_INLINE void InitOutput(const GlobalTensor<T>& gm, int64_t count, gpuasc::Just<T> value = T(), GPUASC_SITE) {
    gpuasc::fill_gm(gm, count, value, MAX_REPEAT_TIMES * ONE_BLK_SIZE, site);
}

template <class T>
GPUASC_INLINE void Fill(const GlobalTensor<T>& gm, int64_t count, gpuasc::Just<T> value, GPUASC_SITE) {
    gpuasc::fill_gm(gm, count, value, MAX_REPEAT_TIMES * ONE_REPEAT_BYTE_SIZE, site);
    asc_sync_pipe(PIPE_MTE3, site);
}

template <class T>
GPUASC_INLINE void InitGlobalMemory(const GlobalTensor<T>& gm, int64_t count, gpuasc::Just<T> value, GPUASC_SITE) {
    Fill(gm, count, value, site);
}

}  // namespace AscendC
