// Random numbers that depend on the seed alone.
#pragma once

#include <stdint.h>

namespace gpuasc {

class Random {  // SplitMix64
public:
    explicit Random(uint64_t seed) : state(seed) {}

    uint64_t below(uint64_t bound) {  // at most 2^32
        uint64_t x = state += 0x9e3779b97f4a7c15;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
        x = (x ^ x >> 27) * 0x94d049bb133111eb;
        return (x >> 32) * bound >> 32;
    }

private:
    uint64_t state;
};

}  // namespace gpuasc
