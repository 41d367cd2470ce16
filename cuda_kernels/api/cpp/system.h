// Which core this is, its start-up, its workspace and tiling data, and its DCache.
#pragma once

#include "cuda_kernels/api/cpp/tensor.h"

namespace gpuasc {

GPUASC_INLINE void reset_mask(Site site) {
    TensorState& mine = core().tensors;
    mine.counts = false;
    mine.mask[0] = mine.mask[1] = ~uint64_t(0);
    if (!GPUASC_TRACES || mine.changed_settings == 0) return;
    track_setting(Setting::mask, true, site);
    track_setting(Setting::counter_mode, true, site);
}

// Only the host writes tiling data, so the read is left out of the trace.
GPUASC_NOINLINE void read_tiling(void* to, uint64_t bytes, const void* from, GPUASC_SITE) {
    const volatile char* const data = bound<Space::gm>(static_cast<const char*>(from), site).bytes(bytes, site);
    for (uint64_t at = 0; at < bytes; ++at) static_cast<char*>(to)[at] = data[at];
}

// The bits of CTRL from `low` to `high`.
template <int low, int high> constexpr uint64_t ctrl_field = (~uint64_t(0) >> (63 - high + low)) << low;

}  // namespace gpuasc

#define gpuasc_task_type(...)  // gpuasc/source/hardware.py has read it

template <class... Keys> constexpr bool gpuasc_key_is(uint64_t key, Keys... keys) {
    return ((key == uint64_t(keys)) || ...);
}

// There is no system workspace, so this is an address that only tests for null can use, until a kernel sets one.
GPUASC_INLINE uint8_t* GetSysWorkSpacePtr() { return gpuasc::core().tensors.workspace; }

namespace AscendC {

GPUASC_INLINE int64_t GetBlockIdx() { return asc_get_block_idx(); }
GPUASC_INLINE int64_t GetBlockNum() { return asc_get_block_num(); }
GPUASC_INLINE int64_t GetSubBlockIdx() { return asc_get_sub_block_id(); }
GPUASC_INLINE int64_t GetSubBlockNum() { return asc_get_sub_block_num(); }
GPUASC_INLINE int64_t GetTaskRatio() { return asc_get_sub_block_num(); }
GPUASC_INLINE int64_t GetTaskRation() { return asc_get_sub_block_num(); }

GPUASC_INLINE void InitSocState(GPUASC_SITE) {
    asc_init(site), gpuasc::reset_mask(site);
    for (gpuasc::CopyLoops& loops : gpuasc::core().tensors.loops) loops.on = false;
    gpuasc::track_setting(gpuasc::Setting::loops_out, true, site);
    gpuasc::track_setting(gpuasc::Setting::loops_in, true, site);
}

[[noreturn]] GPUASC_INLINE void Trap(GPUASC_SITE) { gpuasc::fail(gpuasc::Fault::assertion, site, "Trap()"); }

// The vendor's launcher hands a kernel the user's part of the workspace, which is what GetUserWorkspace returns too.
using ::GetSysWorkSpacePtr;
GPUASC_INLINE uint8_t* GetUserWorkspace(uint8_t* workspace) { return workspace; }
GPUASC_INLINE void SetSysWorkspace(uint8_t* workspace) { gpuasc::core().tensors.workspace = workspace; }
GPUASC_INLINE void SetSysWorkspaceForce(uint8_t* workspace) { SetSysWorkspace(workspace); }

template <class T, CacheLine lines, DcciDst target = DcciDst::CACHELINE_OUT>
GPUASC_INLINE void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, GPUASC_SITE) {
    if constexpr (target == DcciDst::CACHELINE_UB) asc_dcci_entire_ub();
    else if constexpr (lines == CacheLine::SINGLE_CACHE_LINE) asc_dcci_single(tensor.GetPhyAddr(), site);
    else asc_dcci_entire_out(site);
}

template <class T, CacheLine lines, DcciDst target>
GPUASC_INLINE void DataCacheCleanAndInvalid(const LocalTensor<T>&, GPUASC_SITE) {
    if (lines == CacheLine::ENTIRE_DATA_CACHE && target != DcciDst::CACHELINE_UB) asc_dcci_entire_out(site);
}

// Hints about speed, which change no result.
template <class T> GPUASC_INLINE void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
GPUASC_INLINE void ICachePreLoad(int64_t) {}

template <class T> GPUASC_INLINE T ReadGmByPassDCache(T* address, GPUASC_SITE) {
    return gpuasc::load<true>(gpuasc::bound<gpuasc::Space::gm>(address, site), site);
}
template <class T> GPUASC_INLINE void WriteGmByPassDCache(T* address, gpuasc::ElementOf<T*> value, GPUASC_SITE) {
    gpuasc::store<true>(gpuasc::bound<gpuasc::Space::gm>(address, site), value, site);
}
template <class T> GPUASC_INLINE T ReadGmBypassDCache(T* address, GPUASC_SITE) {
    return ReadGmByPassDCache(address, site);
}
template <class T> GPUASC_INLINE void WriteGmBypassDCache(T* address, gpuasc::ElementOf<T*> value, GPUASC_SITE) {
    WriteGmByPassDCache(address, value, site);
}

template <int8_t low, int8_t high> GPUASC_INLINE int64_t GetCtrlSpr() {
    return (asc_get_ctrl() & gpuasc::ctrl_field<low, high>) >> low;
}
template <int8_t low, int8_t high> GPUASC_INLINE void SetCtrlSpr(int64_t value, GPUASC_SITE) {
    constexpr uint64_t field = gpuasc::ctrl_field<low, high>;
    asc_set_ctrl((asc_get_ctrl() & ~field) | (uint64_t(value) << low & field), site);
}
// To what the launch started with.
template <int8_t low, int8_t high> GPUASC_INLINE void ResetCtrlSpr(GPUASC_SITE) {
    const uint64_t initial = gpuasc::ctrl_default | uint64_t(!gpuasc::launch().saturate) << gpuasc::ctrl_no_saturation;
    SetCtrlSpr<low, high>(initial >> low, site);
}

template <SaturationMode mode> GPUASC_INLINE bool GetSaturationFlag() {
    return asc_get_saturation_flag<true>(asc_saturation_mode(mode));
}
template <SaturationMode mode> GPUASC_INLINE void SetSaturationFlag(bool enable, GPUASC_SITE) {
    asc_set_saturation_flag<true>(asc_saturation_mode(mode), enable, site);
}

}  // namespace AscendC
