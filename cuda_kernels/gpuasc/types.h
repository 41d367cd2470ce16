// Element types. NVRTC has no standard headers, so nothing here or above may need one.
#pragma once

#ifdef __CUDACC_RTC__
#define GPUASC_INLINE __forceinline__
#define GPUASC_UNROLL _Pragma("unroll")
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
#define GPUASC_INLINE inline __attribute__((always_inline))
#define GPUASC_UNROLL
#endif

namespace gpuasc {

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <int bytes> struct Sized;
template <> struct Sized<1> { using Unsigned = uint8_t; using Signed = int8_t; };
template <> struct Sized<2> { using Unsigned = uint16_t; using Signed = int16_t; };
template <> struct Sized<4> { using Unsigned = uint32_t; using Signed = int32_t; };
template <> struct Sized<8> { using Unsigned = uint64_t; using Signed = int64_t; };
template <class T> using Bits = typename Sized<sizeof(T)>::Unsigned;
template <class T> using SignedBits = typename Sized<sizeof(T)>::Signed;

template <class To, class From> GPUASC_INLINE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
#ifdef __CUDACC_RTC__
    memcpy(&to, &from, sizeof to);
#else
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
#endif
    return to;
}

template <class T> GPUASC_INLINE Bits<T> bits(T value) { return bit_cast<Bits<T>>(value); }

// Drops the low `count` bits, rounding to nearest even.
GPUASC_INLINE uint32_t round_off(uint32_t value, int count) {
    return (value + (1u << (count - 1)) - 1 + ((value >> count) & 1)) >> count;
}

// The 16-bit floats convert in software, so that every compiler gives the same bits.
struct Half {
    static GPUASC_INLINE uint16_t narrow(float value) {
        const uint32_t sign = bits(value) >> 16 & 0x8000, size = bits(value) & 0x7fffffff;
        if (size > 0x7f800000) return 0x7fff;
        if (size >= 0x47800000) return sign | 0x7c00;
        if (size >= 0x38800000) return sign | round_off(size - 0x38000000, 13);
        // Floats next to 0.5 are 2^-24 apart, like subnormal halves, so the adder does the rounding.
        return sign | (bits(bit_cast<float>(size) + 0.5f) - 0x3f000000);
    }

    static GPUASC_INLINE float widen(uint16_t raw) {
        const uint32_t sign = uint32_t(raw & 0x8000) << 16, size = raw & 0x7fff;
        if (size < 0x0400) return bit_cast<float>(sign | bits(float(size) * 0x1p-24f));
        return bit_cast<float>(sign | ((size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000)));
    }
};

struct BFloat {
    static GPUASC_INLINE uint16_t narrow(float value) {
        return (bits(value) & 0x7fffffff) > 0x7f800000 ? 0x7fff : round_off(bits(value), 16);
    }

    static GPUASC_INLINE float widen(uint16_t raw) { return bit_cast<float>(uint32_t(raw) << 16); }
};

template <class Format> struct Float16 {
    uint16_t raw;

    Float16() = default;
    GPUASC_INLINE Float16(float value) : raw(Format::narrow(value)) {}
    GPUASC_INLINE operator float() const { return Format::widen(raw); }
};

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
