// Shuffles, votes and reductions. Each acts on the lanes that are active at the call.
#pragma once

#include "cuda_kernels/api/c/dialect.h"
#include "cuda_kernels/core/threads.h"

namespace gpuasc {

GPUASC_INLINE uint32_t lane_number(Site site) {
    return require_thread("a warp call", site), thread_number() % warp_size;
}
GPUASC_INLINE Warp vote(bool yes, Site site) { return require_thread("a warp call", site), Warp(yes, site); }

// `source` counts from the start of the lane's own group of `width`. Outside the group, the lane keeps its value.
template <class T> GPUASC_INLINE T shuffle(T value, int64_t source, uint32_t width, Site site) {
    static_assert(sizeof(T) <= 8 && !same<T, double>,
                  GPUASC_CHIP_LACKS "a shuffle takes integers, float and 16-bit floats");
    const uint32_t lane = thread_number() % warp_size;
    const uint32_t from = uint64_t(source) < width ? (lane & -width) + uint32_t(source) : lane;
    const Warp warp(bits(value), site);
    Bits<T> result = Bits<T>(warp.value_of(from));
    if (following() && !(warp.active() >> from & 1))
        GPUASC_FOLLOW(unreliable, &result, sizeof(T), Unreliable::inactive_lane, site);
    return bit_cast<T>(result);
}

GPUASC_INLINE int64_t place_in_group(int32_t width, Site site) {
    if (width < 1 || width > 32 || (width & (width - 1)) != 0)
        fail(Fault::misuse, site, "the width of a shuffle must be 1, 2, 4, 8, 16 or 32");
    return lane_number(site) & (width - 1);
}

// A binary tree, in which neighbours are joined first. Lanes that are not active are left out.
template <Op op, class T> GPUASC_INLINE T reduce_warp(T value, Site site) {
    static_assert(same<T, int32_t> || same<T, uint32_t> || same<T, float> || same<T, half>,
                  GPUASC_CHIP_LACKS "a warp reduction takes int32_t, uint32_t, float and half");
    require_thread("a warp call", site);
    const Warp warp(bits(value), site);
    uint32_t present = warp.active();
    T parts[warp_size];
    for (uint32_t lane = 0; lane < warp_size; ++lane) parts[lane] = bit_cast<T>(Bits<T>(warp.value_of(lane)));
    for (uint32_t distance = 1; distance < warp_size; distance *= 2) {
        for (uint32_t lane = 0; lane < warp_size; lane += 2 * distance) {
            if (!(present >> (lane + distance) & 1)) continue;
            parts[lane] =
                present >> lane & 1 ? combine<op>(parts[lane], parts[lane + distance]) : parts[lane + distance];
            present |= 1u << lane;
        }
    }
    return parts[0];
}

}  // namespace gpuasc

GPUASC_INLINE int32_t laneid(GPUASC_SITE) { return gpuasc::lane_number(site); }
GPUASC_INLINE int32_t lanemask_eq(GPUASC_SITE) { return 1u << laneid(site); }
GPUASC_INLINE int32_t lanemask_ge(GPUASC_SITE) { return ~0u << laneid(site); }
GPUASC_INLINE int32_t lanemask_gt(GPUASC_SITE) { return ~1u << laneid(site); }
GPUASC_INLINE int32_t lanemask_le(GPUASC_SITE) { return ~lanemask_gt(site); }
GPUASC_INLINE int32_t lanemask_lt(GPUASC_SITE) { return ~lanemask_ge(site); }

GPUASC_INLINE uint32_t asc_activemask(GPUASC_SITE) { return gpuasc::vote(true, site).active(); }
GPUASC_INLINE uint32_t asc_ballot(int32_t predicate, GPUASC_SITE) { return gpuasc::vote(predicate, site).ballot(); }
GPUASC_INLINE int32_t asc_any(int32_t predicate, GPUASC_SITE) { return asc_ballot(predicate, site) != 0; }
GPUASC_INLINE int32_t asc_all(int32_t predicate, GPUASC_SITE) { return asc_ballot(!predicate, site) == 0; }

template <class T> GPUASC_INLINE T asc_shfl(T var, int32_t src_lane, int32_t width = 32, GPUASC_SITE) {
    gpuasc::place_in_group(width, site);
    return gpuasc::shuffle(var, src_lane & (width - 1), width, site);
}
template <class T> GPUASC_INLINE T asc_shfl_up(T var, uint32_t delta, int32_t width = 32, GPUASC_SITE) {
    return gpuasc::shuffle(var, gpuasc::place_in_group(width, site) - delta, width, site);
}
template <class T> GPUASC_INLINE T asc_shfl_down(T var, uint32_t delta, int32_t width = 32, GPUASC_SITE) {
    return gpuasc::shuffle(var, gpuasc::place_in_group(width, site) + delta, width, site);
}
template <class T> GPUASC_INLINE T asc_shfl_xor(T var, int32_t lane_mask, int32_t width = 32, GPUASC_SITE) {
    return gpuasc::shuffle(var, gpuasc::place_in_group(width, site) ^ lane_mask, width, site);
}

template <class T> GPUASC_INLINE T asc_reduce_add(T val, GPUASC_SITE) {
    return gpuasc::reduce_warp<gpuasc::Op::add>(val, site);
}
template <class T> GPUASC_INLINE T asc_reduce_max(T val, GPUASC_SITE) {
    return gpuasc::reduce_warp<gpuasc::Op::max>(val, site);
}
template <class T> GPUASC_INLINE T asc_reduce_min(T val, GPUASC_SITE) {
    return gpuasc::reduce_warp<gpuasc::Op::min>(val, site);
}
