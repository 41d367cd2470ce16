// Runs the cores of a launch as fibers: on one thread in a seeded order, or freely on several.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cuda_kernels/engines/cpu/core.h"
#include "cuda_kernels/engines/cpu/crash.h"
#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda_kernels/engines/cpu/order.h"

namespace gpuasc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint32_t most_watched = 4096;  // words; a loop that polls more than this is never parked

struct Word {
    const void* address;
    uint64_t value;
    int bytes;

    bool has_changed() const {
        const auto differs = [&](auto width) {
            return hw::load(static_cast<const decltype(width)*>(address)) != value;
        };
        return bytes == 1   ? differs(uint8_t())
               : bytes == 2 ? differs(uint16_t())
               : bytes == 4 ? differs(uint32_t())
                            : differs(uint64_t());
    }

    bool operator<(const Word& other) const {
        return std::tie(address, value, bytes) < std::tie(other.address, other.value, other.bytes);
    }
};

// Lies at the top of its stack.
struct Task : Core {
    void* fiber;
    std::vector<Word> words;
};

// Cores that wait on the same words. They wake a few at a time: after the first takes a lock, the rest sleep on.
struct Crowd {
    std::vector<Word> words;
    std::vector<Turn> turns;
    size_t next_wave = 1;
};

class Run;

class Worker final : public Scheduler {
public:
    Worker(Run& run, uint64_t number);
    ~Worker();
    bool work(Clock::time_point until);  // true when nothing is left to do

    // The last value of Run::writes at which no core of this worker could go on. Guarded by Run::lock.
    uint64_t stuck_at = never;
    static constexpr uint64_t never = 0, for_good = ~uint64_t(0);

private:
    enum class Why { yielded, parked, finished };

    void yield(Core& core) override { leave(core, Why::yielded); }
    void saw(Core&, const void* address, int bytes, uint64_t value) override;
    void park(Core&, uint32_t first) override;
    [[noreturn]] void stop(Core& core) override {
        for (;;) leave(core, Why::yielded);
    }

    void leave(Core& core, Why reason) {
        why = reason;
        switch_fiber(&static_cast<Task&>(core).fiber, home);
    }

    void admit(uint64_t block) { order->admit(uint32_t(block)), ++runnable; }
    Task* start(uint64_t block);
    void step();
    void wake();
    void wait_for_others();
    void check_progress(Clock::time_point now);
    void report(Fault, const Core&, Site, int64_t detail);
    bool run_cores(Clock::time_point until);

    Run& run;
    const uint64_t number;
    Random random;
    std::unique_ptr<Order> order;
    uint64_t runnable = 0;  // the number of blocks in `order`
    uint64_t steps_to_wake = 0, steps = 0, progress = 0;
    Clock::time_point progress_at = Clock::now();
    std::vector<Task*> tasks, spare;
    std::list<Crowd> crowds;  // in order of arrival: an order by address would differ from run to run
    std::map<std::vector<Word>, Crowd*> crowd_of;
    Task* current = nullptr;
    void* home = nullptr;
    Why why = Why::yielded;
};

class Run {
public:
    Launch launch;
    Body* body;
    const char* arguments;
    uint64_t seed, thread_count, stack_bytes;
    char* stacks = nullptr;
    std::vector<std::unique_ptr<Worker>> workers;
    std::vector<std::thread> threads;
    std::mutex lock;
    std::condition_variable done;
    uint64_t writes = 1;  // goes up when a worker that may have written memory runs out of work
    size_t working = 0;

    uint64_t worker_count() const { return std::max<uint64_t>(thread_count, 1); }
    bool stopped() const { return hw::load(&launch.shared->fault.state) != no_report; }
    bool blocks_are_queued() const { return hw::load(&launch.shared->queue) < launch.cores - launch.resident; }

    ~Run() {
        hw::cas<uint32_t>(&launch.shared->fault.state, no_report, report_cancelled);
        for (std::thread& thread : threads) thread.join();
        workers.clear();
        if (stacks) munmap(stacks, launch.resident * stack_bytes);
    }
};

// Each worker owns every n-th resident slot, with its stack and its UB.
Worker::Worker(Run& run, uint64_t number) : run(run), number(number), random(run.seed + number) {
    if (run.launch.schedule == Schedule::pct) order = std::make_unique<PriorityOrder>(random);
    else order = std::make_unique<RandomOrder>(random);
    for (uint64_t block = number; block < run.launch.resident; block += run.worker_count()) admit(block);
}

Worker::~Worker() {
    for (Task* task : tasks) task->~Task();
}

Task* Worker::start(uint64_t block) {
    if (spare.empty()) {
        const uint64_t slot = number + tasks.size() * run.worker_count();
        Task* const fresh = new (run.stacks + (slot + 1) * run.stack_bytes - sizeof(Task)) Task();
        fresh->ub = run.launch.ub + slot * run.launch.ub_bytes;
        fresh->stack = run.stacks + slot * run.stack_bytes;
        fresh->arguments = run.arguments;
        fresh->launch = &run.launch;
        fresh->scheduler = this;
        fresh->preempt = run.thread_count == 0;
        tasks.push_back(fresh);
        spare.push_back(fresh);
    }
    Task* const task = spare.back();
    spare.pop_back();
    task->registers = {};
    task->registers.saturate = run.launch.saturate;
    task->block = uint32_t(block);
    task->site = {"", 0};
    task->stop_watching();
    task->ub_arrays = task->depth = 0;
    task->probe = {};
    if (!run.launch.loaded) poison(task->ub, run.launch.ub_bytes);
    const auto body = [](void* started) {
        Task& me = *static_cast<Task*>(started);
        Worker& worker = *static_cast<Worker*>(me.scheduler);
        worker.run.body(&me);
        worker.leave(me, Why::finished);
    };
    task->fiber = new_fiber(task, body, task);
    return task;
}

void Worker::saw(Core& core, const void* address, int bytes, uint64_t value) {
    if (core.watched == most_watched) return core.stop_watching();
    std::vector<Word>& words = static_cast<Task&>(core).words;
    words.resize(core.watched++);
    words.push_back({address, value, bytes});
}

void Worker::park(Core& core, uint32_t first) {
    std::vector<Word>& words = static_cast<Task&>(core).words;
    words.resize(core.watched);
    words.erase(words.begin(), words.begin() + first);
    core.stop_watching();
    leave(core, Why::parked);
}

void Worker::step() {
    Turn& turn = order->next();
    if (!turn.core) turn.core = start(turn.block);
    Task* const task = current = static_cast<Task*>(turn.core);
    switch_fiber(&home, task->fiber);
    if (why == Why::yielded) return;
    const Turn left = order->remove(why == Why::finished);
    --runnable;
    if (why == Why::parked) {
        Crowd*& crowd = crowd_of[task->words];
        if (!crowd) crowd = &crowds.emplace_back(Crowd{task->words, {}});
        crowd->turns.push_back(left);
    } else {
        spare.push_back(task);
        Shared& shared = *run.launch.shared;
        hw::store(&shared.progress, uint64_t(task->block) + 1);
        if (run.blocks_are_queued()) {
            const uint64_t next = run.launch.resident + atomic<Op::add>(&shared.queue, uint64_t(1));
            if (next < run.launch.cores) admit(next);
        }
    }
}

// Looks at each crowd's words. The next look is as many steps away as this one cost, so no write needs a hook.
void Worker::wake() {
    uint64_t cost = 2;
    for (auto crowd = crowds.begin(); crowd != crowds.end();) {
        cost += crowd->words.size();
        const bool ripe = std::any_of(crowd->words.begin(), crowd->words.end(), [](Word w) { return w.has_changed(); });
        std::vector<Turn>& waiting = crowd->turns;
        for (size_t wave = ripe ? crowd->next_wave : 0; wave != 0 && !waiting.empty(); --wave) {
            order->resume(take(waiting, random.below(waiting.size())));
            ++runnable;
        }
        crowd->next_wave = ripe ? std::min(2 * crowd->next_wave, waiting.size()) : 1;
        if (waiting.empty()) crowd_of.erase(crowd->words);
        crowd = waiting.empty() ? crowds.erase(crowd) : std::next(crowd);
    }
    steps_to_wake = cost + random.below(cost);
}

// All cores here are parked. It is a deadlock once every worker has found the same since the last write.
void Worker::wait_for_others() {
    std::unique_lock<std::mutex> hold(run.lock);
    ++run.writes;
    for (wake(); runnable == 0 && !run.stopped(); wake()) {
        stuck_at = run.writes;
        if (std::all_of(run.workers.begin(), run.workers.end(), [&](auto& w) { return w->stuck_at >= run.writes; })) {
            const Core* first = crowds.front().turns.front().core;
            for (const Crowd& crowd : crowds) {
                for (const Turn& turn : crowd.turns) first = turn.block < first->block ? turn.core : first;
            }
            report(Fault::deadlock, *first, first->site, run.blocks_are_queued());
        }
        hold.unlock();
        std::this_thread::yield();
        hold.lock();
    }
    stuck_at = never;
}

void Worker::check_progress(Clock::time_point now) {
    if (const uint64_t latest = hw::load(&run.launch.shared->progress); latest != progress) {
        progress = latest;
        progress_at = now;
    }
    if (uint64_t(std::chrono::nanoseconds(now - progress_at).count()) <= run.launch.timeout_ns) return;
    if (why == Why::yielded) report(Fault::timeout, *current, current->site, run.blocks_are_queued());
}

void Worker::report(Fault fault, const Core& core, Site site, int64_t detail) {
    file(run.launch.shared->fault, fault, core.block, site, "", {{detail}});
}

bool Worker::work(Clock::time_point until) {
    if (!run.launch.loaded) return run_cores(until);
    CrashGuard guard;
    if (sigsetjmp(guard.landing, 1) == 0) return run_cores(until);
    report(guard.signal == SIGFPE ? Fault::division_by_zero : Fault::crash, *current, code_site(guard.instruction),
           guard.signal);
    return true;
}

bool Worker::run_cores(Clock::time_point until) {
    while (!run.stopped()) {
        if (runnable == 0) {
            if (crowds.empty()) break;
            wait_for_others();
            continue;
        }
        step();
        if (!crowds.empty() && steps_to_wake-- == 0) wake();
        if (++steps % 256 == 0) {
            const Clock::time_point now = Clock::now();
            check_progress(now);
            if (now >= until) return false;
        }
    }
    return true;
}

void work_on_a_thread(Run* run, Worker* worker) {
    worker->work(Clock::time_point::max());
    const std::lock_guard<std::mutex> hold(run->lock);
    ++run->writes;
    worker->stuck_at = Worker::for_good;
    --run->working;
    run->done.notify_one();
}

}  // namespace
}  // namespace gpuasc

using namespace gpuasc;

#pragma GCC visibility push(default)

// With no threads, the cores take turns in the order that the seed picks. Null if the system refuses resources.
extern "C" void* gpuasc_start(const Launch* launch, Body* body, const char* arguments, uint64_t seed, uint64_t threads,
                              uint64_t stack_bytes) try {
    std::unique_ptr<Run> run(new Run{*launch, body, arguments, seed, threads, stack_bytes});
    // One mapping without guard pages, because each guard would count against the system's limit on mappings.
    void* const stacks = mmap(nullptr, launch->resident * stack_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED) return nullptr;
#ifdef MADV_NOHUGEPAGE
    madvise(stacks, launch->resident * stack_bytes, MADV_NOHUGEPAGE);  // only the top of each stack is used
#endif
    run->stacks = static_cast<char*>(stacks);
    for (uint64_t i = 0; i < run->worker_count(); ++i) run->workers.push_back(std::make_unique<Worker>(*run, i));
    run->working = threads;
    for (uint64_t i = 0; i < threads; ++i)
        run->threads.emplace_back(work_on_a_thread, run.get(), run->workers[i].get());
    return run.release();
} catch (const std::exception&) {
    return nullptr;
}

// Goes on for about this long, so that the caller can take signals. True once the launch has ended.
extern "C" bool gpuasc_advance(void* handle, uint64_t milliseconds) {
    Run& run = *static_cast<Run*>(handle);
    const Clock::time_point until = Clock::now() + std::chrono::milliseconds(milliseconds);
    if (run.thread_count == 0) return run.workers[0]->work(until);
    std::unique_lock<std::mutex> hold(run.lock);
    return run.done.wait_until(hold, until, [&] { return run.working == 0; });
}

// Ends the launch, wherever its cores are.
extern "C" void gpuasc_finish(void* handle) { delete static_cast<Run*>(handle); }

#pragma GCC visibility pop
