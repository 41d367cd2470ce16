// Lists the clashes of a launch for Python. A clash is a pair of accesses or syncs that a rule may object to.
#pragma once

#include <unordered_map>
#include <utility>

#include "cuda_kernels/engines/cpu/thread_check/order.h"

namespace gpuasc {

// The part of an access that lies in one cell.
struct Touch {
    Stamp stamp;
    uint64_t address, bytes, ub;  // `ub` is where the core's UB starts, or 0 in GM
};

inline Clash clash(Trouble trouble, Stamp earlier, const Touch& touch) {
    return {trouble, touch.ub != 0, earlier, touch.stamp, {}, {}, touch.address - touch.ub, touch.bytes, 1};
}

class ClashList {
public:
    explicit ClashList(ThreadReport& report) : report(report) {}

    // Keeps the first of those that would get the same verdict, and counts the rest.
    void add(const Clash& clash, Time now) {
        const auto kind = [](Stamp s) { return uint64_t(s.site) << 8 | uint64_t(s.act) << 4 | s.marks; };
        const bool is_one_core = core_of(clash.earlier) == core_of(clash.later);
        const uint64_t key = kind(clash.earlier) << 40 | kind(clash.later) << 16 | uint64_t(clash.trouble) << 2 |
                             clash.in_ub << 1 | is_one_core;
        if (const auto known = positions.find(key); known != positions.end()) {
            if (std::exchange(known->second.counted_at, now) != now) ++report.clashes[known->second.position].count;
        } else if (report.clash_count < most_clashes) {
            positions[key] = {report.clash_count, now};
            report.clashes[report.clash_count++] = clash;
        } else {
            report.needed_bytes = ~uint64_t(0);
        }
    }

private:
    struct Filed {
        uint64_t position;
        Time counted_at;  // so that an access of several cells counts once
    };

    ThreadReport& report;
    std::unordered_map<uint64_t, Filed> positions;
};

}  // namespace gpuasc
