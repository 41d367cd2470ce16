#include "device.h"

#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

namespace gpusim::device {

std::atomic<u64> stack_limit = 1024;
Traffic traffic;

namespace {

struct Queue {
    std::mutex lock;
    std::condition_variable changed;
    std::deque<Launch> launches;
    Ticket submitted = 0, finished = 0;
    std::optional<Error> fault;
    std::map<std::string, Stats> stats_by_kernel;  // "" has the latest of all
};

Queue& queue = *new Queue;          // never destroyed: the worker outlives main
std::atomic<pid_t> owning_process;  // the one with the worker, or 0
Stream default_stream;
thread_local Error last_error;

void print_stats(const std::string& kernel, const Stats& s) {
    const auto [loads, stores, atomics] = s.global;
    fprintf(stderr,
            "gpusim: %s: blocks=%lu threads=%lu instructions=%lu longest_thread=%lu critical_path=%lu "
            "global_loads=%lu (%lu B) global_stores=%lu (%lu B) global_atomics=%lu (%lu B) shared_accesses=%lu "
            "fences=%lu barriers=%lu\n",
            kernel.c_str(), s.blocks, s.threads, s.instructions, s.longest_thread, s.critical_path, loads.count,
            loads.bytes, stores.count, stores.bytes, atomics.count, atomics.bytes, s.shared_accesses, s.fences,
            s.barriers);
}

std::optional<Error> attempt(Launch& launch) {
    try {
        run_launch(launch);
        if (settings().print_stats) print_stats(launch.kernel->entry->name, launch.stats);
        return std::nullopt;
    } catch (const Error& error) {
        fprintf(stderr, "gpusim: %s\n", error.message.c_str());
        return error;
    } catch (const std::bad_alloc&) {
        return Error{Status::launch_failure, "the host has no memory left for the threads of a launch"};
    }
}

void work() {
    std::unique_lock held(queue.lock);
    for (;;) {
        queue.changed.wait(held, [] { return !queue.launches.empty(); });
        Launch& launch = queue.launches.front();
        if (!queue.fault) {
            held.unlock();
            const std::optional<Error> fault = attempt(launch);
            held.lock();
            queue.fault = fault;
            queue.stats_by_kernel[""] = queue.stats_by_kernel[launch.kernel->entry->name] = launch.stats;
        }
        queue.launches.pop_front();
        ++queue.finished;
        queue.changed.notify_all();
    }
}

std::unique_lock<std::mutex> lock_queue() {
    if (owning_process != 0 && owning_process != getpid()) {
        fail(Status::not_initialized, "a forked process cannot use its parent's CUDA context");
    }
    return std::unique_lock(queue.lock);
}

}  // namespace

Stream& stream_of(Stream* handle) {
    const bool is_default = reinterpret_cast<u64>(handle) <= 2;  // null, legacy or per-thread
    return is_default || !handle->non_blocking ? default_stream : *handle;
}

void submit(Launch launch, Stream& stream) {
    const auto held = lock_queue();
    if (owning_process == 0) {
        owning_process = getpid();
        std::thread(work).detach();
    }
    ++traffic.launches;
    stream.last = ++queue.submitted;
    launch.random_state = (settings().seed << 32) + queue.submitted;
    queue.launches.push_back(std::move(launch));
    queue.changed.notify_all();
}

bool is_done(Ticket ticket) {
    const auto held = lock_queue();
    if (queue.fault) throw *queue.fault;
    return queue.finished >= ticket;
}

void wait(Ticket ticket) {
    auto held = lock_queue();
    ticket = std::min(ticket, queue.submitted);
    queue.changed.wait(held, [&] { return queue.finished >= ticket; });
    if (queue.fault) throw *queue.fault;
}

void wait_for_all() { wait(~Ticket(0)); }

void throw_sticky_error() { is_done(0); }

std::optional<Stats> latest_stats(const char* kernel) {
    wait_for_all();
    const auto held = lock_queue();
    const auto found = queue.stats_by_kernel.find(kernel);
    return found == queue.stats_by_kernel.end() ? std::nullopt : std::optional(found->second);
}

Status remember(const Error& error) {
    last_error = {error.status, "gpusim: " + error.message};
    return error.status;
}

const char* error_text(Status status) { return status == last_error.status ? last_error.message.c_str() : "gpusim"; }

// For gpusim.traffic().
GPUSIM_EXPORT const Traffic* gpusim_traffic() { return &traffic; }

// For gpusim.stats().
GPUSIM_EXPORT Status gpusim_stats(const char* kernel, Stats* stats) {
    return guarded([&] {
        const std::optional<Stats> found = latest_stats(kernel);
        if (!found) fail(Status::not_found, "%s has been launched", *kernel ? "no kernel of that name" : "no kernel");
        *stats = *found;
    });
}

}  // namespace gpusim::device
