// Runs the cores of a launch as fibers: on one thread in a seeded order, or freely on several.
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
#include "cuda_kernels/engines/cpu/memory.h"
#include "cuda_kernels/engines/cpu/order.h"
#include "cuda_kernels/engines/cpu/thread_block.h"

namespace gpuasc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint32_t most_watched = 4096;      // words; a loop that polls more than this is never parked
constexpr uint64_t stack_margin = 64 << 20;  // so that a huge local array overflows into no memory of the host's

// In a launch of very many cores, switching between them would take most of the time. So when a core finishes, its
// fiber sprints: it runs up to this many surplus blocks one after another, and does not switch at their accesses to
// GM. The cores that were suspended in the meantime still race with all of them.
constexpr uint32_t longest_sprint = 255;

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
    bool sprinting;
    uint32_t ub_counted;  // the most that a core in this slot has used
    std::vector<Word> words;
    std::vector<uint64_t> scratch;
    std::unique_ptr<ThreadBlock> thread_block;
};

// Cores that wait on the same words. They wake a few at a time: after the first takes a lock, the rest sleep on.
struct Crowd {
    std::vector<Word> words;
    std::vector<Turn> turns;
    size_t next_wave = 1;
};

// Nothing of an earlier launch shows in these: cores poison UB before they use it, and a Python kernel reads no
// variable before it has set it. A user's C++ might, so its stacks are zeroed before they are kept.
Spare spare_ub, spare_python_stacks, spare_cpp_stacks;

class Run;

class Worker final : public Scheduler {
public:
    Worker(Run& run, uint64_t number);
    ~Worker();
    uint64_t used_slots() const { return tasks.size(); }
    bool work(Clock::time_point until);  // true when nothing is left to do
    void list_parked(std::vector<Waiter>&) const;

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

    uint32_t draw(uint32_t bound) override { return uint32_t(random.below(bound)); }
    uint64_t* scratch(Core& core, uint32_t words) override {
        std::vector<uint64_t>& scratch = static_cast<Task&>(core).scratch;
        scratch.resize(words);
        return scratch.data();
    }

    ThreadScheduler* thread_scheduler(Core& core) override {
        std::unique_ptr<ThreadBlock>& block = static_cast<Task&>(core).thread_block;
        if (!block) block = std::make_unique<ThreadBlock>(core, random);
        return block.get();
    }

    void leave(Core&, Why);
    uint64_t share_of(uint64_t slots) const;
    void fill_places();
    void add_places(const Core& waiting);
    void count_ub(Task&);
    Task* start(uint64_t block);
    void begin_block(Task&, uint64_t block);
    void run_blocks(Task&);
    void step();
    void wake();
    void wait_for_others();
    void report(Fault, const Core&, Site, int64_t detail);
    bool run_cores(Clock::time_point until);

    Run& run;
    const uint64_t number;
    Random random;
    std::unique_ptr<Order> order;
    uint64_t runnable = 0;  // the number of blocks in `order`
    uint64_t held = 0;      // those, and the ones that are parked
    uint64_t places = 0;    // the most that it may hold
    uint32_t most_ub_used = 0;
    uint64_t steps_to_wake = 0, steps = 0;
    std::vector<Task*> tasks, spare;
    std::list<Crowd> crowds;  // in order of arrival: an order by address would differ from run to run
    std::map<std::vector<Word>, Crowd*> crowd_of;
    Task* current = nullptr;
    void* home = nullptr;
    Why why = Why::yielded;
};

class Run {
public:
    Launch launch;  // its `resident` cores are admitted at the start
    Body* body;
    const char* arguments;
    NativeOptions options;
    std::unique_ptr<Mapping> stacks, ub;
    std::atomic<uint64_t> places{launch.resident};  // of all workers
    std::atomic<uint64_t> ub_in_use{0};             // bytes, in all slots
    std::atomic<bool> timed_out{false};
    std::vector<std::unique_ptr<Worker>> workers;
    std::vector<std::thread> threads;
    std::mutex lock;
    std::condition_variable done;
    uint64_t writes = 1;  // goes up when a worker that may have written memory runs out of work
    size_t working = 0;

    uint64_t worker_count() const { return std::max<uint64_t>(options.threads, 1); }
    bool stopped() const { return hw::load(&launch.shared->fault.state) != no_report; }
    bool blocks_are_queued() const { return hw::load(&launch.shared->queue) < launch.cores - launch.resident; }

    ~Run() {
        hw::cas<uint32_t>(&launch.shared->fault.state, no_report, report_cancelled);
        for (std::thread& thread : threads) thread.join();
        uint64_t used_slots = 0;
        for (const auto& worker : workers) used_slots += worker->used_slots();
        workers.clear();
        spare_ub.keep(std::move(ub), used_slots * launch.ub_bytes);
        if (launch.loaded) spare_cpp_stacks.keep_zeroed(std::move(stacks));
        else spare_python_stacks.keep(std::move(stacks), used_slots * options.state_bytes);
    }
};

Worker::Worker(Run& run, uint64_t number) : run(run), number(number), random(run.options.seed + number) {
    if (run.launch.schedule == Schedule::pct) order = std::make_unique<PriorityOrder>(random);
    else order = std::make_unique<RandomOrder>(random);
    for (uint64_t block = number; block < run.launch.resident; block += run.worker_count()) order->admit(block, 1);
    runnable = held = places = share_of(run.launch.resident);
}

Worker::~Worker() {
    for (Task* task : tasks) task->~Task();
}

// A slot is a stack and a UB. Each worker owns every n-th slot.
uint64_t Worker::share_of(uint64_t slots) const {
    return (slots + run.worker_count() - 1 - number) / run.worker_count();
}

// Admits queued blocks to the places that are free.
void Worker::fill_places() {
    if (held >= places || !run.blocks_are_queued()) return;
    const uint64_t wanted = places - held;
    const uint64_t first = run.launch.resident + atomic<Op::add>(&run.launch.shared->queue, wanted);
    if (first >= run.launch.cores) return;
    const uint64_t count = std::min(wanted, run.launch.cores - first);
    order->admit(uint32_t(first), uint32_t(count));
    runnable += count, held += count;
}

Task* Worker::start(uint64_t block) {
    if (spare.empty()) {
        const uint64_t slot = number + tasks.size() * run.worker_count();
        char* const stack = run.stacks->start() + slot * run.options.stack_bytes;
        Task* const fresh = new (stack + run.options.stack_bytes - sizeof(Task)) Task();
        fresh->stack = stack;
        fresh->ub = run.launch.ub + slot * run.launch.ub_bytes;
        if (run.ub) fresh->ub_zone = {run.launch.ub - ub_margin / 2, run.ub->bytes + ub_margin};
        fresh->arguments = run.arguments;
        fresh->launch = &run.launch;
        fresh->scheduler = this;
        fresh->seeded = run.options.threads == 0;
        tasks.push_back(fresh);
        spare.push_back(fresh);
    }
    Task* const task = spare.back();
    spare.pop_back();
    task->sprinting = false;
    begin_block(*task, block);
    const auto body = [](void* started) {
        Task& me = *static_cast<Task*>(started);
        static_cast<Worker*>(me.scheduler)->run_blocks(me);
    };
    task->fiber = new_fiber(task, body, task);
    return task;
}

void Worker::begin_block(Task& task, uint64_t block) {
    task.registers = {};
    task.registers.saturate = run.launch.saturate;
    task.block = uint32_t(block);
    task.preempt = task.seeded && !task.sprinting;
    task.site = {"", 0};
    task.stop_watching();
    task.ticks = task.ub_arrays = task.ub_used = task.depth = 0;
    if (run.launch.loaded) task.probe = {};
    else poison(task.ub, run.launch.ub_bytes);
}

// The life of a fiber: the block that it was started for, and then a sprint.
void Worker::run_blocks(Task& task) {
    for (uint32_t sprinted = 0;; ++sprinted) {
        run.body(&task);
        --held;
        most_ub_used = std::max(most_ub_used, task.ub_used);
        hw::store(&run.launch.shared->progress, uint64_t(task.block) + 1);
        const uint32_t next = sprinted < longest_sprint ? order->take_surplus() : no_block;
        if (next == no_block) break;
        --runnable;
        task.sprinting = true;
        begin_block(task, next);
    }
    leave(task, Why::finished);
}

void Worker::leave(Core& core, Why reason) {
    Task& task = static_cast<Task&>(core);
    if (task.sprinting) {  // a core that loops or waits is worth interleaving like any other
        task.sprinting = false;
        task.preempt = task.seeded;
    }
    why = reason;
    switch_fiber(&task.fiber, home);
}

// A launch starts with as many cores as would fit if each used all its UB. A core that waits may need more of the
// others to run, and has shown by now how much UB a core really uses.
void Worker::add_places(const Core& waiting) {
    most_ub_used = std::max(most_ub_used, waiting.ub_used);
    const uint64_t fitting = run.options.memory_bytes / (run.options.state_bytes + most_ub_used);
    const uint64_t more = std::max(places, share_of(std::min(fitting, run.options.slots))) - places;
    if (more != 0) places += more, run.places += more;
}

// The cores that add_places let in may go on to use more UB than they had by then. Stop before the host runs out.
void Worker::count_ub(Task& task) {
    const uint64_t total = run.ub_in_use += task.ub_used - task.ub_counted, most = 2 * run.options.memory_bytes;
    task.ub_counted = task.ub_used;
    if (total > most && run.places > run.launch.resident) report(Fault::too_much_ub, task, task.site, most);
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
    if (task->ub_used > task->ub_counted) count_ub(*task);
    if (why == Why::yielded) return;
    const Turn left = order->remove(why == Why::finished);
    --runnable;
    if (why == Why::parked) {
        Crowd*& crowd = crowd_of[task->words];
        if (!crowd) crowd = &crowds.emplace_back(Crowd{task->words, {}});
        crowd->turns.push_back(left);
        add_places(*task);
    } else {
        spare.push_back(task);
    }
    fill_places();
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
                for (const Turn& turn : crowd.turns) first = turn.core->block < first->block ? turn.core : first;
            }
            report(Fault::deadlock, *first, first->site, run.blocks_are_queued());
        }
        hold.unlock();
        std::this_thread::yield();
        hold.lock();
    }
    stuck_at = never;
}

void Worker::list_parked(std::vector<Waiter>& waiters) const {
    for (const Crowd& crowd : crowds) {
        const void* const word = crowd.words.empty() ? nullptr : crowd.words.front().address;
        for (const Turn& turn : crowd.turns) waiters.push_back({turn.core->block, turn.core->site, word});
    }
}

void Worker::report(Fault fault, const Core& core, Site site, int64_t detail) {
    file_fault(core, fault, site, "", {{detail}});
}

bool Worker::work(Clock::time_point until) {
    if (!run.launch.loaded) return run_cores(until);
    CrashGuard guard;
    if (sigsetjmp(guard.landing, 1) == 0) return run_cores(until);
    Fault fault = guard.signal == SIGFPE ? Fault::division_by_zero : Fault::crash;
    if (guard.stack_pointer < uintptr_t(current->stack)) fault = Fault::stack_full;
    report(fault, *current, code_site(guard.instruction), guard.signal);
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
        if (++steps % 64 != 0) continue;
        if (run.timed_out && why == Why::yielded) {
            report(Fault::timeout, *current, current->site, run.blocks_are_queued());
        }
        if (steps % 256 == 0 && Clock::now() >= until) return false;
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

// Sets a launch up and returns its handle, or null if the system refuses resources.
extern "C" void* gpuasc_start(const Launch* launch, const NativeOptions* options, Body* body,
                              const char* arguments) try {
    std::unique_ptr<Run> run(new Run{*launch, body, arguments, *options});
    // Guard pages between the stacks would each count against the system's limit on mappings.
    const uint64_t all_stacks = options->slots * options->stack_bytes;
    run->stacks =
        launch->loaded ? spare_cpp_stacks.take(all_stacks, stack_margin) : spare_python_stacks.take(all_stacks, 0);
    if (launch->ub_bytes != 0) {
        run->ub = spare_ub.take(options->slots * launch->ub_bytes, ub_margin);
        run->launch.ub = run->ub->start();
    }
    for (uint64_t i = 0; i < run->worker_count(); ++i) run->workers.push_back(std::make_unique<Worker>(*run, i));
    run->working = options->threads;
    for (uint64_t i = 0; i < options->threads; ++i)
        run->threads.emplace_back(work_on_a_thread, run.get(), run->workers[i].get());
    return run.release();
} catch (const std::exception&) {
    return nullptr;
}

// Goes on for about this long, so that the caller can take signals. True once the launch has ended.
extern "C" bool gpuasc_advance(void* handle, uint64_t milliseconds) {
    Run& run = *static_cast<Run*>(handle);
    const Clock::time_point until = Clock::now() + std::chrono::milliseconds(milliseconds);
    if (run.options.threads == 0) return run.workers[0]->work(until);
    std::unique_lock<std::mutex> hold(run.lock);
    return run.done.wait_until(hold, until, [&] { return run.working == 0; });
}

// Makes a core that is still running report a timeout, as the launch advances.
extern "C" void gpuasc_time_out(void* handle) { static_cast<Run*>(handle)->timed_out = true; }

// Once a launch has ended in a deadlock: fills in the parked cores, and says how many there are.
extern "C" uint64_t gpuasc_waiters(void* handle, Waiter* room_for_all_slots) {
    std::vector<Waiter> waiters;
    for (const auto& worker : static_cast<Run*>(handle)->workers) worker->list_parked(waiters);
    return std::copy(waiters.begin(), waiters.end(), room_for_all_slots) - room_for_all_slots;
}

// Ends the launch, wherever its cores are. Returns how many of them could run at once.
extern "C" uint64_t gpuasc_finish(void* handle) {
    const std::unique_ptr<Run> run(static_cast<Run*>(handle));
    return run->places;
}

#pragma GCC visibility pop
