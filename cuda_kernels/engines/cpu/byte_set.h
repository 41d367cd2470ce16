// A set of bytes of UB. It costs one comparison an access for as long as the accesses touch each other.
#pragma once

#include <stdint.h>

#include <algorithm>
#include <vector>

namespace gpuasc {

class ByteSet {
public:
    void add(uint32_t start, uint32_t end) {
        if (low == high) {
            low = start, high = end;
            return;
        }
        if (!has_gaps && (start > high || end < low)) has_gaps = true, mark(low, high);
        if (has_gaps) mark(start, end);
        low = std::min(low, start), high = std::max(high, end);
    }

    // Calls take(start, end) for each longest range, in order, and leaves the set empty.
    template <class Take> void drain(Take take) {
        if (has_gaps) {
            for (uint32_t start = low; start < high;) {
                const uint32_t end = next(start, false);
                take(start, end);
                start = next(end, true);
            }
            std::fill(bits.begin() + low / 64, bits.begin() + (high + 63) / 64, 0);
        } else if (low != high) {
            take(low, high);
        }
        low = high = 0, has_gaps = false;
    }

private:
    void mark(uint32_t start, uint32_t end) {
        if (end / 64 >= bits.size()) bits.resize(end / 64 + 1);
        while (start < end) {
            const uint32_t count = std::min(end - start, 64 - start % 64);
            bits[start / 64] |= ~uint64_t(0) >> (64 - count) << start % 64;
            start += count;
        }
    }

    // The first byte from `at` on that is in the set, or that is not; or else `high`.
    uint32_t next(uint32_t at, bool member) const {
        for (; at < high; at += 64 - at % 64) {
            const uint64_t word = (member ? bits[at / 64] : ~bits[at / 64]) >> at % 64;
            if (word != 0) return std::min(high, at + __builtin_ctzll(word));
        }
        return high;
    }

    uint32_t low = 0, high = 0;  // no member lies outside
    bool has_gaps = false;       // only then is `bits` in use
    std::vector<uint64_t> bits;
};

}  // namespace gpuasc
