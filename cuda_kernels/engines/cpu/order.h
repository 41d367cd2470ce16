// Which core goes next. An order depends on its seed and on what the cores do, never on time or addresses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cuda_kernels/engines/cpu/random.h"

namespace gpuasc {

struct Core;

template <class T> T take(std::vector<T>& items, size_t position) {
    const T taken = items[position];
    items[position] = items.back();
    items.pop_back();
    return taken;
}

constexpr uint32_t no_block = ~uint32_t(0);

struct Turn {
    Core* core;  // null until the block has started
    uint32_t block;
    int64_t priority;
};

// Holds the blocks that could take a step.
class Order {
public:
    virtual ~Order() = default;
    virtual void admit(uint32_t first, uint32_t count) = 0;
    virtual void resume(Turn) = 0;
    virtual Turn& next() = 0;
    virtual Turn remove(bool finished) = 0;  // the one that next() gave
    // Takes out a block that has not started, if there are so many that not all need to be interleaved.
    virtual uint32_t take_surplus() { return no_block; }
};

// Every core is as likely to go next as any other.
class RandomOrder final : public Order {
public:
    explicit RandomOrder(Random& random) : random(random) {}

    void admit(uint32_t first, uint32_t count) override {
        unstarted.resize(unstarted.size() + count);
        std::iota(unstarted.end() - count, unstarted.end(), first);
    }

    void resume(Turn turn) override { started.push_back(turn); }
    Turn remove(bool) override { return take(started, chosen); }

    // It jumps to a random place only now and then, so most are neighbours of the last, whose data is in the cache.
    uint32_t take_surplus() override {
        if (unstarted.size() < 2 * crowded) return no_block;
        if (surplus_at >= unstarted.size() || surplus_at % 1024 == 0) surplus_at = random.below(unstarted.size());
        return take(unstarted, surplus_at++);
    }

    Turn& next() override {
        const uint64_t count = started.size(), room = crowded - std::min(count, crowded) + count / 64;
        chosen = random.below(count + std::min<uint64_t>(unstarted.size(), room));
        if (chosen < count) return started[chosen];
        chosen = count;
        return started.emplace_back(Turn{nullptr, take(unstarted, random.below(unstarted.size())), 0});
    }

private:
    // Beyond this many cores, those that have not started are held back, so that short cores share stacks that
    // stay in cache.
    static constexpr uint64_t crowded = 2048;

    Random& random;
    std::vector<uint32_t> unstarted;
    std::vector<Turn> started;
    uint64_t chosen = 0, surplus_at = 0;
};

// PCT (Burckhardt, Kothari, Musuvathi and Nagarakatte, ASPLOS 2010): cores get random priorities, the highest runs,
// and at a few steps the running core drops below all the others. It departs from the paper in two ways.
//
// The paper spreads its drops over a known number of steps. A seed must replay without an earlier run to count
// them, so here step t is a drop with probability c / t: about c ln k drops in k steps, whatever k turns out to be.
//
// A waiting loop that counts its rounds is never parked, and would keep the lead for ever. So the running core
// also drops when `patience` runs out. That halves each time, or a chain of n such waits would cost n^2 full spans.
class PriorityOrder final : public Order {
public:
    explicit PriorityOrder(Random& random) : random(random), eighths(uint64_t(1) << random.below(5)) {}

    void admit(uint32_t first, uint32_t count) override {
        for (uint32_t i = 0; i < count; ++i) resume({nullptr, first + i, int64_t(random.below(uint64_t(1) << 32))});
    }

    void resume(Turn turn) override {
        heap.push_back(turn);
        std::push_heap(heap.begin(), heap.end(), lower);
    }

    Turn remove(bool finished) override {
        if (finished) steps_left = patience = std::min(2 * patience, most_patience);
        return pop();
    }

    Turn& next() override {
        if (heap.size() > 1) {  // a step with no choice does not count
            steps = std::min(steps + 1, uint64_t(1) << 29);
            if (steps_left-- == 0) {
                patience = std::max(patience / 2, least_patience);
                drop();
            } else if (random.below(8 * steps) < eighths) {
                drop();
            }
        }
        return heap.front();
    }

private:
    static constexpr uint64_t least_patience = 8, most_patience = 1 << 16;

    static bool lower(const Turn& a, const Turn& b) {
        return a.priority != b.priority ? a.priority < b.priority : a.block < b.block;
    }

    Turn pop() {
        std::pop_heap(heap.begin(), heap.end(), lower);
        return take(heap, heap.size() - 1);
    }

    void drop() {
        Turn turn = pop();
        turn.priority = --lowest;
        resume(turn);
        steps_left = patience / 2 + random.below(patience);  // equal spans could keep two cores in step for ever
    }

    Random& random;
    const uint64_t eighths;  // c, from 1/8 to 2
    std::vector<Turn> heap;
    int64_t lowest = 0;
    uint64_t steps = 3;  // a head start that keeps c / t at or below 1/2
    uint64_t patience = most_patience, steps_left = most_patience;
};

}  // namespace gpuasc
