// The atomics of the C++ API. They share the C API's state.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"

#define GPUASC_COPY_TYPES "atomic copies take float, half, bfloat16_t, int8_t, int16_t and int32_t"

namespace gpuasc {

template <class T> GPUASC_INLINE void set_mode_for(int op, Site site) {
    constexpr int code = dma_type_code<T>;
    // For some chips the vendor builds any type, and kernels keep such calls behind a plain `if`.
    static_assert(code != 0 || GPUASC_CHIP_CHECKS_COPY_TYPES_LATE, GPUASC_CHIP_LACKS GPUASC_COPY_TYPES);
    if (code == 0) fail(Fault::unsupported, site, GPUASC_COPY_TYPES);
    set_mode(code | op << 3, site);
}

template <class T> GPUASC_INLINE constexpr void require_unsigned_word() {
    static_assert(same<T, uint32_t> || same<T, uint64_t>,
                  GPUASC_CHIP_LACKS "AtomicExch and AtomicCas take uint32_t and uint64_t");
}

}  // namespace gpuasc

namespace AscendC {

#define GPUASC_ATOMICS(Name, op)                                                                            \
    template <class T> GPUASC_INLINE void SetAtomic##Name(GPUASC_SITE) {                                    \
        gpuasc::set_mode_for<T>(int(gpuasc::Op::op), site);                                                 \
    }                                                                                                       \
    template <class T> GPUASC_INLINE T Atomic##Name(T* address, gpuasc::ElementOf<T*> value, GPUASC_SITE) { \
        return asc_atomic_##op(address, value, site);                                                       \
    }
GPUASC_ATOMICS(Add, add)
GPUASC_ATOMICS(Max, max)
GPUASC_ATOMICS(Min, min)

template <class T> GPUASC_INLINE void SetAtomicType(GPUASC_SITE) {
    gpuasc::set_mode_for<T>(gpuasc::core().registers.mode >> 3, site);
}

GPUASC_INLINE void DisableDmaAtomic(GPUASC_SITE) { asc_disable_dma_atomic(site); }
GPUASC_INLINE void SetAtomicNone(GPUASC_SITE) { asc_disable_dma_atomic(site); }

template <class T> GPUASC_INLINE T AtomicExch(T* address, gpuasc::ElementOf<T*> value, GPUASC_SITE) {
    gpuasc::require_unsigned_word<T>();
    return asc_atomic_exch(address, value, site);
}

template <class T>
GPUASC_INLINE T AtomicCas(T* address, gpuasc::ElementOf<T*> compare, gpuasc::ElementOf<T*> value, GPUASC_SITE) {
    gpuasc::require_unsigned_word<T>();
    return asc_atomic_cas(address, compare, value, site);
}

// Unlike the C call, this one exists on every chip, with the codes of version 1.
template <AtomicDtype type, AtomicOp op> GPUASC_INLINE void SetStoreAtomicConfig(GPUASC_SITE) {
    asc_set_store_atomic_config_v1<1>(uint16_t(type), uint16_t(op), site);
}

GPUASC_INLINE void GetStoreAtomicConfig(uint16_t& type, uint16_t& op) {
    const uint8_t config = gpuasc::store_atomic_config();
    type = config & 7, op = config >> (GPUASC_CHIP_STORE_CONFIG_VERSION == 2 ? 4 : 3) & 3;
}

}  // namespace AscendC

GPUASC_INLINE void set_atomic_none(GPUASC_SITE) { asc_disable_dma_atomic(site); }
