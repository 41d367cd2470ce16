// One element of a vector call, whatever its type. Floats are worked in double and rounded once, by our own
// exp and log, so that every compiler gives the same bits.
#pragma once

#include "cuda_kernels/core/access.h"

#ifdef __CUDACC_RTC__
#include "cuda_kernels/engines/cuda/nvrtc_std.h"
#endif

// Not inlined by any compiler, which keeps the build short.
#ifdef __CUDACC_RTC__
#define GPUASC_CALLED __noinline__ inline
#else
#define GPUASC_CALLED __attribute__((noinline)) inline
#endif

namespace gpuasc {

// A type_code, in which bytes and unknown types count as unsigned. 0 stands for one bit.
struct Element {
    uint8_t code;

    GPUASC_INLINE constexpr int size() const { return code & 15; }
    GPUASC_INLINE constexpr bool is_signed() const { return code >> 4 == 1; }
    GPUASC_INLINE constexpr bool is_real() const { return code >> 4 >= 3; }
    GPUASC_INLINE constexpr Element as_bits() const { return {uint8_t(0x20 | size())}; }
};

template <class T> constexpr uint8_t element_code = type_code<T> ? type_code<T> : 0x20 | sizeof(T);

union Number {
    int64_t whole;
    double real;
};

// The comparisons are in the order of CMPMODE.
// clang-format off
enum class Operation : uint8_t {
    less, greater, equal, less_equal, greater_equal, not_equal,
    copy, select, convert, index, bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
    add, sub, mul, div, max, min, mul_add, abs, negate, sign, relu, leaky_relu,
    sqrt, rsqrt, reciprocal, exp, ln, tanh, sigmoid, silu, power, sin, cos,  // for floats only
};
// clang-format on

enum class Rounding : uint8_t { none, even, down, up, away, to_zero, odd };  // as in RoundMode

#ifndef GPUASC_INSTRUMENTED  // which links engines/cpu/hooks.cpp's optimised copy instead

GPUASC_INLINE Number whole(int64_t value) { return {value}; }
GPUASC_INLINE Number real(double value) { return {bit_cast<int64_t>(value)}; }

GPUASC_INLINE uint64_t read_bits(const char* p, int size) {
    return size == 4   ? *reinterpret_cast<const uint32_t*>(p)
           : size == 2 ? *reinterpret_cast<const uint16_t*>(p)
           : size == 1 ? *reinterpret_cast<const uint8_t*>(p)
                       : *reinterpret_cast<const uint64_t*>(p);
}

GPUASC_INLINE void write_bits(char* p, int size, uint64_t raw) {
    if (size == 4) *reinterpret_cast<uint32_t*>(p) = uint32_t(raw);
    else if (size == 2) *reinterpret_cast<uint16_t*>(p) = uint16_t(raw);
    else if (size == 1) *reinterpret_cast<uint8_t*>(p) = uint8_t(raw);
    else *reinterpret_cast<uint64_t*>(p) = raw;
}

GPUASC_INLINE Number decoded(uint64_t raw, Element type) {
    if (type.code == type_code<float>) return real(bit_cast<float>(uint32_t(raw)));
    if (type.code == type_code<half>) return real(Half::widen(uint16_t(raw)));
    if (type.code == type_code<bfloat16_t>) return real(BFloat::widen(uint16_t(raw)));
    const int spare = type.is_signed() ? 64 - 8 * type.size() : 0;
    return whole(int64_t(raw << spare) >> spare);
}

// Tells the engine of a change, which shows that the core is not merely waiting.
GPUASC_INLINE void write_lane(char* p, int size, uint64_t raw) {
    if (watching() && read_bits(p, size) != raw) changed();
    write_bits(p, size, raw);
}

GPUASC_CALLED uint64_t encoded(Number n, Element type, bool saturate) {
    if (type.code == type_code<float>) return bits(canonical(float(n.real)));
    if (type.code == type_code<bfloat16_t>) return BFloat::narrow(float(n.real));
    if (type.code == type_code<half>) return bits(saturate ? saturated(half(float(n.real))) : half(float(n.real)));
    return type.size() == 8 ? n.whole : n.whole & ((uint64_t(1) << 8 * type.size()) - 1);
}

GPUASC_INLINE double power_of_two(int exponent) { return bit_cast<double>(uint64_t(exponent + 1023) << 52); }
GPUASC_INLINE double endless() { return power_of_two(1024); }

constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;

// exponential and logarithm have no branches, so that a loop over them becomes vector code. Their series are summed in
// groups of four terms, which a processor can work on side by side.
GPUASC_INLINE double four_terms(double x, double a, double b, double c, double d) {
    return (a + b * x) + (c + d * x) * (x * x);
}

GPUASC_NOINLINE double exponential(double x) {
    constexpr double rounder = 0x1.8p52;  // a sum with this is a whole number, and has it in its low bits
    const double bounded = x < -200 ? -200 : x, shifted = bounded * 1.4426950408889634 + rounder;
    const double twos = shifted - rounder, r = bounded - twos * ln2_high - twos * ln2_low, r4 = (r * r) * (r * r);
    const double first = four_terms(r, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24);
    const double second = four_terms(r, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320);
    const double third = four_terms(r, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600);
    const double result =
        (1 + r * (first + r4 * (second + r4 * third))) * bit_cast<double>((bits(shifted) + 1023) << 52);
    return x >= 200 ? endless() : result;
}

GPUASC_NOINLINE double logarithm(double x) {
    const uint64_t field = bits(x * 1.4142135623730951) >> 52;
    const double twos = bit_cast<double>(field | bits(0x1p52)) - (0x1p52 + 1023);
    const double near_one = x * bit_cast<double>((2046 - field) << 52), t = (near_one - 1) / (near_one + 1);
    const double s = t * t, s4 = (s * s) * (s * s);
    const double first = four_terms(s, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9);
    const double second = four_terms(s, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17);
    const double sum = 1 + s * (first + s4 * (second + s4 * (1.0 / 19 + s * (1.0 / 21))));
    const double result = twos * ln2_high + (2 * t * sum + twos * ln2_low);
    const double special = x == 0 ? -endless() : x < 0 ? bit_cast<double>(~uint64_t(0)) : x;
    return (x > 0) & (x < endless()) ? result : special;
}

GPUASC_CALLED double raised(double base, double exponent) {
    const double size = bit_cast<double>(bits(base) << 1 >> 1);
    const bool huge = !(exponent * exponent < 0x1p100), whole = huge || exponent == int64_t(exponent);
    if (exponent == 0 || base == 1 || (size == 1 && huge && exponent == exponent)) return 1;
    if (base < 0 && size != endless() && !whole) return 0 * endless();
    const double result = exponential(exponent * logarithm(size));
    return bits(base) >> 63 && whole && !huge && int64_t(exponent) & 1 ? -result : result;
}

// sin(x + quarters * pi / 2), for any float. Each piece of 1 / (2 pi) has 28 bits, so its product with x is exact.
GPUASC_CALLED double sine(double x, int quarters) {
    if (x - x != 0 || (x == 0 && quarters == 0)) return x * 0;
    const double pieces[] = {0x28be60dp-28,  0xb939105p-56,  0x4a7f09dp-84, 0x5f47d4dp-112,
                             0x377036dp-140, 0x8a5664fp-168, 0x10e4107p-196};
    double turns = 0;
    for (const double piece : pieces) {
        if (const double part = x * piece; part * part < 0x1p106) turns += part - double(int64_t(part));
    }
    const int nearest = int(4 * turns + (turns < 0 ? -0.5 : 0.5)), quadrant = (nearest + quarters) & 3;
    const double rest = (turns - 0.25 * nearest) * 6.283185307179586;
    double sum = 1;
    for (int n = 19 - quadrant % 2; n > 1; n -= 2) sum = 1 - sum * rest * rest / (n * (n - 1));
    return (quadrant & 2 ? -sum : sum) * (quadrant % 2 ? 1 : rest);
}

template <class T> GPUASC_INLINE bool compared(Operation op, T a, T b) {
    switch (op) {
        case Operation::less: return a < b;
        case Operation::greater: return a > b;
        case Operation::equal: return a == b;
        case Operation::less_equal: return a <= b;
        case Operation::greater_equal: return a >= b;
        default: return a != b;
    }
}

GPUASC_INLINE bool compared(Operation op, Element type, Number a, Number b) {
    return type.is_real()     ? compared(op, a.real, b.real)
           : type.is_signed() ? compared(op, a.whole, b.whole)
                              : compared<uint64_t>(op, a.whole, b.whole);
}

GPUASC_CALLED double real_result(Operation op, double a, double b, double c) {
    switch (op) {
        case Operation::index: return a + b * c;
        case Operation::add: return a + b;
        case Operation::sub: return a - b;
        case Operation::mul: return a * b;
        case Operation::div: return a / b;
        case Operation::max: return combine<Op::max>(float(a), float(b));
        case Operation::min: return combine<Op::min>(float(a), float(b));
        case Operation::mul_add: return a * b + c;
        case Operation::abs: return bit_cast<double>(bits(a) << 1 >> 1);
        case Operation::negate: return -a;
        case Operation::sign: return (a > 0) - (a < 0);
        case Operation::relu: return a <= 0 ? 0 : a;
        case Operation::leaky_relu: return a < 0 ? a * b : a;
        case Operation::sqrt: return GPUASC_SQRT(a);
        case Operation::rsqrt: return 1 / GPUASC_SQRT(a);
        case Operation::reciprocal: return 1 / a;
        case Operation::exp: return exponential(a);
        case Operation::ln: return logarithm(a);
        case Operation::tanh: return a * a < 0x1p-26 ? a : 1 - 2 / (exponential(2 * a) + 1);
        case Operation::silu: return a / (1 + exponential(-a));
        case Operation::sin: return sine(a, 0);
        case Operation::cos: return sine(a, 1);
        case Operation::power: return raised(a, b);
        default: return 1 / (1 + exponential(-a));
    }
}

GPUASC_CALLED int64_t whole_result(Operation op, Element type, Number x, Number y, Number z, Site site) {
    const uint64_t a = x.whole, b = y.whole;
    const bool negative = type.is_signed() && x.whole < 0;
    switch (op) {
        case Operation::copy: return a;
        case Operation::select: return z.whole ? a : b;
        case Operation::bit_and: return a & b;
        case Operation::bit_or: return a | b;
        case Operation::bit_xor: return a ^ b;
        case Operation::bit_not: return ~a;
        case Operation::shift_left: return b < 64 ? a << b : 0;
        case Operation::shift_right: return negative ? x.whole >> (b < 64 ? b : 63) : b < 64 ? a >> b : 0;
        case Operation::index: return a + b * z.whole;
        case Operation::add: return a + b;
        case Operation::sub: return a - b;
        case Operation::mul: return a * b;
        case Operation::div:
            if (b == 0) fail(Fault::division_by_zero, site);
            return !type.is_signed() ? a / b : y.whole == -1 ? 0 - a : x.whole / y.whole;
        case Operation::max: return compared(Operation::less, type, x, y) ? b : a;
        case Operation::min: return compared(Operation::less, type, x, y) ? a : b;
        case Operation::mul_add: return a * b + z.whole;
        case Operation::abs: return negative ? 0 - a : a;
        case Operation::negate: return 0 - a;
        case Operation::sign: return negative ? -1 : a != 0;
        case Operation::relu: return negative ? 0 : a;
        default: return negative ? a * b : a;
    }
}

// `digits` without its low `count` bits.
GPUASC_INLINE uint64_t shortened(uint64_t digits, int count, bool negative, Rounding mode) {
    const uint64_t kept = count < 64 ? digits >> count : 0, half_way = uint64_t(1) << 63;
    const uint64_t lost = count <= 64 ? digits << (64 - count) : digits != 0;
    switch (mode) {
        case Rounding::down: return kept + (lost && negative);
        case Rounding::up: return kept + (lost && !negative);
        case Rounding::away: return kept + (lost >= half_way);
        case Rounding::to_zero: return kept;
        case Rounding::odd: return kept | (lost != 0);
        default: return kept + (lost > half_way || (lost == half_way && kept & 1));
    }
}

// Integers saturate, and NaN becomes 0. From a float type to itself, the value is rounded to a whole one.
GPUASC_CALLED Number converted(Number n, Element from, Element to, Rounding mode) {
    const bool negative = (from.is_real() || from.is_signed()) && n.whole < 0;
    uint64_t digits = negative ? 0 - uint64_t(n.whole) : n.whole;
    int exponent = 0;
    if (from.is_real()) {
        const int field = n.whole >> 52 & 0x7ff;
        if (field == 0x7ff && to.is_real()) return n;
        if (n.real != n.real) return whole(0);
        digits = (n.whole & 0xfffffffffffff) | uint64_t(field != 0) << 52;
        exponent = field ? field - 1075 : 0;
    }
    const bool is_half = to.code == type_code<half>, integral = !to.is_real() || to.code == from.code;
    const int precision = integral ? 64 : is_half ? 11 : to.size() == 2 ? 8 : 24;
    const int finest = integral ? 0 : (is_half ? -13 : -125) - precision;
    const int length = digits ? 64 - __builtin_clzll(digits) : 0;
    const int excess = length - precision > finest - exponent ? length - precision : finest - exponent;
    if (excess > 0) digits = shortened(digits, excess, negative, mode), exponent += excess;
    if (!to.is_real()) {
        const uint64_t most = ~uint64_t(0) >> (64 - 8 * to.size() + to.is_signed());
        const uint64_t limit = !negative ? most : to.is_signed() ? most + 1 : 0;
        const uint64_t size = length + exponent > 64 || digits << exponent > limit ? limit : digits << exponent;
        return whole(negative ? 0 - size : size);
    }
    const double largest = is_half ? 65504 : to.size() == 2 ? 0x1.fep127 : 0x1.fffffep127;
    const bool stays_finite =
        mode == Rounding::to_zero || mode == Rounding::odd || mode == (negative ? Rounding::up : Rounding::down);
    double size = double(digits) * power_of_two(exponent);
    if (size > largest) size = stays_finite ? largest : endless();
    return real(negative ? -size : size);
}

#endif

}  // namespace gpuasc
