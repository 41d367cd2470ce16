// Calls that make and combine masks. Most have an older name as well.
#pragma once

#include "cuda_kernels/api/registers/types.h"

namespace gpuasc::registers {

// A mask in this pattern, for lanes of `step` bytes.
GPUASC_INLINE MaskReg patterned(MaskPattern pattern, int step) {
    const int lanes = width / step;
    switch (pattern) {
        case MaskPattern::ALL: return {step, lanes};
        case MaskPattern::ALLF: return {step, 0};
        case MaskPattern::H: return {step, lanes / 2};
        case MaskPattern::Q: return {step, lanes / 4};
        case MaskPattern::M3: return {step, lanes, 3};
        case MaskPattern::M4: return {step, lanes, 4};
        default: break;
    }
    const int count = pattern <= MaskPattern::VL4 ? int(pattern) : 4 << (int(pattern) - int(MaskPattern::VL4));
    return {step, count < lanes ? count : lanes};
}

template <int size = 1> GPUASC_INLINE Vector bits_of(const MaskReg& mask) { return lanes_in<size>(mask.bits); }

template <Operation op>
GPUASC_INLINE void combine_masks(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask, Site site) {
    compute<op, uint8_t>({op, bits_of(dst), {bits_of(a), bits_of(b)}, {&mask.bits}}, site);
}

}  // namespace gpuasc::registers

namespace AscendC::Reg {

template <class T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
GPUASC_INLINE MaskReg CreateMask() {
    constexpr int step = sizeof(T) / trait.REG_NUM;
    return gpuasc::registers::patterned(pattern, step);
}

// Turns on the first `left` lanes, or all if there are fewer, and subtracts their number from `left`.
template <class T, const RegTrait& trait = RegTraitNumOne> GPUASC_INLINE MaskReg UpdateMask(uint32_t& left) {
    constexpr uint32_t step = sizeof(T) / trait.REG_NUM, lanes = GetVecLen() / step;
    const uint32_t count = left < lanes ? left : lanes;
    left -= count;
    return {step, int(count)};
}

// Copies the mask that SetVectorMask has set for the calls on tensors.
template <class T> GPUASC_INLINE MaskReg MoveMask() {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "unsupported: MoveMask takes types of 16 and 32 bits");
    MaskReg words(1, 0), mask(1, 0);
    for (int i = 0; i < 2; ++i) reinterpret_cast<uint64_t*>(words.bits.data)[i] = gpuasc::core().tensors.mask[i];
    gpuasc::registers::unpack_bits(mask.bits, words.bits, 0, sizeof(T));
    return mask;
}

template <class = DefaultType, int16_t piece, class R>
GPUASC_INLINE void MaskGenWithRegTensor(MaskReg& dst, const R& src) {
    constexpr int size = sizeof(typename R::ActualT);
    static_assert((size == 2 || size == 4) && 0 <= piece && piece < 8 * size,
                  "unsupported: MaskGenWithRegTensor takes an offset below 16 for 16 bits, and below 32 for 32");
    gpuasc::registers::unpack_bits(dst.bits, src.reg[0], piece * 32 / size, size);
}

#define GPUASC_MASK_CALLS(And, Or, Xor, Not, Select, Move, Pack, UnPack, Interleave, DeInterleave)                  \
    GPUASC_INLINE void And(MaskReg& dst, const MaskReg& a, const MaskReg& b, GPUASC_MASK) {                         \
        gpuasc::registers::combine_masks<gpuasc::Operation::bit_and>(dst, a, b, mask, site);                        \
    }                                                                                                               \
    GPUASC_INLINE void Or(MaskReg& dst, const MaskReg& a, const MaskReg& b, GPUASC_MASK) {                          \
        gpuasc::registers::combine_masks<gpuasc::Operation::bit_or>(dst, a, b, mask, site);                         \
    }                                                                                                               \
    GPUASC_INLINE void Xor(MaskReg& dst, const MaskReg& a, const MaskReg& b, GPUASC_MASK) {                         \
        gpuasc::registers::combine_masks<gpuasc::Operation::bit_xor>(dst, a, b, mask, site);                        \
    }                                                                                                               \
    GPUASC_INLINE void Not(MaskReg& dst, const MaskReg& src, GPUASC_MASK) {                                         \
        gpuasc::registers::combine_masks<gpuasc::Operation::bit_not>(dst, src, src, mask, site);                    \
    }                                                                                                               \
    GPUASC_INLINE void Select(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask) {              \
        using namespace gpuasc::registers;                                                                          \
        select(bits_of(dst), bits_of(a), bits_of(b), mask.bits);                                                    \
    }                                                                                                               \
    GPUASC_INLINE void Move(MaskReg& dst, const MaskReg& src, const MaskReg& mask) {                                \
        gpuasc::registers::move(gpuasc::registers::bits_of(dst), gpuasc::registers::bits_of(src), {&mask.bits});    \
    }                                                                                                               \
    GPUASC_INLINE void Move(MaskReg& dst, const MaskReg& src) { dst = src; }                                        \
    template <HighLowPart part = HighLowPart::LOWEST> GPUASC_INLINE void Pack(MaskReg& dst, const MaskReg& src) {   \
        using namespace gpuasc::registers;                                                                          \
        pack(bits_of(dst), bits_of<2>(src), part == HighLowPart::HIGHEST);                                          \
    }                                                                                                               \
    template <HighLowPart part = HighLowPart::LOWEST> GPUASC_INLINE void UnPack(MaskReg& dst, const MaskReg& src) { \
        using namespace gpuasc::registers;                                                                          \
        unpack(bits_of<2>(dst), bits_of(src), part == HighLowPart::HIGHEST);                                        \
    }                                                                                                               \
    template <class T>                                                                                              \
    GPUASC_INLINE void Interleave(MaskReg& low, MaskReg& high, const MaskReg& a, const MaskReg& b) {                \
        using namespace gpuasc::registers;                                                                          \
        interleave(bits_of<sizeof(T)>(low), bits_of(high), bits_of(a), bits_of(b));                                 \
    }                                                                                                               \
    template <class T>                                                                                              \
    GPUASC_INLINE void DeInterleave(MaskReg& even, MaskReg& odd, const MaskReg& a, const MaskReg& b) {              \
        using namespace gpuasc::registers;                                                                          \
        deinterleave(bits_of(even), bits_of(odd), bits_of<sizeof(T)>(a), bits_of(b));                               \
    }
GPUASC_MASK_CALLS(And, Or, Xor, Not, Select, Move, Pack, UnPack, Interleave, DeInterleave)
GPUASC_MASK_CALLS(MaskAnd, MaskOr, MaskXor, MaskNot, MaskSel, MaskMov, MaskPack, MaskUnPack, MaskInterleave,
                  MaskDeInterleave)

}  // namespace AscendC::Reg
