// The kinds of register that a kernel declares.
#pragma once

#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/api/registers/constants.h"
#include "cuda_kernels/core/registers/arithmetic.h"
#include "cuda_kernels/core/registers/memory.h"

namespace AscendC::Reg {

// Kernels cast a reference to one of these, or to its reg[i], to that of another type.
template <class T, const RegTrait& regTrait = RegTraitNumOne> struct RegTensor {
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    gpuasc::registers::Register reg[REG_NUM];

    GPUASC_INLINE RegTensor(GPUASC_SITE) {
        static_assert(GPUASC_CHIP_VECTOR_REGISTERS || sizeof(T) == 0,
                      GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no vector registers; use the calls on LocalTensor");
        static_assert(REG_NUM == 1 || sizeof(T) == 8, "unsupported: RegTraitNumTwo, other than for 64-bit integers");
        for (auto& part : reg) gpuasc::registers::leave_unwritten(part, site);
    }

    // A cast such as (vector_int32_t)x keeps the bits.
    template <class Other> GPUASC_INLINE explicit RegTensor(const RegTensor<Other, regTrait>& x) {
        for (int i = 0; i < REG_NUM; ++i) gpuasc::registers::assign(reg[i], x.reg[i]);
    }
};

struct MaskReg {
    gpuasc::registers::Register bits;

    GPUASC_INLINE MaskReg(GPUASC_SITE) { gpuasc::registers::leave_unwritten(bits, site); }
    GPUASC_INLINE MaskReg(int lane_step, int count, int period = 1) {
        gpuasc::registers::make_mask(bits, lane_step, count, period);
    }
    MaskReg(const MaskReg&) = default;
    GPUASC_INLINE MaskReg& operator=(const MaskReg& other) {
        return gpuasc::registers::assign(bits, other.bits), *this;
    }
};

struct UnalignReg : gpuasc::registers::Staging {
    GPUASC_INLINE UnalignReg() { count = 0, primed = false; }
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

struct AddrReg {
    int32_t bytes = 0;
};

template <class T>
GPUASC_INLINE AddrReg CreateAddrReg(uint16_t i, uint32_t i_stride, uint16_t j = 0, uint32_t j_stride = 0,
                                    uint16_t k = 0, uint32_t k_stride = 0, uint16_t l = 0, uint32_t l_stride = 0) {
    return {int32_t((i * i_stride + j * j_stride + k * k_stride + l * l_stride) * sizeof(T))};
}

}  // namespace AscendC::Reg

#define GPUASC_MASK const MaskReg &mask, GPUASC_SITE
#define GPUASC_MERGE MaskMergeMode mode = MaskMergeMode::ZEROING

namespace gpuasc::registers {

using namespace AscendC::Reg;

template <class R> using ElementIn = typename R::ActualT;

template <class T> constexpr bool is_number = is_float<T> || std::is_integral_v<T>;

template <class R> GPUASC_INLINE Vector vector(const R& x) {
    return {x.reg, {element_code<ElementIn<R>>}, R::REG_NUM, 0};
}

// A register, seen as unsigned lanes of this size.
template <int size> GPUASC_INLINE Vector lanes_in(const Register& x) { return {&x, Element{size}.as_bits(), 1, 0}; }

// A scalar that goes with registers of type R.
template <class R, class S> GPUASC_INLINE Vector scalar_for(S value) {
    return {nullptr, {element_code<ElementIn<R>>}, R::REG_NUM, bits(static_cast<ElementIn<R>>(value))};
}

// Some calls take the address of a struct in place of the mode.
constexpr bool merges(MaskMergeMode mode) { return mode == MaskMergeMode::MERGING; }
template <class Specific> constexpr bool merges(const Specific* mode) { return merges(mode->mrgMode); }

template <auto mode> GPUASC_INLINE Masking under(const MaskReg& mask) {
    constexpr bool keeps = merges(mode);
    return {&mask.bits, keeps};
}

}  // namespace gpuasc::registers
