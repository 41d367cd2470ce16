// Loads and stores of registers.
#pragma once

#include "cuda_kernels/api/registers/types.h"

namespace gpuasc::registers {

constexpr Distribution distribution_of(LoadDist dist) {
    // clang-format off
    constexpr Distribution rows[] = {  // bytes, size, step, spacing, repeats
        {256},                                                               // NORM
        {1, 1, 0, 256, true}, {2, 2, 0, 256, true}, {4, 4, 0, 256, true},    // BRC
        {128, 1, 1, 2, true}, {128, 2, 2, 4, true},                          // US
        {512, 1, 2, 1}, {512, 2, 4, 2},                                      // DS
        {128, 1, 1, 2}, {128, 2, 2, 4}, {128, 4, 4, 8}, {64, 1, 1, 4},       // UNPACK and UNPACK4
        {32, 32, 0, 256, true},                                              // BLK
        {16, 2, 2, 32, true}, {32, 4, 4, 32, true},                          // E2B
    };
    // clang-format on
    return rows[int(dist)];
}

// The width of the lanes that a distribution is for, and how much of each it stores.
struct Packing {
    int lane, stored;
};

constexpr Packing packing_of(StoreDist dist, int size) {
    const Packing rows[] = {{size, size}, {1, 1}, {2, 2}, {4, 4}, {2, 1}, {4, 2},
                            {8, 4},       {4, 1}, {1, 1}, {2, 2}, {4, 4}};
    return rows[int(dist)];
}

template <class T> GPUASC_INLINE T* moved(T* address, int64_t bytes) { return (T*)(uintptr_t(address) + bytes); }

// The address of this access. With POST_MODE_UPDATE the pointer moves on after it, and otherwise the step is an offset.
template <PostLiteral mode, class T> GPUASC_INLINE T* stepped(T*& address, int64_t bytes) {
    T *const before = address, *const after = moved(address, bytes);
    if (mode == PostLiteral::POST_MODE_NORMAL) return after;
    return address = after, before;
}

template <LoadDist dist, class R> GPUASC_INLINE void load_one(R& dst, const void* address, Site site) {
    static_assert(dist < LoadDist::DIST_DINTLV_B8, "unsupported: DIST_DINTLV with one register; it fills two");
    static_assert(R::REG_NUM == 1 || dist == LoadDist::DIST_NORM, "unsupported: RegTraitNumTwo without DIST_NORM");
    constexpr Distribution distribution = distribution_of(dist);
    load(vector(dst), address, distribution, site);
}

template <LoadDist dist, class R> GPUASC_INLINE void load_two(R& even, R& odd, const void* address, Site site) {
    static_assert(dist >= LoadDist::DIST_DINTLV_B8 && R::REG_NUM == 1,
                  "unsupported: a load of two registers without DIST_DINTLV");
    constexpr int size = 1 << (int(dist) - int(LoadDist::DIST_DINTLV_B8));
    load_alternating(lanes_in<size>(even.reg[0]), vector(odd), address, site);
}

template <StoreDist dist, class R>
GPUASC_INLINE void store_one(void* address, const R& src, const MaskReg& mask, Site site) {
    static_assert(dist < StoreDist::DIST_INTLV_B8, "unsupported: DIST_INTLV with one register; it takes two");
    static_assert(R::REG_NUM == 1 || dist == StoreDist::DIST_NORM, "unsupported: RegTraitNumTwo without DIST_NORM");
    constexpr Packing packing = packing_of(dist, sizeof(ElementIn<R>));
    const Vector lanes = R::REG_NUM == 2 ? vector(src) : lanes_in<packing.lane>(src.reg[0]);
    if (dist >= StoreDist::DIST_FIRST_ELEMENT_B8) store_first_bytes(address, lanes, packing.stored, nullptr, site);
    else store(address, lanes, packing.stored, mask.bits, site);
}

template <StoreDist dist, class R> GPUASC_INLINE void store_two(void* address, const R& even, const R& odd, Site site) {
    static_assert(dist >= StoreDist::DIST_INTLV_B8 && R::REG_NUM == 1,
                  "unsupported: a store of two registers without DIST_INTLV");
    constexpr int size = 1 << (int(dist) - int(StoreDist::DIST_INTLV_B8));
    store_alternating(address, lanes_in<size>(even.reg[0]), vector(odd), site);
}

constexpr int mask_bytes(MaskDist dist) {
    return dist == MaskDist::DIST_NORM ? 32 : dist == MaskDist::DIST_US ? 16 : 64;
}

}  // namespace gpuasc::registers

namespace AscendC::Reg {

#include "cuda_kernels/api/registers/transfer_forms.h"

// The same calls, under their older names.
#define LoadAlign DataCopy
#define StoreAlign DataCopy
#define LoadUnAlignPre DataCopyUnAlignPre
#define LoadUnAlign DataCopyUnAlign
#define StoreUnAlign DataCopyUnAlign
#define StoreUnAlignPost DataCopyUnAlignPost
#define Gather DataCopyGather
#define GatherB DataCopyGatherB
#define Scatter DataCopyScatter
#include "cuda_kernels/api/registers/transfer_forms.h"
#undef LoadAlign
#undef StoreAlign
#undef LoadUnAlignPre
#undef LoadUnAlign
#undef StoreUnAlign
#undef StoreUnAlignPost
#undef Gather
#undef GatherB
#undef Scatter

// At any address, with no staging register.
template <class T = DefaultType, class R> GPUASC_INLINE void Load(R& dst, T* address, GPUASC_SITE) {
    gpuasc::registers::load_unaligned(gpuasc::registers::vector(dst), address, nullptr, site);
}
template <class T = DefaultType, class R>
GPUASC_INLINE void Store(T* address, const R& src, uint32_t count, GPUASC_SITE) {
    gpuasc::registers::store_first_bytes(address, gpuasc::registers::vector(src), count * sizeof(T), nullptr, site);
}
template <class T = DefaultType, class R> GPUASC_INLINE void Store(T* address, const R& src, GPUASC_SITE) {
    Store(address, src, R::REG_NUM * GetVecLen() / sizeof(T), site);
}

template <MemType earlier, MemType later> GPUASC_INLINE void LocalMemBar() {
    constexpr bool after_stores = earlier == MemType::VEC_STORE || earlier == MemType::VEC_ALL;
    constexpr bool before_loads = later == MemType::VEC_LOAD || later == MemType::VEC_ALL;
    if (after_stores && before_loads) gpuasc::VectorFunction::finish_stores();
}

}  // namespace AscendC::Reg
