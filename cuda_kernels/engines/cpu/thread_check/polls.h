// Tells from what a thread does which of its reads wait for a value, and which only give a cas its first guess.
#pragma once

#include <algorithm>

#include "cuda_kernels/engines/cpu/thread_check/clock.h"
#include "gpuasc/spec/threads.h"

namespace gpuasc {

// The last few reads of one thread, or of a core's scalar code, since it last changed memory.
class RecentReads {
public:
    // Returns the Habit that this read shows, if any. A loop polls if it comes back to a word without having read
    // anything new. A plain load may do so by chance, so that must also see the word change.
    uint8_t note(Stamp read, uint64_t address, uint64_t value) {
        for (Read& earlier : reads) {
            if (earlier.address != address || earlier.site != read.site) continue;
            const bool is_idle = last_new <= earlier.time, is_same = earlier.value == value;
            earlier.time = read.time, earlier.value = value;
            if (!is_idle) return 0;
            if (read.act == Act::load) return is_same ? 0 : Habit::polls | Habit::spins;
            return is_same ? Habit::polls | Habit::spins : Habit::polls;
        }
        reads[next++ % kept] = {address, value, read.time, read.site};
        last_new = read.time;
        return 0;
    }

    template <class Visit> void for_each_site_that_read(uint64_t address, Visit visit) const {
        for (const Read& read : reads) {
            if (read.address == address) visit(read.site);
        }
    }

    void forget() { std::fill_n(reads, kept, Read()); }

private:
    static constexpr uint32_t kept = 4;

    struct Read {
        uint64_t address = 0, value = 0;
        Time time = 0;
        uint16_t site = 0;
    };

    Read reads[kept];
    Time last_new = 0;
    uint32_t next = 0;
};

}  // namespace gpuasc
