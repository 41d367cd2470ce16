// The rows of Cast. A lane is widened, converted by one of these, and narrowed. The rounding mode and the range of the
// result are data here, so that one loop without branches serves them all.
#pragma once

#include "cuda_kernels/core/vector/rows.h"

namespace gpuasc {

// clang-format off
// Each has a name, the wide types of its result and of its argument x, and a formula in which c is the Conversion.
#define GPUASC_CAST_ROWS(ROW)                                                       \
    ROW(real_to_whole_real, float, float, quiet(c.to_whole(x)))                     \
    ROW(real_to_half, float, float, c.to_half(x))                                   \
    ROW(real_to_bfloat, float, float, c.to_bfloat(x))                               \
    ROW(real_to_int, int32_t, float, c.to_int(c.to_whole(x)))                       \
    ROW(int_to_float, float, int32_t, c.to_float(x))                                \
    ROW(short_to_half, float, int32_t, c.to_half(float(x)))                         \
    ROW(int_to_scaled_half, float, int32_t, quiet(float(double(x) * c.scale)))      \
    ROW(int_to_int, int32_t, int32_t, c.clamped(x))                                 \
    ROW(int_to_long, int64_t, int32_t, x)                                           \
    ROW(long_to_int, int32_t, int64_t, c.clamped(x))

#define GPUASC_CAST_NAME(name, ...) name,
enum class CastRow { exact, missing, GPUASC_CAST_ROWS(GPUASC_CAST_NAME) };
// clang-format on

GPUASC_INLINE constexpr CastRow cast_row(Element to, Element from) {
    const bool from_int = from.size() < 4 || from.code == type_code<int32_t>;
    const bool to_int = to.size() < 4 || to.code == type_code<int32_t>;
    if (from.is_real()) {
        if (to.code == from.code) return CastRow::real_to_whole_real;
        if (to.code == type_code<float>) return CastRow::exact;
        if (to.is_real()) return to.code == type_code<half> ? CastRow::real_to_half : CastRow::real_to_bfloat;
        return to_int ? CastRow::real_to_int : CastRow::missing;
    }
    if (to.is_real()) {
        if (!from_int || to.code == type_code<bfloat16_t>) return CastRow::missing;
        if (to.code == type_code<float>) return CastRow::int_to_float;
        return from.size() == 4 ? CastRow::int_to_scaled_half : CastRow::short_to_half;
    }
    if (from_int && to_int) return CastRow::int_to_int;
    if (from_int && to.code == type_code<int64_t>) return CastRow::int_to_long;
    return from.code == type_code<int64_t> && to_int ? CastRow::long_to_int : CastRow::missing;
}

class Conversion {
public:
    float scale;  // of SetDeqScale

    Conversion() = default;

    GPUASC_INLINE explicit Conversion(const Instruction& in) : scale(Half::widen(uint16_t(in.src[1].raw))) {
        constexpr float always = 0, never = 1, from_half_way = 0x1.fffffep-2f;
        switch (in.rounding) {
            case Rounding::down: round(true, never, always); break;
            case Rounding::up: round(true, always, never); break;
            case Rounding::away: round(true, from_half_way, from_half_way); break;
            case Rounding::to_zero: round(true, never, never); break;
            case Rounding::odd: round(false, always, never); break;
            default: round(false, 0.5f, from_half_way);
        }
        most = int32_t(low_bits(8 * in.dst.type.size() - in.dst.type.is_signed()));
        least = in.dst.type.is_signed() ? ~most : 0;
    }

    // Floats from 2^23 on are whole already.
    GPUASC_INLINE float to_whole(float x) const {
        const bool small = magnitude(x) < bits(0x1p23f);
        const float size = bit_cast<float>(picked(small, magnitude(x), 0u));
        return picked(small, with_sign(float(rounded(size, bits(x) >> 31)), x), x);
    }

    // A finite value is held just below 2^16, from where rounding up gives infinity, and down the largest half.
    GPUASC_INLINE float to_half(float x) const {
        const int32_t size = magnitude(x) < 0x477fffff ? magnitude(x) : 0x477fffff, negative = bits(x) >> 31;
        const bool subnormal = size < 0x38800000;
        const float fixed_point =
            float(rounded(bit_cast<float>(picked(subnormal, size, 0)) * 0x1p24f, negative)) * 0x1p-24f;
        const float result = picked(subnormal, fixed_point, bit_cast<float>(without_low_bits<13>(size, negative)));
        return picked(magnitude(x) < infinity<float>, with_sign(result, x), x);
    }

    GPUASC_INLINE float to_bfloat(float x) const {
        const int32_t size = magnitude(x) < infinity<float> ? magnitude(x) : infinity<float>;
        return x != x ? x : with_sign(bit_cast<float>(without_low_bits<16>(size, bits(x) >> 31)), x);
    }

    // Of the two floats next to the integer, `below` is the smaller in size.
    GPUASC_INLINE float to_float(int32_t x) const {
        const uint32_t size = x < 0 ? 0 - uint32_t(x) : uint32_t(x);
        const float high = float(int32_t(size >> 8)) * 256, low = float(int32_t(size & 255)), nearest = high + low;
        const int32_t below = bits(nearest) - (nearest - high > low);
        const float floor = bit_cast<float>(below),
                    rest = (low - (floor - high)) / (bit_cast<float>(below + 1) - floor);
        const uint32_t result = size == 0 ? 0 : below + rounds_up(below, rest, x < 0);
        return bit_cast<float>(result | (uint32_t(x) & sign_bit<float>));
    }

    // Converts a float that has no fraction. NaN becomes 0.
    GPUASC_INLINE int32_t to_int(float x) const {
        const int32_t inside = int32_t(picked(magnitude(x) < bits(0x1p31f), x, 0.0f));
        return clamped(picked(x >= 0x1p31f, most, picked(x <= -0x1p31f, least, inside)));
    }

    template <class W> GPUASC_INLINE int32_t clamped(W x) const {
        const W raised = x < least ? least : x;
        return int32_t(raised > most ? most : raised);
    }

private:
    // Every mode rounds a size up once the fraction that it drops is above a limit. There are two limits, and which
    // one holds depends either on the sign or on the last digit that is kept.
    GPUASC_INLINE void round(bool sign_decides, float if_clear, float if_set) {
        by_sign = sign_decides, by_digit = !sign_decides, limit_if_clear = if_clear, limit_if_set = if_set;
    }

    GPUASC_INLINE int32_t rounds_up(int32_t kept, float fraction, int32_t negative) const {
        const float if_clear = limit_if_clear, if_set = limit_if_set;
        return fraction > ((negative & by_sign) | (kept & by_digit) ? if_set : if_clear);
    }

    GPUASC_INLINE int32_t rounded(float size, int32_t negative) const {
        const int32_t kept = int32_t(size);
        return kept + rounds_up(kept, size - float(kept), negative);
    }

    template <int count> GPUASC_INLINE int32_t without_low_bits(int32_t size, int32_t negative) const {
        const float fraction = float(size & ((1 << count) - 1)) * (1.0f / (1 << count));
        return ((size >> count) + rounds_up(size >> count, fraction, negative)) << count;
    }

    // `first ? a : b`, which compilers would turn into branches that they then cannot make vector code of.
    template <class T> static GPUASC_INLINE T picked(bool first, T a, T b) {
        const uint32_t mask = 0 - uint32_t(first);
        return bit_cast<T>((bits(a) & mask) | (bits(b) & ~mask));
    }

    static GPUASC_INLINE float with_sign(float size, float of) {
        return bit_cast<float>(bits(size) | (bits(of) & sign_bit<float>));
    }

    int32_t by_sign, by_digit, least, most;
    float limit_if_clear, limit_if_set;
};

// Converter<row>::of(x, conversion) gives one lane's result.
template <CastRow> struct Converter {
    static GPUASC_INLINE float of(float x, const Conversion&) { return x; }
};

#define GPUASC_CONVERTER(name, To, From, ...)                                           \
    template <> struct Converter<CastRow::name> {                                       \
        static GPUASC_INLINE To of(From x, const Conversion& c) { return __VA_ARGS__; } \
    };
GPUASC_CAST_ROWS(GPUASC_CONVERTER)

}  // namespace gpuasc
