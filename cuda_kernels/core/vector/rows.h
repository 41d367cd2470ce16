// What each vector operation gives for one lane, in the form that typed loops need: without branches or calls, so that
// a compiler can make vector code of it. Both engines build their loops from these rows.
//
// To add an operation: name it in Operation, define it in real_result or whole_result (number.h), and add its row here.
#pragma once

#include "cuda_kernels/core/vector/instruction.h"

namespace gpuasc {

template <bool first, class A, class B> struct Either {
    using type = A;
};
template <class A, class B> struct Either<false, A, B> {
    using type = B;
};

// The type that a lane of T is taken for. Types with one element_code share their loops.
template <class T>
using Lane = typename Either<is_float<T>, T,
                             typename Either<Element{element_code<T>}.is_signed(), SignedBits<T>, Bits<T>>::type>::type;

// Narrow types are worked in 32 bits. A float has more than twice the digits of a 16-bit one, so its rounding does no
// harm.
template <class T>
using Wide = typename Either<is_float<T>, float, typename Either<(sizeof(T) < 4), int32_t, T>::type>::type;

GPUASC_INLINE float quiet(float x) { return x != x ? bit_cast<float>(canonical_nan<float>) : x; }

template <class T> GPUASC_INLINE T narrowed(Wide<T> x, bool saturate) {
    if constexpr (same<T, float>) return quiet(x);
    else if constexpr (same<T, half>) return saturate ? saturated(half(x)) : half(x);
    else return T(x);
}

// NaN if either is. Of two zeros, -0 is the smaller.
template <bool larger> GPUASC_INLINE float extreme(float a, float b) {
    const uint32_t either_way =
        larger ? bits(a > b ? a : b) & bits(b > a ? b : a) : bits(a < b ? a : b) | bits(b < a ? b : a);
    return bit_cast<float>((a != a) | (b != b) ? canonical_nan<float> : either_way);
}

// clang-format off
// On floats a, b and c.
#define GPUASC_REAL_ROWS(ROW)                                                              \
    ROW(add, a + b)                                                                        \
    ROW(sub, a - b)                                                                        \
    ROW(mul, a * b)                                                                        \
    ROW(div, a / b)                                                                        \
    ROW(max, extreme<true>(a, b))                                                          \
    ROW(min, extreme<false>(a, b))                                                         \
    ROW(mul_add, double(a) * b + c)                                                        \
    ROW(index, a + double(b) * c)                                                          \
    ROW(abs, bit_cast<float>(magnitude(a)))                                                \
    ROW(negate, negated(a))                                                                \
    ROW(sign, a > 0 ? 1.0f : a < 0 ? -1.0f : 0.0f)                                         \
    ROW(relu, a <= 0 ? 0 : a)                                                              \
    ROW(leaky_relu, a < 0 ? a * b : a)                                                     \
    ROW(sqrt, GPUASC_SQRT(double(a)))                                                      \
    ROW(rsqrt, 1 / GPUASC_SQRT(double(a)))                                                 \
    ROW(reciprocal, 1 / a)                                                                 \
    ROW(exp, exponential(a))                                                               \
    ROW(ln, logarithm(a))                                                                  \
    ROW(tanh, magnitude(a) < bits(0x1p-13f) ? a : float(1 - 2 / (exponential(2.0 * a) + 1))) \
    ROW(sigmoid, 1 / (1 + exponential(-a)))                                                \
    ROW(silu, a / (1 + exponential(-a)))                                                   \
    ROW(power, raised(a, b))                                                               \
    ROW(sin, sine(a, 0))                                                                   \
    ROW(cos, sine(a, 1))

// On integers a, b and c, of type W. U is its unsigned twin, in which sums wrap round. Division has no row, since it can fault.
#define GPUASC_WHOLE_ROWS(ROW)                                                             \
    ROW(add, U(a) + U(b))                                                                  \
    ROW(sub, U(a) - U(b))                                                                  \
    ROW(mul, U(a) * U(b))                                                                  \
    ROW(max, a < b ? b : a)                                                                \
    ROW(min, a < b ? a : b)                                                                \
    ROW(mul_add, U(a) * U(b) + U(c))                                                       \
    ROW(index, U(a) + U(b) * U(c))                                                         \
    ROW(abs, a < 0 ? 0 - U(a) : U(a))                                                      \
    ROW(negate, 0 - U(a))                                                                  \
    ROW(sign, a < 0 ? W(-1) : W(a != 0))                                                   \
    ROW(relu, a < 0 ? 0 : a)                                                               \
    ROW(leaky_relu, a < 0 ? U(a) * U(b) : U(a))                                            \
    ROW(shift_left, U(b) < 8 * U(sizeof(W)) ? U(a) << (U(b) % (8 * U(sizeof(W)))) : 0)     \
    ROW(shift_right, U(b) < 8 * U(sizeof(W)) ? a >> (U(b) % (8 * U(sizeof(W)))) : a < 0 ? W(-1) : 0)

// On the bits of any type.
#define GPUASC_BIT_ROWS(ROW) ROW(copy, a) ROW(bit_and, a & b) ROW(bit_or, a | b) ROW(bit_xor, a ^ b) ROW(bit_not, ~a)
// clang-format on

// Row<op, is_real>::of(a, b, c) gives one lane's result.
template <Operation, bool is_real> struct Row {
    static constexpr bool exists = false;
};

#define GPUASC_ROW(is_real, name, ...)                                                                            \
    template <> struct Row<Operation::name, is_real> {                                                            \
        static constexpr bool exists = true;                                                                      \
        template <class W, class U = Bits<W>> static GPUASC_INLINE W of(W a, W b, W c) { return W(__VA_ARGS__); } \
    };
#define GPUASC_REAL_ROW(...) GPUASC_ROW(true, __VA_ARGS__)
#define GPUASC_WHOLE_ROW(...) GPUASC_ROW(false, __VA_ARGS__)
GPUASC_REAL_ROWS(GPUASC_REAL_ROW)
GPUASC_WHOLE_ROWS(GPUASC_WHOLE_ROW)
GPUASC_BIT_ROWS(GPUASC_WHOLE_ROW)

}  // namespace gpuasc
