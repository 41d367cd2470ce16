// Barriers, fences, and a thread's accesses through and around the SIMT cache.
#pragma once

#include "cuda_kernels/api/c/dialect.h"
#include "cuda_kernels/core/threads.h"

GPUASC_INLINE void asc_syncthreads(GPUASC_SITE) {
    gpuasc::require_thread("asc_syncthreads", site);
    gpuasc::thread_barrier(site);
}

GPUASC_INLINE void asc_threadfence(GPUASC_SITE) {
    gpuasc::require_thread("asc_threadfence", site);
    gpuasc::thread_fence(gpuasc::Scope::chip, site);
}

GPUASC_INLINE void asc_threadfence_block(GPUASC_SITE) {
    gpuasc::require_thread("asc_threadfence_block", site);
    gpuasc::thread_fence(gpuasc::Scope::block, site);
}

#define GPUASC_THREAD_ACCESSES(load, store, path)                                                              \
    template <class T> GPUASC_INLINE T load(const volatile T* address, GPUASC_SITE) {                          \
        gpuasc::require_thread(#load, site);                                                                   \
        return gpuasc::thread_load(address, gpuasc::CachePath::path, site);                                    \
    }                                                                                                          \
    template <class T> GPUASC_INLINE void store(volatile T* address, gpuasc::ElementOf<T*> val, GPUASC_SITE) { \
        gpuasc::require_thread(#store, site);                                                                  \
        gpuasc::thread_store(address, val, gpuasc::CachePath::path, site);                                     \
    }
GPUASC_THREAD_ACCESSES(asc_ldca, asc_stwt, through)
GPUASC_THREAD_ACCESSES(asc_ldcg, asc_stcg, around)

// As with the atomics, the scalar call has the same name.
template <class P> GPUASC_INLINE void asc_dcci_single(P p, GPUASC_SITE) {
    if (gpuasc::in_thread()) gpuasc::drop_thread_lines(uint64_t(p), site);
    else gpuasc::write_back(uint64_t(p) | 1, site);
}

template <class P> GPUASC_INLINE void asc_dcci_entire(P, GPUASC_SITE) {
    gpuasc::require_thread("asc_dcci_entire", site);
    gpuasc::drop_thread_lines(0, site);
}

GPUASC_INLINE void asc_nop() {}
