// Runs the SIMT threads of one core, inside that core's fiber. Include this in engine.cpp alone.
//
// All the threads use one stack. A thread that has to pause gets a copy of the part that it is using, a few hundred
// bytes as a rule; one that runs to its end costs no memory at all.
//
// A pass gives each warp a turn, in which each lane that is ready runs until it waits or the core's count of steps
// runs out. That count is drawn small at first, so that even a few threads race, and then grows, so that a long call
// is not spent switching.
//
// While a call is unfinished, this object stands in for the core's scheduler. So scalar code that loops or waits gives
// the threads their passes.
#pragma once

#include <string.h>

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda_kernels/engines/cpu/lane_order.h"
#include "cuda_kernels/engines/cpu/random.h"
#include "cuda_kernels/engines/cpu/recorder.h"
#include "cuda_kernels/engines/cpu/thread_scheduler.h"

namespace gpuasc {

class ThreadBlock final : public ThreadScheduler, Scheduler {
public:
    ThreadBlock(Core& me, Random& random)
        : me(me), outer(*me.scheduler), random(random), stack_top(me.stack + thread_stack_bytes) {}

private:
    static constexpr uint32_t most_steps = 1024, most_meetings = 24, steps_when_watched = 8;
    static constexpr uint32_t watched_passes = 32, most_unwatched_passes = 128;
    static constexpr uint32_t passes_before_scalar_code = 8 * watched_passes;
    static constexpr uint32_t scalar_rounds_in_a_pass = 128;

    // Finds a cycle in the states of a thread's loops, by comparing with one that is renewed at doubling distances.
    struct CycleSearch {
        uint64_t epoch = ~uint64_t(0);  // of the core's watch; nothing has been written during it
        uint64_t state, rounds;
        bool found;
    };

    struct Lane : Thread {
        void* fiber;
        uint32_t depth;
        std::vector<char> paused;  // its stack from `fiber` up, and then its callers
        CycleSearch cycle;
        LanePlace place;
    };

    struct WarpState {
        uint32_t fresh, ready, meeting, at_barrier;  // a bit for each lane; a fresh one is ready too
        uint64_t brought[warp_size];
        Meeting met;
    };

    // ---- For scalar code

    void start(const ThreadJob& given) override {
        job = given;
        std::fill(std::begin(recent), std::end(recent), Recent{});
        live = job.shape.x * job.shape.y * job.shape.z;
        if (lanes.size() < live) lanes.resize(live);
        Dim3 index(0, 0, 0);
        for (uint32_t number = 0; number < live; ++number) {
            lanes[number].number = number, lanes[number].index = index;
            if (++index.x == job.shape.x) index.x = 0, ++index.y;
            if (index.y == job.shape.y) index.y = 0, ++index.z;
        }
        warps.resize((live + warp_size - 1) / warp_size);
        warp_order.clear();
        for (uint32_t number = 0; number < warps.size(); ++number) {
            const uint32_t count = std::min(warp_size, live - number * warp_size);
            WarpState& warp = warps[number];
            warp.fresh = warp.ready = ~0u >> (warp_size - count);
            warp.meeting = warp.at_barrier = 0;
            warp_order.push_back(number);
        }
        at_barrier = turns = pauses = passes_without_writes = 0;
        passes_left = unwatched_passes = 2, is_probing = false;
        me.stop_watching();
        me.threads = this, me.scheduler = this;
        draw_steps();
        // Threads that only read may be waiting for the scalar code, which on the chip goes on at once.
        while (live != 0 && passes_without_writes < passes_before_scalar_code && watchful_pass()) {
        }
        me.stop_watching();
    }

    void finish() override {
        me.stop_watching();
        while (live != 0) {
            if (!watchful_pass()) park_core();
        }
        me.stop_watching();
    }

    // ---- In place of the core's scheduler

    void yield(Core&) override {
        if (current) return current->place.forget(), pause();
        if (me.ticks - ticks_at_pass >= scalar_rounds_in_a_pass) pass();
        else outer.yield(me);
    }

    // Only scalar code comes here. It looks again when the threads have written something, or have run for a while.
    void park(Core&, uint32_t) override {
        const uint64_t epoch = me.epoch;
        const Site site = me.site;
        for (uint32_t left = watched_passes; left != 0 && live != 0 && me.epoch == epoch; --left) {
            if (!pass()) me.site = site, park_core();
        }
        me.stop_watching();
    }

    // Many threads read the same word. If it has changed between two reads, the watch proves nothing.
    void saw(Core&, const void* address, int bytes, uint64_t value) override {
        if (seen_epoch != me.epoch) seen.clear(), seen_epoch = me.epoch;
        const auto [word, is_new] = seen.try_emplace(uint64_t(address) << 4 | bytes, value);
        if (is_new) outer.saw(me, address, bytes, value);
        else if (word->second != value) me.stop_watching();
    }

    [[noreturn]] void stop(Core&) override {
        outer.stop(me);
        __builtin_unreachable();
    }
    uint32_t draw(uint32_t bound) override { return outer.draw(bound); }
    uint64_t* scratch(Core&, uint32_t words) override { return outer.scratch(me, words); }

    // ---- For a thread

    void barrier() override {
        warp_now->at_barrier |= bit_now(), warp_now->ready &= ~bit_now();
        ++at_barrier;
        pause();
    }

    const Meeting& meet(uint64_t value, const void* frame) override {
        WarpState& warp = *warp_now;
        warp.meeting |= bit_now(), warp.ready &= ~bit_now();
        warp.brought[current->number % warp_size] = value;
        current->place.find(frame, first_frame);
        pause();
        return warp.met;
    }

    void look_at_loop(const void* frame) override {
        if (me.watching) search_for_cycle(static_cast<const uint64_t*>(frame) + 1);
        if (me.thread_steps > 0) return;
        if (job.has_warp_calls) current->place.find(frame, first_frame);
        pause();
    }

    void enter_loop(const void* frame) override { current->place.enter_loop(frame); }
    void advance_loop() override { current->place.advance_loop(); }
    void leave_loop() override { current->place.leave_loop(); }

    uint32_t bit_now() const { return 1u << current->number % warp_size; }
    void pause() { switch_fiber(&current->fiber, home); }

    // The user's code is not optimised, so its stack is all of its state.
    void search_for_cycle(const uint64_t* stack) {
        uint64_t state = 0;
        for (; stack < first_frame; ++stack) state = (state ^ state >> 29 ^ *stack) * 0x9e3779b97f4a7c15;
        CycleSearch& cycle = current->cycle;
        if (cycle.epoch != me.epoch) cycle = {me.epoch, state, 0, false};
        else if (state == cycle.state) cycle.found = true;
        else if (++cycle.rounds, (cycle.rounds & (cycle.rounds - 1)) == 0) cycle.state = state;
    }

    bool only_waits(const Lane& lane) const { return me.watching && lane.cycle.epoch == me.epoch && lane.cycle.found; }

    // ---- Passes

    // Now and then it watches for a while whether the threads only wait. False if it finds that they do.
    bool watchful_pass() {
        if (is_probing) passes_without_writes = me.watching ? passes_without_writes + 1 : 0;
        if (passes_left == 0 || (is_probing && !me.watching)) {
            me.stop_watching();
            me.watching = is_probing = !is_probing;
            if (is_probing) unwatched_passes = std::min(2 * unwatched_passes, most_unwatched_passes);
            passes_left = is_probing ? watched_passes : unwatched_passes;
        }
        --passes_left;
        return pass();
    }

    // False if the core is being watched, and no thread has done anything but go round a cycle.
    bool pass() {
        if (__builtin_frame_address(0) < stack_top + 2 * most_thread_arguments) fault(Fault::stack_full);
        const uint32_t depth = me.depth;
        const void* callers[16];
        memcpy(callers, me.callers, sizeof callers);
        const uint8_t call = std::exchange(me.call, 0);
        moved = false;
        if (me.watching) draw_steps();
        for (size_t left = warp_order.size(); left != 0; --left) {
            std::swap(warp_order[random.below(left)], warp_order[left - 1]);
            if (!take_turn(warp_order[left - 1])) continue;
            outer.yield(me);
            job.resumed(me);
        }
        if (at_barrier == live) open_barrier();
        if (live == 0) me.threads = nullptr, me.scheduler = &outer, trace_threads(me, ThreadSync::end);
        me.depth = depth, me.call = call, ticks_at_pass = me.ticks;
        memcpy(me.callers, callers, sizeof callers);
        return moved || !me.watching;
    }

    // False if no lane was ready.
    bool take_turn(uint32_t number) {
        warp_now = &warps[number], lanes_now = &lanes[number * warp_size];
        if (warp_now->ready == 0) return false;
        to_run = warp_now->ready, first_lane = uint32_t(random.below(warp_size));
        const bool preempt = std::exchange(me.preempt, false);  // the count of steps decides instead
        // Late in a long call a warp keeps its turn over several meetings, while its stacks are in the cache.
        for (uint64_t left = me.watching ? 0 : random.below(std::min(1 + turns++ / 128, most_meetings));; --left) {
            while (to_run != 0) run(next_lane());
            if (warp_now->meeting == 0 || !hold_meeting() || left == 0) break;
            to_run = warp_now->met.active;
        }
        me.preempt = preempt;
        return true;
    }

    // Neighbours run one after another, as they tend to use neighbouring memory.
    uint32_t next_lane() const {
        const uint32_t later = to_run >> first_lane << first_lane;
        return __builtin_ctz(later ? later : to_run);
    }

    void make_current(uint32_t lane) {
        to_run &= ~(1u << lane);
        me.thread = current = &lanes_now[lane];
    }

    void run(uint32_t number) {
        make_current(number);
        if (warp_now->fresh >> number & 1) {
            const auto body = [](void* self) { static_cast<ThreadBlock*>(self)->run_fresh_lanes(); };
            switch_fiber(&home, new_fiber(stack_top, body, this));
        } else {
            moved |= !only_waits(*current);
            restore(*current);
            switch_fiber(&home, current->fiber);
        }
        if (current) save(*current);
        me.thread = current = nullptr;
        if (me.thread_steps > 0) return;
        // Neighbours that get the same long count stay on the same lines of memory.
        if (++pauses < 128 || to_run == 0 || me.watching) draw_steps();
        else me.thread_steps = drawn_steps;
    }

    // The life of a fiber. When a thread ends, the next one starts in its place without a switch.
    __attribute__((noinline)) void run_fresh_lanes() {
        first_frame = __builtin_frame_address(0);
        for (;;) {
            warp_now->fresh &= ~bit_now();
            me.depth = 0, moved = true;
            job.body(stack_top);
            trace_threads(me, ThreadSync::leave);
            warp_now->ready &= ~bit_now();
            --live, moved = true;
            if (to_run == 0 || !(warp_now->fresh >> next_lane() & 1)) break;
            make_current(next_lane());
        }
        void* abandoned;
        current = nullptr;
        switch_fiber(&abandoned, home);
    }

    void save(Lane& lane) {
        const size_t stack = stack_top - static_cast<char*>(lane.fiber), callers = 8 * std::min(me.depth, 16u);
        if (lane.paused.size() < stack + callers) lane.paused.resize(stack + callers);
        memcpy(lane.paused.data(), lane.fiber, stack);
        memcpy(lane.paused.data() + stack, me.callers, callers);
        lane.depth = me.depth;
    }

    void restore(const Lane& lane) {
        const size_t stack = stack_top - static_cast<char*>(lane.fiber);
        memcpy(lane.fiber, lane.paused.data(), stack);
        memcpy(me.callers, lane.paused.data() + stack, 8 * std::min(lane.depth, 16u));
        me.depth = lane.depth;
    }

    void draw_steps() {
        const uint32_t most = me.watching ? steps_when_watched : std::min(3 + pauses / 4, most_steps);
        me.thread_steps = drawn_steps = 1 + int32_t(random.below(most));
    }

    template <class Action> static void for_each_lane(uint32_t mask, Action action) {
        for (; mask != 0; mask &= mask - 1) action(uint32_t(__builtin_ctz(mask)));
    }

    // Lets the earliest of the waiting lanes go on together, unless another lane could still join them.
    bool hold_meeting() {
        WarpState& warp = *warp_now;
        const LanePlace* earliest = nullptr;
        uint32_t group = 0;
        for_each_lane(warp.meeting, [&](uint32_t lane) {
            const int order = earliest ? lanes_now[lane].place.compare(*earliest) : -1;
            if (order < 0) earliest = &lanes_now[lane].place, group = 0;
            if (order <= 0) group |= 1u << lane;
        });
        bool is_complete = true, all_wait = true;
        for_each_lane(warp.ready, [&](uint32_t lane) { is_complete &= lanes_now[lane].place.compare(*earliest) > 0; });
        if (!is_complete) return false;
        warp.met.active = group, warp.met.ballot = 0;
        std::fill_n(warp.met.values, warp_size, 0x7ffa7ffa7ffa7ffa);  // what a lane that is not active seems to hold
        for_each_lane(group, [&](uint32_t lane) {
            warp.met.values[lane] = warp.brought[lane];
            warp.met.ballot |= uint32_t(warp.brought[lane] != 0) << lane;
            all_wait &= only_waits(lanes_now[lane]);
        });
        warp.meeting &= ~group, warp.ready |= group;
        trace_threads(me, ThreadSync::meet, uint64_t(lanes_now->number) << 32 | group);
        if (all_wait) return true;
        moved = true;  // and one lane's value can lead all the others out of their cycles
        for_each_lane(group, [&](uint32_t lane) { lanes_now[lane].cycle.found = false; });
        return true;
    }

    void open_barrier() {
        trace_threads(me, ThreadSync::open);
        for (size_t number = 0; number < warps.size(); ++number) {
            WarpState& warp = warps[number];
            for_each_lane(warp.at_barrier,
                          [&](uint32_t lane) { moved |= !only_waits(lanes[number * warp_size + lane]); });
            warp.ready |= std::exchange(warp.at_barrier, 0);
        }
        at_barrier = 0;
    }

    void park_core() {
        outer.park(me, 0);
        job.resumed(me);
        turns = pauses = 0;
    }

    [[noreturn]] void fault(Fault kind) {
        file_fault(me, kind, me.site, "", {});
        stop(me);
    }

    Core& me;
    Scheduler& outer;
    Random& random;
    char* const stack_top;
    const void* first_frame = nullptr;  // of every thread
    void* home = nullptr;

    std::vector<Lane> lanes;
    std::vector<WarpState> warps;
    std::vector<uint32_t> warp_order;
    uint32_t live = 0, at_barrier = 0;
    int32_t drawn_steps = 0;
    uint32_t turns = 0;
    uint32_t pauses = 0;  // how often the count of steps has run out

    // The turn that is under way.
    WarpState* warp_now = nullptr;
    Lane *lanes_now = nullptr, *current = nullptr;
    uint32_t to_run = 0, first_lane = 0;

    // The search for waits.
    bool moved = false, is_probing = false;
    uint32_t passes_left = 0, unwatched_passes = 0, passes_without_writes = 0, ticks_at_pass = 0;
    std::unordered_map<uint64_t, uint64_t> seen;  // values, by address and size
    uint64_t seen_epoch = 0;
};

}  // namespace gpuasc
