// Element types. NVRTC has no standard headers, so nothing here or above may need one.
#pragma once

#ifdef __CUDACC_RTC__
#define GPUASC_INLINE __forceinline__
#define GPUASC_UNROLL _Pragma("unroll")
#define GPUASC_NOINLINE [[maybe_unused]] static __noinline__  // too long to build at each call
#define GPUASC_APART GPUASC_NOINLINE                          // and on the host, built once in engines/cpu/hooks.cpp
#define GPUASC_SQRT sqrt
#define GPUASC_CALLER gpuasc::here()
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;  // as on the host, so that overloads and template arguments mean the same on both
using uint64_t = unsigned long;
using uintptr_t = unsigned long;
static_assert(sizeof(long) == 8, "gpuasc needs a platform with a 64-bit long");
#else
#include <stddef.h>
#include <stdint.h>
#define GPUASC_UNROLL
#define GPUASC_NOINLINE GPUASC_INLINE
#define GPUASC_APART
#define GPUASC_SQRT __builtin_sqrt
#define GPUASC_CALLER gpuasc::code_site(__builtin_return_address(0))
// Beside a user's instrumented code, the runtime must not be inlined, or its own accesses would reach the hooks.
#if !defined(GPUASC_INSTRUMENTED)
#define GPUASC_INLINE inline __attribute__((always_inline))
#elif defined(__clang__)  // which copies structs by memcpy; the section tells the hooks that those are ours
#define GPUASC_INLINE \
    inline            \
        __attribute__((disable_sanitizer_instrumentation, no_sanitize("thread", "bounds"), section("gpuasc_runtime")))
#else
#define GPUASC_INLINE inline __attribute__((no_sanitize("thread", "bounds")))
#endif
#endif

// For what acts on the user's behalf: its accesses are the user's, and belong to the user's line.
#ifdef __CUDACC_RTC__
#define GPUASC_TRANSPARENT __forceinline__
#else
#define GPUASC_TRANSPARENT inline __attribute__((always_inline))
#endif

// Older compilers cannot look at a float's bits in a constant expression, so there a half is never constexpr.
#if defined(__CUDACC_RTC__) ? __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209 \
                            : __GNUC__ >= 11 || __clang_major__ >= 9
#define GPUASC_HAS_BIT_CAST
#define GPUASC_CONSTEXPR constexpr
#else
#define GPUASC_CONSTEXPR
#endif

namespace gpuasc {

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <int bytes> struct Sized;
template <> struct Sized<1> {
    using Unsigned = uint8_t;
    using Signed = int8_t;
};
template <> struct Sized<2> {
    using Unsigned = uint16_t;
    using Signed = int16_t;
};
template <> struct Sized<4> {
    using Unsigned = uint32_t;
    using Signed = int32_t;
};
template <> struct Sized<8> {
    using Unsigned = uint64_t;
    using Signed = int64_t;
};
template <class T> using Bits = typename Sized<sizeof(T)>::Unsigned;
template <class T> using SignedBits = typename Sized<sizeof(T)>::Signed;

template <class To, class From> GPUASC_INLINE GPUASC_CONSTEXPR To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
#if defined(GPUASC_HAS_BIT_CAST)
    return __builtin_bit_cast(To, from);
#elif defined(__CUDACC_RTC__)
    To to;
    return memcpy(&to, &from, sizeof to), to;
#else
    To to;
    return __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to), to;
#endif
}

template <class T> GPUASC_INLINE GPUASC_CONSTEXPR Bits<T> bits(T value) { return bit_cast<Bits<T>>(value); }

// Drops the low `count` bits, rounding to nearest even.
GPUASC_INLINE constexpr uint32_t round_off(uint32_t value, int count) {
    return (value + (1u << (count - 1)) - 1 + ((value >> count) & 1)) >> count;
}

// The 16-bit floats convert in software, so that every compiler gives the same bits.
struct Half {
    static GPUASC_INLINE GPUASC_CONSTEXPR uint16_t narrow(float value) {
        const uint32_t sign = bits(value) >> 16 & 0x8000, size = bits(value) & 0x7fffffff;
        if (size > 0x7f800000) return 0x7fff;
        if (size >= 0x47800000) return sign | 0x7c00;
        if (size >= 0x38800000) return sign | round_off(size - 0x38000000, 13);
        // Floats next to 0.5 are 2^-24 apart, like subnormal halves, so the adder does the rounding.
        return sign | (bits(bit_cast<float>(size) + 0.5f) - 0x3f000000);
    }

    static GPUASC_INLINE GPUASC_CONSTEXPR float widen(uint16_t raw) {
        const uint32_t sign = uint32_t(raw & 0x8000) << 16, size = raw & 0x7fff;
        if (size < 0x0400) return bit_cast<float>(sign | bits(float(size) * 0x1p-24f));
        return bit_cast<float>(sign | ((size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000)));
    }
};

struct BFloat {
    static GPUASC_INLINE GPUASC_CONSTEXPR uint16_t narrow(float value) {
        return (bits(value) & 0x7fffffff) > 0x7f800000 ? 0x7fff : round_off(bits(value), 16);
    }

    static GPUASC_INLINE GPUASC_CONSTEXPR float widen(uint16_t raw) { return bit_cast<float>(uint32_t(raw) << 16); }
};

template <class Format> struct Float16 {
    uint16_t raw;

    Float16() = default;
    GPUASC_TRANSPARENT GPUASC_CONSTEXPR Float16(float value) : raw(Format::narrow(value)) {}
    GPUASC_TRANSPARENT GPUASC_CONSTEXPR operator float() const { return Format::widen(raw); }

    // Templates, so that the type stays trivially copyable.
    template <class = void> GPUASC_TRANSPARENT Float16(const volatile Float16& other) : raw(other.raw) {}
    template <class = void> GPUASC_TRANSPARENT operator float() const volatile { return Format::widen(raw); }
    template <class = void> GPUASC_TRANSPARENT void operator=(Float16 other) volatile { raw = other.raw; }

    GPUASC_TRANSPARENT Float16& operator++() { return *this += 1; }
    GPUASC_TRANSPARENT Float16& operator--() { return *this -= 1; }
    GPUASC_TRANSPARENT Float16 operator++(int) { return after(*this, 1); }
    GPUASC_TRANSPARENT Float16 operator--(int) { return after(*this, -1); }
    GPUASC_TRANSPARENT Float16& operator+=(float value) { return *this = float(*this) + value; }
    GPUASC_TRANSPARENT Float16& operator-=(float value) { return *this = float(*this) - value; }
    GPUASC_TRANSPARENT Float16& operator*=(float value) { return *this = float(*this) * value; }
    GPUASC_TRANSPARENT Float16& operator/=(float value) { return *this = float(*this) / value; }

private:
    GPUASC_TRANSPARENT Float16 after(Float16 before, float step) { return *this += step, before; }
};

// Two of one type round to that type. Any other pair goes through float.
#define GPUASC_FLOAT16_OPERATOR(op)                                                                         \
    template <class Format>                                                                                 \
    GPUASC_TRANSPARENT GPUASC_CONSTEXPR Float16<Format> operator op(Float16<Format> a, Float16<Format> b) { \
        return float(a) op float(b);                                                                        \
    }
GPUASC_FLOAT16_OPERATOR(+)
GPUASC_FLOAT16_OPERATOR(-)
GPUASC_FLOAT16_OPERATOR(*)
GPUASC_FLOAT16_OPERATOR(/)

}  // namespace gpuasc

using half = gpuasc::Float16<gpuasc::Half>;
using bfloat16_t = gpuasc::Float16<gpuasc::BFloat>;

namespace gpuasc {

template <class T> constexpr bool is_float = same<T, float> || same<T, half> || same<T, bfloat16_t>;

// Elements that move or are updated with one instruction.
template <class T, int count> struct alignas(sizeof(T) * count) Pack {
    T at[count];
};

}  // namespace gpuasc
