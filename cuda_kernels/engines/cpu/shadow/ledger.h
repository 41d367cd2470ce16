// The histories of undefined bytes, and what the shadow has seen. gpuasc/spec/shadow.py explains both.
#pragma once

#include <cstring>
#include <map>

#include "cuda_kernels/core/shadow.h"
#include "cuda_kernels/engines/cpu/call_path.h"
#include "cuda_kernels/engines/cpu/shadow/tags.h"
#include "gpuasc/spec/shadow.h"

namespace gpuasc {

// Tags that are the same in every ledger: bytes that a finding has named already, and UB that no buffer includes.
constexpr Tag reported = 1, outside_buffers = 2;

class Ledger {
public:
    std::vector<Step> steps = {
        {}, {{}, {}, 0, uint32_t(StepKind::reported), 0}, {{}, {}, 0, uint32_t(StepKind::unwritten_ub), 0}};
    std::vector<Sighting> sightings;
    bool records_sightings = true;
    bool keeps_histories = true;  // if not, every new step is 0, so that nothing becomes undefined

    StepKind kind(Tag tag) const { return StepKind(steps[step_of(tag)].kind); }

    StepKind origin(Tag tag) const {
        while (steps[step_of(tag)].parent != 0) tag = steps[step_of(tag)].parent;
        return kind(tag);
    }

    // A step at a line of the kernel, with the calls that led there. Equal steps share one number.
    Tag step(StepKind kind, const Core& me, Site site, int64_t detail = 0, Tag parent = 0) {
        Step made = blank_step(kind, detail, parent);
        made.site.file = site.file, made.site.line = site.line;
        for (uint32_t i = 0; i < 4; ++i) made.callers[i] = caller(me, i);
        return number(made);
    }

    Tag step_without_site(StepKind kind, int64_t detail) { return number(blank_step(kind, detail, 0)); }

    // Returns a step of another kind at the line of an earlier one.
    Tag again(Tag earlier, StepKind kind, int64_t detail, Tag parent) {
        Step made;
        std::memcpy(&made, &steps[earlier], sizeof made);
        made.kind = uint32_t(kind), made.detail = detail, made.parent = parent;
        return number(made);
    }

    Tag as_reported(Tag history) { return history ? number(blank_step(StepKind::reported, 0, history)) : reported; }

    // The tag of bytes that this step has carried on. A history stays short however often a loop goes round: it has
    // the first step of each kind, except that a store to GM takes the place of one that came just before it.
    Tag after(Tag tag, StepKind next, const Core& me, Site site, int64_t detail = 0) {
        if (tag == 0 || kind(tag) == StepKind::reported) return tag;
        uint32_t parent = step_of(tag);
        if (next == StepKind::stored) {
            if (kind(parent) == StepKind::stored) parent = steps[parent].parent;
        } else {
            for (uint32_t earlier = parent; earlier != 0; earlier = steps[earlier].parent) {
                const bool says_more = next == StepKind::computed && kind(earlier) == StepKind::reduced;
                if (kind(earlier) == next || says_more) return tag;
            }
        }
        return with_defined_bits(step(next, me, site, detail, parent), defined_bits(tag));
    }

    // Counts one more instance. The details are kept for the one with the lowest address.
    void see(Sight sight, Tag step, uint64_t core, uint64_t buffer = 0, int64_t start = 0, int64_t end = 0,
             uint32_t element_bytes = 0) {
        if (!records_sightings) return;
        const auto [place, is_new] = positions.try_emplace({sight, step_of(step)}, sightings.size());
        if (is_new) sightings.push_back({});
        Sighting& known = sightings[place->second];
        if (is_new || (buffer == known.buffer && start < known.start))
            known = {uint32_t(sight), step_of(step), known.count, core, buffer, start, end, element_bytes, 0};
        ++known.count;
    }

    void forget_sightings() { sightings.clear(), positions.clear(); }

private:
    struct ByBytes {
        bool operator()(const Step& a, const Step& b) const { return std::memcmp(&a, &b, sizeof a) < 0; }
    };

    static Step blank_step(StepKind kind, int64_t detail, Tag parent) {
        Step made;
        std::memset(&made, 0, sizeof made);  // its padding too, because steps are compared as bytes
        made.kind = uint32_t(kind), made.detail = detail, made.parent = step_of(parent);
        return made;
    }

    Tag number(const Step& step) {
        if (!keeps_histories) return 0;
        if (std::memcmp(&step, &steps[latest], sizeof step) == 0) return latest;
        if (const auto known = numbers.find(step); known != numbers.end()) return latest = known->second;
        if (steps.size() == 1 << step_bits) return step.parent ? step.parent : outside_buffers;
        steps.push_back(step);
        return latest = numbers[step] = uint32_t(steps.size() - 1);
    }

    uint32_t latest = 0;
    std::map<Step, uint32_t, ByBytes> numbers;
    std::map<std::pair<Sight, uint32_t>, size_t> positions;  // in `sightings`
};

}  // namespace gpuasc
