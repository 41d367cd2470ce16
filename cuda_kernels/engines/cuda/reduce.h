// Runs a reduction on a GPU. A thread takes a repeat, or a part of one; then each level of the tree above is one
// spread.
#pragma once

#include "cuda_kernels/engines/cuda/vector.h"

namespace gpuasc::pieces {

template <Operation op, class T> struct Tree {
    static constexpr int width = lanes_of<T>, in_pack = width / per_repeat;

    struct Node {
        Wide<T> value;
        int32_t index;  // negative if no lane took part
    };

    View src;
    Chosen chosen;
    bool saturate;

    // Joins two nodes of the tree. Of equal extremes, the first is kept.
    GPUASC_INLINE Node joined(Node a, Node b) const {
        if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
        const T node = narrowed<T>(Row<op, is_float<T>>::of(a.value, b.value, Wide<T>()), saturate);
        return {Wide<T>(node), op == Operation::add || bits(node) == raw(a) ? a.index : b.index};
    }

    GPUASC_INLINE Bits<T> raw(Node node) const { return bits(narrowed<T>(node.value, saturate)); }

    // Subtrees of falling size. As in a binary counter, two of one size become one.
    struct Forest {
        Node subtrees[20];
        uint32_t depth = 0, count = 0;

        GPUASC_INLINE void add(const Tree& tree, Node node, bool at_once = false) {
            for (uint32_t done = count++; depth > 0 && (at_once || done & 1); done /= 2)
                node = tree.joined(subtrees[--depth], node);
            subtrees[depth++] = node;
        }

        GPUASC_INLINE Node root(const Tree& tree) {
            Node node = subtrees[--depth];
            while (depth > 0) node = tree.joined(subtrees[--depth], node);
            return node;
        }
    };
};

// The result for `count` lanes of a repeat, with its index counted from `base`.
template <Operation op, class T>
GPUASC_NOINLINE typename Tree<op, T>::Node group_result(Tree<op, T> tree, uint32_t repeat, uint32_t first,
                                                        uint32_t count, uint32_t base) {
    constexpr int width = Tree<op, T>::width, in_pack = Tree<op, T>::in_pack;
    typename Tree<op, T>::Forest forest;
#pragma unroll 1
    for (uint32_t lane = first - first % in_pack; lane < first + count; lane += in_pack) {
        const uint32_t in_group = count < in_pack ? 3u << first % in_pack : ~0u;
        const uint32_t used = tree.chosen.template of<width, in_pack>(repeat, lane) & in_group;
        const auto x = used ? tree.src.template load<T, in_pack>(repeat, lane) : Pack<T, in_pack>();
        typename Tree<op, T>::Node nodes[in_pack];
        GPUASC_UNROLL
        for (int i = 0; i < in_pack; ++i) nodes[i] = {Wide<T>(x.at[i]), used >> i & 1 ? int32_t(base + lane + i) : -1};
        GPUASC_UNROLL
        for (int step = 1; step < in_pack; step *= 2) {
            GPUASC_UNROLL
            for (int i = 0; i < in_pack; i += 2 * step) nodes[i] = tree.joined(nodes[i], nodes[i + step]);
        }
        forest.add(tree, nodes[0]);
    }
    return forest.root(tree);
}

// The result for all repeats. The threads of a block leave their nodes in shared memory, a batch at a time.
template <Operation op, class T> GPUASC_INLINE auto only_result(const Tree<op, T> tree, uint32_t rounds, bool in_turn) {
    using Node = typename Tree<op, T>::Node;
    constexpr uint32_t width = Tree<op, T>::width;
    Node* const nodes = reinterpret_cast<Node*>(spread_scratch());
    const uint32_t batch = nodes ? 256 : 1;
    typename Tree<op, T>::Forest forest;
    for (uint32_t first = 0; first < rounds; first += batch) {
        if (!nodes) {
            forest.add(tree, group_result(tree, first, 0, width, first * width), in_turn);
            continue;
        }
        const uint32_t count = rounds - first < batch ? rounds - first : batch;
        spread(count, [=](int64_t i) { nodes[i] = group_result(tree, first + i, 0, width, (first + i) * width); });
        if (in_turn) {
            Node sum = first == 0 ? Node{{}, -1} : forest.root(tree);
            for (uint32_t i = 0; i < count; ++i) sum = tree.joined(sum, nodes[i]);
            forest.add(tree, sum);
            continue;
        }
        for (uint32_t step = 1, left = count; left > 1; step *= 2, left -= left / 2) {
            spread(left / 2, [=](int64_t i) {
                nodes[2 * step * i] = tree.joined(nodes[2 * step * i], nodes[2 * step * i + step]);
            });
        }
        forest.add(tree, nodes[0]);
    }
    return forest.root(tree);
}

template <Operation op, class T> GPUASC_INLINE void compute(const Reduction& r, const Lanes& lanes) {
    using Node = typename Tree<op, T>::Node;
    constexpr uint32_t width = Tree<op, T>::width;
    const Tree<op, T> tree = {view_of(r.src, width), Chosen(lanes), core().registers.saturate};
    const uint32_t rounds = uint32_t(lanes.rounds()), group = r.group_lanes(width), groups = width / group;
    const int64_t repeat_step = r.result_offset(1, 0, width), group_step = r.result_bytes();
    const auto write = [=, dst = r.dst.address(), output = r.output](uint32_t repeat, uint32_t number, Node node) {
        if (node.index >= 0)
            write_result(dst + repeat * repeat_step + number * group_step, output, sizeof(T), tree.raw(node),
                         node.index);
    };
    const uint32_t last = (lanes.end(rounds - 1) - 1) / group;
    Node results[width / 2];
    if (r.has_one_result()) {
        write(0, 0, results[last] = only_result(tree, rounds, r.group == Reduction::all_in_turn));
    } else if (has_independent_groups(r, lanes)) {
        spread(rounds * groups, [=](int64_t i) {
            const uint32_t repeat = uint32_t(i) / groups, number = uint32_t(i) % groups;
            write(repeat, number, group_result(tree, repeat, number * group, group, 0));
        });
        results[last] = group_result(tree, rounds - 1, last * group, group, 0);
    } else {
        for (uint32_t repeat = 0; repeat < rounds; ++repeat) {
            for (uint32_t i = 0; i < groups; ++i) results[i] = group_result(tree, repeat, i * group, group, 0);
            for (uint32_t i = 0; i < groups; ++i) write(repeat, i, results[i]);
        }
    }
    core().tensors.reduced = tree.raw(results[last]);
}

}  // namespace gpuasc::pieces
