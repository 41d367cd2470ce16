// The least and the greatest of many int64. Checking an index is a fifth of a bulk operation's time, all of it spent
// waiting for memory, and several streams at once arrive faster than one.
#include <stdint.h>

namespace {

typedef uint64_t Pair __attribute__((vector_size(16)));
constexpr int streams = 4, line = 8, lookahead = 128;

struct Extent {
    int64_t least, greatest;

    void include(const int64_t* items, uint64_t count) {
        for (uint64_t i = 0; i < count; ++i) {
            least = items[i] < least ? items[i] : least;
            greatest = items[i] > greatest ? items[i] : greatest;
        }
    }

    // Has a sign bit set if an item of the line is outside. SSE2 cannot compare 64 bits, but it can subtract.
    Pair outside(const int64_t* items) const {
        Pair signs = {}, pair;
#pragma GCC unroll 4
        for (int i = 0; i < line; i += 2) {
            __builtin_memcpy(&pair, items + i, sizeof pair);
            signs |= (pair - uint64_t(least)) | (uint64_t(greatest) - pair);
        }
        return signs;
    }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void extent(const int64_t* items, uint64_t count, Extent* result) {
    const uint64_t part = count / (streams * line) * line;
    Extent found = {items[0], items[0]};
    found.include(items + count - 1, 1);  // so that sorted items do not widen it at every step
    for (uint64_t at = 0; at < part; at += line) {
        Pair signs = {};
#pragma GCC unroll 4
        for (int stream = 0; stream < streams; ++stream) {
            __builtin_prefetch(items + stream * part + at + lookahead);
            signs |= found.outside(items + stream * part + at);
        }
        if ((signs[0] | signs[1]) >> 63) {
            for (int stream = 0; stream < streams; ++stream) found.include(items + stream * part + at, line);
        }
    }
    found.include(items + streams * part, count - streams * part);
    *result = found;
}
