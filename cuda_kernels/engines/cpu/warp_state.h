// What thread_block.h keeps for each thread and each warp, and which lanes of a warp are active together.
#pragma once

#include <string.h>

#include <algorithm>
#include <vector>

#include "cuda_kernels/engines/cpu/lane_order.h"
#include "cuda_kernels/engines/cpu/thread_scheduler.h"
#include "cuda_kernels/engines/cpu/thread_waits.h"

namespace gpuasc {

template <class Action> void for_each_lane(uint32_t mask, Action action) {
    for (; mask != 0; mask &= mask - 1) action(uint32_t(__builtin_ctz(mask)));
}

// All the threads of a core use one stack. One that has to pause gets a copy of the part that it is using, a few
// hundred bytes as a rule; one that runs to its end costs no memory at all.
struct Lane : Thread {
    void* fiber;
    uint32_t depth;            // of its calls
    std::vector<char> paused;  // its stack from `fiber` up, and then its callers
    CycleSearch cycle;
    LanePlace place;

    void save(const Core& me, const char* stack_top) {
        const size_t stack = stack_top - static_cast<char*>(fiber), callers = 8 * std::min(me.depth, 16u);
        if (paused.size() < stack + callers) paused.resize(stack + callers);
        memcpy(paused.data(), fiber, stack);
        memcpy(paused.data() + stack, me.callers, callers);
        depth = me.depth;
    }

    void restore(Core& me, const char* stack_top) const {
        const size_t stack = stack_top - static_cast<char*>(fiber);
        memcpy(fiber, paused.data(), stack);
        memcpy(me.callers, paused.data() + stack, 8 * std::min(depth, 16u));
        me.depth = depth;
    }
};

struct WarpState {
    // A bit for each lane. One that has not started is both fresh and ready, and one that has ended is in none.
    uint32_t fresh, ready, meeting, at_barrier;
    uint64_t brought[warp_size];  // each meeting lane's value
    Meeting met;                  // the latest meeting

    // Makes the meeting lanes at the earliest place ready again, unless a lane that is still running could join them.
    bool hold_meeting(const Lane* lanes) {
        const LanePlace* earliest = nullptr;
        uint32_t group = 0;
        for_each_lane(meeting, [&](uint32_t lane) {
            const int order = earliest ? lanes[lane].place.compare(*earliest) : -1;
            if (order < 0) earliest = &lanes[lane].place, group = 0;
            if (order <= 0) group |= 1u << lane;
        });
        bool is_complete = true;
        for_each_lane(ready, [&](uint32_t lane) { is_complete &= lanes[lane].place.compare(*earliest) > 0; });
        if (!is_complete) return false;
        met.active = group, met.ballot = 0;
        std::fill_n(met.values, warp_size, 0x7ffa7ffa7ffa7ffa);  // a lane that is not active seems to hold poison
        for_each_lane(group, [&](uint32_t lane) {
            met.values[lane] = brought[lane];
            met.ballot |= uint32_t(brought[lane] != 0) << lane;
        });
        meeting &= ~group, ready |= group;
        return true;
    }
};

}  // namespace gpuasc
