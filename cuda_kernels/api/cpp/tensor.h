// GlobalTensor, LocalTensor and LocalMemAllocator. UB is one flat array here, as on the chip.
#pragma once

#include "cuda_kernels/api/cpp/event_ids.h"
#include "cuda_kernels/api/cpp/parameters.h"
#include "cuda_kernels/core/vector/span.h"

namespace gpuasc {

// One buffer of a queue.
struct QueueBuffer {
    uint32_t address, bytes;
    uint32_t key;  // of its EnQue signals; the next is that of its FreeTensor signals
    uint8_t filler;
    bool taken, freed;  // the second: and the filler has yet to wait for that
    AscendC::TTagType tag;
    QueueFlag when_filled, when_freed;
    bool keeps_flags;  // a queue of depth 0 takes them once, and any other for each signal

    GPUASC_INLINE void await_free(Site site) {
        if (freed) when_freed.trace(Kind::wait, filler, key + 1, site);
        if (!keeps_flags) when_freed.give_back();
        freed = false;
    }
};

template <class T> struct Expression;

constexpr bool is_ub(AscendC::TPosition position) {
    return position >= AscendC::TPosition::VECIN && position <= AscendC::TPosition::VECCALC;
}

GPUASC_NOINLINE Span ub_span(int64_t address, int64_t bytes, Site site) {
    const int64_t end = address + whole_blocks(bytes);
    require_range("the size of a UB buffer", bytes, 0, 0xffffffff, site);
    if (end > ASC_UB_SIZE) fail(Fault::ub_full, site, "", end, ASC_UB_SIZE);
    return {manual_ub(end, site) + address, end - address, 0};
}

// From a pointer or the number that GetPhyAddr gives, which have forgotten their buffer.
template <class Address> GPUASC_INLINE Span span_of(Address address, Site site) {
    const Span all = ub_span(0, ASC_UB_SIZE, site);
    return {all.start, all.bytes, int64_t(uint64_t(address) - uint64_t(all.start))};
}

// Whether a read starts in one of the source's constant __gm__ arrays. It must then end there.
GPUASC_NOINLINE bool in_table(const void* address, int64_t bytes, Site site) {
    for (const Region* table = core().tensors.tables; table && table->base; ++table) {
        if (const uint64_t at = uintptr_t(address) - uintptr_t(table->base); at < table->bytes)
            return require_range("the number of bytes read from this table", bytes, 0, table->bytes - at, site), true;
    }
    return false;
}

// The user's code makes the access, and engines/cpu/hooks.cpp recognises it as a tensor's.
template <class T> GPUASC_INLINE T& referenced(T* element) {
    const void** const latest = core().tensors.referenced;
    if (tracing()) latest[1] = latest[0], latest[0] = element;
    return *element;
}

}  // namespace gpuasc

namespace AscendC {

template <class T> class GlobalTensor {
public:
    using PrimType = T;

    GPUASC_INLINE GlobalTensor() {}

    GPUASC_INLINE void SetGlobalBuffer(T* buffer, uint64_t count = 0) { start = buffer, size = count; }
    GPUASC_INLINE T* GetPhyAddr(uint64_t offset = 0) const { return start + offset; }
    GPUASC_INLINE uint64_t GetSize() const { return size; }
    template <CacheRwMode = CacheRwMode::RW> GPUASC_INLINE void SetL2CacheHint(CacheMode) {}  // L2 is coherent

    GPUASC_INLINE GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(start + offset, size > offset ? size - offset : 0);
        return rest;
    }

    template <class U> GPUASC_INLINE GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> view;
        view.SetGlobalBuffer(reinterpret_cast<U*>(start), size * sizeof(T) / sizeof(U));
        return view;
    }

    GPUASC_INLINE T GetValue(uint64_t offset, GPUASC_SITE) const {
        if (gpuasc::core().tensors.tables && gpuasc::in_table(start + offset, sizeof(T), site)) return start[offset];
        const gpuasc::Call call(true);
        return gpuasc::load<false>(element(offset, site), site);
    }

    GPUASC_INLINE void SetValue(uint64_t offset, T value, GPUASC_SITE) const {
        const gpuasc::Call call(true);
        gpuasc::store<false>(element(offset, site), value, site);
    }

    GPUASC_INLINE T& operator()(uint64_t offset, GPUASC_SITE) const {
        return gpuasc::referenced(element(offset, site).element(site));
    }

    GPUASC_INLINE auto element(uint64_t offset, gpuasc::Site site) const {
        if (!start)
            gpuasc::fail(gpuasc::Fault::misuse, site, "this GlobalTensor has no buffer; call SetGlobalBuffer first");
        return gpuasc::bound<gpuasc::Space::gm>(start + offset, site);
    }

private:
    T* start = nullptr;
    uint64_t size = 0;
};

template <class T> class LocalTensor {
public:
    using PrimType = T;

    gpuasc::Span span = {};
    gpuasc::QueueBuffer* owner = nullptr;
    uint32_t length = 0;  // in bytes, for GetSize
    TPosition position = TPosition::VECCALC;

    GPUASC_INLINE LocalTensor() {}
    GPUASC_INLINE LocalTensor(gpuasc::Span span, gpuasc::QueueBuffer* owner, uint32_t length, TPosition position)
        : span(span), owner(owner), length(length), position(position) {}

    GPUASC_INLINE LocalTensor(TPosition position, uint32_t address, uint32_t count, GPUASC_SITE)
        : span(gpuasc::ub_span(address, count * sizeof(T), site)), length(count * sizeof(T)), position(position) {
        if (!gpuasc::is_ub(position)) gpuasc::fail(gpuasc::Fault::unsupported, site, "a LocalTensor on the Cube core");
        GPUASC_FOLLOW(label, span.start, span.bytes, site);
    }

    GPUASC_INLINE uint64_t GetPhyAddr(uint32_t offset = 0, GPUASC_SITE) const {
        GPUASC_FOLLOW(expose, span.start, span.bytes, site);
        return uint64_t(span.address()) + offset * sizeof(T);
    }
    GPUASC_INLINE int32_t GetPosition() const { return int32_t(position); }
    GPUASC_INLINE uint32_t GetSize() const { return length / sizeof(T); }
    GPUASC_INLINE uint32_t GetLength() const { return length; }
    GPUASC_INLINE void SetSize(uint32_t count) { length = count * sizeof(T); }
    GPUASC_INLINE void SetBufferLen(uint32_t bytes) { length = bytes; }

    GPUASC_INLINE void SetUserTag(TTagType tag, GPUASC_SITE) const { queued(site).tag = tag; }
    GPUASC_INLINE TTagType GetUserTag(GPUASC_SITE) const { return queued(site).tag; }

    template <class U> GPUASC_INLINE void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) {
        *this = other[offset].template ReinterpretCast<T>();
    }

    // UB addresses have 32 bits, so an offset can wrap round to a negative one.
    GPUASC_INLINE LocalTensor operator[](uint32_t offset) const {
        const int64_t skipped = int32_t(offset) * int64_t(sizeof(T));
        return {{span.start, span.bytes, span.at + skipped}, owner, uint32_t(length - skipped), position};
    }

    template <class U> GPUASC_INLINE void operator=(const gpuasc::Expression<U>& value) const {
        value.write(*this, GPUASC_CALLER);
    }

    template <class U> GPUASC_INLINE LocalTensor<U> ReinterpretCast() const { return {span, owner, length, position}; }

    GPUASC_INLINE T GetValue(uint32_t index, GPUASC_SITE) const {
        const gpuasc::Call call(true);
        return gpuasc::load<false>(element(index, site), site);
    }

    template <class S> GPUASC_INLINE void SetValue(uint32_t index, S value, GPUASC_SITE) const {
        const gpuasc::Call call(true);
        gpuasc::store<false>(element(index, site), static_cast<T>(value), site);
    }

    GPUASC_INLINE T& operator()(uint32_t index, GPUASC_SITE) const {
        GPUASC_FOLLOW(expose, span.start, span.bytes, site);
        return gpuasc::referenced(element(index, site).base);
    }

private:
    GPUASC_INLINE gpuasc::QueueBuffer& queued(gpuasc::Site site) const {
        if (!owner) gpuasc::fail(gpuasc::Fault::unsupported, site, "a user tag on a tensor that is not from a queue");
        return *owner;
    }

    GPUASC_INLINE gpuasc::Pointer<T, gpuasc::Space::ub> element(int32_t index, gpuasc::Site site) const {
        gpuasc::require_multiple("the UB address", uintptr_t(span.address()) % 32, sizeof(T), site);
        return {reinterpret_cast<T*>(span.own(index * int64_t(sizeof(T)), sizeof(T), site)), 1, 0};
    }
};

template <Hardware hardware = Hardware::UB> class LocalMemAllocator {
public:
    GPUASC_INLINE LocalMemAllocator() {
        static_assert(hardware == Hardware::UB, "unsupported: a LocalMemAllocator on the Cube core");
    }

    GPUASC_INLINE uint32_t GetCurAddr() const { return next; }

    template <TPosition position, class T> GPUASC_INLINE LocalTensor<T> Alloc(uint32_t count, GPUASC_SITE) {
        const LocalTensor<T> tensor(position, next, count, site);
        next += tensor.span.bytes;
        return tensor;
    }
    template <TPosition position, class T, uint32_t count> GPUASC_INLINE LocalTensor<T> Alloc(GPUASC_SITE) {
        return Alloc<position, T>(count, site);
    }
    template <class T> GPUASC_INLINE LocalTensor<T> Alloc(uint32_t count, GPUASC_SITE) {
        return Alloc<TPosition::VECCALC, T>(count, site);
    }
    template <class T, uint32_t count> GPUASC_INLINE LocalTensor<T> Alloc(GPUASC_SITE) { return Alloc<T>(count, site); }

private:
    uint32_t next = 0;
};

}  // namespace AscendC
