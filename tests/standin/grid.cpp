// Runs a grid. Blocks go to real threads; the threads of a block are fibers, which take turns.
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "cuda_kernels/engines/cpu/fiber.h"
#include "cuda.h"

namespace standin {
namespace {

constexpr size_t stack_bytes = 64 << 10, most_threads = 1024;
constexpr int misaligned = 716, illegal_instruction = 715;
std::atomic<int> error, launches;

struct Thread {
    Place place;
    void* fiber;
    bool done, at_barrier;
    const void* converging_at;
    unsigned active, exchanging;
    unsigned long long sent, received[32];
};

struct Block {
    void (*kernel)(void**);
    void** arguments;
    std::vector<Thread> threads;
    std::minstd_rand random;
    void* scheduler;
    Thread* running;
    bool busy;

    Thread& lane(int number) { return threads[running->place.thread.x / 32 * 32 + number]; }
    unsigned my_bit() const { return 1u << running->place.thread.x % 32; }
};

thread_local Block* block;

[[noreturn]] void fail(int code) {
    error = code;
    exit_thread();
}

void run_block(Block& b, char* stacks, Place place) {
    for (Thread& thread : b.threads) {
        thread = {place};
        const auto body = [](void*) {
            block->kernel(block->arguments);
            exit_thread();
        };
        thread.fiber = new_fiber(stacks + ++place.thread.x * stack_bytes, body, nullptr);
    }
    for (size_t alive = 1; alive != 0 && error == 0;) {
        size_t waiting = alive = 0;
        b.busy = false;
        for (Thread& thread : b.threads) {
            if (!thread.done && !thread.at_barrier) switch_fiber(&b.scheduler, (b.running = &thread)->fiber);
            alive += !thread.done;
            waiting += thread.at_barrier;
        }
        if (waiting == alive) {
            for (Thread& thread : b.threads) thread.at_barrier = false;
        }
        if (b.busy) std::this_thread::yield();
    }
}

std::mutex stack_lock;
std::vector<char*> spare_stacks;

char* take_stacks() {
    const std::lock_guard<std::mutex> hold(stack_lock);
    if (spare_stacks.empty()) {
        return static_cast<char*>(mmap(nullptr, stack_bytes * most_threads, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    }
    char* const stacks = spare_stacks.back();
    spare_stacks.pop_back();
    return stacks;
}

}  // namespace

const Place& place() { return block->running->place; }

void yield(bool idle) {
    block->busy |= idle;
    switch_fiber(&block->running->fiber, block->scheduler);
}

void exit_thread() {
    block->running->done = true;
    yield(false);
    __builtin_unreachable();
}

void touch(const void* address, size_t size) {
    if (reinterpret_cast<uintptr_t>(address) % size != 0) fail(misaligned);
    if (block->random() % 4 == 0) yield(false);
}

void barrier() {
    block->running->at_barrier = true;
    yield(false);
}

// The lanes that reach this call site before the first of them runs again are the active ones.
unsigned converge() {
    Thread& me = *block->running;
    me.converging_at = __builtin_return_address(0);
    yield(false);
    if (const void* const site = me.converging_at) {
        unsigned mask = 0;
        for (int i = 0; i < 32; ++i) mask |= unsigned(block->lane(i).converging_at == site) << i;
        for (int i = 0; i < 32; ++i) {
            if (mask >> i & 1) block->lane(i).converging_at = nullptr, block->lane(i).active = mask;
        }
    }
    return me.active;
}

const unsigned long long* exchange(unsigned mask, unsigned long long value) {
    Thread& me = *block->running;
    if (!(mask & block->my_bit())) fail(illegal_instruction);
    me.sent = value;
    me.exchanging = mask;
    bool all_here = true;
    for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
        const Thread& other = block->lane(__builtin_ctz(rest));
        if (other.done) fail(illegal_instruction);
        all_here &= other.exchanging == mask;
    }
    if (all_here) {
        for (int i = 0; i < 32; ++i) me.received[i] = block->lane(i).sent;
        for (unsigned rest = mask; rest != 0; rest &= rest - 1) {
            Thread& other = block->lane(__builtin_ctz(rest));
            if (&other != &me) memcpy(other.received, me.received, sizeof me.received);
            other.exchanging = 0;
        }
    }
    while (me.exchanging != 0) yield(false);
    return me.received;
}

unsigned long long nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

}  // namespace standin

// Called by code built with -fsanitize=alignment, on any misaligned load or store.
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { standin::fail(standin::misaligned); }

// At most `resident` blocks run at once. Returns 0 or a CUDA error code.
extern "C" int run_grid(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads,
                        unsigned resident) {
    using namespace standin;
    error = 0;
    std::atomic<unsigned> next{0};
    std::vector<std::thread> workers;
    for (unsigned i = 0; i < resident && i < blocks; ++i) {
        workers.emplace_back([&] {
            Block mine{kernel, arguments, std::vector<Thread>(threads), std::minstd_rand(++launches)};
            block = &mine;
            char* const stacks = take_stacks();
            for (unsigned number; (number = next++) < blocks;)
                run_block(mine, stacks, {{0}, {number}, {threads}, {blocks}});
            const std::lock_guard<std::mutex> hold(stack_lock);
            spare_stacks.push_back(stacks);
        });
    }
    for (std::thread& worker : workers) worker.join();
    return error;
}
