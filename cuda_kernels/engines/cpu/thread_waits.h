// Finds out when the SIMT threads of a core only wait, so that the core can be parked or found to be in a deadlock.
//
// For a while the core is watched: the words that it reads are listed, and any write ends the watch. A thread that
// comes back to an earlier state within one watch will go round for ever, unless someone else writes one of the words.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

// Finds out if a thread's state repeats, by comparing it with an earlier one that is renewed at doubling distances.
class CycleSearch {
public:
    // Called in each round of a loop. The user's code is not optimised, so the thread's stack is all of its state.
    void look(const Core& me, const uint64_t* stack, const void* stack_end) {
        uint64_t hash = 0;
        for (; stack < stack_end; ++stack) hash = (hash ^ hash >> 29 ^ *stack) * 0x9e3779b97f4a7c15;
        if (epoch != me.epoch) epoch = me.epoch, earlier_hash = hash, rounds = 0, found = false;
        else if (hash == earlier_hash) found = true;
        else if (++rounds, (rounds & (rounds - 1)) == 0) earlier_hash = hash;
    }

    bool only_waits(const Core& me) const { return me.watching && epoch == me.epoch && found; }
    void doubt() { found = false; }

private:
    uint64_t epoch = ~uint64_t(0);  // of the watch that the rest is about
    uint64_t earlier_hash = 0, rounds = 0;
    bool found = false;
};

// Decides in which of the scheduler's passes over the warps the core is watched. That is slow, so the gaps grow.
class WatchPlan {
public:
    static constexpr uint32_t watched_passes = 32, longest_gap = 128;

    uint32_t passes_without_writes = 0;  // of the watched ones, in a row

    void before_pass(Core& me) {
        if (is_due) passes_without_writes = me.watching ? passes_without_writes + 1 : 0;
        if (passes_left == 0 || (is_due && !me.watching)) {
            me.stop_watching();
            me.watching = is_due = !is_due;
            if (is_due) gap = std::min(2 * gap, longest_gap);
            passes_left = is_due ? watched_passes : gap;
        }
        --passes_left;
    }

private:
    bool is_due = false;
    uint32_t gap = 2, passes_left = 2;
};

// Many threads read the same word, and the core's scheduler needs to hear of it only once in a watch.
class WordsRead {
public:
    void note(Core& me, Scheduler& scheduler, const void* address, int bytes, uint64_t value) {
        if (epoch != me.epoch) values.clear(), epoch = me.epoch;
        const auto [word, is_new] = values.try_emplace(uint64_t(address) << 4 | bytes, value);
        if (is_new) scheduler.saw(me, address, bytes, value);
        else if (word->second != value) me.stop_watching();  // another core has changed it
    }

private:
    std::unordered_map<uint64_t, uint64_t> values;  // by address and size
    uint64_t epoch = 0;
};

}  // namespace gpuasc
