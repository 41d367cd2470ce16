// Scalar atomics, and the store-atomic configuration.
#pragma once

#include "cuda_kernels/api/c/dialect.h"

namespace gpuasc {

template <Op op, class T> GPUASC_INLINE constexpr void require_scalar_atomic() {
    static_assert(GPUASC_CHIP != 2201 || sizeof(T) == 0, "unsupported: dav-2201 has no scalar atomics");
    static_assert(sizeof(T) >= 4 && !same<T, double>,
                  "unsupported: scalar atomics take 32- and 64-bit integers and float");
    static_assert(op < Op::bit_and || !is_float<T>, "unsupported: this scalar atomic takes integers only");
    if constexpr (op >= Op::inc && !is_float<T>)
        static_assert(T(-1) > 0, "unsupported: inc and dec take unsigned integers only");
}

// The generic machine has one register for the mode and the configuration; the real chips have two.
GPUASC_INLINE uint8_t& store_atomic_config() {
    return GPUASC_CHIP == 0 ? core().registers.mode : core().registers.config;
}

}  // namespace gpuasc

#define GPUASC_SCALAR_ATOMIC(name, op)                                                                                 \
    template <class P, class T = gpuasc::ElementOf<P>>                                                                 \
    GPUASC_INLINE T asc_atomic_##name(P address, gpuasc::ElementOf<P> val, GPUASC_SITE) {                              \
        gpuasc::require_scalar_atomic<gpuasc::Op::op, T>();                                                            \
        return gpuasc::scalar_atomic<gpuasc::Op::op>(gpuasc::bound<gpuasc::Space::gm>(address, site), val, T(), site); \
    }

GPUASC_SCALAR_ATOMIC(add, add)
GPUASC_SCALAR_ATOMIC(sub, sub)
GPUASC_SCALAR_ATOMIC(min, min)
GPUASC_SCALAR_ATOMIC(max, max)
GPUASC_SCALAR_ATOMIC(exch, exch)
GPUASC_SCALAR_ATOMIC(and, bit_and)
GPUASC_SCALAR_ATOMIC(or, bit_or)
GPUASC_SCALAR_ATOMIC(xor, bit_xor)
GPUASC_SCALAR_ATOMIC(inc, inc)
GPUASC_SCALAR_ATOMIC(dec, dec)

template <class P, class T = gpuasc::ElementOf<P>>
GPUASC_INLINE T asc_atomic_cas(P address, gpuasc::ElementOf<P> compare, gpuasc::ElementOf<P> val, GPUASC_SITE) {
    gpuasc::require_scalar_atomic<gpuasc::Op::cas, T>();
    return gpuasc::scalar_atomic<gpuasc::Op::cas>(gpuasc::bound<gpuasc::Space::gm>(address, site), val, compare, site);
}

GPUASC_INLINE void asc_get_store_atomic_config(asc_store_atomic_config& config) {
    config.config = gpuasc::store_atomic_config();
}

template <int chip = GPUASC_CHIP>
GPUASC_INLINE void asc_set_store_atomic_config_v1(uint16_t type, uint16_t op, GPUASC_SITE) {
    static_assert(chip != 3510, "unsupported: asc_set_store_atomic_config_v1 needs dav-2201 or generic");
    gpuasc::store_atomic_config() = (type & 7) | (op & 3) << 3;
    gpuasc::trace(gpuasc::Kind::config, PIPE_S, site, gpuasc::store_atomic_config());
}

// The mask is 0x15 in the vendor's code too, although 15 was probably meant.
template <int chip = GPUASC_CHIP>
GPUASC_INLINE void asc_set_store_atomic_config_v2(uint16_t type, uint16_t op, GPUASC_SITE) {
    static_assert(chip == 3510, "unsupported: asc_set_store_atomic_config_v2 needs dav-3510");
    gpuasc::store_atomic_config() = (type & 0x15) | (op & 3) << 4;
    gpuasc::trace(gpuasc::Kind::config, PIPE_S, site, 0xff);
}
