// The pool of event ids. A TPipe hands them out, and on some chips its queues take them too.
//
// A queue's signals always work here, so it takes ids only in a check. Misusing the pool is a finding and not a fault.
#pragma once

#include "cuda_kernels/api/cpp/flags.h"
#include "cuda_kernels/core/notices.h"

namespace gpuasc {

constexpr int ids_per_pair = 8;

// The events of the Cube core share the unused place of S to S.
constexpr int pair_of(pipe_t from, pipe_t to) {
    return vector_pipe(from) < 0 || vector_pipe(to) < 0 ? 0 : 4 * vector_pipe(from) + vector_pipe(to);
}
constexpr int pair_of(AscendC::HardEvent event) { return pair_of(source_of(event), target_of(event)); }

GPUASC_INLINE int lowest_clear_bit(uint8_t bits) { return __builtin_ctz(~uint32_t(bits)); }

GPUASC_NOINLINE int hand_out_id(AscendC::HardEvent event, bool reserves, Site site) {
    EventIds& ids = core().tensors.event_ids;
    const int pair = pair_of(event), unallocated = lowest_clear_bit(ids.allocated[pair]);
    if (unallocated == ids_per_pair)
        fail(Fault::misuse, site, "all 8 ids of this event are in use; call ReleaseEventID");
    int id = lowest_clear_bit(ids.allocated[pair] | ids.in_queues[pair]);
    if (id == ids_per_pair) notice(Notice::no_event_id, pair, site), id = unallocated;
    if (on_vector_core(event)) (reserves ? ids.allocated : ids.fetched)[pair] |= 1 << id;
    return id;
}

GPUASC_NOINLINE void release_id(AscendC::HardEvent event, int id, Site site) {
    require_range("the event id", id, 0, ids_per_pair - 1, site);
    EventIds& ids = core().tensors.event_ids;
    const int pair = pair_of(event), bit = 1 << id;
    if (on_vector_core(event) && !(ids.allocated[pair] & bit)) {
        const bool lent = ids.fetched[pair] & bit;
        notice(lent ? Notice::needless_release : Notice::wrong_release, ids_per_pair * pair + id, site);
    }
    ids.allocated[pair] &= ~bit;
    ids.in_queues[pair] &= ~bit;
}

// The flag that carries one signal of a queue's buffer: its key plus 1, or 0 for none.
struct QueueFlag {
    uint8_t number;

    GPUASC_INLINE void take(pipe_t from, pipe_t to, Site site) {
        if (!GPUASC_CHIP_QUEUES_TAKE_EVENT_IDS || !tracing()) return;
        EventIds& ids = core().tensors.event_ids;
        const int pair = pair_of(from, to), id = lowest_clear_bit(ids.allocated[pair] | ids.in_queues[pair]);
        number = 0;
        if (from == to) return;
        if (id == ids_per_pair) return notice(Notice::no_event_id, pair, site);
        ids.in_queues[pair] |= 1 << id;
        number = ids_per_pair * pair + id + 1;
    }

    GPUASC_INLINE void give_back() {
        if (!GPUASC_CHIP_QUEUES_TAKE_EVENT_IDS || number == 0) return;
        core().tensors.event_ids.in_queues[(number - 1) / ids_per_pair] &= ~(1 << (number - 1) % ids_per_pair);
        number = 0;
    }

    // `kind` is notify or wait, and `key` names the signal.
    GPUASC_INLINE void trace(Kind kind, int pipe, uint64_t key, Site site) const {
        if (tracing()) record(kind, pipe, site, {key, 0, number});
    }
};

}  // namespace gpuasc
