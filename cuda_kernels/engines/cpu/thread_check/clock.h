// Vector clocks with a lane for each of a million threads. A clock is a tree that never changes, so a copy is a
// pointer, and clocks that grew out of one another share most of their nodes.
#pragma once

#include <stdint.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace gpuasc {

using Time = uint32_t;  // counts a launch's accesses and syncs, from 1

class Clock {
public:
    // A lane's number is a group and a place in it. Groups 2n and 2n + 1 are a pair.
    static constexpr int place_bits = 13;

    static inline std::atomic<uint64_t> bytes_in_use{0};

    Clock() = default;  // can be assigned to and joined, but not raised
    explicit Clock(uint64_t groups) : height(group_level) {
        while (groups > 16) groups = (groups + 15) / 16, ++height;
    }
    Clock(const Clock& other) : root(share(other.root)), line(other.line), step(other.step), height(other.height) {}
    Clock& operator=(Clock other) {
        std::swap(root, other.root);
        line = other.line, step = other.step, height = other.height;
        return *this;
    }
    ~Clock() { drop(root); }

    bool is_empty() const { return root == nullptr; }

    Time operator[](uint64_t lane) const {
        const Node* node = root;
        for (int level = height; node && level != 0; --level) node = node->child[branch(lane, level)];
        return node ? node->time[lane % 32] : 0;
    }

    Clock raised(uint64_t lane, Time time) const {
        return (*this)[lane] >= time ? *this : Clock(raise(root, height, lane, time), height);
    }

    Clock joined(const Clock& other) const {
        if (!other.root || other.root == root) return *this;
        if (!root) return other;
        if (line != 0 && line == other.line) return step >= other.step ? *this : other;
        Clock both(join(root, other.root, height), height);
        return both.root == other.root ? other : both.root == root ? *this : both;
    }

    // With each lane of an even group raised to its partner in the next group.
    Clock with_pair_merged(uint64_t even_group) const {
        return Clock(merge_pair(root, height, even_group << place_bits), height);
    }

    // The clocks that a counter or a lock holds, one after another, form a line. A later one includes every earlier
    // one, so joining two of them costs nothing. `this` must be the last of its line, or on none.
    Clock continued(const Clock& more, Time now) const {
        Clock next = joined(more);
        next.line = line ? line : now, next.step = now;
        return next;
    }
    Clock off_its_line() const { return Clock(share(root), height); }

private:
    static constexpr int group_level = 3;  // of the nodes whose children are whole groups; a leaf's is 0

    struct Node {
        uint32_t users;
        bool is_leaf;
        union {
            Node* child[16];
            Time time[32];
        };
    };

    Clock(Node* root, uint8_t height) : root(root), height(height) {}

    static int branch(uint64_t lane, int level) { return lane >> (4 * level + 1) & 15; }

    static Node* share(Node* node) {
        if (node) ++node->users;
        return node;
    }

    static void drop(Node* node) {
        if (!node || --node->users != 0) return;
        for (int i = 0; i < 16 && !node->is_leaf; ++i) drop(node->child[i]);
        bytes_in_use.fetch_sub(sizeof(Node), std::memory_order_relaxed);
        delete node;
    }

    static Node* copy(const Node* model, int level) {
        Node* const node = model ? new Node(*model) : new Node();
        bytes_in_use.fetch_add(sizeof(Node), std::memory_order_relaxed);
        node->users = 1, node->is_leaf = level == 0;
        for (int i = 0; i < 16 && level != 0; ++i) share(node->child[i]);
        return node;
    }

    // This and the functions below return a node that the caller must drop. This one takes over `child`.
    static Node* with_child(Node* node, int level, int at, Node* child) {
        if (node && node->child[at] == child) return drop(child), share(node);
        Node* const changed = copy(node, level);
        drop(std::exchange(changed->child[at], child));
        return changed;
    }

    static Node* raise(Node* node, int level, uint64_t lane, Time time) {
        if (level == 0) {
            Node* const leaf = copy(node, 0);
            leaf->time[lane % 32] = time;
            return leaf;
        }
        const int at = branch(lane, level);
        return with_child(node, level, at, raise(node ? node->child[at] : nullptr, level - 1, lane, time));
    }

    static Node* merge_pair(Node* node, int level, uint64_t lane) {
        if (!node) return nullptr;
        const int at = branch(lane, level);
        Node* const child = level == group_level ? join(node->child[at], node->child[at + 1], level - 1)
                                                 : merge_pair(node->child[at], level - 1, lane);
        return with_child(node, level, at, child);
    }

    // Gives one of the two if that includes the other, so that they stay shared.
    static Node* join(Node* a, Node* b, int level) {
        if (!a || !b || a == b) return share(a ? a : b);
        Node both;
        if (level == 0) {
            for (int i = 0; i < 32; ++i) both.time[i] = std::max(a->time[i], b->time[i]);
            if (std::equal(both.time, both.time + 32, b->time)) return share(b);
            return std::equal(both.time, both.time + 32, a->time) ? share(a) : copy(&both, 0);
        }
        for (int i = 0; i < 16; ++i) both.child[i] = join(a->child[i], b->child[i], level - 1);
        Node* const result = std::equal(both.child, both.child + 16, b->child)   ? share(b)
                             : std::equal(both.child, both.child + 16, a->child) ? share(a)
                                                                                 : copy(&both, level);
        for (Node* child : both.child) drop(child);
        return result;
    }

    Node* root = nullptr;
    Time line = 0, step = 0;  // when its line began, or 0; and when it joined that line
    uint8_t height = 0;       // the root's level
};

}  // namespace gpuasc
