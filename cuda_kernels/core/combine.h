// What each atomic stores: a pure function of the old value and the operands.
#pragma once

#include "cuda_kernels/core/types.h"
#include "gpuasc/spec/ops.h"

namespace gpuasc {

template <class T> constexpr Bits<T> sign_bit = Bits<T>(1) << (8 * sizeof(T) - 1);
template <class T> constexpr Bits<T> canonical_nan = sign_bit<T> - 1;  // the one that CUDA's arithmetic gives
template <class T> constexpr Bits<T> infinity = same<T, float> ? 0x7f800000 : same<T, half> ? 0x7c00 : 0x7f80;

template <class T> GPUASC_INLINE Bits<T> magnitude(T value) { return bits(value) & canonical_nan<T>; }
template <class T> GPUASC_INLINE bool is_nan(T value) { return magnitude(value) > infinity<T>; }

template <class T> GPUASC_INLINE T canonical(T value) { return is_nan(value) ? bit_cast<T>(canonical_nan<T>) : value; }

// Through the bits: a float negation may rewrite a NaN, and a signed one may overflow.
template <class T> GPUASC_INLINE T negated(T value) {
    return bit_cast<T>(Bits<T>(is_float<T> ? bits(value) ^ sign_bit<T> : 0 - bits(value)));
}

// An integer that sorts as the value does, with -0 below +0.
template <class T> GPUASC_INLINE auto rank(T value) {
    if constexpr (is_float<T>) {
        return SignedBits<T>(bits(value) & sign_bit<T> ? ~magnitude(value) : magnitude(value));
    } else {
        return value;
    }
}

// Infinities become the largest finite half, and NaN becomes 0.
GPUASC_INLINE half saturated(half value) {
    if (is_nan(value)) return bit_cast<half>(uint16_t(0));
    return bit_cast<half>(uint16_t(bits(value) - (magnitude(value) == infinity<half>)));
}

template <Op op, class T> GPUASC_INLINE T combine(T old, T value, T compare = T()) {
    if constexpr (op == Op::add && is_float<T>) {
        return canonical(T(float(old) + float(value)));
    } else if constexpr (op == Op::add) {
        return T(bits(old) + bits(value));
    } else if constexpr (op == Op::sub) {
        return combine<Op::add>(old, negated(value));
    } else if constexpr (op == Op::max || op == Op::min) {
        if constexpr (is_float<T>) {
            if (is_nan(old) || is_nan(value)) return bit_cast<T>(canonical_nan<T>);
        }
        return (rank(old) < rank(value)) == (op == Op::max) ? value : old;
    } else if constexpr (op == Op::exch) {
        return value;
    } else if constexpr (op == Op::cas) {
        return bits(old) == bits(compare) ? value : old;
    } else if constexpr (op == Op::inc) {
        return old >= value ? 0 : old + 1;
    } else if constexpr (op == Op::dec) {
        return old == 0 || old > value ? value : old - 1;
    } else if constexpr (op == Op::bit_and) {
        return old & value;
    } else if constexpr (op == Op::bit_or) {
        return old | value;
    } else {
        static_assert(op == Op::bit_xor, "this op has no meaning yet");
        return old ^ value;
    }
}

// One element of an atomic copy.
template <Op op, bool saturate, class T> GPUASC_INLINE T combine_copied(T old, T value) {
    if constexpr (saturate) return saturated(combine<op>(old, value));
    else return combine<op>(old, value);
}

}  // namespace gpuasc
