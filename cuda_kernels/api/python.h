// What the text of a Python kernel uses: numbers whose arithmetic is the same everywhere, and checked pointers.
#pragma once

#include "cuda_kernels/core/access.h"

namespace py {

using gpuasc::here;
using gpuasc::Site;
using gpuasc::While;

template <class T> constexpr bool is_signed = T(-1) < T(0);

// Integers wrap at their own width. Floats round to their own type, and have one NaN.
template <class T> struct Number {
    using Element = T;
    static constexpr bool is_float = gpuasc::is_float<T>;

    T value;

    Number() = default;
    template <class From> GPUASC_INLINE Number(From from) : value(T(from)) {}
    GPUASC_INLINE operator T() const { return value; }

    GPUASC_INLINE auto wide() const {
        if constexpr (is_float) return float(value);
        else return uint64_t(value);
    }

    template <class Wide> static GPUASC_INLINE Number narrow(Wide wide) {
        if constexpr (is_float) return gpuasc::canonical(T(wide));
        else return T(wide);
    }

    GPUASC_INLINE Number operator-() const { return gpuasc::negated(value); }
    GPUASC_INLINE Number operator~() const { return T(~wide()); }
};

#define GPUASC_ARITHMETIC(op)                                                           \
    template <class T, class B> GPUASC_INLINE Number<T> operator op(Number<T> a, B b) { \
        return Number<T>::narrow(a.wide() op Number<T>(b).wide());                      \
    }
GPUASC_ARITHMETIC(+)
GPUASC_ARITHMETIC(-)
GPUASC_ARITHMETIC(*)
GPUASC_ARITHMETIC(/)
GPUASC_ARITHMETIC(&)
GPUASC_ARITHMETIC(|)
GPUASC_ARITHMETIC(^)

#define GPUASC_COMPARISON(op)                                                      \
    template <class T, class B> GPUASC_INLINE bool operator op(Number<T> a, B b) { \
        return a.value op Number<T>(b).value;                                      \
    }
GPUASC_COMPARISON(<)
GPUASC_COMPARISON(<=)
GPUASC_COMPARISON(>)
GPUASC_COMPARISON(>=)
GPUASC_COMPARISON(==)
GPUASC_COMPARISON(!=)

// A count that is negative, or not below the width, shifts every bit out.
template <class T, class B> GPUASC_INLINE Number<T> operator<<(Number<T> a, B count) {
    return uint64_t(int64_t(count)) < 8 * sizeof(T) ? T(a.wide() << int64_t(count)) : T(0);
}

template <class T, class B> GPUASC_INLINE Number<T> operator>>(Number<T> a, B count) {
    if (uint64_t(int64_t(count)) < 8 * sizeof(T)) return T(a.value >> int64_t(count));
    return is_signed<T> ? T(a.value >> (8 * sizeof(T) - 1)) : T(0);
}

// The divisor has been checked. The least integer over -1 wraps, where the hardware would trap.
template <class T> GPUASC_INLINE Number<T> floor_div(Number<T> a, typename Number<T>::Element b) {
    if constexpr (is_signed<T>) return b == -1 ? -a : Number<T>(a.value / b - (a.value % b != 0 && (a.value ^ b) < 0));
    else return a.value / b;
}

template <class T> GPUASC_INLINE Number<T> mod(Number<T> a, typename Number<T>::Element b) {
    return a - floor_div(a, b) * b;
}

template <class T> GPUASC_INLINE Number<T> min(Number<T> a, typename Number<T>::Element b) {
    return gpuasc::combine<gpuasc::Op::min>(a.value, b);
}

template <class T> GPUASC_INLINE Number<T> max(Number<T> a, typename Number<T>::Element b) {
    return gpuasc::combine<gpuasc::Op::max>(a.value, b);
}

template <class T> GPUASC_INLINE Number<T> abs(Number<T> a) {
    if constexpr (Number<T>::is_float) return gpuasc::bit_cast<T>(gpuasc::magnitude(a.value));
    else if constexpr (is_signed<T>) return a.value < 0 ? -a : a;
    else return a;
}

template <class To> GPUASC_INLINE To cast(bool from) { return int(from); }

// A float becomes an integer by dropping its fraction, stopping at the type's limits; NaN becomes 0.
template <class To, class From> GPUASC_INLINE To cast(Number<From> from) {
    using T = typename To::Element;
    if constexpr (To::is_float) {
        return To::narrow(float(from.value));
    } else if constexpr (Number<From>::is_float) {
        constexpr T least = is_signed<T> ? T(gpuasc::sign_bit<T>) : T(0), most = T(~least);
        const float x = from.value;
        return x != x ? T(0) : x <= float(least) ? least : x >= float(most) ? most : T(x);
    } else {
        return T(from.value);
    }
}

template <class To, class From> GPUASC_INLINE To view(Number<From> from) {
    return gpuasc::bit_cast<typename To::Element>(from.value);
}

template <class T> GPUASC_INLINE T from_bits(gpuasc::Bits<T> bits) { return gpuasc::bit_cast<T>(bits); }

template <class T> using Gm = gpuasc::Pointer<T, gpuasc::Space::gm>;
template <class T> using Ub = gpuasc::Pointer<T, gpuasc::Space::ub>;

template <class T> GPUASC_INLINE Gm<T> bound(T* p, Site site = here()) {
    return gpuasc::bound<gpuasc::Space::gm>(p, site);
}

template <class T> GPUASC_INLINE Ub<T> ub(int64_t offset, int64_t count) {
    return {reinterpret_cast<T*>(gpuasc::ub_start() + offset), count, 0};
}

template <class P> GPUASC_INLINE typename P::Element load(P p, Site site = here()) {
    return gpuasc::load<false>(p, site);
}

template <class P> GPUASC_INLINE void store(P p, typename P::Element value, Site site = here()) {
    gpuasc::store<false>(p, value, site);
}

GPUASC_INLINE void require(bool holds, Site site = here()) {
    if (!holds) gpuasc::fail(gpuasc::Fault::requirement, site);
}

GPUASC_INLINE uint64_t asc_get_store_atomic_config() {
    asc_store_atomic_config config;
    ::asc_get_store_atomic_config(config);
    return config.config;
}

class Range {
public:
    GPUASC_INLINE Range(int64_t start, int64_t stop, int64_t step, Site site = here())
        : at(start), step(step), site(site) {
        if (step > 0 && start < stop) left = (uint64_t(stop) - at - 1) / uint64_t(step) + 1;
        if (step < 0 && start > stop) left = (at - uint64_t(stop) - 1) / (0 - uint64_t(step)) + 1;
    }

    GPUASC_INLINE bool next(Number<int64_t>& index) {
        if (left % 256 == 0) gpuasc::tick(site);
        if (left == 0) return false;
        index = at;
        at += step;
        --left;
        return true;
    }

private:
    uint64_t at, step, left = 0;
    Site site;
};

}  // namespace py

namespace kernels {

using i8 = py::Number<int8_t>;
using u8 = py::Number<uint8_t>;
using i16 = py::Number<int16_t>;
using u16 = py::Number<uint16_t>;
using i32 = py::Number<int32_t>;
using u32 = py::Number<uint32_t>;
using i64 = py::Number<int64_t>;
using u64 = py::Number<uint64_t>;
using f16 = py::Number<half>;
using bf16 = py::Number<bfloat16_t>;
using f32 = py::Number<float>;

}  // namespace kernels
