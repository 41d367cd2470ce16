// The elements of an atomic copy, by its DMA mode.
#pragma once

#include <algorithm>
#include <cstring>

#include "cuda_kernels/core/shadow.h"

namespace gpuasc {

constexpr int element_sizes[8] = {0, 4, 2, 2, 4, 1, 2, 0};  // by the type in a DMA mode

// Returns the length of an atomic copy without the elements that only pad it to a block with the identity of its op,
// such as 0 for an add. Those change nothing in GM.
inline int64_t without_identity(const char* tile, int64_t bytes, int mode) {
    // By type: the lowest finite value, and minus infinity. Their complements give the highest.
    constexpr uint32_t lowest[8][2] = {
        {},           {0xff7fffff, 0xff800000}, {0xfbff, 0xfc00}, {0x8000, 0x8000}, {1u << 31, 1u << 31},
        {0x80, 0x80}, {0xff7f, 0xff80}};
    const int type = mode & 7, size = element_sizes[type];
    const bool is_real = lowest[type][0] != lowest[type][1];
    const uint32_t sign = 1u << (8 * size - 1);
    const int64_t least = std::max<int64_t>(bytes - ub_block + size, size);
    for (; bytes > least; bytes -= size) {
        uint32_t last = 0;
        std::memcpy(&last, tile + bytes - size, size);
        if (Op(mode >> 3) == Op::min) last ^= is_real ? sign : sign | (sign - 1);
        const bool is_identity = Op(mode >> 3) == Op::add ? last == 0 || (is_real && last == sign)
                                                          : last == lowest[type][0] || last == lowest[type][1];
        if (!is_identity) break;
    }
    return bytes;
}

}  // namespace gpuasc
