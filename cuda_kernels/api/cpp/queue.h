// TQue, TQueBind and TBuf. A queue's buffers go round from the pipe that fills them to the one that uses them.
#pragma once

#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/api/cpp/tensor.h"

namespace gpuasc {

// GM to UB is a copy in and then vector work; UB to GM the reverse; UB to UB a copy in and a copy out.
constexpr pipe_t filler_of(AscendC::TPosition, AscendC::TPosition to) { return is_ub(to) ? PIPE_MTE2 : PIPE_V; }
constexpr pipe_t user_of(AscendC::TPosition from, AscendC::TPosition) { return is_ub(from) ? PIPE_MTE3 : PIPE_V; }

struct Queue {
    QueueBuffer* buffers = nullptr;
    uint8_t count = 0, next = 0, head = 0, queued = 0;

    GPUASC_INLINE QueueBuffer* idle() const {
        for (int i = 0; i < count; ++i) {
            if (!buffers[(next + i) % count].taken) return buffers + (next + i) % count;
        }
        return nullptr;
    }
};

GPUASC_NOINLINE QueueBuffer* take_buffer(Queue& queue, Site site) {
    if (!queue.buffers) fail(Fault::misuse, site, "this queue has no buffers; give it to InitBuffer first");
    QueueBuffer* const buffer = queue.idle();
    if (!buffer) fail(Fault::no_free_buffer, site, "", queue.count);
    queue.next = buffer - queue.buffers + 1;
    buffer->taken = true;
    // A buffer of no bytes has the address of the next one, which must not be taken or given back in its place.
    if (buffer->bytes != 0) GPUASC_FOLLOW(take, ub_span(buffer->address, 0, site).start, site);
    buffer->await_free(site);
    return buffer;
}

GPUASC_INLINE void require_taken(const QueueBuffer* buffer, Site site) {
    if (!buffer || !buffer->taken) fail(Fault::misuse, site, "this tensor is not from AllocTensor, or has been freed");
}

}  // namespace gpuasc

namespace AscendC {

template <TPosition from, TPosition to, int32_t depth, auto = 0> class TQueBind {
public:
    static constexpr pipe_t filler = gpuasc::filler_of(from, to), user = gpuasc::user_of(from, to);
    static constexpr bool in_ub =
        (gpuasc::is_ub(from) || from == TPosition::GM) && (gpuasc::is_ub(to) || to == TPosition::GM);

    gpuasc::Queue queue;

    GPUASC_INLINE TQueBind() {}

    template <class T> GPUASC_INLINE LocalTensor<T> AllocTensor(GPUASC_SITE) {
        return tensor<T>(gpuasc::take_buffer(queue, site), site);
    }

    template <TPosition done_by, TPosition next_by, class T>
    GPUASC_INLINE bool EnQue(const LocalTensor<T>& filled, GPUASC_SITE) {
        constexpr pipe_t source = gpuasc::filler_of(done_by, next_by);
        gpuasc::require_taken(filled.owner, site);
        if constexpr (depth != 0) {
            if (queue.queued == depth)
                gpuasc::fail(gpuasc::Fault::misuse, site, "EnQue on a full queue; DeQue first, or raise its depth");
            ring[(queue.head + queue.queued++) % depth] = filled.owner;
            filled.owner->when_filled.take(source, gpuasc::user_of(done_by, next_by), site);
        }
        gpuasc::wait_for(source, site);
        filled.owner->when_filled.trace(gpuasc::Kind::notify, source, filled.owner->key, site);
        return true;
    }
    template <class T> GPUASC_INLINE bool EnQue(const LocalTensor<T>& filled, GPUASC_SITE) {
        return EnQue<from, to, T>(filled, site);
    }

    template <TPosition done_by, TPosition next_by, class T> GPUASC_INLINE LocalTensor<T> DeQue(GPUASC_SITE) {
        static_assert(depth != 0, "a queue of depth 0 needs DeQue(tensor)");
        if (queue.queued == 0)
            gpuasc::fail(gpuasc::Fault::misuse, site, "DeQue on an empty queue; EnQue a tensor first");
        gpuasc::QueueBuffer* const buffer = ring[queue.head];
        queue.head = (queue.head + 1) % depth, --queue.queued;
        buffer->when_filled.trace(gpuasc::Kind::wait, gpuasc::user_of(done_by, next_by), buffer->key, site);
        buffer->when_filled.give_back();
        return tensor<T>(buffer, site);
    }
    template <class T> GPUASC_INLINE LocalTensor<T> DeQue(GPUASC_SITE) { return DeQue<from, to, T>(site); }
    GPUASC_INLINE void DeQue(GPUASC_SITE) { DeQue<uint8_t>(site); }

    template <class T> GPUASC_INLINE void FreeTensor(const LocalTensor<T>& used, GPUASC_SITE) {
        gpuasc::require_taken(used.owner, site);
        gpuasc::wait_for(user, site);
        used.owner->taken = false, used.owner->freed = true;
        if (used.owner->bytes != 0) GPUASC_FOLLOW(give_back, used.span.start, filler == PIPE_V, site);
        if constexpr (depth != 0) used.owner->when_freed.take(user, filler, site);
        used.owner->when_freed.trace(gpuasc::Kind::notify, user, used.owner->key + 1, site);
    }

    // The forms for depth 0, where the caller keeps the tensor.
    template <class T> GPUASC_INLINE void AllocTensor(LocalTensor<T>& kept, GPUASC_SITE) {
        kept = AllocTensor<T>(site);
    }
    template <class T> GPUASC_INLINE void DeQue(LocalTensor<T>& kept, GPUASC_SITE) {
        static_assert(depth == 0, "DeQue(tensor) needs a queue of depth 0");
        gpuasc::require_taken(kept.owner, site);
        kept.owner->when_filled.trace(gpuasc::Kind::wait, user, kept.owner->key, site);
    }

    GPUASC_INLINE bool VacantInQue() const { return queue.queued < depth; }
    GPUASC_INLINE bool HasTensorInQue() const { return queue.queued != 0; }
    GPUASC_INLINE int32_t GetTensorCountInQue() const { return queue.queued; }
    GPUASC_INLINE bool HasIdleBuffer() const { return queue.idle() != nullptr; }

    GPUASC_INLINE void FreeAllEvent(GPUASC_SITE) {
        for (int i = 0; i < queue.count; ++i) queue.buffers[i].await_free(site);
    }

private:
    template <class T> GPUASC_INLINE LocalTensor<T> tensor(gpuasc::QueueBuffer* buffer, gpuasc::Site site) const {
        return {gpuasc::ub_span(buffer->address, buffer->bytes, site), buffer, buffer->bytes,
                gpuasc::is_ub(to) ? to : from};
    }

    gpuasc::QueueBuffer* ring[depth ? depth : 1];
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECOUT ? TPosition::GM : position, depth, config> {};

template <TPosition position = TPosition::LCM> class TBuf {
public:
    gpuasc::Span span = {};

    GPUASC_INLINE TBuf() {}

    template <class T> GPUASC_INLINE LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) const {
        return {{span.start, span.bytes, offset}, nullptr, uint32_t(count * sizeof(T)), position};
    }
    template <class T> GPUASC_INLINE LocalTensor<T> Get(uint32_t count) const { return GetWithOffset<T>(count, 0); }
    template <class T> GPUASC_INLINE LocalTensor<T> Get() const { return Get<T>(span.bytes / sizeof(T)); }

    // It has a queue's calls too, and they order nothing.
    template <class T> GPUASC_INLINE LocalTensor<T> AllocTensor() const { return Get<T>(); }
    template <class T> GPUASC_INLINE LocalTensor<T> DeQue() const { return Get<T>(); }
    template <class T> GPUASC_INLINE void EnQue(const LocalTensor<T>&) const {}
    template <class T> GPUASC_INLINE void FreeTensor(const LocalTensor<T>&) const {}
};

}  // namespace AscendC
