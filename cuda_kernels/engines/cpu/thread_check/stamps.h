// A Stamp says who made an access, when, at which site and of what kind. This makes one from an event.
#pragma once

#include "cuda_kernels/engines/cpu/recorder.h"
#include "cuda_kernels/engines/cpu/thread_check/order.h"
#include "gpuasc/spec/ops.h"

namespace gpuasc {

inline bool is_atomic(Stamp s) { return s.act == Act::update || s.act == Act::idle_update; }
inline bool only_reads(Stamp s) { return s.act <= Act::idle_update; }

inline uint8_t mark_of_atomic(Op op, uint64_t operand) {
    if (op == Op::cas || op == Op::exch) return Mark::takes;
    const bool is_one = operand == 1 || operand == ~uint32_t(0) || operand == ~uint64_t(0);
    return op == Op::inc || op == Op::dec || ((op == Op::add || op == Op::sub) && is_one) ? Mark::counts : 0;
}

inline Stamp stamp_of(const Core& me, const Event& event, Time now) {
    // To scalar code, `volatile` is no way around the DCache.
    const bool in_ub = event.kind == Kind::ub_read || event.kind == Kind::ub_write;
    const bool is_fresh = event.flags & Flag::is_volatile && (me.thread || in_ub);
    Act act = Act::sync;
    switch (event.kind) {
        case Kind::load:
        case Kind::ub_read: act = is_fresh ? Act::fresh_load : Act::load; break;
        case Kind::store:
        case Kind::ub_write: act = is_fresh ? Act::fresh_store : Act::store; break;
        case Kind::load_dev:
        case Kind::copy_in: act = Act::fresh_load; break;
        case Kind::store_dev: act = Act::fresh_store; break;
        case Kind::copy_out: act = event.mode ? Act::update : Act::fresh_store; break;
        case Kind::atomic: act = event.flags & Flag::unchanged ? Act::idle_update : Act::update; break;
        default: break;
    }
    uint8_t marks = event.flags & Flag::tensor_call ? Mark::by_tensor_call : 0;
    if (event.kind == Kind::atomic) marks |= mark_of_atomic(Op(event.mode), event.value);
    const uint32_t agent = me.thread ? me.thread->number : first_pipe_agent + event.pipe;
    return {me.block << agent_bits | agent, now, event.site, act, marks};
}

}  // namespace gpuasc
