// Finds out when a loop of a user's C++ is only waiting. Include this in hooks.cpp alone.
//
// The user's code is not optimised, so all of a core's variables are on its stack. A loop that comes round to the
// same stack and registers, with memory unchanged, will do so for ever, and is parked until another core writes.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc {
namespace {

constexpr uint32_t register_words = sizeof(Registers) / 8;
constexpr uint32_t rounds_in_a_turn = 128;   // after these, a core gives way even if it has not touched GM
constexpr uint32_t longest_distance = 8192;  // rounds between two probes, unless the stack is large

constexpr int64_t stack_reserve = 24 << 10;  // for the runtime and for signal handlers

inline void require_stack(const Core& me, const void* stack_pointer, Site site) {
    if (stack_pointer < me.stack + stack_reserve) fail(Fault::stack_full, site);
}

// A core's registers and then its stack, as one row of words.
struct Variables {
    const uint64_t *registers, *stack;
    uint32_t count;

    Variables(const Core& me, const void* stack_pointer)
        : registers(reinterpret_cast<const uint64_t*>(&me.registers)),
          stack(static_cast<const uint64_t*>(stack_pointer)),
          count(register_words + uint32_t(reinterpret_cast<const uint64_t*>(&me) - stack)) {}

    uint64_t operator[](uint32_t i) const { return i < register_words ? registers[i] : stack[i - register_words]; }
};

// The search starts at the word that differed last time. It soon settles on one that always differs, such as the
// loop's counter, so a round costs one comparison however large the stack is.
bool is_unchanged(Probe& probe, const Variables& now) {
    if (now.count != probe.words) return false;
    for (uint32_t left = now.count; left != 0; --left) {
        if (now[probe.suspect] != probe.copy[probe.suspect]) return false;
        if (++probe.suspect == now.count) probe.suspect = 0;
    }
    return true;
}

// Copies the variables, and starts to list the words of GM that the core reads. The distance to the next probe
// doubles, which finds a cycle of any length up to a limit. It also grows with the stack, to pay for the copy.
void start_probe(Core& me, const void* place, const Variables& now) {
    uint64_t* const copy = me.scheduler->scratch(me, now.count);
    for (uint32_t i = 0; i < now.count; ++i) copy[i] = now[i];
    me.stop_watching();
    me.watching = true;
    const uint32_t doubled = me.probe.distance < longest_distance ? 2 * me.probe.distance + 4 : me.probe.distance;
    const uint32_t distance = doubled > now.count ? doubled : now.count;
    const uint32_t watched_rounds = (distance < longest_distance ? distance : longest_distance) / 2;
    me.probe = {place, copy, me.epoch, now.count, 0, distance, distance, distance - watched_rounds};
}

__attribute__((noinline)) void look_at_loop(Core& me, Site site, const void* place, const void* stack_pointer) {
    require_stack(me, stack_pointer, site);  // an array of variable length grows it between calls
    Probe& probe = me.probe;
    const Variables now(me, stack_pointer);
    if (me.ticks % rounds_in_a_turn == 0) give_way(me, site);
    if (probe.place == place && me.watching && me.epoch == probe.epoch && is_unchanged(probe, now)) {
        park(me, site, 0);
        probe = {};
    }
    if (probe.rounds_left-- == 0) start_probe(me, place, now);
    else if (probe.rounds_left <= probe.watched_until && me.watching) me.stop_watching();
}

__attribute__((always_inline)) inline void look_at_thread_loop(Core& me, Site site) {
    require_stack(me, __builtin_dwarf_cfa(), site);
    me.site = site;
    me.threads->look_at_loop(__builtin_frame_address(0));
    __asm__ volatile("");  // so that it is no tail call, which would give up the frame
}

}  // namespace

__attribute__((noinline)) void loop_round(Site site) {
    Core& me = *running_or_null();
    if (me.thread) {
        if (--me.thread_steps <= 0 || me.watching) look_at_thread_loop(me, site);
        return;
    }
    if (++me.ticks % rounds_in_a_turn != 0 && !me.watching && me.probe.rounds_left != 0) --me.probe.rounds_left;
    else look_at_loop(me, site, __builtin_return_address(0), __builtin_dwarf_cfa());
}

}  // namespace gpuasc
