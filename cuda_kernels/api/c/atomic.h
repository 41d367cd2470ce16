// Scalar atomics, and the store-atomic configuration.
#pragma once

#include "cuda_kernels/api/c/dialect.h"

namespace gpuasc {

template <Op op, class T> constexpr bool has_scalar_atomic = false;
#define GPUASC_EXISTS(name, op, T) template <> inline constexpr bool has_scalar_atomic<Op::op, T> = true;
GPUASC_SCALAR_ATOMICS(GPUASC_EXISTS)

template <Op op, class T> GPUASC_INLINE constexpr void require_scalar_atomic() {
    static_assert(GPUASC_CHIP_SCALAR_ATOMICS || sizeof(T) == 0,
                  GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no scalar atomics");
    static_assert(sizeof(T) >= 4 && !same<T, double>,
                  GPUASC_CHIP_LACKS "scalar atomics take 32- and 64-bit integers and float");
    static_assert(has_scalar_atomic<op, float> || !is_float<T>,
                  GPUASC_CHIP_LACKS "this scalar atomic takes integers only");
    if constexpr (!has_scalar_atomic<op, int32_t> && !is_float<T>)
        static_assert(T(-1) > 0, GPUASC_CHIP_LACKS "inc and dec take unsigned integers only");
}

// The generic machine has one register for the mode and the configuration; the real chips have two.
GPUASC_INLINE uint8_t& store_atomic_config() {
    return GPUASC_CHIP_STORE_CONFIG_IS_MODE ? core().registers.mode : core().registers.config;
}

}  // namespace gpuasc

#if !GPUASC_THREADS  // or api/simt/atomic.h has these
#define GPUASC_SCALAR_ATOMIC(name, op)                                                                                 \
    template <class P, class T = gpuasc::ElementOf<P>>                                                                 \
    GPUASC_INLINE T name(P address, gpuasc::ElementOf<P> val, GPUASC_SITE) {                                           \
        gpuasc::require_scalar_atomic<gpuasc::Op::op, T>();                                                            \
        return gpuasc::scalar_atomic<gpuasc::Op::op>(gpuasc::bound<gpuasc::Space::gm>(address, site), val, T(), site); \
    }

GPUASC_ONE_OPERAND_ATOMICS(GPUASC_SCALAR_ATOMIC)

template <class P, class T = gpuasc::ElementOf<P>>
GPUASC_INLINE T asc_atomic_cas(P address, gpuasc::ElementOf<P> compare, gpuasc::ElementOf<P> val, GPUASC_SITE) {
    gpuasc::require_scalar_atomic<gpuasc::Op::cas, T>();
    return gpuasc::scalar_atomic<gpuasc::Op::cas>(gpuasc::bound<gpuasc::Space::gm>(address, site), val, compare, site);
}
#endif

GPUASC_INLINE void asc_get_store_atomic_config(asc_store_atomic_config& config) {
    config.config = gpuasc::store_atomic_config();
}

template <int version = GPUASC_CHIP_STORE_CONFIG_VERSION>
GPUASC_INLINE void asc_set_store_atomic_config_v1(uint16_t type, uint16_t op, GPUASC_SITE) {
    static_assert(version == 1, GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no asc_set_store_atomic_config_v1; use _v2");
    gpuasc::store_atomic_config() = (type & 7) | (op & 3) << 3;
    gpuasc::trace(gpuasc::Kind::config, PIPE_S, site, gpuasc::store_atomic_config());
}

// The mask is 0x15 in the vendor's code too, although 15 was probably meant.
template <int version = GPUASC_CHIP_STORE_CONFIG_VERSION>
GPUASC_INLINE void asc_set_store_atomic_config_v2(uint16_t type, uint16_t op, GPUASC_SITE) {
    static_assert(version == 2, GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no asc_set_store_atomic_config_v2; use _v1");
    gpuasc::store_atomic_config() = (type & 0x15) | (op & 3) << 4;
    gpuasc::trace(gpuasc::Kind::config, PIPE_S, site, 0xff);
}
