// Asks whether a read would have waited, when it found its value at once. The reader runs on alone from the read, is
// shown other values, and is stopped before it changes anything. Then its stack is put back. The same means tell a poll
// from a loop that reads one word a fixed number of times.
//
// engines/cpu/rehearsal.h asks more of scalar code, after the launch. That cannot work while a vf call is running,
// because a core's threads share one stack and one scheduler.
#pragma once

#include <string.h>

#include <optional>
#include <set>
#include <vector>

#include "cuda_kernels/engines/cpu/crash.h"
#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda_kernels/engines/cpu/recorder.h"
#include "cuda_kernels/engines/cpu/thread_scheduler.h"

namespace gpuasc {

class Trial final : Recorder, Scheduler, ThreadScheduler {
public:
    enum class Question { would_wait, fixed_rereads };

    bool is_running = false;
    uint64_t shown = 0;  // to the read, while it is running
    // The answers, once it has run:
    bool would_wait = false;
    std::optional<uint32_t> fixed_rereads;  // how often the word is read again, if that is the same for every value

    // Returns at the start of each attempt, and then for good. A load has yet to happen, and an atomic has left
    // `value` as it was. This object must not be on the reader's stack.
    void run(Core& reader, char* address, uint32_t bytes, uint64_t value, Question asked) {
        question = asked, me = &reader, word = address, word_bytes = bytes, real_value = value;
        const auto body = [](void* self) { static_cast<Trial*>(self)->attempt_all(); };
        own_stack.resize(128 << 10);
        switch_fiber(&at_the_read, new_fiber(own_stack.data() + own_stack.size(), body, this));
    }

private:
    // A loop waits if it reads the word this often, and little else.
    static constexpr uint32_t rounds = 32, most_other_words = 8, most_steps = 1024, most_steps_to_count = 1 << 14;

    void attempt_all() {
        make_attempts();
        void* abandoned;
        switch_fiber(&abandoned, at_the_read);
    }

    void make_attempts() {
        char* const bottom = static_cast<char*>(at_the_read);
        const std::vector<char> stack(bottom,
                                      me->thread ? me->stack + thread_stack_bytes : reinterpret_cast<char*>(me));
        const Core real_core = *me;
        Launch& launch = const_cast<Launch&>(*me->launch);
        const Launch real_launch = launch;
        void* const real_recorder = std::exchange(launch.trace->recorder, static_cast<Recorder*>(this));
        launch.shared = &shared, launch.shadow = nullptr, launch.log = nullptr;
        job = me->threads->job;
        is_running = true, would_wait = false, fixed_rereads.reset();
        for (const uint64_t value : {uint64_t(0), real_value - 1, real_value + 1, ~uint64_t(0)}) {
            me->scheduler = this, me->threads = this, me->preempt = false;
            me->stop_watching();
            shown = value, reads = steps = 0, has_moved_on = false;
            other_words.clear();
            memcpy(word, &shown, word_bytes);
            attempt();
            memcpy(bottom, stack.data(), stack.size());
            *me = real_core;
            if (is_answered()) break;
        }
        memcpy(word, &real_value, word_bytes);
        launch = real_launch;
        launch.trace->recorder = real_recorder;
        is_running = false;
    }

    // After each attempt.
    bool is_answered() {
        if (question == Question::would_wait) return would_wait;
        if (has_moved_on && fixed_rereads.value_or(reads) == reads) fixed_rereads = reads;
        else fixed_rereads.reset();
        return !fixed_rereads;
    }

    __attribute__((noinline)) void attempt() {
        CrashGuard guard;
        if (sigsetjmp(guard.landing, 1) == 0) switch_fiber(&home, at_the_read);
    }

    [[noreturn]] void end() {
        void* abandoned;
        switch_fiber(&abandoned, home);
        __builtin_unreachable();
    }

    // The reader has left any loop that only reads the word.
    [[noreturn]] void move_on() {
        has_moved_on = true;
        end();
    }

    void step() {
        if (++steps == (question == Question::would_wait ? most_steps : most_steps_to_count)) end();
    }

    // ---- In place of the recorder

    uint64_t record(Core&, Event& event, Site, void*) override {
        char* const address =
            event.kind == Kind::ub_read ? me->ub + event.address : reinterpret_cast<char*>(event.address);
        if (event.kind == Kind::atomic) {
            memcpy(address, &event.other, event.bytes);
            if (!(event.flags & Flag::unchanged)) move_on();
        } else if (event.kind != Kind::load && event.kind != Kind::load_dev && event.kind != Kind::ub_read) {
            move_on();
        }
        if (address != word) other_words.insert(address);
        else would_wait = ++reads == rounds && question == Question::would_wait;
        if (would_wait) end();
        if (other_words.size() > most_other_words) move_on();
        step();
        return event.other;
    }

    void sync_threads(Core&, ThreadSync what, uint64_t, Site) override {
        if (what == ThreadSync::leave) move_on();
    }
    uint64_t keep(const char*, uint64_t) override { end(); }
    void pace(Core&, Site) override { end(); }
    void settle() override {}

    // ---- In place of the schedulers

    void yield(Core&) override { step(); }
    void saw(Core&, const void*, int, uint64_t) override {}
    void park(Core&, uint32_t) override { step(); }
    [[noreturn]] void stop(Core&) override { end(); }
    uint32_t draw(uint32_t) override { return 0; }
    uint64_t* scratch(Core&, uint32_t words) override { return scratch_words.resize(words), scratch_words.data(); }

    void start(const ThreadJob&) override { end(); }
    void finish() override { end(); }
    void barrier() override { step(); }
    void look_at_loop(const void*) override { step(); }
    void enter_loop(const void*) override {}
    void advance_loop() override {}
    void leave_loop() override {}

    // Every lane is taken to do the same.
    const Meeting& meet(uint64_t value, const void*) override {
        step();
        meeting.active = ~0u, meeting.ballot = value ? ~0u : 0;
        std::fill_n(meeting.values, warp_size, value);
        return meeting;
    }

    Question question = Question::would_wait;
    bool has_moved_on = false;  // in the latest attempt
    Core* me = nullptr;
    char* word = nullptr;
    uint32_t word_bytes = 0, reads = 0, steps = 0;
    uint64_t real_value = 0;
    void *at_the_read = nullptr, *home = nullptr;
    std::set<const char*> other_words;
    std::vector<char> own_stack;
    std::vector<uint64_t> scratch_words;
    Shared shared = {};
    Meeting meeting = {};
};

}  // namespace gpuasc
