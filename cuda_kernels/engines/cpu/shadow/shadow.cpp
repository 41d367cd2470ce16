// The shadow memory of one device during a check, as a library for gpuasc/backends/native/shadow.py.
#define GPUASC_INSTRUMENTED  // asks the runtime's headers for their declarations alone
#include "cuda_kernels/engines/cpu/shadow/probe.h"

namespace gpuasc {
namespace {

// A launch has its real run, and then perhaps reruns: a baseline, and variants that are compared with it.
class DeviceShadow {
public:
    Ledger ledger;
    KeptPages kept;
    std::vector<TaggedRun> answer;

    Shadow* begin(const FollowedBuffer* first, uint64_t count) {
        buffers.assign(first, first + count);
        std::sort(buffers.begin(), buffers.end(), [](auto& a, auto& b) { return a.host < b.host; });
        ledger.forget_sightings();
        ledger.records_sightings = true;
        real = std::make_unique<Follower>(ledger, kept, buffers, false, Garbage());
        return latest = real.get();
    }

    // With no reads, this is the baseline.
    Shadow* begin_rerun(const uint32_t* reads, uint64_t count, uint8_t byte) {
        undo_latest();
        ledger.records_sightings = false;
        std::unique_ptr<Follower>& rerun = count == 0 ? baseline : variant;
        rerun = std::make_unique<Follower>(ledger, kept, buffers, true, Garbage{{reads, reads + count}, byte});
        return latest = rerun.get();
    }

    bool path_differs() const { return variant->path != baseline->path; }

    // Finds the bytes of GM that the variant left otherwise, apart from those known to be undefined.
    bool result_differs() {
        undo_latest();
        differences.assign(buffers.size(), {});
        bool any = false;
        for (size_t i = 0; i < buffers.size(); ++i) {
            GmBuffer &expected = baseline->buffers[i], &found = variant->buffers[i];
            std::set<int64_t> pages;
            for (const GmBuffer* buffer : {&expected, &found}) {
                for (const auto& [at, page] : buffer->pages) {
                    if (page.written) pages.insert(at);
                }
            }
            for (const int64_t at : pages) compare_page(expected, found, at, differences[i]);
            any |= !differences[i].empty();
        }
        return any;
    }

    // Those bytes depend on what this scalar read loaded. An atomic is reported for them, and a plain write tags them.
    void blame(uint32_t read) {
        ledger.records_sightings = true;
        for (const Write& write : baseline->writes) {
            const size_t number = write.buffer - baseline->buffers.data();
            const std::vector<Run>& runs = differences[number];
            auto run = std::partition_point(runs.begin(), runs.end(), [&](Run r) { return r.end <= write.start; });
            if (run == runs.end() || run->start >= write.end) continue;
            // Two values can share some of their bytes, so a difference in a scalar counts for all of it.
            const auto widened = [&](Run r) {
                if (write.end - write.start <= 4) return Run{write.start, write.end, 0};
                return Run{std::max(r.start, write.start), std::min(r.end, write.end), 0};
            };
            const Run first = widened(*run);
            if (write.atomic.element_bytes != 0) {
                ledger.see(Sight::atomic_source, ledger.again(write.step, StepKind::seen, write.atomic.code, read),
                           write.core, write.buffer->address, first.start, first.end, write.atomic.element_bytes);
                continue;
            }
            const bool only_fills_block = first.start > write.start && write.end - first.start < ub_block;
            const Tag stored = ledger.again(write.step, StepKind::stored, only_fills_block, read);
            for (; run != runs.end() && run->start < write.end; ++run)
                blamed.push_back({number, {widened(*run).start, widened(*run).end, stored}});
        }
    }

    // Leaves GM as the real run did.
    void end() {
        return_to_real_run();
        for (const auto& [number, run] : blamed) real->buffers[number].fill(run.start, run.end, run.tag);
        ledger.records_sightings = true;
        for (GmBuffer& buffer : real->buffers) {
            for (Sighting& seen : ledger.sightings) {
                if (Sight(seen.sight) != Sight::accumulator || seen.buffer != buffer.address) continue;
                std::vector<Run> undefined;
                buffer.list(seen.start, seen.start + 1, 0, undefined);
                seen.defined_later = undefined.empty();
            }
            if (buffer.last_write_step != 0) {
                const Tag step = ledger.again(buffer.last_write_step, StepKind::last_write, buffer.address, 0);
                ledger.see(Sight::written, step, 0, buffer.address, buffer.copied_to);
            }
            buffer.hand_over(kept);
        }
        baseline = nullptr, variant = nullptr;
        blamed.clear();
    }

    // Probes come after `end`, because it takes the launch's trace to know which reads are in question.
    Shadow* begin_probe(const ProbedRead* reads, uint64_t count) {
        prepare_probe();
        probe = std::make_unique<ReadProbe>(probe_ledger, no_pages, buffers, reads, count);
        return latest = probe.get();
    }

    // Says whether the probed bytes were all dropped, and leaves GM as the real run did.
    bool end_probe() {
        const bool dropped = probe->all_dropped();
        return_to_real_run();
        probe = nullptr;
        return dropped;
    }

    // With no reads, this is the baseline. `path_differs` and `result_differs` compare the others with it.
    Shadow* begin_value_probe(const ProbedRead* reads, uint64_t count, uint8_t garbage) {
        prepare_probe();
        std::unique_ptr<Follower>& rerun = count == 0 ? baseline : variant;
        rerun = std::make_unique<ValueProbe>(probe_ledger, no_pages, buffers, reads, count, garbage);
        return latest = rerun.get();
    }

    // Leaves GM as the real run did.
    void end_value_probes() {
        return_to_real_run();
        baseline = nullptr, variant = nullptr;
    }

    // Frees what it took to run the launch again.
    void release() { real = nullptr, latest = nullptr; }

private:
    void prepare_probe() {
        undo_latest();
        for (FollowedBuffer& buffer : buffers) buffer.poison_bytes = 0;
        probe_ledger.keeps_histories = probe_ledger.records_sightings = false;
    }

    void return_to_real_run() {
        if (latest == real.get()) return;
        undo_latest();
        for (GmBuffer& buffer : real->buffers) buffer.redo();
        latest = real.get();
    }

    void undo_latest() {
        if (latest == nullptr) return;
        for (GmBuffer& buffer : latest->buffers) buffer.undo();
        latest = nullptr;
    }

    static void compare_page(GmBuffer& expected, const GmBuffer& found, int64_t at, std::vector<Run>& runs) {
        char a[page_bytes], b[page_bytes];
        const int64_t length = expected.length_of(at);
        expected.result(at, a), found.result(at, b);
        if (std::memcmp(a, b, length) == 0) return;
        for (int64_t byte = 0; byte < length; ++byte) {
            if (a[byte] == b[byte]) continue;
            const auto is_undefined = [&](const GmBuffer& run) {
                const auto page = run.pages.find(at);
                return page != run.pages.end() && page->second.tags.at(byte) != 0;
            };
            if (!is_undefined(expected) || !is_undefined(found)) append(runs, at + byte, at + byte + 1, 1);
        }
    }

    std::vector<FollowedBuffer> buffers;
    std::unique_ptr<Follower> real, baseline, variant;
    std::unique_ptr<ReadProbe> probe;
    Ledger probe_ledger;
    const KeptPages no_pages = {};
    Follower* latest = nullptr;                 // the run whose writes are in GM, if any
    std::vector<std::vector<Run>> differences;  // for each buffer
    std::vector<std::pair<size_t, Run>> blamed;
};

template <class T> uint64_t lend(const std::vector<T>& items, const void** first) {
    *first = items.data();
    return items.size();
}

}  // namespace
}  // namespace gpuasc

using namespace gpuasc;

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define SHADOW static_cast<DeviceShadow*>(handle)

EXPORTED void* shadow_new() { return new DeviceShadow; }
EXPORTED void shadow_delete(void* handle) { delete SHADOW; }
EXPORTED void* shadow_begin(void* handle, const FollowedBuffer* buffers, uint64_t count) {
    return SHADOW->begin(buffers, count);
}
EXPORTED void* shadow_begin_rerun(void* handle, const uint32_t* reads, uint64_t count, uint64_t byte) {
    return SHADOW->begin_rerun(reads, count, uint8_t(byte));
}
EXPORTED uint64_t shadow_path_differs(void* handle) { return SHADOW->path_differs(); }
EXPORTED uint64_t shadow_result_differs(void* handle) { return SHADOW->result_differs(); }
EXPORTED void shadow_blame(void* handle, uint64_t read) { SHADOW->blame(uint32_t(read)); }
EXPORTED void shadow_end(void* handle) { SHADOW->end(); }
EXPORTED void* shadow_begin_probe(void* handle, const ProbedRead* reads, uint64_t count) {
    return SHADOW->begin_probe(reads, count);
}
EXPORTED uint64_t shadow_end_probe(void* handle) { return SHADOW->end_probe(); }
EXPORTED void* shadow_begin_value_probe(void* handle, const ProbedRead* reads, uint64_t count, uint64_t garbage) {
    return SHADOW->begin_value_probe(reads, count, uint8_t(garbage));
}
EXPORTED void shadow_end_value_probes(void* handle) { SHADOW->end_value_probes(); }
EXPORTED void shadow_release(void* handle) { SHADOW->release(); }
EXPORTED void shadow_forget(void* handle, uint64_t address, uint64_t bytes) { SHADOW->kept.forget(address, bytes); }
EXPORTED uint64_t shadow_keeps(void* handle, uint64_t address, uint64_t bytes) {
    return SHADOW->kept.has_any(address, bytes);
}

// Each gives a list, which stays valid until the next call.
EXPORTED uint64_t shadow_steps(void* handle, const void** first) { return lend(SHADOW->ledger.steps, first); }
EXPORTED uint64_t shadow_sightings(void* handle, const void** first) { return lend(SHADOW->ledger.sightings, first); }
EXPORTED uint64_t shadow_runs(void* handle, const void** first, uint64_t address, const char* data, uint64_t bytes) {
    return lend(SHADOW->answer = SHADOW->kept.runs(address, data, bytes), first);
}
