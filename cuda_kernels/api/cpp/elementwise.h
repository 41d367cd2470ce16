// The element-wise vector calls. Each has a form by count, and one by mask, repeats and strides.
#pragma once

#include "cuda_kernels/api/cpp/mask.h"
#include "cuda_kernels/api/cpp/vector_types.h"

namespace gpuasc {

// T is the type of `dst` and `c`, and U that of `a` and `b`.
template <Operation op, class T, class U = T>
GPUASC_INLINE void lanewise(Operand dst, Operand a, Operand b, Operand c, const Lanes& lanes, Site site) {
    constexpr bool moves =
        op == Operation::copy || op == Operation::select || (op >= Operation::bit_and && op <= Operation::bit_not);
    static_assert(moves || is_float<T> || std::is_integral_v<T>, "unsupported: vector arithmetic on this element type");
    static_assert(op < Operation::sqrt || is_float<T>, "unsupported: this vector call takes half and float");
    static_assert((op != Operation::shift_left && op != Operation::shift_right) || !is_float<T>,
                  "unsupported: shifts take integers");
    notice_if_lacked<op, T>(site);
    if constexpr (moves) execute<op, Bits<T>>({op, raw(dst), {raw(a), raw(b), c}}, lanes, site);
    else execute<op, T, U>({op, dst, {a, b, c}}, lanes, site);
}

// From int32_t to half, the chip multiplies by the scale of SetDeqScale.
template <class T, class U>
GPUASC_INLINE void convert(Operand dst, Operand src, AscendC::RoundMode mode, const Lanes& lanes, Site site) {
    static_assert((is_float<T> || std::is_integral_v<T>) && (is_float<U> || std::is_integral_v<U>),
                  "unsupported: Cast between these element types");
    notice_if_cast_lacked<T, U>(site);
    const Operand scale = same<T, half> && same<U, int32_t> ? given(core().tensors.scale) : Operand{};
    const Instruction in = {Operation::convert, dst, {src, scale}, Rounding(mode)};
    if constexpr (can_wrap({element_code<T>}, {element_code<U>})) {
        if (casts_wrap()) return execute_wrapping(in, lanes, site);
    }
    execute<Operation::convert, T, U>(in, lanes, site);
}

// Some chips compare whole repeats only, whatever the mask or the rest of the count.
template <class T>
GPUASC_INLINE void compare(Span dst, Operand a, Operand b, AscendC::CMPMODE mode, Lanes lanes, Site site) {
    if (mode == AscendC::CMPMODE::EQ) notice_if_lacked<Operation::equal, T>(site);
    else notice_if_lacked<Operation::less, T>(site);
    if (GPUASC_CHIP_COMPARES_WHOLE_REPEATS)
        lanes = {
            -1, lanes.count < 0 ? lanes.repeats : lanes.count / lanes.width, {~uint64_t(0), ~uint64_t(0)}, lanes.width};
    execute<Operation::less, uint8_t, T>({Operation(mode), bit_per_lane(dst), {a, b}}, lanes, site);
}

// `dst = a + b` works on all of dst, and `dst = a < b` on all of a.
template <class T> struct Expression {
    Operation op;
    AscendC::LocalTensor<T> a, b;

    template <class U> GPUASC_INLINE void write(const AscendC::LocalTensor<U>& dst, Site site) const {
        const bool compares = op <= Operation::not_equal, bitwise = op == Operation::bit_and || op == Operation::bit_or;
        const Lanes lanes = counted_lanes(true, compares ? a.GetSize() : dst.GetSize(), lanes_of<T>, site);
        if (compares) compare<T>(dst.span, along(a), along(b), AscendC::CMPMODE(op), lanes, site);
        else if (!same<T, U>)
            fail(Fault::misuse, site, "the result of this operator needs a tensor of its operands' type");
        else if (bitwise) execute({op, raw(along(dst)), {raw(along(a)), raw(along(b))}}, lanes, site);
        else execute({op, along(dst), {along(a), along(b)}}, lanes, site);
    }
};

}  // namespace gpuasc

// Within one call's pair of overloads, these name its lanes and operands.
#define GPUASC_BY_COUNT(...) gpuasc::counted_lanes(sets, count, gpuasc::lanes_of<__VA_ARGS__>, site)
#define GPUASC_BY_MASK(...) gpuasc::masked_lanes(sets, mask, repeats, gpuasc::lanes_of<__VA_ARGS__>, site)
#define GPUASC_ALONG(name) gpuasc::along(name)
#define GPUASC_ACROSS(name) gpuasc::across(name, p.name##BlkStride, p.name##RepStride)

// `body` is a macro that takes one of each of those pairs.
#define GPUASC_BOTH_FORMS(header, Name, parameters, Strides, body, ...)                                    \
    GPUASC_OPEN header GPUASC_INLINE void Name(GPUASC_OPEN parameters, int64_t count, GPUASC_SITE) {       \
        body(GPUASC_ALONG, GPUASC_BY_COUNT, __VA_ARGS__);                                                  \
    }                                                                                                      \
    GPUASC_OPEN header GPUASC_INLINE void Name(GPUASC_OPEN parameters, gpuasc::Mask mask, int64_t repeats, \
                                               const Strides& p, GPUASC_SITE) {                            \
        body(GPUASC_ACROSS, GPUASC_BY_MASK, __VA_ARGS__);                                                  \
    }
#define GPUASC_OPEN(...) __VA_ARGS__
#define GPUASC_ONE_TYPE (template <class T, bool sets = true>)
#define GPUASC_TWO_TYPES (template <class T, class U, bool sets = true>)
#define GPUASC_TENSOR const LocalTensor<T>&

// A pointer to a function has no room for the caller's line. Only its type can supply `Result`, so no call picks this.
#define GPUASC_ADDRESSABLE(Name)                                      \
    template <class T, bool sets = true, class Result, class... Rest> \
    GPUASC_INLINE Result Name(GPUASC_TENSOR dst, Rest... rest) {      \
        Name<T, sets>(dst, rest..., GPUASC_CALLER);                   \
    }

#define GPUASC_UNARY_BODY(at, lanes, op) \
    gpuasc::lanewise<gpuasc::Operation::op, T>(at(dst), at(src), {}, {}, lanes(T), site)
#define GPUASC_UNARY(Name, op)                                                                          \
    GPUASC_BOTH_FORMS(GPUASC_ONE_TYPE, Name, (GPUASC_TENSOR dst, GPUASC_TENSOR src), UnaryRepeatParams, \
                      GPUASC_UNARY_BODY, op)                                                            \
    GPUASC_ADDRESSABLE(Name)

#define GPUASC_BINARY_BODY(at, lanes, op) \
    gpuasc::lanewise<gpuasc::Operation::op, T>(at(dst), at(src0), at(src1), {}, lanes(T), site)
#define GPUASC_BINARY(Name, op)                                                                           \
    GPUASC_BOTH_FORMS(GPUASC_ONE_TYPE, Name, (GPUASC_TENSOR dst, GPUASC_TENSOR src0, GPUASC_TENSOR src1), \
                      BinaryRepeatParams, GPUASC_BINARY_BODY, op)                                         \
    GPUASC_ADDRESSABLE(Name)

#define GPUASC_SCALAR_BODY(at, lanes, op) \
    gpuasc::lanewise<gpuasc::Operation::op, T>(at(dst), at(src), gpuasc::given(value), {}, lanes(T), site)
#define GPUASC_WITH_SCALAR(Name, op)                                                                        \
    GPUASC_BOTH_FORMS(GPUASC_ONE_TYPE, Name, (GPUASC_TENSOR dst, GPUASC_TENSOR src, gpuasc::Just<T> value), \
                      UnaryRepeatParams, GPUASC_SCALAR_BODY, op)                                            \
    GPUASC_ADDRESSABLE(Name)

namespace AscendC {

GPUASC_UNARY(Abs, abs)
GPUASC_UNARY(Neg, negate)
GPUASC_UNARY(Not, bit_not)
GPUASC_UNARY(Relu, relu)
GPUASC_UNARY(Sqrt, sqrt)
GPUASC_UNARY(Rsqrt, rsqrt)
GPUASC_UNARY(Reciprocal, reciprocal)
GPUASC_UNARY(Exp, exp)
GPUASC_UNARY(Ln, ln)

GPUASC_BINARY(Add, add)
GPUASC_BINARY(Sub, sub)
GPUASC_BINARY(Mul, mul)
GPUASC_BINARY(Div, div)
GPUASC_BINARY(Max, max)
GPUASC_BINARY(Min, min)
GPUASC_BINARY(And, bit_and)
GPUASC_BINARY(Or, bit_or)

#define GPUASC_WITH_PRECISION(Name, parameters, Strides, ...)                                             \
    template <class T, const Name##Config&>                                                               \
    GPUASC_INLINE void Name(GPUASC_OPEN parameters, int64_t count, GPUASC_SITE) {                         \
        Name<T, true>(__VA_ARGS__, count, site);                                                          \
    }                                                                                                     \
    template <class T, bool sets, const Name##Config&>                                                    \
    GPUASC_INLINE void Name(GPUASC_OPEN parameters, gpuasc::Mask mask, int64_t repeats, const Strides& p, \
                            GPUASC_SITE) {                                                                \
        Name<T, sets>(__VA_ARGS__, mask, repeats, p, site);                                               \
    }
#define GPUASC_UNARY_WITH_PRECISION(Name) \
    GPUASC_WITH_PRECISION(Name, (GPUASC_TENSOR dst, GPUASC_TENSOR src), UnaryRepeatParams, dst, src)
GPUASC_UNARY_WITH_PRECISION(Sqrt)
GPUASC_UNARY_WITH_PRECISION(Rsqrt)
GPUASC_UNARY_WITH_PRECISION(Reciprocal)
GPUASC_UNARY_WITH_PRECISION(Exp)
GPUASC_UNARY_WITH_PRECISION(Ln)
GPUASC_WITH_PRECISION(Div, (GPUASC_TENSOR dst, GPUASC_TENSOR src0, GPUASC_TENSOR src1), BinaryRepeatParams, dst, src0,
                      src1)

#define GPUASC_OPERATOR(symbol, op)                                                                            \
    template <class T> GPUASC_INLINE gpuasc::Expression<T> operator symbol(GPUASC_TENSOR a, GPUASC_TENSOR b) { \
        return {gpuasc::Operation::op, a, b};                                                                  \
    }
GPUASC_OPERATOR(+, add)
GPUASC_OPERATOR(-, sub)
GPUASC_OPERATOR(*, mul)
GPUASC_OPERATOR(/, div)
GPUASC_OPERATOR(&, bit_and)
GPUASC_OPERATOR(|, bit_or)
GPUASC_OPERATOR(<, less)
GPUASC_OPERATOR(>, greater)
GPUASC_OPERATOR(==, equal)
GPUASC_OPERATOR(<=, less_equal)
GPUASC_OPERATOR(>=, greater_equal)
GPUASC_OPERATOR(!=, not_equal)

GPUASC_WITH_SCALAR(LeakyRelu, leaky_relu)
GPUASC_WITH_SCALAR(ShiftLeft, shift_left)
GPUASC_WITH_SCALAR(ShiftRight, shift_right)

#define GPUASC_SHIFT_BY_TENSOR(Name, op)                                                                      \
    template <class T, class U>                                                                               \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src0, const LocalTensor<U>& src1, int64_t count, \
                            GPUASC_SITE) {                                                                    \
        static_assert(GPUASC_CHIP_TENSOR_SHIFTS || sizeof(T) == 0,                                            \
                      GPUASC_CHIP_LACKS "on " GPUASC_CHIP_NAME " a shift is by a scalar");                    \
        static_assert(sizeof(T) == sizeof(U), "a shift needs amounts of the same width as its elements");     \
        constexpr bool sets = true;                                                                           \
        GPUASC_BINARY_BODY(GPUASC_ALONG, GPUASC_BY_COUNT, op);                                                \
    }
GPUASC_SHIFT_BY_TENSOR(ShiftLeft, shift_left)
GPUASC_SHIFT_BY_TENSOR(ShiftRight, shift_right)

#define GPUASC_AXPY(at, lanes, ...)                                                                                  \
    gpuasc::lanewise<gpuasc::Operation::mul_add, T, U>(at(dst), at(src), gpuasc::given(value), at(dst), lanes(T, U), \
                                                       site)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Axpy, (GPUASC_TENSOR dst, const LocalTensor<U>& src, gpuasc::Just<U> value),
                  UnaryRepeatParams, GPUASC_AXPY)

#define GPUASC_MUL_ADD(at, lanes, U, factor, addend) \
    gpuasc::lanewise<gpuasc::Operation::mul_add, T, U>(at(dst), at(src0), at(factor), at(addend), lanes(T, U), site)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, MulAddDst,
                  (GPUASC_TENSOR dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1), BinaryRepeatParams,
                  GPUASC_MUL_ADD, U, src1, dst)
GPUASC_BOTH_FORMS(GPUASC_ONE_TYPE, FusedMulAdd, (GPUASC_TENSOR dst, GPUASC_TENSOR src0, GPUASC_TENSOR src1),
                  BinaryRepeatParams, GPUASC_MUL_ADD, T, dst, src1)

#define GPUASC_CAST(at, lanes, ...) gpuasc::convert<T, U>(at(dst), at(src), mode, lanes(T, U), site)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Cast, (GPUASC_TENSOR dst, const LocalTensor<U>& src, RoundMode mode),
                  UnaryRepeatParams, GPUASC_CAST)

GPUASC_INLINE void SetDeqScale(half scale) { gpuasc::core().tensors.scale = scale; }

#define GPUASC_COMPARE(at, lanes, ...) gpuasc::compare<T>(dst.span, at(src0), at(src1), mode, lanes(T), site)
#define GPUASC_COMPARE_SCALAR(at, lanes, ...) \
    gpuasc::compare<T>(dst.span, at(src), gpuasc::given(value), mode, lanes(T), site)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Compare,
                  (const LocalTensor<U>& dst, GPUASC_TENSOR src0, GPUASC_TENSOR src1, CMPMODE mode), BinaryRepeatParams,
                  GPUASC_COMPARE)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Compares,
                  (const LocalTensor<U>& dst, GPUASC_TENSOR src, gpuasc::Just<T> value, CMPMODE mode),
                  UnaryRepeatParams, GPUASC_COMPARE_SCALAR)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, CompareScalar,
                  (const LocalTensor<U>& dst, GPUASC_TENSOR src, gpuasc::Just<T> value, CMPMODE mode),
                  UnaryRepeatParams, GPUASC_COMPARE_SCALAR)

// In mode 0, every repeat uses the same bits.
#define GPUASC_SELECT(at, lanes, second)                                                                               \
    gpuasc::lanewise<gpuasc::Operation::select, T>(                                                                    \
        at(dst), at(src0), second(at), gpuasc::bit_per_lane(choice.span, mode != SELMODE::VSEL_CMPMASK_SPR), lanes(T), \
        site)
#define GPUASC_OR_TENSOR(at) at(src1)
#define GPUASC_OR_SCALAR(at) gpuasc::given(value)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Select,
                  (GPUASC_TENSOR dst, const LocalTensor<U>& choice, GPUASC_TENSOR src0, GPUASC_TENSOR src1,
                   SELMODE mode),
                  BinaryRepeatParams, GPUASC_SELECT, GPUASC_OR_TENSOR)
GPUASC_BOTH_FORMS(GPUASC_TWO_TYPES, Select,
                  (GPUASC_TENSOR dst, const LocalTensor<U>& choice, GPUASC_TENSOR src0, gpuasc::Just<T> value,
                   SELMODE mode),
                  BinaryRepeatParams, GPUASC_SELECT, GPUASC_OR_SCALAR)

#define GPUASC_FROM_SCALAR(Name, op, step)                                                                   \
    template <class T, bool sets = true>                                                                     \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, gpuasc::Just<T> value, int64_t count, GPUASC_SITE) {          \
        gpuasc::lanewise<gpuasc::Operation::op, T>(gpuasc::along(dst), gpuasc::given(value), {}, step,       \
                                                   GPUASC_BY_COUNT(T), site);                                \
    }                                                                                                        \
    template <class T, bool sets = true>                                                                     \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, gpuasc::Just<T> value, gpuasc::Mask mask, int64_t repeats,    \
                            uint16_t block_stride, uint8_t repeat_stride, GPUASC_SITE) {                     \
        gpuasc::lanewise<gpuasc::Operation::op, T>(gpuasc::across(dst, block_stride, repeat_stride),         \
                                                   gpuasc::given(value), {}, step, GPUASC_BY_MASK(T), site); \
    }
GPUASC_FROM_SCALAR(Duplicate, copy, {})
GPUASC_FROM_SCALAR(CreateVecIndex, index, gpuasc::given(T(1)))

template <class T, bool sets = true>
GPUASC_INLINE void Copy(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t count, GPUASC_SITE) {
    GPUASC_UNARY_BODY(GPUASC_ALONG, GPUASC_BY_COUNT, copy);
}

// Unlike the others, this call keeps its repeats in counter mode, and each moves the whole count.
template <class T, bool sets = true>
GPUASC_INLINE void Copy(GPUASC_TENSOR dst, GPUASC_TENSOR src, gpuasc::Mask mask, int64_t repeats,
                        const CopyRepeatParams& p, GPUASC_SITE) {
    const gpuasc::Call call(true);
    const gpuasc::Lanes lanes = GPUASC_BY_MASK(T);
    const bool counts = lanes.count >= 0;
    gpuasc::Operand to = gpuasc::across(dst, p.dstStride, counts ? 8 * p.dstStride : p.dstRepeatSize);
    gpuasc::Operand from = gpuasc::across(src, p.srcStride, counts ? 8 * p.srcStride : p.srcRepeatSize);
    gpuasc::require_range("repeatTime", repeats, 0, 255, site);
    for (int64_t left = counts ? repeats : 1; left > 0; --left) {
        gpuasc::lanewise<gpuasc::Operation::copy, T>(to, from, {}, {}, lanes, site);
        to.span.at += p.dstRepeatSize * gpuasc::ub_block, from.span.at += p.srcRepeatSize * gpuasc::ub_block;
    }
}

}  // namespace AscendC
