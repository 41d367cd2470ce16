// Which lines of GM a core's cache may hold, and since when. The chip may keep any line, so none is ever evicted.
#pragma once

#include <unordered_map>

#include "cuda_kernels/engines/cpu/thread_check/order.h"

namespace gpuasc {

template <uint32_t line_bytes> class Cache {
public:
    struct Line {
        Stamp fill = {};       // the access that fetched it, if any has
        Clock known, at_call;  // what that access was ordered after: its own clock, and that of its vf call
        Stamp store = {};      // the last one that wrote through the cache, which fetches nothing
        uint32_t stored_words = 0;
    };

    uint64_t memory() const { return lines.size() * (sizeof(Line) + 32); }

    const Line* find(uint64_t address) const {
        const auto found = lines.find(address / line_bytes);
        return found == lines.end() ? nullptr : &found->second;
    }

    // The access that cached this address too early to see `write`, or else a blank stamp. A fill that merely ran
    // later is too early as well, if `write` is one that syncs order and none orders it before the fill.
    Stamp stale_since(uint64_t address, Stamp write, bool is_synced) const {
        const Line* const line = find(address);
        if (!line) return {};
        const uint32_t core = core_of(line->fill);
        if (line->fill.time > write.time) {
            const bool is_safe = covers(line->known, write, core) || covers(line->at_call, write, core);
            return is_synced && !is_safe ? line->fill : Stamp();
        }
        if (line->fill.time != 0) return line->fill;
        return line->stored_words & word_bit(address) ? line->store : Stamp();
    }

    void fill(uint64_t start, uint64_t end, Stamp access, const CoreOrder& order) {
        for (uint64_t number = start / line_bytes; number <= (end - 1) / line_bytes; ++number) {
            Line& line = lines[number];
            if (line.fill.time != 0) continue;
            line.fill = access, line.known = order.clock_of(access);
            if (is_thread(access)) line.at_call = order.at_call();
        }
    }

    void write_through(uint64_t start, uint64_t end, Stamp access) {
        for (uint64_t word = (start + 3) / 4 * 4; word + 4 <= end; word += 4) {
            Line& line = lines[word / line_bytes];
            line.store = access, line.stored_words |= word_bit(word);
        }
    }

    // Every line, for 0.
    void drop(uint64_t address) {
        if (lines.empty()) return;
        if (address == 0) lines = decltype(lines)();
        else lines.erase(address / line_bytes);
    }

private:
    static uint32_t word_bit(uint64_t address) { return 1u << address % line_bytes / 4; }

    std::unordered_map<uint64_t, Line> lines;
};

}  // namespace gpuasc
