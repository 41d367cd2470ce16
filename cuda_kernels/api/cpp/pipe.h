// TPipe and TBufPool: they lay buffers out in UB, one after another, and a TPipe hands out event ids.
#pragma once

#include "cuda_kernels/api/cpp/queue.h"
#include "cuda_kernels/api/cpp/system.h"

namespace gpuasc {

template <int most_buffers> class Arena {
public:
    uint32_t start = 0, next = 0, end = ASC_UB_SIZE;

    template <AscendC::TPosition from, AscendC::TPosition to, int32_t depth, auto config>
    GPUASC_INLINE bool InitBuffer(AscendC::TQueBind<from, to, depth, config>& given, int64_t count, int64_t bytes,
                                  GPUASC_SITE) {
        using Given = AscendC::TQueBind<from, to, depth, config>;
        static_assert(Given::in_ub, "unsupported: a TQue on the Cube core (TPosition A1, B1, CO1 and the like)");
        require_range("the number of buffers", count, 1, most_buffers - used, site);
        given.queue = {buffers + used, uint8_t(count)};
        for (; count != 0; --count) {
            const uint32_t address = take_declared(bytes, site), key = inner_key + 1 + 2 * core().tensors.buffers++;
            buffers[used++] = {address, next - address, key, Given::filler, false, false, -1};
            if (QueueBuffer& buffer = buffers[used - 1]; depth == 0) {
                buffer.keeps_flags = true;
                buffer.when_filled.take(Given::filler, Given::user, site);
                buffer.when_freed.take(Given::user, Given::filler, site);
            }
        }
        return true;
    }

    template <AscendC::TPosition position>
    GPUASC_INLINE bool InitBuffer(AscendC::TBuf<position>& given, int64_t bytes, GPUASC_SITE) {
        static_assert(is_ub(position), "unsupported: a TBuf on the Cube core (TPosition A1, B1, CO1 and the like)");
        given.span = ub_span(take_declared(bytes, site), bytes, site);
        return true;
    }

    template <int n> GPUASC_INLINE bool InitBufPool(Arena<n>& pool, int64_t bytes, GPUASC_SITE) {
        pool.start = pool.next = take(bytes, site), pool.end = next;
        return true;
    }

    template <int n, int m>
    GPUASC_INLINE bool InitBufPool(Arena<n>& pool, int64_t bytes, Arena<m>& shared, GPUASC_SITE) {
        require_range("the size of a pool that shares another's UB", bytes, 0, shared.end - shared.start, site);
        pool.start = pool.next = shared.start, pool.end = shared.end;
        return true;
    }

    GPUASC_INLINE void Reset(GPUASC_SITE) {
        forget(site);
        if (GPUASC_CHIP_PIPE_OBJECT_SYNCS) asc_sync_pipe(PIPE_MTE2, site), asc_sync_pipe(PIPE_MTE3, site);
    }

protected:
    GPUASC_INLINE void forget(Site site) {
        while (used != 0) buffers[--used].await_free(site);
        if (next != start) GPUASC_FOLLOW(undeclare, ub_span(start, 0, site).start, next - start);
        next = start;
    }

private:
    GPUASC_INLINE uint32_t take(int64_t bytes, Site site) {
        const uint32_t address = next;
        next += ub_span(address, bytes, site).bytes;
        require_range("the number of bytes taken from this pool", next - start, 0, end - start, site);
        if (GPUASC_THREADS && next > core().tensors.buffers_end) core().tensors.buffers_end = next;
        return address;
    }

    // For a buffer, and not a pool of them.
    GPUASC_INLINE uint32_t take_declared(int64_t bytes, Site site) {
        const uint32_t address = take(bytes, site);
        GPUASC_FOLLOW(declare, ub_span(address, 0, site).start, next - address, site);
        return address;
    }

    QueueBuffer buffers[most_buffers];
    int used = 0;
};

}  // namespace gpuasc

namespace AscendC {

template <TPosition position, uint32_t most_buffers = 4> class TBufPool : public gpuasc::Arena<most_buffers> {
public:
    GPUASC_INLINE TBufPool() { static_assert(gpuasc::is_ub(position), "unsupported: a TBufPool on the Cube core"); }
};

class TPipe : public gpuasc::Arena<64> {
public:
    GPUASC_INLINE TPipe(GPUASC_SITE) : made_at(site) { Init(site); }
    GPUASC_INLINE ~TPipe() {
        if (!destroyed) Destroy(made_at);
    }

    GPUASC_INLINE void Init(GPUASC_SITE) {
        start_afresh(site);
        destroyed = false;
        gpuasc::core().tensors.pipe = this;
    }

    GPUASC_INLINE void Reset(GPUASC_SITE) {
        if (GPUASC_CHIP_PIPE_OBJECT_SYNCS) gpuasc::hand_over(PIPE_V, PIPE_MTE3, site);
        Arena::Reset(site);
        start_afresh(site);
    }

    GPUASC_INLINE void DestroyWithoutPipeAll(GPUASC_SITE) {
        forget(site);
        destroyed = true, gpuasc::core().tensors.buffers_end = 0;
    }
    GPUASC_INLINE void Destroy(GPUASC_SITE) { DestroyWithoutPipeAll(site), asc_sync(site); }

    // Both give the lowest free id, but only AllocEventID reserves it.
    GPUASC_INLINE TEventID FetchEventID(HardEvent event, GPUASC_SITE) {
        return gpuasc::hand_out_id(event, false, site);
    }
    template <HardEvent event> GPUASC_INLINE TEventID FetchEventID(GPUASC_SITE) { return FetchEventID(event, site); }
    template <HardEvent event> GPUASC_INLINE TEventID AllocEventID(GPUASC_SITE) {
        return gpuasc::hand_out_id(event, true, site);
    }

    template <HardEvent event> GPUASC_INLINE void ReleaseEventID(TEventID id, GPUASC_SITE) {
        gpuasc::release_id(event, id, site);
    }

private:
    GPUASC_INLINE void start_afresh(gpuasc::Site site) {
        forget(site);
        InitSocState(site);
        gpuasc::core().tensors.event_ids = {};
        gpuasc::core().tensors.buffers_end = 0;
    }

    gpuasc::Site made_at;
    bool destroyed;
};

}  // namespace AscendC

GPUASC_INLINE AscendC::TPipe* GetTPipePtr(GPUASC_SITE) {
    void* const pipe = gpuasc::core().tensors.pipe;
    if (!pipe) gpuasc::fail(gpuasc::Fault::misuse, site, "GetTPipePtr needs a TPipe to have been made");
    return static_cast<AscendC::TPipe*>(pipe);
}

namespace AscendC {

using ::GetTPipePtr;

// All the UB that the TPipe has not given out.
template <class T, TPosition position> GPUASC_INLINE bool PopStackBuffer(LocalTensor<T>& tensor, GPUASC_SITE) {
    const uint32_t start = GetTPipePtr(site)->next;
    tensor = LocalTensor<T>(position, start, (ASC_UB_SIZE - start) / sizeof(T), site);
    return true;
}

}  // namespace AscendC
