// Comes before the device half of a user's source: the rest of the API, and what the rewritten text calls.
#pragma once

#include "c_api/asc_simd.h"
#include "cuda_kernels/api/c/vector.h"
#include "cuda_kernels/api/flat_arrays.h"
#include "cuda_kernels/api/registers/vf_call.h"
#include "cuda_kernels/api/variables.h"
#include "cuda_kernels/core/notices.h"
#include "cuda_kernels/core/print.h"

#ifdef __CUDACC_RTC__
#include "cuda_kernels/engines/cuda/nvrtc_std.h"
#endif

#include "cuda_kernels/api/builtins.h"

#if GPUASC_THREADS
#include "cuda_kernels/api/simt/atomic.h"
#include "cuda_kernels/api/simt/sync.h"
#endif

namespace gpuasc {

constexpr uint32_t dynamic_declaration = 0, manual_declaration = 1;

// The first statement of every kernel.
GPUASC_INLINE void start_core(bool paired) {
    TensorState& mine = core().tensors;
    mine = {{~uint64_t(0), ~uint64_t(0)}, 0, nullptr, reinterpret_cast<uint8_t*>(ub_block)};
    mine.scale.raw = 0x3c00;
    mine.paired = paired;
}

GPUASC_INLINE void use_tables(const Region* tables) { core().tensors.tables = tables; }

// The cache of SIMT threads needs the end of UB. Tensors that are placed by their address are trusted to leave it.
GPUASC_INLINE void require_room_for_threads(Site site) {
    const UbArray* const arrays = reinterpret_cast<const UbArray*>(ub_start());
    const bool has_arrays = core().ub_arrays != 0 && arrays[0].declaration != manual_declaration;
    const uint64_t total = has_arrays ? arrays[core().ub_arrays - 1].total : core().tensors.buffers_end;
    const uint64_t most = GPUASC_CHIP_UB_BYTES_WITH_THREADS;
    if (total > most) fail(Fault::no_room_for_simt_cache, site, "", total, most);
}

// Finds the array, or else appends it. One that `overlays` keeps what earlier arrays have left in its place.
GPUASC_INLINE char* place_ub(uint32_t declaration, const char* function, uint64_t bytes, bool overlays, Site site) {
    UbArray* const arrays = reinterpret_cast<UbArray*>(ub_start());
    uint32_t& count = core().ub_arrays;
    for (uint32_t i = 0; i < count; ++i) {
        if (arrays[i].declaration == declaration && arrays[i].function == function)
            return ub_start() + arrays[i].offset;
    }
    const uint64_t before = count ? arrays[count - 1].total : 0, total = before + whole_blocks(bytes);
    const bool manual =
        count != 0 && (declaration == manual_declaration || arrays[0].declaration == manual_declaration);
    if (manual) fail(Fault::unsupported, site, "LocalTensor and asc_get_phy_buf_addr cannot be mixed with UB arrays");
    if (total > ASC_UB_SIZE) fail(Fault::ub_full, site, "", total, ASC_UB_SIZE);
    require_range("the number of UB arrays", count + 1, 1, most_ub_arrays, site);
    const uint32_t offset = most_ub_arrays * sizeof(UbArray) + before + count * ub_block;
    arrays[count] = {declaration, function, offset, uint32_t(bytes), total};
    if (GPUASC_THREADS) hw::fence();  // on a GPU, other threads may be reading the table
    ++count;
#if GPUASC_THREADS
    if (!overlays) core().tensors.overlay.kept = count;
    if (in_thread()) require_room_for_threads(site);
#endif
    const uint32_t fresh = overlays && core().ub_used > offset ? core().ub_used : offset;
    const uint32_t end = offset + (declaration == manual_declaration ? 0 : whole_blocks(bytes));
    if (fresh <= end) poison_ub(ub_start() + fresh, end - fresh);
    if (declaration != manual_declaration) GPUASC_FOLLOW(label, ub_start() + offset, bytes, site);
    return ub_start() + offset;
}

#if GPUASC_THREADS
// The first array that a vector function's threads declare displaces those of the last such function.
GPUASC_INLINE char* place_with_threads(uint32_t declaration, const char* function, uint64_t bytes, Site site) {
    Overlay& overlay = core().tensors.overlay;
    const bool overlays = in_thread() && declaration > manual_declaration;
    if (overlays && overlay.owner != overlay.running) {
        overlay.owner = overlay.running;
        core().ub_arrays = overlay.kept;
        // The dynamic array outlives the function, so it must lie below.
        if (launch().dynamic_ub != 0) place_ub(dynamic_declaration, nullptr, launch().dynamic_ub, false, site);
    }
    return place_ub(declaration, function, bytes, overlays, site);
}
#endif

GPUASC_INLINE char* declare_ub(uint32_t declaration, const char* function, uint64_t bytes, Site site) {
#if !GPUASC_THREADS
    return place_ub(declaration, function, bytes, false, site);
#elif defined(__CUDACC_RTC__)
    return place_in_turn(declaration, function, [=] { return place_with_threads(declaration, function, bytes, site); });
#else
    return place_with_threads(declaration, function, bytes, site);
#endif
}

// The start of UB for a kernel that lays it out by addresses, as one array. This much of it is made ready.
GPUASC_INLINE char* manual_ub(uint64_t used_bytes, Site site) {
    char* const start = declare_ub(manual_declaration, nullptr, ASC_UB_SIZE, site);
    use_ub(start + used_bytes);
    return start;
}

// `__ubuf__ T a[N];` becomes `T (&a)[N] = UbDeclaration{number, function, here()};`.
struct UbDeclaration {
    uint32_t number;
    const char* function;
    Site site;

    template <class T> GPUASC_INLINE operator T&() const {
        static_assert(sizeof(T) <= ASC_UB_SIZE, "this array is larger than the chip's UB");
        return *reinterpret_cast<T*>(declare_ub(number, function, sizeof(T), site));
    }
};

// `extern __ubuf__ T a[];` becomes `T* const a = DynamicUb{here()};`.
struct DynamicUb {
    Site site;

    template <class T> GPUASC_INLINE operator T*() const {
        return reinterpret_cast<T*>(declare_ub(dynamic_declaration, nullptr, launch().dynamic_ub, site));
    }
};

[[noreturn]] GPUASC_INLINE void assertion_failed(const char* condition, const char* file, int line, const char*) {
    fail(Fault::assertion, {file, line}, condition);
}

template <int64_t (*read)()> struct BuiltinVariable {
    GPUASC_INLINE operator int64_t() const { return read(); }
};

template <class Signature> using FunctionPointer = Signature*;

// CTRL[48] is 0 for saturation.
constexpr int ctrl_no_saturation = 48;
constexpr uint64_t ctrl_default = 0x1000000000000008;

GPUASC_INLINE void set_saturation(bool on, Site site) {
    core().registers.saturate = on;
    track_setting(Setting::saturation, on == bool(launch().saturate) && core().tensors.changed_control == 0, site);
}

}  // namespace gpuasc

// A block is a group of one or two vector cores. asc_get_block_idx numbers the cores, and these the groups.
GPUASC_INLINE int64_t get_block_idx() { return asc_get_block_idx() >> gpuasc::core().tensors.paired; }
GPUASC_INLINE int64_t get_block_num() { return asc_get_block_num(); }
GPUASC_INLINE int64_t asc_get_sub_block_id() { return asc_get_block_idx() & gpuasc::core().tensors.paired; }
GPUASC_INLINE int64_t asc_get_sub_block_num() { return 1 + gpuasc::core().tensors.paired; }
GPUASC_INLINE int64_t get_subblockid() { return asc_get_sub_block_id(); }
GPUASC_INLINE int64_t get_subblockdim() { return asc_get_sub_block_num(); }

constexpr gpuasc::BuiltinVariable<get_block_idx> block_idx = {};
constexpr gpuasc::BuiltinVariable<get_block_num> block_num = {};

GPUASC_INLINE uint64_t asc_get_phy_buf_addr(uint64_t offset, GPUASC_SITE) {
    char* const start = gpuasc::manual_ub(ASC_UB_SIZE, site);  // a GPU cannot see how far plain accesses go
    GPUASC_FOLLOW(expose, start, ASC_UB_SIZE, site);
    return uint64_t(start) + offset;
}

template <class T> GPUASC_INLINE void asc_ub_dcci_single(T*) {}  // UB is never cached
GPUASC_INLINE void asc_dcci_entire_ub() {}

// Of CTRL, the saturation bits 48, 59 and 60 and the DMA mode in bits 10:6 are emulated.
GPUASC_INLINE int64_t asc_get_ctrl() {
    const gpuasc::Registers& mine = gpuasc::core().registers;
    const uint64_t changed = uint64_t(gpuasc::core().tensors.changed_control) << gpuasc::ctrl_casts_wrap;
    return (gpuasc::ctrl_default ^ changed) | uint64_t(!mine.saturate) << gpuasc::ctrl_no_saturation |
           uint64_t(mine.mode) << 6;
}

GPUASC_INLINE void asc_set_ctrl(uint64_t config, GPUASC_SITE) {
    using namespace gpuasc;
    const uint64_t emulated =
        uint64_t(1) << ctrl_no_saturation | uint64_t(3) << ctrl_casts_wrap | 31 << 6 | ctrl_default;
    if (config & ~emulated) fail(Fault::unsupported, site, "of CTRL, only bits 48, 59, 60 and 10:6 can be changed");
    core().tensors.changed_control = (config ^ ctrl_default) >> ctrl_casts_wrap;
    set_saturation(!(config >> ctrl_no_saturation & 1), site);
    set_mode(config >> 6 & 31, site);
}

template <bool able = GPUASC_CHIP_SATURATION_FLAG>
GPUASC_INLINE bool asc_get_saturation_flag(asc_saturation_mode mode) {
    static_assert(able, GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no saturation flag calls; use asc_set_ctrl");
    if (mode == asc_saturation_mode::CAST) return !gpuasc::casts_wrap();
    return mode == asc_saturation_mode::FLOAT ? gpuasc::core().registers.saturate : mode != asc_saturation_mode::INT;
}

template <bool able = GPUASC_CHIP_SATURATION_FLAG>
GPUASC_INLINE void asc_set_saturation_flag(asc_saturation_mode mode, bool enable, GPUASC_SITE) {
    const uint64_t bit = uint64_t(1) << int(mode);  // which is 0 for saturation
    if (mode == asc_saturation_mode::FLOAT) gpuasc::set_saturation(enable, site);
    if (mode == asc_saturation_mode::CAST) asc_set_ctrl(enable ? asc_get_ctrl() & ~bit : asc_get_ctrl() | bit, site);
    if (enable != asc_get_saturation_flag<able>(mode)) {
        gpuasc::fail(gpuasc::Fault::unsupported, site, "only the saturation modes FLOAT and CAST can be changed");
    }
}
