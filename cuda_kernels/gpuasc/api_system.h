// Which core this is, its start-up, and its view of GM through and around the DCache.
#pragma once

#include "gpuasc/dialect.h"

GPUASC_INLINE int64_t asc_get_block_idx() { return gpuasc::core().block; }
GPUASC_INLINE int64_t asc_get_block_num() { return gpuasc::launch().cores; }

GPUASC_INLINE void asc_init() {
    gpuasc::core().registers.mode = 0;
    if (GPUASC_CHIP == 3510) gpuasc::core().registers.config = 0x24;
}

namespace gpuasc {

template <class T> GPUASC_INLINE constexpr void require_uncached_access() {
    static_assert(GPUASC_CHIP != 2201 || sizeof(T) == 0, "unsupported: dav-2201 has no asc_load_dev or asc_store_dev");
    static_assert(GPUASC_CHIP == 0 || !is_float<T>, "unsupported: asc_load_dev and asc_store_dev take integers only");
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

// Engines have no DCache: every access goes to GM, and a write-back only has to order them.
template <class P> GPUASC_INLINE void asc_dcci_single(P) { gpuasc::hw::full_fence(); }
GPUASC_INLINE void asc_dcci_entire_out() { gpuasc::hw::full_fence(); }
GPUASC_INLINE void asc_dcci_entire_all() { gpuasc::hw::full_fence(); }
GPUASC_INLINE void asc_dcci_entire_atomic() { gpuasc::hw::full_fence(); }
