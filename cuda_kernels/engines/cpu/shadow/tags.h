// A tag for each byte of some memory, stored as one tag for each 32-byte block whose bytes agree.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace gpuasc {

// 0 for a defined byte. Otherwise the low bits number the last step of its history. The eight bits above those say
// which bits of the byte are defined all the same, as in a mask that Compare made from some undefined lanes.
using Tag = uint32_t;

constexpr int step_bits = 23;

inline uint32_t step_of(Tag tag) { return tag & ((1 << step_bits) - 1); }
inline uint8_t defined_bits(Tag tag) { return tag == 0 ? 0xff : uint8_t(tag >> step_bits); }
inline Tag with_defined_bits(Tag tag, uint8_t bits) { return bits == 0xff ? 0 : step_of(tag) | bits << step_bits; }

struct Run {
    int64_t start, end;
    Tag tag;
};

// Adds a run to a list, or lengthens the last one.
inline void append(std::vector<Run>& runs, int64_t start, int64_t end, Tag tag) {
    if (!runs.empty() && runs.back().end == start && runs.back().tag == tag) runs.back().end = end;
    else runs.push_back({start, end, tag});
}

class Tags {
public:
    static constexpr int64_t block = 32;

    int64_t size() const { return int64_t(blocks.size()) * block; }
    void grow(int64_t bytes, Tag tag) { blocks.resize((bytes + block - 1) / block, tag); }
    void clear() { blocks.clear(), split.clear(), unused.clear(); }

    Tag at(int64_t byte) const {
        const Tag entry = blocks[byte / block];
        return entry & is_split ? split[entry ^ is_split][byte % block] : entry;
    }

    // The tag of the first undefined byte, or 0.
    Tag first(int64_t start, int64_t end) const {
        for (int64_t b = start / block; b * block < end; ++b) {
            if (blocks[b] == 0) continue;
            for (int64_t byte = std::max(start, b * block); byte < std::min(end, (b + 1) * block); ++byte) {
                if (const Tag tag = at(byte)) return tag;
            }
        }
        return 0;
    }

    // Appends the undefined runs, moved by `shift`.
    void list(int64_t start, int64_t end, int64_t shift, std::vector<Run>& runs) const {
        for (int64_t b = start / block; b * block < end; ++b) {
            if (blocks[b] == 0) continue;
            const int64_t low = std::max(start, b * block), high = std::min(end, (b + 1) * block);
            const int64_t piece = blocks[b] & is_split ? 1 : high - low;
            for (int64_t byte = low; byte < high; byte += piece) {
                if (const Tag tag = at(byte)) append(runs, byte + shift, byte + piece + shift, tag);
            }
        }
    }

    void fill(int64_t start, int64_t end, Tag tag) {
        if (start >= end) return;
        const int64_t first_whole = (start + block - 1) / block, last_whole = end / block;
        if (first_whole > last_whole) return fill_within_block(start, end, tag);
        fill_within_block(start, first_whole * block, tag);
        for (int64_t b = first_whole; b < last_whole; ++b) set_block(b, tag);
        fill_within_block(last_whole * block, end, tag);
    }

    // Gives `tag` to the bytes whose present tag `is_chosen`. The range is of whole blocks.
    template <class Chosen> void replace(int64_t start, int64_t end, Tag tag, Chosen is_chosen) {
        for (int64_t b = start / block; b < end / block; ++b) {
            if (blocks[b] & is_split) {
                std::array<Tag, block>& bytes = split[blocks[b] ^ is_split];
                std::replace_if(bytes.begin(), bytes.end(), is_chosen, tag);
            } else if (is_chosen(blocks[b])) {
                blocks[b] = tag;
            }
        }
    }

private:
    static constexpr Tag is_split = 1u << 31;  // marks an entry of `blocks` that is a position in `split`

    void set_block(int64_t b, Tag tag) {
        if (blocks[b] & is_split) unused.push_back(blocks[b] ^ is_split);
        blocks[b] = tag;
    }

    void fill_within_block(int64_t start, int64_t end, Tag tag) {
        if (start == end || blocks[start / block] == tag) return;
        Tag& entry = blocks[start / block];
        if (!(entry & is_split)) {
            if (unused.empty()) unused.push_back(uint32_t(split.size())), split.emplace_back();
            split[unused.back()].fill(entry);
            entry = unused.back() | is_split;
            unused.pop_back();
        }
        std::array<Tag, block>& bytes = split[entry ^ is_split];
        std::fill_n(bytes.begin() + start % block, end - start, tag);
        if (std::all_of(bytes.rbegin(), bytes.rend(), [&](Tag t) { return t == tag; })) set_block(start / block, tag);
    }

    std::vector<Tag> blocks;
    std::vector<std::array<Tag, block>> split;
    std::vector<uint32_t> unused;  // positions in `split`
};

}  // namespace gpuasc
