// What the judge remembers of each core and its threads: their barriers, their fences and the flags that they used.
#pragma once

#include <memory>
#include <optional>

#include "cuda_kernels/engines/cpu/thread_check/cache.h"
#include "cuda_kernels/engines/cpu/thread_check/clashes.h"
#include "cuda_kernels/engines/cpu/thread_check/history.h"
#include "cuda_kernels/engines/cpu/thread_check/polls.h"
#include "cuda_kernels/engines/cpu/thread_check/stamps.h"

namespace gpuasc {

struct ThreadState {
    RecentReads recent;
    Stamp arrival = {};       // at the barrier that has not opened yet
    bool has_fenced = false;  // since its last write
    uint32_t lanes_met = 0;   // since its last write, a bit for each lane that it has met
};

// A read that saw an unordered write, or an atomic. Each is the latest at its site.
struct FlagUse {
    uint64_t address;
    Stamp access, source;
};

// What is kept only while a core runs.
struct LiveCore {
    CoreOrder order;
    History ub;
    Cache<128> cache;
    std::vector<ThreadState> threads;
    ThreadState scalar;
    std::vector<FlagUse> heard;  // its reads of unordered writes
    uint64_t memory = 0;         // bytes, as last counted

    void meet(uint32_t first_thread, uint32_t lanes) {
        for (uint32_t left = lanes; left != 0; left &= left - 1)
            threads[first_thread + __builtin_ctz(left)].lanes_met |= lanes;
        order.meet(first_thread, lanes);
    }

    // Returns what is wrong with the way in which the threads came, if anything.
    std::optional<Clash> open_barrier(Time now) {
        const auto has_come = [](const ThreadState& thread) { return thread.arrival.time != 0; };
        const auto first = std::find_if(threads.begin(), threads.end(), has_come);
        if (first == threads.end()) return {};
        const Touch waiting = {first->arrival, 0, uint64_t(std::count_if(threads.begin(), threads.end(), has_come)), 0};
        const auto absent = std::find_if_not(threads.begin(), threads.end(), has_come);
        const auto elsewhere = std::find_if(threads.begin(), threads.end(), [&](const ThreadState& thread) {
            return has_come(thread) && thread.arrival.site != waiting.stamp.site;
        });
        std::optional<Clash> trouble;
        if (absent != threads.end()) {
            trouble = clash(Trouble::missed_barrier, waiting.stamp, waiting);
            trouble->earlier.who += uint32_t(absent - first), trouble->address = threads.size();
        } else if (elsewhere != threads.end()) {
            trouble = clash(Trouble::other_barrier, elsewhere->arrival, waiting);
        }
        for (ThreadState& thread : threads) thread.arrival = {};
        order.open_barrier(now);
        return trouble;
    }
};

// What later accesses of other cores need to know, even when this one has ended.
struct PastCore {
    std::unique_ptr<LiveCore> live;
    Cache<64> dcache;
    std::vector<FlagUse> atomics;             // of its threads
    Stamp block_fence = {}, chip_fence = {};  // the latest of any thread
};

inline void remember(std::vector<FlagUse>& uses, const FlagUse& use) {
    for (FlagUse& known : uses) {
        if (known.access.site == use.access.site) return void(known = use);
    }
    uses.push_back(use);
}

// A race is put down to a missing fence if the earlier side's block went on to set a flag, which the later side
// has read. This only chooses the words of a finding. `other` is the earlier side's core, and `mine` the later's.
inline void blame_a_flag(Clash& race, const Touch& touch, const PastCore& other, const LiveCore& mine) {
    const Stamp earlier = race.earlier, later = race.later;
    if (!is_thread(earlier)) return;
    for (const FlagUse& heard : mine.heard) {
        if (heard.address == touch.address || heard.access.site == later.site || heard.access.act == Act::load)
            continue;
        if (heard.access.who / warp_size != later.who / warp_size && !mine.order.is_before(heard.access, later))
            continue;
        Stamp flag = heard.source;
        for (const FlagUse& atomic : other.atomics) {
            if (atomic.address == heard.address && core_of(flag) != core_of(earlier)) flag = atomic.access;
        }
        if (core_of(flag) != core_of(earlier) || flag.time < earlier.time || flag.site == earlier.site) continue;
        if (!is_thread(flag) || flag.who == later.who) continue;
        const bool is_narrow = core_of(earlier) != core_of(later) && other.block_fence.time > earlier.time &&
                               other.chip_fence.time < earlier.time;
        race.trouble = is_narrow ? Trouble::narrow_fence : Trouble::no_fence;
        race.third = flag, race.fourth = is_narrow ? other.block_fence : heard.access;
        return;
    }
}

}  // namespace gpuasc
