// The forms of the loads and stores. transfers.h includes this twice, once for each set of names, so it has no guard.
// Steps are in elements, unless they say otherwise.
// No template parameter may have a default that depends on another, or NVRTC gives faults the line of this file.

#define GPUASC_POST_STEP(bytes) gpuasc::registers::stepped<mode>(address, bytes)
#define GPUASC_AT_OFFSET gpuasc::registers::moved(address, offset.bytes)
#define GPUASC_VECTOR(x) gpuasc::registers::vector(x)

// Aligned loads.
template <class T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, class R>
GPUASC_INLINE void LoadAlign(R& dst, T* address, AddrReg offset = {}, GPUASC_SITE) {
    gpuasc::registers::load_one<dist>(dst, GPUASC_AT_OFFSET, site);
}
template <class T = DefaultType, PostLiteral mode, LoadDist dist = LoadDist::DIST_NORM, class R>
GPUASC_INLINE void LoadAlign(R& dst, T*& address, int32_t step, GPUASC_SITE) {
    gpuasc::registers::load_one<dist>(dst, GPUASC_POST_STEP(step * sizeof(T)), site);
}
template <class T = DefaultType, LoadDist dist, class R>
GPUASC_INLINE void LoadAlign(R& even, R& odd, T* address, AddrReg offset = {}, GPUASC_SITE) {
    gpuasc::registers::load_two<dist>(even, odd, GPUASC_AT_OFFSET, site);
}
template <class T = DefaultType, PostLiteral mode, LoadDist dist, class R>
GPUASC_INLINE void LoadAlign(R& even, R& odd, T*& address, int32_t step, GPUASC_SITE) {
    gpuasc::registers::load_two<dist>(even, odd, GPUASC_POST_STEP(step * sizeof(T)), site);
}

// Aligned stores.
template <class T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, class R>
GPUASC_INLINE void StoreAlign(T* address, const R& src, GPUASC_MASK) {
    gpuasc::registers::store_one<dist>(address, src, mask, site);
}
template <class T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, class R>
GPUASC_INLINE void StoreAlign(T* address, const R& src, AddrReg offset, GPUASC_MASK) {
    gpuasc::registers::store_one<dist>(GPUASC_AT_OFFSET, src, mask, site);
}
template <class T = DefaultType, PostLiteral mode, StoreDist dist = StoreDist::DIST_NORM, class R>
GPUASC_INLINE void StoreAlign(T*& address, const R& src, int32_t step, GPUASC_MASK) {
    gpuasc::registers::store_one<dist>(GPUASC_POST_STEP(step * sizeof(T)), src, mask, site);
}
// These two ignore their mask.
template <class T = DefaultType, StoreDist dist, class R>
GPUASC_INLINE void StoreAlign(T* address, const R& even, const R& odd, GPUASC_MASK) {
    gpuasc::registers::store_two<dist>(address, even, odd, site);
}
template <class T = DefaultType, StoreDist dist, class R>
GPUASC_INLINE void StoreAlign(T* address, const R& even, const R& odd, AddrReg offset, GPUASC_MASK) {
    gpuasc::registers::store_two<dist>(GPUASC_AT_OFFSET, even, odd, site);
}

// Block by block. The stride and the step are in blocks.
template <class T = DefaultType, DataCopyMode, class R>
GPUASC_INLINE void LoadAlign(R& dst, T* address, uint32_t stride, GPUASC_MASK) {
    gpuasc::registers::load_blocks(GPUASC_VECTOR(dst), address, nullptr, stride, mask.bits, site);
}
template <class T = DefaultType, DataCopyMode, PostLiteral mode, class R>
GPUASC_INLINE void LoadAlign(R& dst, T*& address, uint32_t stride, int32_t step, GPUASC_MASK) {
    gpuasc::registers::load_blocks(GPUASC_VECTOR(dst), GPUASC_POST_STEP(32 * step), nullptr, stride, mask.bits, site);
}
template <class T = DefaultType, DataCopyMode, class R>
GPUASC_INLINE void StoreAlign(T* address, const R& src, uint32_t stride, GPUASC_MASK) {
    gpuasc::registers::store_blocks(address, GPUASC_VECTOR(src), stride, mask.bits, site);
}
template <class T = DefaultType, DataCopyMode, PostLiteral mode, class R>
GPUASC_INLINE void StoreAlign(T*& address, const R& src, uint32_t stride, int32_t step, GPUASC_MASK) {
    gpuasc::registers::store_blocks(GPUASC_POST_STEP(32 * step), GPUASC_VECTOR(src), stride, mask.bits, site);
}

// Masks. The step is in bytes.
template <class T, MaskDist dist = MaskDist::DIST_NORM>
GPUASC_INLINE void LoadAlign(MaskReg& mask, T* address, AddrReg offset = {}, GPUASC_SITE) {
    gpuasc::registers::load_mask(mask.bits, GPUASC_AT_OFFSET, gpuasc::registers::mask_bytes(dist), site);
}
template <class T, PostLiteral mode, MaskDist dist = MaskDist::DIST_NORM>
GPUASC_INLINE void LoadAlign(MaskReg& mask, T*& address, int32_t step, GPUASC_SITE) {
    gpuasc::registers::load_mask(mask.bits, GPUASC_POST_STEP(step), gpuasc::registers::mask_bytes(dist), site);
}
template <class T, MaskDist dist = MaskDist::DIST_NORM>
GPUASC_INLINE void StoreAlign(T* address, const MaskReg& mask, AddrReg offset = {}, GPUASC_SITE) {
    gpuasc::registers::store_mask(GPUASC_AT_OFFSET, mask.bits, dist == MaskDist::DIST_PACK ? 2 : 1, nullptr, site);
}
template <class T, PostLiteral mode, MaskDist dist = MaskDist::DIST_NORM>
GPUASC_INLINE void StoreAlign(T*& address, const MaskReg& mask, int32_t step, GPUASC_SITE) {
    StoreAlign<T, dist>(GPUASC_POST_STEP(step), mask, {}, site);
}
template <class T> GPUASC_INLINE void StoreUnAlign(T*& address, const MaskReg& mask, UnalignReg& staging, GPUASC_SITE) {
    constexpr PostLiteral mode = PostLiteral::POST_MODE_UPDATE;
    gpuasc::registers::store_mask(GPUASC_POST_STEP(32 / sizeof(T)), mask.bits, sizeof(T), &staging, site);
}

// Unaligned loads.
template <class T> GPUASC_INLINE void LoadUnAlignPre(UnalignReg& staging, T*, AddrReg = {}) { staging.primed = true; }
template <class T = DefaultType, class R>
GPUASC_INLINE void LoadUnAlign(R& dst, UnalignReg& staging, T* address, AddrReg offset = {}, uint32_t = 0,
                               GPUASC_SITE) {
    gpuasc::registers::load_unaligned(GPUASC_VECTOR(dst), GPUASC_AT_OFFSET, &staging, site);
    staging.primed = true;
}
template <class T = DefaultType, PostLiteral mode = PostLiteral::POST_MODE_UPDATE, class R>
GPUASC_INLINE void LoadUnAlign(R& dst, UnalignReg& staging, T*& address, uint32_t step, GPUASC_SITE) {
    LoadUnAlign(dst, staging, GPUASC_POST_STEP(int32_t(step) * sizeof(T)), {}, 0, site);
}

// Unaligned stores: of `count` elements, of a whole register, and of what Squeeze has just kept.
template <class T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, class R>
GPUASC_INLINE void StoreUnAlign(T*& address, const R& src, UnalignReg& staging, uint32_t count, GPUASC_SITE) {
    gpuasc::registers::store_first_bytes(address, GPUASC_VECTOR(src), count * sizeof(T), &staging, site);
    address += count;
}
template <class T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, class R>
GPUASC_INLINE void StoreUnAlign(T* address, const R& src, UnalignReg& staging, AddrReg offset, GPUASC_SITE) {
    gpuasc::registers::store_first_bytes(GPUASC_AT_OFFSET, GPUASC_VECTOR(src), GetVecLen(), &staging, site);
}
template <class T = DefaultType, PostLiteral mode = PostLiteral::POST_MODE_UPDATE, class R>
GPUASC_INLINE void StoreUnAlign(T* address, const R& src, UnalignReg& staging, GPUASC_SITE) {
    gpuasc::TensorState& mine = gpuasc::core().tensors;
    const uint32_t earlier = mine.squeezed - mine.last_squeezed;
    gpuasc::registers::store_first_bytes(gpuasc::registers::moved(address, earlier), GPUASC_VECTOR(src),
                                         mine.last_squeezed, &staging, site);
    if (mode == PostLiteral::POST_MODE_NORMAL) mine.squeezed = earlier;
    mine.last_squeezed = 0;
}
template <class T, PostLiteral mode = PostLiteral::POST_MODE_UPDATE>
GPUASC_INLINE void StoreUnAlignPost(T*& address, UnalignReg& staging, int32_t step, GPUASC_SITE) {
    gpuasc::registers::flush(staging, site);
    GPUASC_POST_STEP(step * sizeof(T));
}
template <class T> GPUASC_INLINE void StoreUnAlignPost(T*, UnalignReg& staging, AddrReg = {}, GPUASC_SITE) {
    gpuasc::registers::flush(staging, site);
}

// Transfers by index. Gather and Scatter count elements, and GatherB bytes.
template <class = DefaultType, class T, class = DefaultType, class R, class Indices>
GPUASC_INLINE void Gather(R& dst, T* base, const Indices& indices, GPUASC_MASK) {
    static_assert(sizeof(T) <= sizeof(typename R::ActualT), "unsupported: Gather into lanes narrower than its source");
    gpuasc::registers::gather(GPUASC_VECTOR(dst), base, sizeof(T), GPUASC_VECTOR(indices), mask.bits, site);
}
template <class T = DefaultType, class R, class Offsets>
GPUASC_INLINE void GatherB(R& dst, T* base, const Offsets& offsets, GPUASC_MASK) {
    gpuasc::registers::load_blocks(GPUASC_VECTOR(dst), base, offsets.reg, 0, mask.bits, site);
}
template <class T = DefaultType, class = DefaultType, class R, class Indices>
GPUASC_INLINE void Scatter(T* base, const R& src, const Indices& indices, GPUASC_MASK) {
    gpuasc::registers::scatter(base, GPUASC_VECTOR(src), GPUASC_VECTOR(indices), mask.bits, site);
}
