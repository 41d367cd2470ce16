// CUDA's built-in names, for the host compiler. Written from the programming guide, with no gpuasc code.
#pragma once

#define __global__ STANDIN_KERNEL  // marks what the stand-in exports
#define __device__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __shared__ static thread_local  // a real thread runs one block at a time

using size_t = decltype(sizeof 0);
extern "C" void* memcpy(void*, const void*, size_t) noexcept;
#define memcpy(to, from, size) __builtin_memcpy(static_cast<void*>(to), from, size)
#define memset __builtin_memset

namespace standin {

struct Index {
    unsigned x;
};
struct Place {
    Index thread, block, block_size, grid_size;
};

const Place& place();
void touch(const void* address, size_t size);  // checks the alignment, and may let another thread run
void yield(bool idle);
[[noreturn]] void exit_thread();
void barrier();
unsigned converge();
const unsigned long long* exchange(unsigned mask, unsigned long long value);
unsigned long long nanoseconds();

template <class T, class Step> T update(T* p, Step step) {
    touch(p, sizeof(T));
    T old, next;
    __atomic_load(p, &old, __ATOMIC_RELAXED);
    do next = step(old);
    while (!__atomic_compare_exchange(p, &old, &next, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

inline float flushed(float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

template <class... Parameters> struct Kernel {
    template <void (*kernel)(Parameters...), size_t... i> static void call(void** arguments) {
        kernel(*static_cast<Parameters*>(arguments[i])...);
    }
    static constexpr long sizes[] = {sizeof(Parameters)..., 0};
};
template <class... Parameters> Kernel<Parameters...> describe(void (*)(Parameters...));

template <auto kernel, size_t... i> void call(void** arguments) {
    using Described = decltype(describe(kernel));
    if constexpr (Described::sizes[sizeof...(i)] != 0) call<kernel, i..., sizeof...(i)>(arguments);
    else Described::template call<kernel, i...>(arguments);
}

}  // namespace standin

#define STANDIN_EXPORT(name)                                                               \
    extern "C" __attribute__((visibility("default"))) void call_##name(void** arguments) { \
        standin::call<name>(arguments);                                                    \
    }                                                                                      \
    extern "C" __attribute__((visibility("default"))) const long* sizes_##name() {         \
        return decltype(standin::describe(name))::sizes;                                   \
    }

#define threadIdx (standin::place().thread)
#define blockIdx (standin::place().block)
#define blockDim (standin::place().block_size)
#define gridDim (standin::place().grid_size)

#define STANDIN_ATOMIC(name, T, result)                                \
    inline T name(T* p, T v) {                                         \
        return standin::update(p, [v](T old) -> T { return result; }); \
    }
#define STANDIN_ORDERED(T)                          \
    STANDIN_ATOMIC(atomicMax, T, old > v ? old : v) \
    STANDIN_ATOMIC(atomicMin, T, old < v ? old : v)
#define STANDIN_BITWISE(T)                                                          \
    STANDIN_ATOMIC(atomicAdd, T, 0ull + old + v)                                    \
    STANDIN_ATOMIC(atomicExch, T, ((void)old, v))                                   \
    STANDIN_ATOMIC(atomicAnd, T, old& v)                                            \
    STANDIN_ATOMIC(atomicOr, T, old | v)                                            \
    STANDIN_ATOMIC(atomicXor, T, old ^ v)                                           \
    STANDIN_ORDERED(T)                                                              \
    inline T atomicCAS(T* p, T compare, T v) {                                      \
        return standin::update(p, [=](T old) { return old == compare ? v : old; }); \
    }

STANDIN_BITWISE(int)
STANDIN_BITWISE(unsigned)
STANDIN_BITWISE(unsigned long long)
STANDIN_ORDERED(long long)
STANDIN_ATOMIC(atomicInc, unsigned, old >= v ? 0 : old + 1)
STANDIN_ATOMIC(atomicDec, unsigned, old == 0 || old > v ? v : old - 1)

inline float atomicAdd(float* p, float v) {
    return standin::update(p, [v](float old) {
        const float sum = standin::flushed(standin::flushed(old) + standin::flushed(v));
        return sum == sum ? sum : __builtin_bit_cast(float, 0x7fffffff);
    });
}

#define __builtin_assume(condition)
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __syncthreads() { standin::barrier(); }
inline void __nanosleep(unsigned) { standin::yield(true); }
#define __activemask() standin::converge()

inline unsigned __match_any_sync(unsigned mask, unsigned long long value) {
    const unsigned long long* all = standin::exchange(mask, value);
    unsigned peers = 0;
    for (int lane = 0; lane < 32; ++lane) peers |= unsigned(mask >> lane & 1 && all[lane] == value) << lane;
    return peers;
}

template <class T> T __shfl_sync(unsigned mask, T value, int lane) {
    const unsigned long long* all = standin::exchange(mask, value);
    return T(mask >> lane & 1 ? all[lane] : 0xbadbadbadbadbad);
}
