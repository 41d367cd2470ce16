// Takes the place of engines/cuda/ptx.h: what the PTX ISA says that each of its instructions does.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc::ptx {

template <class U> U load_relaxed(const U* p) {
    return standin::touch(p, sizeof(U)), __atomic_load_n(p, __ATOMIC_RELAXED);
}
template <class U> U load_acquire(const U* p) {
    return standin::touch(p, sizeof(U)), __atomic_load_n(p, __ATOMIC_ACQUIRE);
}
template <class U> void store_relaxed(U* p, U v) {
    standin::touch(p, sizeof(U)), __atomic_store_n(p, v, __ATOMIC_RELAXED);
}
template <class U> void store_release(U* p, U v) {
    standin::touch(p, sizeof(U)), __atomic_store_n(p, v, __ATOMIC_RELEASE);
}
inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

[[noreturn]] inline void exit() { standin::exit_thread(); }
inline uint64_t nanoseconds() { return standin::nanoseconds(); }

inline void store_16_bytes(void* p, Pack<uint64_t, 2> v) {
    standin::touch(p, 16);
    for (int i = 0; i < 2; ++i) store_relaxed(static_cast<uint64_t*>(p) + i, v.at[i]);
}

// 16-bit addition in doubles, without the conversions under test.
template <int fraction> uint16_t add16(uint16_t a, uint16_t b) {
    constexpr int bias = (1 << (14 - fraction)) - 1, one = 1 << fraction, infinite = 0x8000 - one;
    const auto decode = [](int x) {
        const int exponent = (x & 0x7fff) >> fraction, digits = x & (one - 1);
        const double size = (x & infinite) == infinite ? (digits ? __builtin_nan("") : __builtin_inf())
                            : exponent                 ? __builtin_ldexp(one + digits, exponent - bias - fraction)
                                                       : __builtin_ldexp(digits, 1 - bias - fraction);
        return x & 0x8000 ? -size : size;
    };
    const double sum = decode(a) + decode(b), size = __builtin_fabs(sum);
    if (sum != sum) return 0x7fff;
    const int sign = __builtin_signbit(sum) ? 0x8000 : 0;
    if (size >= __builtin_ldexp(2, bias)) return sign | infinite;
    const int exponent = size < __builtin_ldexp(1, 1 - bias) ? 1 - bias : __builtin_ilogb(size);
    return sign | ((exponent + bias - 1) * one + int(__builtin_rint(__builtin_ldexp(size, fraction - exponent))));
}

template <class T, int count> void add(Pack<T, count>* p, Pack<T, count> v) {
    constexpr int bytes = sizeof(v);
    static_assert(__CUDA_ARCH__ >= 900 ? bytes == 16 || (bytes == 4 && sizeof(T) == 2) : bytes == 4 && same<T, half>);
    standin::touch(p, bytes);
    for (int i = 0; i < count; ++i) {  // atomic per element only
        if constexpr (sizeof(T) == 4) atomicAdd(&p->at[i], v.at[i]);
        else
            standin::update(&p->at[i].raw,
                            [&](uint16_t old) { return add16 < same<T, half> ? 10 : 7 > (old, v.at[i].raw); });
    }
}

}  // namespace gpuasc::ptx
