// The little of the standard library that kernels tend to use, for NVRTC, which has none.
#pragma once

#include "cuda_kernels/core/combine.h"

// What the host's <math.h> macros expand to, and GCC's commonest builtins.
#define __builtin_inff() gpuasc::bit_cast<float>(gpuasc::infinity<float>)
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_nanf(payload) gpuasc::bit_cast<float>(0x7fc00000)
#define __builtin_clz __clz
#define __builtin_clzll __clzll
#define __builtin_ctz(x) (__ffs(x) - 1)
#define __builtin_ctzll(x) (__ffsll(x) - 1)
#define __builtin_popcount __popc
#define __builtin_popcountll __popcll

using ptrdiff_t = long;
using intptr_t = long;

namespace std {

using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;

template <class T, T v> struct integral_constant {
    static constexpr T value = v;
};
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class A, class B> constexpr bool is_same_v = gpuasc::same<A, B>;
template <class A, class B> struct is_same : integral_constant<bool, is_same_v<A, B>> {};
template <class T, class... Options> constexpr bool is_one_of = (is_same_v<T, Options> || ...);
template <class T> constexpr bool is_floating_point_v = is_one_of<T, float, double>;
template <class T> struct is_floating_point : integral_constant<bool, is_floating_point_v<T>> {};
template <class T>
constexpr bool is_integral_v = is_one_of<T, bool, char, int8_t, int16_t, int32_t, int64_t, long long, uint8_t, uint16_t,
                                         uint32_t, uint64_t, unsigned long long>;
template <class T> struct is_integral : integral_constant<bool, is_integral_v<T>> {};
template <class T>
constexpr bool is_unsigned_v = is_one_of<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, unsigned long long>;
template <class T> struct is_unsigned : integral_constant<bool, is_unsigned_v<T>> {};
template <class T> constexpr bool is_signed_v = (is_integral_v<T> || is_floating_point_v<T>) && !is_unsigned_v<T>;
template <class T> struct is_signed : integral_constant<bool, is_signed_v<T>> {};

template <bool first, class A, class B> struct conditional {
    using type = A;
};
template <class A, class B> struct conditional<false, A, B> {
    using type = B;
};
template <bool first, class A, class B> using conditional_t = typename conditional<first, A, B>::type;
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> {
    using type = T;
};
template <bool on, class T = void> using enable_if_t = typename enable_if<on, T>::type;

template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }

template <class T> struct numeric_limits {
    static_assert(is_integral_v<T>);
    static constexpr T min() { return T(-1) < T(0) ? T(gpuasc::sign_bit<T>) : T(0); }
    static constexpr T lowest() { return min(); }
    static constexpr T max() { return T(~min()); }
};

template <> struct numeric_limits<float> {
    static constexpr float min() { return 0x1p-126f; }
    static constexpr float lowest() { return -max(); }
    static constexpr float max() { return 0x1.fffffep127f; }
    static constexpr float epsilon() { return 0x1p-23f; }
    static GPUASC_CONSTEXPR float infinity() { return __builtin_inff(); }
};

}  // namespace std
