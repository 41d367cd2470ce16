// The SIMT API for the device half of a source.
#pragma once

#include "cuda_kernels/api/min_max.h"
#include "cuda_kernels/api/simt/bits.h"
#include "cuda_kernels/api/simt/math.h"
#include "cuda_kernels/api/simt/launch.h"
#include "cuda_kernels/api/simt/warp.h"

// The compiler's own spellings. CUDA has them too, so they get an underscore, here and in the user's text.
GPUASC_INLINE void __syncthreads_(GPUASC_SITE) { asc_syncthreads(site); }
GPUASC_INLINE void __threadfence_(GPUASC_SITE) { asc_threadfence(site); }
GPUASC_INLINE void __threadfence_block_(GPUASC_SITE) { asc_threadfence_block(site); }
GPUASC_INLINE void __builtin_cce_dcci(const void* address, int entire, int, GPUASC_SITE) {
    if (!entire) asc_dcci_single(address, site);
    else if (gpuasc::in_thread()) asc_dcci_entire(address, site);
    else asc_dcci_entire_out(site);
}
template <class T> GPUASC_INLINE T __shfl_(T var, int32_t src_lane, int32_t width = 32, GPUASC_SITE) {
    return asc_shfl(var, src_lane, width, site);
}
