// Arithmetic, logic, comparisons and casts on registers: a row for each call.
//
// The leading template parameters name the element types. Kernels may give them, but the registers already say.
#pragma once

#include "cuda_kernels/api/cpp/vector_types.h"
#include "cuda_kernels/api/registers/masks.h"

namespace gpuasc::registers {

template <Operation op, class R>
GPUASC_INLINE void lanewise(R& dst, Vector a, Vector b, Vector c, Masking masking, Site site) {
    using T = ElementIn<R>;
    if constexpr (op >= Operation::bit_and && op <= Operation::bit_not) {
        Vector to = vector(dst);
        a.type = b.type = to.type = to.type.as_bits();
        compute<op, Bits<T>>({op, to, {a, b}, masking}, site);
    } else {
        static_assert(is_number<T>, "unsupported: arithmetic on this element type");
        static_assert(op < Operation::sqrt || is_float<T>, "unsupported: this call takes floats only");
        static_assert((op != Operation::shift_left && op != Operation::shift_right) || !is_float<T>,
                      "unsupported: shifts take integers only");
        notice_if_lacked<op, T>(site);
        compute<op, T>({op, vector(dst), {a, b, c}, masking}, site);
    }
}

template <class R>
GPUASC_INLINE void compare(MaskReg& dst, AscendC::CMPMODE mode, const R& a, Vector b, const MaskReg& mask, Site site) {
    using T = ElementIn<R>;
    static_assert(is_number<T>, "unsupported: a comparison of this element type");
    compute<Operation::less, T>({Operation(mode), bits_of<sizeof(T) / R::REG_NUM>(dst), {vector(a), b}, {&mask.bits}},
                                site);
}

template <class To, class From>
GPUASC_INLINE void convert(To& dst, const From& src, CastTrait trait, const MaskReg& mask, Site site) {
    using T = ElementIn<To>;
    using U = ElementIn<From>;
    static_assert(is_number<T> && is_number<U>, "unsupported: Cast of registers to or from 4- and 8-bit formats");
    static_assert(To::REG_NUM == From::REG_NUM || sizeof(T) / To::REG_NUM == sizeof(U) / From::REG_NUM,
                  "unsupported: Cast between RegTraitNumTwo and a type that is not of 32 bits");
    const Rounding rounding =
        trait.roundMode > AscendC::RoundMode::CAST_ODD ? Rounding::none : Rounding(trait.roundMode);
    const uint8_t slot = trait.layoutMode == RegLayout::UNKNOWN ? 0 : uint8_t(trait.layoutMode);
    const Masking masking = {&mask.bits, merges(trait.mrgMode)};
    compute<Operation::convert, T, U>(
        {Operation::convert, vector(dst), {vector(src)}, masking, rounding, slot, Overflow(trait.satMode)}, site);
}

// For a call that takes several steps: all but the last go to a spare register, with no mask.
template <Operation op, class R> GPUASC_INLINE R step(const R& a, Vector b, Site site) {
    R result(site);
    lanewise<op>(result, vector(a), b, {}, {}, site);
    return result;
}

}  // namespace gpuasc::registers

namespace AscendC::Reg {

#define GPUASC_LANEWISE(op, ...)       \
    using namespace gpuasc::registers; \
    lanewise<gpuasc::Operation::op>(dst, __VA_ARGS__, under<mode>(mask), site)
#define GPUASC_STEP(op, ...) vector(step<gpuasc::Operation::op>(__VA_ARGS__, site))

// Each row gives the operation and its three operands.
#define GPUASC_ONE_REGISTER(Name, ...)                                          \
    template <class = DefaultType, auto mode = MaskMergeMode::ZEROING, class R> \
    GPUASC_INLINE void Name(R& dst, const R& a, GPUASC_MASK) {                  \
        GPUASC_LANEWISE(__VA_ARGS__);                                           \
    }
GPUASC_ONE_REGISTER(Abs, abs, vector(a), {}, {})
GPUASC_ONE_REGISTER(Neg, negate, vector(a), {}, {})
GPUASC_ONE_REGISTER(Not, bit_not, vector(a), {}, {})
GPUASC_ONE_REGISTER(Relu, relu, vector(a), {}, {})
GPUASC_ONE_REGISTER(Sqrt, sqrt, vector(a), {}, {})
GPUASC_ONE_REGISTER(Exp, exp, vector(a), {}, {})
GPUASC_ONE_REGISTER(Ln, ln, vector(a), {}, {})
GPUASC_ONE_REGISTER(Log, ln, vector(a), {}, {})
GPUASC_ONE_REGISTER(Log2, mul, GPUASC_STEP(ln, a, {}), scalar_for<R>(1.4426950408889634f), {})
GPUASC_ONE_REGISTER(Log10, mul, GPUASC_STEP(ln, a, {}), scalar_for<R>(0.4342944819032518f), {})

#define GPUASC_TWO_REGISTERS(Name, ...)                                         \
    template <class = DefaultType, auto mode = MaskMergeMode::ZEROING, class R> \
    GPUASC_INLINE void Name(R& dst, const R& a, const R& b, GPUASC_MASK) {      \
        GPUASC_LANEWISE(__VA_ARGS__);                                           \
    }
GPUASC_TWO_REGISTERS(Add, add, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Sub, sub, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Mul, mul, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Div, div, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Max, max, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Min, min, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(And, bit_and, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Or, bit_or, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Xor, bit_xor, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(Prelu, leaky_relu, vector(a), vector(b), {})
GPUASC_TWO_REGISTERS(MulAddDst, mul_add, vector(a), vector(b), vector(dst))
GPUASC_TWO_REGISTERS(Mula, mul_add, vector(a), vector(b), vector(dst))
GPUASC_TWO_REGISTERS(MulDstAdd, mul_add, vector(dst), vector(a), vector(b))
GPUASC_TWO_REGISTERS(FusedMulDstAdd, mul_add, vector(dst), vector(a), vector(b))
GPUASC_TWO_REGISTERS(AbsSub, abs, GPUASC_STEP(sub, a, vector(b)), {}, {})
GPUASC_TWO_REGISTERS(FusedAbsSub, abs, GPUASC_STEP(sub, a, vector(b)), {}, {})

#define GPUASC_REGISTER_AND_SCALAR(Name, op, third)                 \
    template <class = DefaultType, class S, GPUASC_MERGE, class R>  \
    GPUASC_INLINE void Name(R& dst, const R& a, S b, GPUASC_MASK) { \
        GPUASC_LANEWISE(op, vector(a), scalar_for<R>(b), third);    \
    }
GPUASC_REGISTER_AND_SCALAR(Adds, add, {})
GPUASC_REGISTER_AND_SCALAR(Muls, mul, {})
GPUASC_REGISTER_AND_SCALAR(Maxs, max, {})
GPUASC_REGISTER_AND_SCALAR(Mins, min, {})
GPUASC_REGISTER_AND_SCALAR(ShiftLefts, shift_left, {})
GPUASC_REGISTER_AND_SCALAR(ShiftRights, shift_right, {})
GPUASC_REGISTER_AND_SCALAR(LeakyRelu, leaky_relu, {})
GPUASC_REGISTER_AND_SCALAR(Axpy, mul_add, vector(dst))

// The counts are signed even where the values are not.
#define GPUASC_SHIFT(Name, op)                                                                                   \
    template <class = DefaultType, class = DefaultType, GPUASC_MERGE, class R, class Counts>                     \
    GPUASC_INLINE void Name(R& dst, const R& a, const Counts& b, GPUASC_MASK) {                                  \
        static_assert(sizeof(b) == sizeof(a) && sizeof(typename Counts::ActualT) == sizeof(typename R::ActualT), \
                      "unsupported: a shift by counts of another width");                                        \
        GPUASC_LANEWISE(op, vector(a), vector(reinterpret_cast<const R&>(b)), {});                               \
    }
GPUASC_SHIFT(ShiftLeft, shift_left)
GPUASC_SHIFT(ShiftRight, shift_right)

#define GPUASC_WITH_CARRY(Name, NameWithCarryIn, op)                                                                \
    template <class = DefaultType, class R>                                                                         \
    GPUASC_INLINE void NameWithCarryIn(MaskReg& carry, R& dst, const R& a, const R& b, const MaskReg& carry_in,     \
                                       GPUASC_MASK) {                                                               \
        using namespace gpuasc::registers;                                                                          \
        static_assert(sizeof(ElementIn<R>) == 4, "unsupported: a carry, other than of 32-bit integers");            \
        compute(WithCarry::op, vector(dst), bits_of(carry), vector(a), vector(b), &carry_in.bits, mask.bits, site); \
    }                                                                                                               \
    template <class = DefaultType, class R>                                                                         \
    GPUASC_INLINE void Name(MaskReg& carry, R& dst, const R& a, const R& b, GPUASC_MASK) {                          \
        using gpuasc::registers::WithCarry;                                                                         \
        NameWithCarryIn(carry, dst, a, b, MaskReg(4, WithCarry::op == WithCarry::subtract ? 64 : 0), mask, site);   \
    }
GPUASC_WITH_CARRY(Add, AddC, add)
GPUASC_WITH_CARRY(Sub, SubC, subtract)

template <class = DefaultType, class R> GPUASC_INLINE void Mull(R& low, R& high, const R& a, const R& b, GPUASC_MASK) {
    using namespace gpuasc::registers;
    static_assert(sizeof(ElementIn<R>) == 4, "unsupported: Mull, other than of 32-bit integers");
    compute(WithCarry::multiply, vector(low), vector(high), vector(a), vector(b), nullptr, mask.bits, site);
}

// In decreasing order, `least` is the value of the last lane.
template <class = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, class S, class R>
GPUASC_INLINE void Arange(R& dst, S least, GPUASC_SITE) {
    using namespace gpuasc::registers;
    constexpr bool falls = order == IndexOrder::DECREASE_ORDER;
    const Vector first = falls ? scalar_for<R>(least + (vector(dst).lanes() - 1)) : scalar_for<R>(least);
    lanewise<gpuasc::Operation::index>(dst, first, scalar_for<R>(0), scalar_for<R>(falls ? -1 : 1), {}, site);
}

template <class = DefaultType, CMPMODE mode = CMPMODE::EQ, class R>
GPUASC_INLINE void Compare(MaskReg& dst, const R& a, const R& b, GPUASC_MASK) {
    gpuasc::registers::compare(dst, mode, a, gpuasc::registers::vector(b), mask, site);
}

#define GPUASC_COMPARE_WITH_SCALAR(Name)                                                           \
    template <class = DefaultType, CMPMODE mode = CMPMODE::EQ, class R, class S>                   \
    GPUASC_INLINE void Name(MaskReg& dst, const R& a, S b, GPUASC_MASK) {                          \
        gpuasc::registers::compare(dst, mode, a, gpuasc::registers::scalar_for<R>(b), mask, site); \
    }
GPUASC_COMPARE_WITH_SCALAR(Compares)
GPUASC_COMPARE_WITH_SCALAR(CompareScalar)

template <class = DefaultType, class = DefaultType, const CastTrait& trait = castTrait, class To, class From>
GPUASC_INLINE void Cast(To& dst, const From& src, GPUASC_MASK) {
    constexpr CastTrait how = trait;
    gpuasc::registers::convert(dst, src, how, mask, site);
}

// To a whole number of the same type.
template <class = DefaultType, RoundMode rounding = RoundMode::CAST_NONE, GPUASC_MERGE, class R>
GPUASC_INLINE void Truncate(R& dst, const R& src, GPUASC_MASK) {
    gpuasc::registers::convert(dst, src, {RegLayout::UNKNOWN, SatMode::UNKNOWN, mode, rounding}, mask, site);
}

#define GPUASC_FUSED_CASTS(ExpSub, MulsCast)                                                                        \
    template <class = DefaultType, class = DefaultType, RegLayout layout = RegLayout::ZERO, GPUASC_MERGE, class To, \
              class From>                                                                                           \
    GPUASC_INLINE void ExpSub(To& dst, const From& a, const From& b, GPUASC_MASK) {                                 \
        if constexpr (gpuasc::same<To, From>) {                                                                     \
            GPUASC_LANEWISE(exp, GPUASC_STEP(sub, a, vector(b)), {}, {});                                           \
        } else {                                                                                                    \
            To wide_a(site), wide_b(site);                                                                          \
            MaskReg even(site), odd(site), wide_mask(site);                                                         \
            gpuasc::registers::convert(wide_a, a, {layout}, mask, site);                                            \
            gpuasc::registers::convert(wide_b, b, {layout}, mask, site);                                            \
            DeInterleave<half>(even, odd, mask, mask);                                                              \
            Interleave<half>(wide_mask, even, layout == RegLayout::ONE ? odd : even, odd);                          \
            ExpSub<DefaultType, DefaultType, layout, mode>(dst, wide_a, wide_b, wide_mask, site);                   \
        }                                                                                                           \
    }                                                                                                               \
    template <class = DefaultType, class = DefaultType, class S, RegLayout layout = RegLayout::ZERO, class To,      \
              class From>                                                                                           \
    GPUASC_INLINE void MulsCast(To& dst, const From& a, S b, GPUASC_MASK) {                                         \
        using namespace gpuasc::registers;                                                                          \
        convert(dst, step<gpuasc::Operation::mul>(a, scalar_for<From>(b), site),                                    \
                {layout, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::CAST_ROUND}, mask, site);             \
    }
GPUASC_FUSED_CASTS(ExpSub, MulsCast)
GPUASC_FUSED_CASTS(FusedExpSub, FusedMulsCast)

}  // namespace AscendC::Reg
