// In a source with threads, these take the place of the scalar atomics of api/c/atomic.h. The two sets have the same
// names and signatures, so the kind of the caller chooses between them.
#pragma once

#include "cuda_kernels/api/c/atomic.h"
#include "cuda_kernels/core/threads.h"

#ifdef __CUDACC_RTC__
#define GPUASC_LONG_WAY GPUASC_INLINE
#else
#define GPUASC_LONG_WAY __attribute__((noinline)) GPUASC_OUTLINE
#endif

namespace gpuasc {

template <Op op, class T> GPUASC_LONG_WAY T any_atomic(volatile T* address, T value, T compare, Site site) {
    if constexpr (is_pair<T>) {
        static_assert(has_scalar_atomic<op, float>, GPUASC_CHIP_LACKS "this atomic takes integers only");
    } else if constexpr (sizeof(T) == 2 && is_float<T>) {
        static_assert(op == Op::add || op == Op::min || op == Op::max,
                      GPUASC_CHIP_LACKS "of the atomics, only add, min and max take half and bfloat16_t");
    } else {
        static_assert(sizeof(T) >= 4 && type_code<T> != 0 && !same<T, double>, GPUASC_CHIP_LACKS
                      "atomics take 32- and 64-bit integers, float, half, bfloat16_t and the pairs of those two");
        require_scalar_atomic<op, T>();
        if (!in_thread()) return scalar_atomic<op>(bound<Space::gm>(address, site), value, compare, site);
    }
    require_thread("an atomic on 16-bit floats", site);
    return thread_atomic<op>(address, value, compare, site);
}

template <Op op, class T> GPUASC_INLINE T atomic_by_any_caller(volatile T* address, T value, T compare, Site site) {
#ifndef __CUDACC_RTC__
    if constexpr (sizeof(T) >= 4) {
        if ((sizeof(T) == 4 || !is_in_ub(address)) && step_quickly(address, sizeof(T), site))
            return apply_thread_atomic<op>(const_cast<T*>(address), value, compare);
    }
#endif
    return any_atomic<op>(address, value, compare, site);
}

}  // namespace gpuasc

#define GPUASC_THREAD_ATOMIC(name, op)                                                                     \
    template <class T> GPUASC_INLINE T name(volatile T* address, gpuasc::ElementOf<T*> val, GPUASC_SITE) { \
        return gpuasc::atomic_by_any_caller<gpuasc::Op::op>(address, val, T(), site);                      \
    }
GPUASC_ONE_OPERAND_ATOMICS(GPUASC_THREAD_ATOMIC)

template <class T>
GPUASC_INLINE T asc_atomic_cas(volatile T* address, gpuasc::ElementOf<T*> compare, gpuasc::ElementOf<T*> val,
                               GPUASC_SITE) {
    return gpuasc::atomic_by_any_caller<gpuasc::Op::cas>(address, val, compare, site);
}
