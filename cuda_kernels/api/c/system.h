// Which core this is, its start-up, and its view of GM through and around the DCache.
#pragma once

#include "cuda_kernels/api/c/mode.h"

GPUASC_INLINE int64_t asc_get_block_idx() { return gpuasc::core().block; }
#if GPUASC_LOADED
GPUASC_INLINE int64_t asc_get_block_num() { return gpuasc::launch().cores >> gpuasc::core().tensors.paired; }
#else
GPUASC_INLINE int64_t asc_get_block_num() { return gpuasc::launch().cores; }
#endif

GPUASC_INLINE void asc_init(GPUASC_SITE) {
    gpuasc::set_mode(0, site);
    if (GPUASC_CHIP_STORE_CONFIG_VERSION == 2) gpuasc::core().registers.config = 0x24;
}

namespace gpuasc {

template <class T> GPUASC_INLINE constexpr void require_uncached_access() {
    static_assert(GPUASC_CHIP_UNCACHED_ACCESS || sizeof(T) == 0,
                  GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no asc_load_dev or asc_store_dev");
    static_assert(GPUASC_CHIP_UNCACHED_FLOATS || !is_float<T>,
                  GPUASC_CHIP_LACKS "asc_load_dev and asc_store_dev take integers only");
}

// Engines have no DCache: every access goes to GM, and a write-back only has to order them. 0 means every line.
GPUASC_INLINE void write_back(uint64_t address, Site site) {
    hw::full_fence();
    trace(Kind::dcci, scalar_pipe, site, address);
}

template <class P> GPUASC_INLINE uint64_t address_of(P p) { return uint64_t(p); }
template <class T> GPUASC_INLINE uint64_t address_of(Pointer<T, Space::gm> p) {
    return uint64_t(p.base) + p.at * sizeof(T);
}

}  // namespace gpuasc

template <class P> GPUASC_INLINE gpuasc::ElementOf<P> asc_load_dev(P addr, GPUASC_SITE) {
    gpuasc::require_uncached_access<gpuasc::ElementOf<P>>();
    return gpuasc::load<true>(gpuasc::bound<gpuasc::Space::gm>(addr, site), site);
}

template <class P> GPUASC_INLINE void asc_store_dev(P addr, gpuasc::ElementOf<P> value, GPUASC_SITE) {
    gpuasc::require_uncached_access<gpuasc::ElementOf<P>>();
    gpuasc::store<true>(gpuasc::bound<gpuasc::Space::gm>(addr, site), value, site);
}

#if !GPUASC_THREADS  // or api/simt/sync.h has it
template <class P> GPUASC_INLINE void asc_dcci_single(P p, GPUASC_SITE) {
    gpuasc::write_back(gpuasc::address_of(p) | 1, site);
}
#endif
GPUASC_INLINE void asc_dcci_entire_out(GPUASC_SITE) { gpuasc::write_back(0, site); }
GPUASC_INLINE void asc_dcci_entire_all(GPUASC_SITE) { gpuasc::write_back(0, site); }
GPUASC_INLINE void asc_dcci_entire_atomic(GPUASC_SITE) { gpuasc::write_back(0, site); }
