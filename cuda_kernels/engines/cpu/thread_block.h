// Runs the SIMT threads of one core, inside that core's fiber. Include this in engine.cpp alone.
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
#include <utility>
#include <vector>

#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda_kernels/engines/cpu/random.h"
#include "cuda_kernels/engines/cpu/recorder.h"
#include "cuda_kernels/engines/cpu/warp_state.h"

namespace gpuasc {

class ThreadBlock final : public ThreadScheduler, Scheduler {
public:
    ThreadBlock(Core& me, Random& random)
        : me(me), outer(*me.scheduler), random(random), stack_top(me.stack + thread_stack_bytes) {}

private:
    static constexpr uint32_t most_steps = 1024, most_meetings = 24, steps_when_watched = 8;
    static constexpr uint32_t passes_before_scalar_code = 8 * WatchPlan::watched_passes;
    static constexpr uint32_t scalar_rounds_in_a_pass = 128;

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
        at_barrier = turns = pauses = 0;
        watch_plan = {};
        me.stop_watching();
        me.threads = this, me.scheduler = this;
        draw_steps();
        // Threads that only read may be waiting for the scalar code, which on the chip goes on at once.
        while (live != 0 && watch_plan.passes_without_writes < passes_before_scalar_code && watchful_pass()) {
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
        for (uint32_t left = WatchPlan::watched_passes; left != 0 && live != 0 && me.epoch == epoch; --left) {
            if (!pass()) me.site = site, park_core();
        }
        me.stop_watching();
    }

    void saw(Core&, const void* address, int bytes, uint64_t value) override {
        words_read.note(me, outer, address, bytes, value);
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
        if (me.watching) current->cycle.look(me, static_cast<const uint64_t*>(frame) + 1, first_frame);
        if (me.thread_steps > 0) return;
        if (job.has_warp_calls) current->place.find(frame, first_frame);
        pause();
    }

    void enter_loop(const void* frame) override { current->place.enter_loop(frame); }
    void advance_loop() override { current->place.advance_loop(); }
    void leave_loop() override { current->place.leave_loop(); }

    uint32_t bit_now() const { return 1u << current->number % warp_size; }
    void pause() { switch_fiber(&current->fiber, home); }

    // ---- Passes

    // Now and then it watches for a while whether the threads only wait. False if it finds that they do.
    bool watchful_pass() {
        watch_plan.before_pass(me);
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
            moved |= !current->cycle.only_waits(me);
            current->restore(me, stack_top);
            switch_fiber(&home, current->fiber);
        }
        if (current) current->save(me, stack_top);
        me.thread = current = nullptr;
        if (me.thread_steps > 0) return;
        // Later in a call, the lanes of a turn get the same count of steps, which keeps them on the same lines of
        // memory.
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

    void draw_steps() {
        const uint32_t most = me.watching ? steps_when_watched : std::min(3 + pauses / 4, most_steps);
        me.thread_steps = drawn_steps = 1 + int32_t(random.below(most));
    }

    // False if the lanes that wait cannot go on yet.
    bool hold_meeting() {
        if (!warp_now->hold_meeting(lanes_now)) return false;
        const uint32_t group = warp_now->met.active;
        trace_threads(me, ThreadSync::meet, uint64_t(lanes_now->number) << 32 | group);
        bool all_wait = true;
        for_each_lane(group, [&](uint32_t lane) { all_wait &= lanes_now[lane].cycle.only_waits(me); });
        if (all_wait) return true;
        moved = true;
        // One lane's new value can lead all the others out of their cycles.
        for_each_lane(group, [&](uint32_t lane) { lanes_now[lane].cycle.doubt(); });
        return true;
    }

    void open_barrier() {
        trace_threads(me, ThreadSync::open);
        for (size_t number = 0; number < warps.size(); ++number) {
            WarpState& warp = warps[number];
            for_each_lane(warp.at_barrier,
                          [&](uint32_t lane) { moved |= !lanes[number * warp_size + lane].cycle.only_waits(me); });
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
    const void* first_frame = nullptr;  // the outermost frame of every thread
    void* home = nullptr;               // the core's own fiber, while a thread runs

    std::vector<Lane> lanes;
    std::vector<WarpState> warps;
    std::vector<uint32_t> warp_order;
    uint32_t live = 0, at_barrier = 0;  // how many threads have not ended, and how many of those wait at a barrier
    int32_t drawn_steps = 0;
    uint32_t turns = 0;   // that warps have had in this call
    uint32_t pauses = 0;  // how often the count of steps has run out

    // The turn that is under way.
    WarpState* warp_now = nullptr;
    Lane *lanes_now = nullptr, *current = nullptr;
    uint32_t to_run = 0, first_lane = 0;

    // The search for waits.
    bool moved = false;          // in this pass, some thread did more than go round a cycle
    uint32_t ticks_at_pass = 0;  // the scalar code's rounds of loops, at the end of the last pass
    WatchPlan watch_plan;
    WordsRead words_read;
};

}  // namespace gpuasc
