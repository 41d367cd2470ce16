// The hardware's own atomics on a CPU, under the names of engines/cuda/hardware.h.
#pragma once

#include "cuda_kernels/core/combine.h"

namespace gpuasc::hw {

template <class T> GPUASC_INLINE T* in_main_memory(T* p) { return p; }

template <class U> GPUASC_INLINE U load(const U* p) { return __atomic_load_n(p, __ATOMIC_RELAXED); }
template <class U> GPUASC_INLINE U load_acquire(const U* p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
template <class U> GPUASC_INLINE void store(U* p, U value) { __atomic_store_n(p, value, __ATOMIC_RELAXED); }
template <class U> GPUASC_INLINE void store_release(U* p, U value) { __atomic_store_n(p, value, __ATOMIC_RELEASE); }
GPUASC_INLINE void fence() { __atomic_thread_fence(__ATOMIC_ACQ_REL); }
GPUASC_INLINE void full_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class T> GPUASC_INLINE void store_pack(T* p, Pack<T, 16 / sizeof(T)> values) {
    const auto halves = bit_cast<Pack<uint64_t, 2>>(values);
    for (int i = 0; i < 2; ++i) store(reinterpret_cast<uint64_t*>(p) + i, halves.at[i]);
}

template <class U> GPUASC_INLINE U cas(U* p, U compare, U value) {
    __atomic_compare_exchange_n(p, &compare, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return compare;
}

template <Op op, class T> constexpr bool has_fetch = op == Op::exch || (op == Op::add && !is_float<T>);
template <Op op, class T> constexpr bool fetch_is_exact(T) { return true; }

template <Op op, class T> GPUASC_INLINE T fetch(T* p, T value) {
    Bits<T>* const word = reinterpret_cast<Bits<T>*>(p);
    if constexpr (op == Op::exch) return bit_cast<T>(__atomic_exchange_n(word, bits(value), __ATOMIC_RELAXED));
    else return T(__atomic_fetch_add(word, bits(value), __ATOMIC_RELAXED));
}

template <class T> constexpr int add_pack_bytes = 0;
template <class T, int count> void add_pack(T*, Pack<T, count>) = delete;
template <class T, int count> bool add_around_zeros(T*, Pack<T, count>) = delete;

template <class U, class Operand, class Step> GPUASC_INLINE U retry(U* word, U seen, Operand operand, Step step) {
    for (U old = seen; (seen = cas(word, old, step(old, operand))) != old;) old = seen;
    return seen;
}

}  // namespace gpuasc::hw
