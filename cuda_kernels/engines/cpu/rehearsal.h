// Asks what a core would have done if a read had seen another value. gpuasc/backends/native/rehearsals.py draws the
// conclusions: whether the value is used at all, and whether the read polls.
//
// While the launch runs, a core's stack is saved at a read. After the launch the stack is put back, and the core runs
// on from that read, alone. Whatever it then writes is undone.
#pragma once

#include <stdlib.h>
#include <string.h>

#include <memory>
#include <vector>

#include "cuda_kernels/engines/cpu/call_path.h"
#include "cuda_kernels/engines/cpu/crash.h"
#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda_kernels/engines/cpu/recorder.h"

namespace gpuasc {

// A core, just before a read.
struct SavedCore {
    Core* core;
    uint64_t path;  // the read's call_path
    int64_t address;
    void* fiber;
    std::vector<char> stack;  // from `fiber` to the end of the Core

    // Returns at once, and again at the start of each rehearsal.
    void save() {
        alignas(16) static thread_local char spare_stack[32 << 10];
        const auto copy = [](void* argument) {
            SavedCore& saved = *static_cast<SavedCore*>(argument);
            saved.stack.assign(static_cast<char*>(saved.fiber), reinterpret_cast<char*>(saved.core + 1));
            void* abandoned;
            switch_fiber(&abandoned, saved.fiber);
        };
        switch_fiber(&fiber, new_fiber(std::end(spare_stack), copy, this));
    }
};

// Earlier contents of memory.
class UndoLog {
public:
    void note(void* address, const void* old, size_t size) {
        entries.push_back({address, size});
        bytes.insert(bytes.end(), static_cast<const char*>(old), static_cast<const char*>(old) + size);
    }

    void undo() {
        for (; !entries.empty(); entries.pop_back()) {
            const auto [address, size] = entries.back();
            if (memcmp(address, &*(bytes.end() - size), size) != 0) memcpy(address, &*(bytes.end() - size), size);
            bytes.resize(bytes.size() - size);
        }
    }

    size_t size() const { return bytes.size(); }

private:
    std::vector<std::pair<void*, size_t>> entries;
    std::vector<char> bytes;
};

class Rehearsal final : Recorder, Scheduler {
public:
    Rehearsal(const SavedCore& saved, RehearsalReport& report) : saved(saved), report(report) {}

    void run() {
        memcpy(saved.fiber, saved.stack.data(), saved.stack.size());
        Core& me = *saved.core;
        Launch& launch = const_cast<Launch&>(*me.launch);
        const Launch real = launch;
        void* const real_recorder = launch.trace->recorder;
        const std::unique_ptr<void, void (*)(void*)> log(calloc(report.log_bytes, 1), free);
        launch.shared = &shared;
        launch.shadow = nullptr;
        launch.log = real.log ? static_cast<uint64_t*>(log.get()) : nullptr;
        launch.trace->recorder = static_cast<Recorder*>(this);
        me.scheduler = this;
        me.probe = {};
        me.stop_watching();
        written.note(me.ub, me.ub, launch.ub_bytes);

        CrashGuard guard;
        if (sigsetjmp(guard.landing, 1) == 0) switch_fiber(&home, saved.fiber);
        else report.ending = Ending::faulted;

        if (launch.log) digest(launch.log, std::min(8 + launch.log[0], report.log_bytes));
        report.actions = mixed(report.actions, uint64_t(report.ending));
        staged.undo();
        written.undo();
        launch = real;
        launch.trace->recorder = real_recorder;
    }

private:
    // After this many, reads see memory again. So a poll can end, and a value that is not kept leaves no mark.
    static constexpr uint64_t most_substitutions = 256;
    static constexpr size_t most_undone_bytes = 16 << 20;
    static constexpr int64_t barrier_flags = 16;

    uint64_t record(Core& me, Event& event, Site site, void* frame) override {
        settle();
        const Kind kind = event.kind;
        const bool reads = is_scalar_read(kind) || kind == Kind::copy_in;
        const bool chosen = reads && call_path(me, kind, site, frame) == saved.path;
        if (events == 0) first_frame = static_cast<const char*>(frame);
        me.preempt = false;
        if (!chosen) staged.undo();
        char* const address = reinterpret_cast<char*>(event.address);
        // The saved read is not made again, so if it is an atomic there is nothing to undo.
        if (kind == Kind::atomic && events != 0) written.note(address, &event.other, event.bytes);
        if (kind == Kind::store || kind == Kind::store_dev || kind == Kind::copy_out) {
            written.note(address, address, event.bytes);
            has_written = true;
        }
        if (kind == Kind::store) unsettled = event;
        if (kind == Kind::exit) finish(Ending::exited);
        if (kind == Kind::vf_call) finish_with_state(me, frame, Ending::blocked);  // threads are not rehearsed
        // A barrier that is made of words in GM writes them without an event, so that could not be undone.
        if (kind == Kind::arrive && event.address >= barrier_flags) finish_with_state(me, frame, Ending::blocked);
        if (++events > report.budget || written.size() > most_undone_bytes)
            finish_with_state(me, frame, Ending::cut_short);

        const bool changed = kind == Kind::atomic && !chosen && !(event.flags & Flag::unchanged);
        has_written |= changed;
        const uint64_t words[] = {uint64_t(kind), uint64_t(event.address), event.bytes, event.value, changed};
        digest(words, sizeof words);
        if (kind == Kind::dcci) flushed = true;
        if (reads && (chosen || kind != Kind::atomic) && event.address == saved.address) count_read(chosen);
        // Loops are probed rarely, so ask for a probe in the rounds 1, 2, 4 and so on.
        if (chosen && event.address == saved.address && (chosen_reads & (chosen_reads - 1)) == 0) me.probe = {};
        return chosen ? substitute(event) : event.other;
    }

    void count_read(bool chosen) {
        if (report.reads++ != 0 && flushed) report.refreshes = true;
        if (!has_written) report.idle_reads = report.reads;
        if (chosen) round_length = events - last_read, last_read = events, ++chosen_reads;
    }

    uint64_t substitute(const Event& event) {
        if (!report.substitutes || substitutions++ >= most_substitutions || events > report.budget / 2)
            return event.other;
        if (event.kind != Kind::atomic) {
            char* const address = reinterpret_cast<char*>(event.address);
            const size_t width = event.bytes == 8 ? 8 : 4;
            staged.note(address, address, event.bytes);
            for (size_t at = 0; at < event.bytes; ++at) address[at] = char(report.value >> 8 * (at % width));
        }
        return report.value;
    }

    uint64_t keep(const char* from, uint64_t bytes) override {
        staged.undo();
        digest(from, bytes);
        return 0;
    }

    void pace(Core&, Site) override {}

    void settle() override {
        digest(reinterpret_cast<const void*>(unsettled.address), unsettled.bytes);
        unsettled.bytes = 0;
    }

    void yield(Core& me) override {
        if (++yields > report.budget / 8) finish_with_state(me, __builtin_frame_address(0), Ending::cut_short);
    }

    uint32_t draw(uint32_t) override { return 0; }

    uint64_t* scratch(Core&, uint32_t words) override {
        scratch_words.resize(words);
        return scratch_words.data();
    }

    void saw(Core&, const void* address, int, uint64_t) override { last_seen = address; }

    // The other cores are taken to reach each of the hardware's barriers. Nobody would end any other wait.
    void park(Core& me, uint32_t) override {
        for (uint32_t& released : shared.released) {
            if (last_seen != &released) continue;
            ++released;
            me.stop_watching();
            return;
        }
        const bool spins_on_the_read = chosen_reads > 2 && events - last_read < round_length;
        finish_with_state(me, __builtin_frame_address(0), spins_on_the_read ? Ending::spun : Ending::blocked);
    }

    [[noreturn]] void stop(Core&) override { finish(Ending::faulted); }

    // The core could still use the value later, unless it is in the same state whatever the value was.
    // Frames below that of the read are left out: they are the runtime's, or hold copies of what lies above.
    [[noreturn]] void finish_with_state(Core& me, const void* innermost, Ending ending) {
        const char* const frame = std::max(first_frame, static_cast<const char*>(innermost));
        report.state = hashed(0, frame, reinterpret_cast<const char*>(&me) - frame);
        report.state = hashed(report.state, me.ub, me.launch->ub_bytes);
        finish(ending);
    }

    [[noreturn]] void finish(Ending ending) {
        report.ending = ending;
        void* abandoned;
        switch_fiber(&abandoned, home);
        __builtin_unreachable();
    }

    static uint64_t hashed(uint64_t hash, const void* start, size_t size) {
        for (size_t at = 0; at < size; at += 8) {
            uint64_t word = 0;
            if (size - at >= 8) memcpy(&word, static_cast<const char*>(start) + at, 8);
            else memcpy(&word, static_cast<const char*>(start) + at, size - at);
            hash = mixed(hash + 1, word);
        }
        return hash;
    }

    void digest(const void* start, size_t size) { report.actions = hashed(report.actions, start, size); }

    const SavedCore& saved;
    RehearsalReport& report;
    Shared shared = {};
    UndoLog written;  // by the core
    UndoLog staged;   // the substituted value, which is in GM only for the chosen read
    Event unsettled = {};
    void* home = nullptr;
    const void* last_seen = nullptr;
    const char* first_frame = nullptr;
    std::vector<uint64_t> scratch_words;
    uint64_t events = 0, yields = 0, substitutions = 0;
    uint64_t chosen_reads = 0, last_read = 0, round_length = 0;  // the last two count events
    bool has_written = false, flushed = false;
};

}  // namespace gpuasc
