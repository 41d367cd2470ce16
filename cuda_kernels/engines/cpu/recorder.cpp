// Puts a launch's events into buffers that gpuasc/backends/native/tracer.py owns. It is a library of its own, so that
// it is optimised however the kernel was built.
#include <deque>
#include <unordered_map>

#include "cuda_kernels/engines/cpu/byte_set.h"
#include "cuda_kernels/engines/cpu/pacing.h"
#include "cuda_kernels/engines/cpu/rehearsal.h"

namespace gpuasc {
namespace {

// A core's scalar accesses to UB at one site, since it last did anything on another pipe or made a sync. Their order
// cannot matter, so the first is recorded at once, and the rest as whole ranges when that stretch ends.
struct ScalarRun {
    uint64_t path;
    Event first;
    ByteSet rest;
};

struct Stretch {
    size_t count = 0;  // of the runs in use; the others keep their memory
    std::vector<ScalarRun> runs;
};

class TraceWriter final : public Recorder {
public:
    explicit TraceWriter(Trace& trace) : trace(trace) {}

    uint64_t record(Core& me, Event& event, Site site, void* frame) override {
        settle();
        const Kind kind = event.kind;
        const uint64_t path = call_path(me, kind, site, frame);
        const bool scalar = event.pipe == 0 && kind < Kind::barrier;
        const bool in_ub = kind == Kind::ub_read || kind == Kind::ub_write;
        if (scalar && in_ub && joins_a_run(me, event, path)) return 0;
        if (!scalar && open_stretches != 0) end(stretch_of(me));

        if (kind == Kind::store_dev || (kind == Kind::atomic && !(event.flags & Flag::unchanged)))
            pacing.note_write(me, site);
        event.core = me.block;
        event.site = site_number(me, site, path);
        if (scalar && in_ub) start_run(me, event, path);
        if (kind == Kind::store && !(event.flags & Flag::valued)) unsettled = event;
        else append(event);
        if (me.launch->loaded && is_worth_saving(me, event)) {
            saved.push_back({&me, path, event.address, nullptr, {}});
            trace.saved[trace.saved_count++] = event;
            saved.back().save();
            if (trace.recorder != static_cast<Recorder*>(this))
                return static_cast<Recorder*>(trace.recorder)->record(me, event, site, frame);
            saved_bytes += saved.back().stack.size();
        }
        return event.other;
    }

    uint64_t keep(const char* from, uint64_t bytes) override {
        const uint64_t at = trace.data_bytes;
        trace.full |= at + bytes > trace.most_data;
        if (trace.full) return trace.lost_bytes += bytes + 7, 0;
        memcpy(trace.data + at, from, bytes);
        trace.data_bytes += (bytes + 7) / 8 * 8;
        return at;
    }

    void pace(Core& me, Site site) override {
        settle();
        pacing.hold_back(me, site);
    }

    void settle() override {
        if (unsettled.bytes == 0) return;
        if (unsettled.bytes <= 8) {
            memcpy(&unsettled.value, reinterpret_cast<const void*>(unsettled.address), unsettled.bytes);
            unsettled.flags |= Flag::valued;
        }
        append(unsettled);
        unsettled.bytes = 0;
    }

    // For cores that a fault stopped.
    void flush() {
        for (Stretch& stretch : stretches) end(stretch);
    }

    std::deque<SavedCore> saved;  // in step with trace.saved

private:
    static constexpr size_t most_saved_bytes = 256 << 20;
    static constexpr uint32_t longest_flags = 8192;  // bytes; a longer copy is taken to be data
    static constexpr size_t first_cores = 16, first_cores_for_polls = 2;

    void append(const Event& event) {
        trace.full |= trace.event_count == trace.most_events;
        if (trace.full) ++trace.lost_events;
        else trace.events[trace.event_count++] = event;
    }

    uint16_t site_number(const Core& me, Site site, uint64_t path) {
        auto& recent = recent_sites[path >> 56];
        if (recent.first == path) return recent.second;
        if (!site_numbers.count(path)) {
            if (trace.site_count == most_sites) return trace.full = true, 0;
            trace.sites[trace.site_count] = {site, {caller(me, 0), caller(me, 1), caller(me, 2), caller(me, 3)}};
            site_numbers[path] = uint16_t(trace.site_count++);
            saved_blocks.emplace_back();
        }
        recent = {path, site_numbers[path]};
        return recent.second;
    }

    // A value may be used on one core only, most often the first or the last.
    bool is_worth_saving(const Core& me, const Event& event) {
        const bool uncached = event.kind == Kind::load_dev || event.kind == Kind::atomic;
        if (!uncached && event.kind != Kind::load && event.kind != Kind::copy_in) return false;
        if (event.bytes > longest_flags || trace.full) return false;
        std::vector<uint32_t>& blocks = saved_blocks[event.site];
        const bool at_an_end = me.block == 0 || me.block + 1 == me.launch->cores;
        if (uncached ? blocks.size() >= first_cores && !at_an_end : blocks.size() >= first_cores_for_polls)
            return false;
        if (std::count(blocks.begin(), blocks.end(), me.block) != 0) return false;
        if (trace.saved_count == most_saved || saved_bytes > most_saved_bytes) return false;
        blocks.push_back(me.block);
        return true;
    }

    Stretch& stretch_of(const Core& me) {
        if (&me != latest_core) {
            Stretch*& found = stretch_by_core[&me];
            if (!found) found = &stretches.emplace_back();
            latest_core = &me, latest_stretch = found;
        }
        return *latest_stretch;
    }

    bool joins_a_run(const Core& me, const Event& event, uint64_t path) {
        Stretch& stretch = stretch_of(me);
        for (size_t number = stretch.count; number-- != 0;) {
            ScalarRun& run = stretch.runs[number];
            if (run.path != path || run.first.flags != event.flags) continue;
            run.rest.add(uint32_t(event.address), uint32_t(event.address) + event.bytes);
            ++trace.merged;
            return true;
        }
        return false;
    }

    void start_run(const Core& me, const Event& event, uint64_t path) {
        Stretch& stretch = stretch_of(me);
        if (stretch.count == 0) ++open_stretches;
        if (stretch.count == stretch.runs.size()) stretch.runs.emplace_back();
        ScalarRun& run = stretch.runs[stretch.count++];
        run.path = path, run.first = event;
    }

    void end(Stretch& stretch) {
        if (stretch.count != 0) --open_stretches;
        for (size_t number = 0; number < stretch.count; ++number) {
            Event event = stretch.runs[number].first;
            stretch.runs[number].rest.drain([&](uint32_t start, uint32_t end) {
                event.address = start, event.bytes = end - start;
                append(event);
                --trace.merged;
            });
        }
        stretch.count = 0;
    }

    Trace& trace;
    Pacing pacing;
    Event unsettled = {};  // a store that a hook announced; it is added when its value is in memory
    std::unordered_map<uint64_t, uint16_t> site_numbers;  // by call_path
    std::pair<uint64_t, uint16_t> recent_sites[256] = {};
    std::vector<std::vector<uint32_t>> saved_blocks;  // for each site
    size_t saved_bytes = 0;
    std::deque<Stretch> stretches;
    std::unordered_map<const Core*, Stretch*> stretch_by_core;
    const Core* latest_core = nullptr;
    Stretch* latest_stretch = nullptr;
    size_t open_stretches = 0;
};

TraceWriter* writer_of(Trace* trace) { return static_cast<TraceWriter*>(static_cast<Recorder*>(trace->recorder)); }

}  // namespace
}  // namespace gpuasc

using namespace gpuasc;

#pragma GCC visibility push(default)

extern "C" void gpuasc_open_trace(Trace* trace) { trace->recorder = static_cast<Recorder*>(new TraceWriter(*trace)); }
extern "C" void gpuasc_flush_trace(Trace* trace) { writer_of(trace)->flush(); }
extern "C" void gpuasc_close_trace(Trace* trace) { delete writer_of(trace); }

// After the launch's last step, and before the engine frees its stacks.
extern "C" void gpuasc_rehearse(Trace* trace, uint64_t saved, RehearsalReport* report) {
    Rehearsal(writer_of(trace)->saved[saved], *report).run();
}

#pragma GCC visibility pop
