// The host's typed loops, one for each row. To keep them few and quick to build, arithmetic has loops for the wide
// types only, and narrow types pass through a loop that widens and one that narrows.
#pragma once

#include "cuda_kernels/core/vector/casts.h"
#include "cuda_kernels/engines/cpu/spread.h"

namespace gpuasc::loops {

// An operand's repeats. The lanes of one repeat lie side by side.
struct Stream {
    char* start;
    int64_t step;  // in bytes; 0 repeats the same lanes

    template <class T> GPUASC_INLINE T* repeat(int64_t number) const {
        return reinterpret_cast<T*>(start + number * step);
    }
};

struct Work {
    Stream to, a, b, c;
    int64_t repeats;
    int width;  // a multiple of 32
    const Conversion* conversion;

    // Written so that the compiler sees that no lanes are left over after its vector code.
    GPUASC_INLINE int64_t lanes() const { return int64_t(uint32_t(width) / 32) * 32; }
};

using Loop = void (*)(const Work&);

// `w` is a copy, so that the compiler need not fear that a store changes it. Unused operands must be readable too.
template <class To, class From, class Body> GPUASC_INLINE void each_lane(const Work w, Body body) {
    for (int64_t r = 0; r < w.repeats; ++r) {
        To* const to = w.to.repeat<To>(r);
        const From *const a = w.a.repeat<From>(r), *const b = w.b.repeat<From>(r), *const c = w.c.repeat<From>(r);
        spread(w.lanes(), [=](int64_t i) __attribute__((always_inline)) { to[i] = body(a[i], b[i], c[i]); });
    }
}

#define GPUASC_LANE(...) [=](auto a, auto b, auto c) __attribute__((always_inline)) { return __VA_ARGS__; }

template <Operation op, class W> void row(const Work& w) {
    if constexpr (op == Operation::max || op == Operation::min)  // whose NaN is the canonical one already
        each_lane<W, W>(w, GPUASC_LANE(Row<op, is_float<W>>::of(a, b, c)));
    else each_lane<W, W>(w, GPUASC_LANE(narrowed<W>(Row<op, is_float<W>>::of(a, b, c), false)));
}

template <CastRow name, class To, class From> void cast(const Work& w) {
    const Conversion conversion = *w.conversion;
    each_lane<To, From>(w, GPUASC_LANE(Converter<name>::of(a, conversion)));
}

// 16-bit floats move as plain integers, since compilers make no vector code of structs.
template <class T> void widen(const Work& w) {
    if constexpr (is_float<T>) each_lane<float, uint16_t>(w, GPUASC_LANE(quiet(bit_cast<T>(a))));
    else each_lane<int32_t, T>(w, GPUASC_LANE(a));
}

template <class T, bool saturate = false> void narrow(const Work& w) {
    each_lane<Bits<T>, Wide<T>>(w, GPUASC_LANE(bits(narrowed<T>(a, saturate))));
}

// Two common calls that need less work than their rows do.
template <class T> void absolute(const Work& w) {
    each_lane<int16_t, int16_t>(w, GPUASC_LANE((a & 0x7fff) > infinity<T> ? 0x7fff : a & 0x7fff));
}

inline void nearest_float(const Work& w) { each_lane<float, int32_t>(w, GPUASC_LANE(float(a))); }

// x86 has instructions for halves. They are in assembly because <immintrin.h> is slow to read.
#ifdef __F16C__

typedef float EightFloats __attribute__((vector_size(32)));
typedef short EightHalves __attribute__((vector_size(16)));

template <class To, class From, class Body> GPUASC_INLINE void each_eight(const Work w, Body body) {
    for (int64_t r = 0; r < w.repeats; ++r) {
        for (int i = 0; i < w.width / 8; ++i) {
            From from;
            __builtin_memcpy(&from, w.a.repeat<char>(r) + i * sizeof(From), sizeof(From));
            const To to = body(from);
            __builtin_memcpy(w.to.repeat<char>(r) + i * sizeof(To), &to, sizeof(To));
        }
    }
}

GPUASC_INLINE EightFloats eight(float x) { return EightFloats{x, x, x, x, x, x, x, x}; }
GPUASC_INLINE EightFloats nan_to(float value, EightFloats x) { return x != x ? eight(value) : x; }

GPUASC_INLINE EightHalves to_halves(EightFloats x) {
    EightHalves halves;
    asm("vcvtps2ph $0, %1, %0" : "=x"(halves) : "x"(x));
    return halves;
}

template <> inline void widen<half>(const Work& w) {
    each_eight<EightFloats, EightHalves>(w, [](EightHalves halves) {
        EightFloats x;
        asm("vcvtph2ps %1, %0" : "=x"(x) : "x"(halves));
        return nan_to(bit_cast<float>(canonical_nan<float>), x);
    });
}

template <> inline void narrow<half, false>(const Work& w) {
    each_eight<EightHalves, EightFloats>(
        w, [](EightFloats x) { return to_halves(nan_to(bit_cast<float>(canonical_nan<float>), x)); });
}

template <> inline void narrow<half, true>(const Work& w) {
    each_eight<EightHalves, EightFloats>(w, [](EightFloats x) {
        return to_halves(x > eight(65504) ? eight(65504) : x < eight(-65504) ? eight(-65504) : nan_to(0, x));
    });
}

#endif

#define GPUASC_FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
constexpr uint32_t lane_bits[32] = {GPUASC_FOUR_BITS(0),  GPUASC_FOUR_BITS(4),  GPUASC_FOUR_BITS(8),
                                    GPUASC_FOUR_BITS(12), GPUASC_FOUR_BITS(16), GPUASC_FOUR_BITS(20),
                                    GPUASC_FOUR_BITS(24), GPUASC_FOUR_BITS(28)};

// Comparisons write a bit for each lane, and Select reads one from `c`.
template <Operation op, class W> void compare(const Work& given) {
    const Work w = given;
    for (int64_t r = 0; r < w.repeats; ++r) {
        const W *const a = w.a.repeat<W>(r), *const b = w.b.repeat<W>(r);
        alignas(32) uint8_t holds[most_lanes];
        spread(w.lanes(), [=, to = holds](int64_t i) { to[i] = compared(op, a[i], b[i]); });
        // The product gathers the low bits of eight bytes in its top byte.
        for (int i = 0; i < w.width / 8; ++i)
            w.to.repeat<uint8_t>(r)[i] = reinterpret_cast<const uint64_t*>(holds)[i] * 0x0102040810204080 >> 56;
    }
}

template <class U> void select(const Work& given) {
    const Work w = given;
    for (int64_t r = 0; r < w.repeats; ++r) {
        for (int word = 0; word < w.width / 32; ++word) {
            U* const to = w.to.repeat<U>(r) + 32 * word;
            const U *const a = w.a.repeat<U>(r) + 32 * word, *const b = w.b.repeat<U>(r) + 32 * word;
            const uint32_t choice = w.c.repeat<uint32_t>(r)[word];
            spread(32, [=](int64_t i) {
                const U if_set = a[i], if_clear = b[i];
                to[i] = choice & lane_bits[i] ? if_set : if_clear;
            });
        }
    }
}

// Runs a loop that has one source.
GPUASC_INLINE void run(Loop loop, Stream to, Stream from, int64_t repeats, int width) {
    loop({to, from, from, from, repeats, width});
}

// Each function from here on picks a loop, and gives null if there is none.

inline Loop widening(Element type) {
    switch (type.code) {
        case type_code<half>: return widen<half>;
        case type_code<bfloat16_t>: return widen<bfloat16_t>;
        case type_code<int8_t>: return widen<int8_t>;
        case type_code<int16_t>: return widen<int16_t>;
        case element_code<uint8_t>: return widen<uint8_t>;
        case element_code<uint16_t>: return widen<uint16_t>;
        default: return nullptr;
    }
}

inline Loop narrowing(Element type, bool saturate) {
    if (type.code == type_code<half>) return saturate ? narrow<half, true> : narrow<half>;
    if (type.code == type_code<bfloat16_t>) return narrow<bfloat16_t>;
    return type.size() == 1 ? narrow<uint8_t> : type.size() == 2 ? narrow<uint16_t> : nullptr;
}

#define GPUASC_ROW_CASE(name, ...) \
    case Operation::name: return row<Operation::name, W>;

template <class W> Loop arithmetic(Operation op) {
    switch (op) {
        case Operation::less: return compare<Operation::less, W>;
        case Operation::greater: return compare<Operation::greater, W>;
        case Operation::equal: return compare<Operation::equal, W>;
        case Operation::less_equal: return compare<Operation::less_equal, W>;
        case Operation::greater_equal: return compare<Operation::greater_equal, W>;
        case Operation::not_equal: return compare<Operation::not_equal, W>;
        default: break;
    }
    if constexpr (is_float<W>) {
        switch (op) { GPUASC_REAL_ROWS(GPUASC_ROW_CASE) default : return nullptr; }
    } else {
        switch (op) { GPUASC_WHOLE_ROWS(GPUASC_ROW_CASE) default : return nullptr; }
    }
}

// For the unsigned type U. Where the sign makes no difference to the bits, it borrows the signed type's loop.
template <class U> Loop unsigned_arithmetic(Operation op) {
    switch (op) {
        case Operation::less: return compare<Operation::less, U>;
        case Operation::greater: return compare<Operation::greater, U>;
        case Operation::less_equal: return compare<Operation::less_equal, U>;
        case Operation::greater_equal: return compare<Operation::greater_equal, U>;
        case Operation::max: return row<Operation::max, U>;
        case Operation::min: return row<Operation::min, U>;
        case Operation::shift_right: return row<Operation::shift_right, U>;
        case Operation::abs:
        case Operation::sign:
        case Operation::relu:
        case Operation::leaky_relu: return nullptr;
        default: return arithmetic<SignedBits<U>>(op);
    }
}

inline Loop arithmetic(Operation op, Element type) {
    if (type.is_real()) return arithmetic<float>(op);
    if (type.size() < 4 || type.code == type_code<int32_t>) return arithmetic<int32_t>(op);
    if (type.size() == 4) return unsigned_arithmetic<uint32_t>(op);
    return type.code == type_code<int64_t> ? arithmetic<int64_t>(op) : nullptr;
}

// These work on 32-bit words, whatever the type.
inline Loop bitwise(Operation op) {
    using W = uint32_t;
    switch (op) { GPUASC_BIT_ROWS(GPUASC_ROW_CASE) default : return nullptr; }
}

inline Loop selection(int size) {
    return size == 1 ? select<uint8_t> : size == 2 ? select<uint16_t> : size == 4 ? select<uint32_t> : select<uint64_t>;
}

#define GPUASC_CAST_CASE(name, To, From, ...) \
    case CastRow::name: return cast<CastRow::name, To, From>;

inline Loop casting(CastRow name) {
    switch (name) { GPUASC_CAST_ROWS(GPUASC_CAST_CASE) default : return nullptr; }
}

}  // namespace gpuasc::loops
