// Where a lane is in its program, for finding the lanes that are active together.
//
// On the chip the sides of a branch run one after the other, and the lanes rejoin at its end. Here each lane runs
// alone up to its next warp call, and those that are least far on go first. That gives the same groups.
//
// Unoptimised code lies in the order of its source, so a lower return address is an earlier place. The exception is a
// loop: in `for (...) { a(); if (odd) b(); }` the even lanes reach a() again while the odd ones are at b(). So a
// place also holds the round of each loop that it is in.
#pragma once

#include <stdint.h>

#include <vector>

namespace gpuasc {

class LanePlace {
public:
    // `frame` is that of a function that is called just before the loop.
    void enter_loop(const void* frame) { loops.push_back({record(frame).caller, record(frame).return_address, 0}); }
    void advance_loop() { ++loops.back().count; }
    void leave_loop() { loops.pop_back(); }

    // Follows the frame pointers from `frame` up to `outermost`.
    void find(const void* frame, const void* outermost) {
        path.clear();
        for (auto loop = loops.rbegin(); frame < outermost && record(frame).caller > frame;) {
            path.push_back(record(frame).return_address);
            frame = record(frame).caller;
            for (; loop != loops.rend() && loop->frame == frame; ++loop) {
                path.push_back(loop->count);
                path.push_back(loop->start);
            }
        }
    }

    // An unknown place comes before any other.
    void forget() { path.clear(); }

    // Below 0 if this place is the earlier one, and 0 if they are the same.
    int compare(const LanePlace& other) const {
        auto mine = path.rbegin(), theirs = other.path.rbegin();
        for (; mine != path.rend() && theirs != other.path.rend(); ++mine, ++theirs) {
            if (*mine != *theirs) return *mine < *theirs ? -1 : 1;
        }
        return int(path.size()) - int(other.path.size());
    }

private:
    struct FrameRecord {
        const void* caller;
        uint64_t return_address;
    };
    struct Loop {
        const void* frame;  // of the function that it is in
        uint64_t start, count;
    };

    static const FrameRecord& record(const void* frame) { return *static_cast<const FrameRecord*>(frame); }

    std::vector<Loop> loops;     // outermost first
    std::vector<uint64_t> path;  // innermost first
};

}  // namespace gpuasc
