// The vector mask register, and the arguments of a vector call as the operands and lanes of an instruction.
#pragma once

#include "cuda_kernels/api/cpp/system.h"
#include "cuda_kernels/core/vector/vector_unit.h"

namespace gpuasc {

template <class T> using Just = typename Exactly<T>::type;  // not deduced, so a scalar converts

// A number of lanes, or two words with a bit for each.
struct Mask {
    uint64_t low;
    const uint64_t* words = nullptr;  // for 32-bit elements, there may be only one

    GPUASC_INLINE Mask(uint64_t count) : low(count) {}
    template <class Word> GPUASC_INLINE Mask(Word* words) : low(words[0]), words(words) {}
};

GPUASC_NOINLINE void set_mask(Mask mask, int width, Site site) {
    TensorState& mine = core().tensors;
    // Every call with a mask argument leaves it in the register, and no kernel is expected to undo that.
    if (GPUASC_TRACES && mine.changed_settings != 0) track_setting(Setting::mask, true, site);
    if (!mask.words && !mine.counts) {
        require_range("mask", mask.low, 0, most_lanes, site);
        mine.mask[0] = low_bits(mask.low), mine.mask[1] = low_bits(mask.low - 64);
    } else {
        mine.mask[0] = mask.low, mine.mask[1] = mask.words && width > 64 ? mask.words[1] : 0;
    }
}

// In counter mode the mask is the number of elements, and `repeats` means nothing.
GPUASC_NOINLINE Lanes masked_lanes(bool sets, Mask mask, int64_t repeats, int width, Site site, int64_t most = 255) {
    const TensorState& mine = core().tensors;
    if (sets) set_mask(mask, width, site);
    if (mine.counts) return {int64_t(uint32_t(mine.mask[0])), 0, {}, width};
    require_range("repeatTime", repeats, 0, most, site);
    return {-1, repeats, {mine.mask[0], mine.mask[1]}, width};
}

// On some chips a call by count goes through the mask register and leaves it reset.
GPUASC_NOINLINE Lanes counted_lanes(bool sets, int64_t count, int width, Site site) {
    if (!sets && GPUASC_CHIP_COUNT_RESETS_MASK) return masked_lanes(false, 0, 1, width, site);
    require_range("count", count, 0, 0x7fffffff, site);
    if (GPUASC_CHIP_COUNT_RESETS_MASK) reset_mask(site);
    return {count, 0, {}, width};
}

template <class T> GPUASC_INLINE Operand along(const AscendC::LocalTensor<T>& tensor) {
    static_assert(!same<T, int4b_t>, "unsupported: int4b_t");
    return {Operand::contiguous, {element_code<T>}, 0, 0, tensor.span, 0};
}

template <class T>
GPUASC_INLINE Operand across(const AscendC::LocalTensor<T>& tensor, uint16_t block, uint16_t repeat) {
    return {Operand::strided, along(tensor).type, block, repeat, tensor.span, 0};
}

template <class T> GPUASC_INLINE Operand given(T value) {
    return {Operand::scalar, {element_code<T>}, 0, 0, {}, bits(value)};
}

GPUASC_INLINE Operand raw(Operand x) { return x.type = x.type.as_bits(), x; }
GPUASC_INLINE Operand bit_per_lane(Span span, bool advances = true) {
    return {advances ? Operand::contiguous : Operand::strided, {0}, 0, 0, span, 0};
}

}  // namespace gpuasc

GPUASC_INLINE void set_mask_count(GPUASC_SITE) {
    gpuasc::core().tensors.counts = true;
    gpuasc::track_setting(gpuasc::Setting::counter_mode, false, site);
}
GPUASC_INLINE void set_mask_norm(GPUASC_SITE) {
    gpuasc::core().tensors.counts = false;
    gpuasc::track_setting(gpuasc::Setting::counter_mode, true, site);
}
GPUASC_INLINE void set_vector_mask(uint64_t high, uint64_t low, GPUASC_SITE) {
    gpuasc::core().tensors.mask[0] = low, gpuasc::core().tensors.mask[1] = high;
    gpuasc::track_setting(gpuasc::Setting::mask, (high & low) == ~uint64_t(0), site);
}

namespace AscendC {

GPUASC_INLINE void SetMaskCount(GPUASC_SITE) { set_mask_count(site); }
GPUASC_INLINE void SetMaskNorm(GPUASC_SITE) { set_mask_norm(site); }
GPUASC_INLINE void ResetMask(GPUASC_SITE) { set_vector_mask(FULL_MASK, FULL_MASK, site); }

template <class T, MaskMode = MaskMode::NORMAL>
GPUASC_INLINE void SetVectorMask(uint64_t high, uint64_t low, GPUASC_SITE) {
    set_vector_mask(high, low, site);
}

template <class T, MaskMode mode = MaskMode::NORMAL> GPUASC_INLINE void SetVectorMask(int32_t count, GPUASC_SITE) {
    if (mode == MaskMode::COUNTER) set_vector_mask(0, count, site);
    else set_vector_mask(gpuasc::low_bits(count - 64), gpuasc::low_bits(count), site);
}

struct AscendCUtils {
    template <class T, bool sets = true> static GPUASC_INLINE void SetMask(uint64_t high, uint64_t low, GPUASC_SITE) {
        if (sets) set_vector_mask(high, low, site);
    }
    template <class T, bool sets = true> static GPUASC_INLINE void SetMask(int32_t count, GPUASC_SITE) {
        if (sets) SetVectorMask<T>(count, site);
    }
    template <class T> static GPUASC_INLINE void SetMaskCount(GPUASC_SITE) { set_mask_count(site); }
    template <class T> static GPUASC_INLINE void SetMaskNorm(GPUASC_SITE) { set_mask_norm(site); }
    static GPUASC_INLINE void ResetMask(GPUASC_SITE) { AscendC::ResetMask(site); }
    static GPUASC_INLINE int64_t GetRsvdCnt() { return gpuasc::core().tensors.kept; }
    static GPUASC_INLINE int32_t GetBitSize(int32_t bytes) { return ONE_BYTE_BIT_SIZE * bytes; }
    static GPUASC_INLINE int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static GPUASC_INLINE int32_t GetC0Count(int32_t element_bytes) { return ONE_BLK_SIZE / element_bytes; }
};

}  // namespace AscendC
