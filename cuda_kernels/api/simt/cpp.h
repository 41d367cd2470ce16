// The C++ spellings of the SIMT API, in AscendC::Simt.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"
#include "cuda_kernels/api/simt/api.h"
#include "cuda_kernels/api/simt/cpp_math.h"

namespace gpuasc {

// For Simt::UintDiv: n / divisor is (n + the high half of n * magic) >> shift.
template <class T> GPUASC_INLINE void divisor_constants(T divisor, T& magic, T& shift, Site site) {
    static_assert(same<T, uint32_t> || same<T, uint64_t>,
                  GPUASC_CHIP_LACKS "GetUintDivMagicAndShift takes uint32_t and uint64_t");
    magic = 1, shift = 0;
    if (divisor == 0) return;  // operators prepare divisors for dimensions that they never use
    require_range("the divisor", int64_t(divisor), 1, sign_bit<T> - 1, site);
    shift = 8 * sizeof(T) - leading_zeros(T(divisor - 1));
    T quotient = 0, rest = (T(1) << shift) - divisor;  // long division of rest * 2^w
    for (size_t i = 0; i < 8 * sizeof(T); ++i) {
        quotient *= 2, rest *= 2;
        if (rest >= divisor) ++quotient, rest -= divisor;
    }
    magic = quotient + 1;
}

template <int32_t dim> GPUASC_INLINE uint32_t along(Dim3 sizes) {
    static_assert(dim >= 0 && dim <= 2, "the dimension must be 0, 1 or 2");
    return dim == 0 ? sizes.x : dim == 1 ? sizes.y : sizes.z;
}

}  // namespace gpuasc

namespace AscendC {

template <class T> GPUASC_TRANSPARENT void GetUintDivMagicAndShift(T& magic, T& shift, T divisor, GPUASC_SITE) {
    T new_magic, new_shift;
    gpuasc::divisor_constants(divisor, new_magic, new_shift, site);
    magic = new_magic, shift = new_shift;
}

namespace Simt {

using Dim3 = gpuasc::Dim3;

template <auto function, class... Arguments>
GPUASC_TRANSPARENT void VF_CALL(gpuasc::ThreadRequest threads, Arguments... arguments) {
    gpuasc::call_threads<function>(threads, arguments...);
}

template <int32_t dim = 0> GPUASC_INLINE uint32_t GetThreadIdx(GPUASC_SITE) {
    return gpuasc::along<dim>(gpuasc::builtin_threadIdx(site));
}
template <int32_t dim = 0> GPUASC_INLINE uint32_t GetThreadNum(GPUASC_SITE) {
    return gpuasc::along<dim>(gpuasc::builtin_blockDim(site));
}
GPUASC_INLINE uint32_t GetBlockIdx() { return gpuasc::builtin_blockIdx().x; }
GPUASC_INLINE uint32_t GetBlockNum() { return gpuasc::builtin_gridDim().x; }
GPUASC_INLINE constexpr int32_t GetWarpSize() { return gpuasc::warp_size; }

#define GPUASC_SIMT_ATOMIC(Name, op)                                                                      \
    template <class T> GPUASC_INLINE T Atomic##Name(T* address, gpuasc::ElementOf<T*> val, GPUASC_SITE) { \
        gpuasc::require_thread("Simt::Atomic" #Name, site);                                               \
        return asc_atomic_##op(address, val, site);                                                       \
    }
GPUASC_SIMT_ATOMIC(Add, add)
GPUASC_SIMT_ATOMIC(Sub, sub)
GPUASC_SIMT_ATOMIC(Exch, exch)
GPUASC_SIMT_ATOMIC(Max, max)
GPUASC_SIMT_ATOMIC(Min, min)
GPUASC_SIMT_ATOMIC(Inc, inc)
GPUASC_SIMT_ATOMIC(Dec, dec)
GPUASC_SIMT_ATOMIC(And, and)
GPUASC_SIMT_ATOMIC(Or, or)
GPUASC_SIMT_ATOMIC(Xor, xor)

template <class T>
GPUASC_INLINE T AtomicCas(T* address, gpuasc::ElementOf<T*> compare, gpuasc::ElementOf<T*> val, GPUASC_SITE) {
    gpuasc::require_thread("Simt::AtomicCas", site);
    return asc_atomic_cas(address, compare, val, site);
}

GPUASC_INLINE void ThreadBarrier(GPUASC_SITE) { asc_syncthreads(site); }
GPUASC_INLINE void ThreadFence(GPUASC_SITE) { asc_threadfence(site); }

GPUASC_INLINE int32_t WarpAllSync(int32_t predicate, GPUASC_SITE) { return asc_all(predicate, site); }
GPUASC_INLINE int32_t WarpAnySync(int32_t predicate, GPUASC_SITE) { return asc_any(predicate, site); }
GPUASC_INLINE uint32_t WarpBallotSync(int32_t predicate, GPUASC_SITE) { return asc_ballot(predicate, site); }
GPUASC_INLINE uint32_t WarpActiveMask(GPUASC_SITE) { return asc_activemask(site); }

#define GPUASC_SIMT_SHUFFLE(Name, call)                                                             \
    template <class T> GPUASC_INLINE T Name(T var, int32_t lane, int32_t width = 32, GPUASC_SITE) { \
        return call(var, lane, width, site);                                                        \
    }
GPUASC_SIMT_SHUFFLE(WarpShflSync, asc_shfl)
GPUASC_SIMT_SHUFFLE(WarpShflUpSync, asc_shfl_up)
GPUASC_SIMT_SHUFFLE(WarpShflDownSync, asc_shfl_down)
GPUASC_SIMT_SHUFFLE(WarpShflXorSync, asc_shfl_xor)

template <class T> GPUASC_INLINE T WarpReduceAddSync(T val, GPUASC_SITE) { return asc_reduce_add(val, site); }
template <class T> GPUASC_INLINE T WarpReduceMaxSync(T val, GPUASC_SITE) { return asc_reduce_max(val, site); }
template <class T> GPUASC_INLINE T WarpReduceMinSync(T val, GPUASC_SITE) { return asc_reduce_min(val, site); }

// The sum wraps, as on the chip, so it can be wrong for a dividend with its top bit set.
template <class T> GPUASC_INLINE T UintDiv(T dividend, T magic, T shift) {
    static_assert(gpuasc::same<T, uint32_t> || gpuasc::same<T, uint64_t>,
                  GPUASC_CHIP_LACKS "UintDiv takes uint32_t and uint64_t");
    return T(dividend + gpuasc::product_high(dividend, magic)) >> shift % (8 * sizeof(T));
}

template <class T> GPUASC_INLINE int32_t Popc(T x) { return gpuasc::ones_in(x); }
template <class T> GPUASC_INLINE int32_t Clz(T x) { return gpuasc::leading_zeros(x); }
template <class T> GPUASC_INLINE int32_t Ffs(T x) { return gpuasc::first_one(x); }
template <class T> GPUASC_INLINE T Brev(T x) { return gpuasc::reversed(x); }
template <class T> GPUASC_INLINE T MulHi(T x, T y) { return gpuasc::product_high(x, y); }
template <class T> GPUASC_INLINE T BytePerm(T x, T y, T s) { return gpuasc::picked_bytes(x, y, s); }

}  // namespace Simt
}  // namespace AscendC
