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

// A core's latest cached load at one site. Until GM or a cache is next touched in another way, the event can take in
// repeats and neighbours, because nothing could tell that they came later.
struct LoadRun {
    uint64_t path, position, epoch;  // `position` is in the trace
    uint16_t site;
};

// What a core has done on its scalar pipe since it last did anything else.
struct Stretch {
    std::vector<LoadRun> loads;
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
        if (ThreadWatcher* const judge = thread_judge()) {
            event.site = site_number(me, site, path);
            const uint64_t old = judge->take(me, event);
            if (trace.recorder != static_cast<Recorder*>(this)) return old;
            if (me.thread || kind == Kind::vf_call) ++epoch;
            if (me.thread) return ++trace.merged, event.other;
        }
        const bool scalar = event.pipe == 0 && kind < Kind::barrier;
        const bool in_ub = kind == Kind::ub_read || kind == Kind::ub_write;
        if (scalar && in_ub && joins_a_run(me, event, path)) return 0;
        if (kind == Kind::load && joins_a_load(me, event, path)) return 0;
        if (!scalar && has_stretches) end(stretch_of(me));
        if (in_ub && joins_its_call(me, event)) return 0;
        if ((scalar && !in_ub && kind != Kind::load) || kind == Kind::copy_out) ++epoch;

        if (kind == Kind::store_dev || (kind == Kind::atomic && !(event.flags & Flag::unchanged)))
            pacing.note_write(me, site);
        event.core = me.block;
        event.site = site_number(me, site, path);
        if (scalar && in_ub) start_run(me, event, path);
        if (kind == Kind::load) start_load(me, event, path);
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

    void sync_threads(Core& me, ThreadSync what, uint64_t detail, Site site) override {
        if (!thread_judge() || what == ThreadSync::leave) return;
        const uint16_t number = me.thread ? site_number(me, site, call_path(me, Kind::barrier, site, nullptr)) : 0;
        thread_judge()->take(me, what, detail, number);
    }

    void settle() override {
        if (ThreadWatcher* const judge = thread_judge()) judge->settle();
        if (unsettled.bytes == 0) return;
        if (unsettled.bytes <= 8) {
            memcpy(&unsettled.value, reinterpret_cast<const void*>(unsettled.address), unsettled.bytes);
            unsettled.flags |= Flag::valued;
        }
        append(unsettled);
        unsettled.bytes = 0;
    }

    // Records what is still held back for the cores that a fault stopped.
    void flush() {
        if (ThreadWatcher* const judge = thread_judge()) judge->settle();
        for (Stretch& stretch : stretches) end(stretch);
    }

    std::deque<SavedCore> saved;  // in step with trace.saved

private:
    static constexpr size_t most_saved_bytes = 256 << 20;
    static constexpr uint32_t longest_flags = 8192;  // bytes; a longer copy is taken to be data
    static constexpr uint64_t longest_event = 1 << 30;
    static constexpr size_t first_cores = 16, first_cores_for_polls = 2;

    ThreadWatcher* thread_judge() const { return static_cast<ThreadWatcher*>(trace.thread_judge); }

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
        if (event.bytes > longest_flags || trace.full || me.threads) return false;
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

    LoadRun* load_run(const Core& me, uint64_t path) {
        for (LoadRun& run : stretch_of(me).loads) {
            if (run.path == path) return &run;
        }
        return nullptr;
    }

    bool joins_a_load(const Core& me, const Event& event, uint64_t path) {
        const LoadRun* const run = load_run(me, path);
        if (!run || run->epoch != epoch || run->position >= trace.event_count) return false;
        Event& earlier = trace.events[run->position];
        // Python may have dropped events meanwhile, and moved the rest.
        if (earlier.kind != Kind::load || earlier.core != me.block || earlier.site != run->site) return false;
        return earlier.flags == event.flags && extend(earlier, event);
    }

    void start_load(const Core& me, const Event& event, uint64_t path) {
        has_stretches = true;
        LoadRun* const known = load_run(me, path);
        (known ? *known : stretch_of(me).loads.emplace_back()) = {path, trace.event_count, epoch, event.site};
    }

    // A vector call may come as an event for each of its repeats.
    bool joins_its_call(const Core& me, const Event& event) {
        if (!(event.flags & Flag::continues) || event.pipe != 1 || trace.event_count == 0 || trace.full) return false;
        Event& last = trace.events[trace.event_count - 1];
        return last.core == me.block && last.kind == event.kind && last.pipe == 1 && last.value == 0 &&
               event.value == 0 && extend(last, event);
    }

    // If `event` starts within `earlier` or at its end, makes that cover both.
    bool extend(Event& earlier, const Event& event) {
        const uint64_t offset = event.address - earlier.address;
        if (offset > earlier.bytes || offset + event.bytes > longest_event) return false;
        earlier.bytes = std::max(earlier.bytes, uint32_t(offset + event.bytes));
        ++trace.merged;
        return true;
    }

    void start_run(const Core& me, const Event& event, uint64_t path) {
        Stretch& stretch = stretch_of(me);
        has_stretches = true;
        if (stretch.count == stretch.runs.size()) stretch.runs.emplace_back();
        ScalarRun& run = stretch.runs[stretch.count++];
        run.path = path, run.first = event;
    }

    void end(Stretch& stretch) {
        stretch.loads.clear();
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
    bool has_stretches = false;
    uint64_t epoch = 0;  // counts the scalar accesses to GM other than cached loads, the dccis, and the copies to GM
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
