// Spaces out the signals of a traced launch, so that a poll leaves its loop on the first value that it accepts.
//
// A poll is ordered after every write that it sees. Suppose that a barrier waits for one arrival too few: if the last
// two cores arrive together, each poll sees them all, and the bug is hidden. So when one core has written at a site,
// the next one to write there first lets the others run for a while.
#pragma once

#include <unordered_map>

#include "cuda_kernels/engines/cpu/core.h"

namespace gpuasc {

class Pacing {
public:
    void note_write(const Core& me, Site site) {
        Writes& writes = at(site);
        ++writes.count, writes.latest_block = me.block, writes.recent = true;
    }

    void hold_back(Core& me, Site site) {
        Writes& writes = at(site);
        me.site = site;
        for (uint32_t turns = 0; writes.recent && writes.latest_block != me.block && writes.turns_left != 0;) {
            const uint64_t before = writes.count;
            --writes.turns_left;
            me.scheduler->yield(me);
            turns = writes.count == before ? turns + 1 : 0;
            if (turns == pause) writes.recent = false;
        }
    }

private:
    static constexpr uint32_t pause = 32;  // turns; in that time, parked cores wake and poll

    struct Writes {
        uint64_t count = 0;
        uint32_t latest_block = 0;
        uint32_t turns_left = 1 << 17;  // enough for one barrier of the largest chip, and little beside a hot counter
        bool recent = false;
    };

    Writes& at(Site site) { return by_site[uint64_t(site.file) ^ uint64_t(site.line) << 44]; }

    std::unordered_map<uint64_t, Writes> by_site;
};

}  // namespace gpuasc
