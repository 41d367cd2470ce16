// The hardware's own atomics on an NVIDIA GPU. They are relaxed: they order no other access.
#pragma once

#include "cuda_kernels/core/combine.h"
#include "cuda_kernels/engines/cuda/ptx.h"

namespace gpuasc::hw {

// CUDA's 64-bit atomics take long long, never long.
template <class T> struct Native {
    using type = T;
};
template <> struct Native<int64_t> {
    using type = long long;
};
template <> struct Native<uint64_t> {
    using type = unsigned long long;
};
template <class T> GPUASC_INLINE auto native(T* p) { return reinterpret_cast<typename Native<T>::type*>(p); }

// A pointer that came through shared memory could point anywhere, and an atomic on it would be the slow kind.
template <class T> GPUASC_INLINE T* in_main_memory(T* p) {
    __builtin_assume(__isGlobal(p));
    return p;
}

template <class U> GPUASC_INLINE U load(const U* p) { return ptx::load_relaxed(p); }
template <class U> GPUASC_INLINE U load_acquire(const U* p) { return ptx::load_acquire(p); }
template <class U> GPUASC_INLINE void store(U* p, U value) { ptx::store_relaxed(p, value); }
template <class U> GPUASC_INLINE void store_release(U* p, U value) { ptx::store_release(p, value); }
GPUASC_INLINE void fence() { ptx::fence(); }
GPUASC_INLINE void full_fence() { __threadfence(); }  // also keeps a store before a later load

template <class T> GPUASC_INLINE Pack<T, 16 / sizeof(T)> load_pack(const T* p) {
    return bit_cast<Pack<T, 16 / sizeof(T)>>(ptx::load_16_bytes(p));
}

template <class T> GPUASC_INLINE void store_pack(T* p, Pack<T, 16 / sizeof(T)> values) {
    ptx::store_16_bytes(p, bit_cast<Pack<uint64_t, 2>>(values));
}

template <class U> GPUASC_INLINE U cas(U* p, U compare, U value) { return atomicCAS(native(p), compare, value); }

// Whether `fetch` exists. It takes 32- and 64-bit types.
template <Op op, class T>
constexpr bool has_fetch =
    op == Op::exch || op == Op::add || (same<T, uint32_t> && (op == Op::inc || op == Op::dec)) ||
    (!is_float<T> && (op == Op::max || op == Op::min || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor));

// The float add flushes subnormal operands and results. With an addend of 2^-101 or more, a subnormal in
// memory is too small to affect the rounding, and no sum but 0 is small enough to be flushed.
template <Op op, class T> GPUASC_INLINE bool fetch_is_exact(T value) {
    if constexpr (op == Op::add && same<T, float>) return magnitude(value) >= (127 - 101) << 23 && !is_nan(value);
    else return true;
}

template <Op op, class T> GPUASC_INLINE T fetch(T* p, T value) {
    const auto word = native(reinterpret_cast<Bits<T>*>(p));
    if constexpr (op == Op::exch) return bit_cast<T>(atomicExch(word, bits(value)));
    else if constexpr (is_float<T>) return atomicAdd(p, value);
    else if constexpr (op == Op::add) return T(atomicAdd(word, bits(value)));
    else if constexpr (op == Op::max) return atomicMax(native(p), value);
    else if constexpr (op == Op::min) return atomicMin(native(p), value);
    else if constexpr (op == Op::bit_and) return T(atomicAnd(word, bits(value)));
    else if constexpr (op == Op::bit_or) return T(atomicOr(word, bits(value)));
    else if constexpr (op == Op::bit_xor) return T(atomicXor(word, bits(value)));
    else if constexpr (op == Op::inc) return atomicInc(p, value);
    else {
        static_assert(op == Op::dec, "has_fetch names an op that has no instruction here");
        return atomicDec(p, value);
    }
}

// The most bytes of T that `add_pack` takes at once, or 0. The packed max and min skip NaNs, so are of no use.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
template <class T> constexpr int add_pack_bytes = is_float<T> ? 16 : 0;
#else
template <class T> constexpr int add_pack_bytes = same<T, half> ? 4 : 0;
#endif

template <class T, int count> GPUASC_INLINE void add_pack(T* p, Pack<T, count> values) {
    ptx::add(reinterpret_cast<Pack<T, count>*>(p), values);
}

// Adds a pack in which every addend is either exact or a zero, and otherwise returns false and does nothing.
// The instruction cannot be given a zero, because it would flush a subnormal in memory. But adding zero changes only
// -0 and NaN, so one load that finds neither stands for all the zeros of the pack.
template <class T, int count> GPUASC_INLINE bool add_around_zeros(T* p, Pack<T, count> values) {
    if constexpr (same<T, float>) {
        const Pack<T, count> found = load_pack(p);
        bool possible = true;
        GPUASC_UNROLL
        for (int i = 0; i < count; ++i) {
            const bool unchanged = bits(found.at[i]) != sign_bit<T> && !is_nan(found.at[i]);
            possible &= magnitude(values.at[i]) == 0 ? unchanged : fetch_is_exact<Op::add>(values.at[i]);
        }
        if (!possible) return false;
        GPUASC_UNROLL
        for (int i = 0; i < count; ++i) {
            if (magnitude(values.at[i]) != 0) fetch<Op::add>(p + i, values.at[i]);
        }
    }
    return same<T, float>;
}

// Goes on after a failed CAS. Alone, n threads on one word would need n^2 attempts, so the threads of a warp
// that want the same word apply their steps in lane order and share one CAS: a serial order like any other.
template <class U, class Operand, class Step> GPUASC_INLINE U retry(U* word, U seen, Operand operand, Step step) {
    using Shuffled = typename Native<U>::type;
    const unsigned peers = __match_any_sync(__activemask(), static_cast<unsigned long long>(uintptr_t(word)));
    const int me = ptx::lane(), leader = __ffs(peers) - 1;
    U start = __shfl_sync(peers, Shuffled(seen), leader);
    for (;;) {
        U state = start, mine = start;
        for (unsigned rest = peers; rest != 0; rest &= rest - 1) {
            const int lane = __ffs(rest) - 1;
            if (lane == me) mine = state;
            state = step(state, Operand(__shfl_sync(peers, typename Native<Operand>::type(operand), lane)));
        }
        if (state == start) return mine;
        if (me == leader) seen = cas(word, start, state);
        seen = __shfl_sync(peers, Shuffled(seen), leader);
        if (seen == start) return mine;
        start = seen;
    }
}

}  // namespace gpuasc::hw
