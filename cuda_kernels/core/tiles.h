// Copies into GM, cut into aligned pieces as wide as the widest exact instruction. Op::exch is a plain copy.
#pragma once

#include "cuda_kernels/core/atomics.h"

namespace gpuasc {

template <Op op, class T, bool saturate = false> struct Copy {
    static constexpr bool packed = op == Op::add && !saturate && hw::add_pack_bytes<T> != 0;
    static constexpr int piece_bytes = op == Op::exch ? 16 : packed ? hw::add_pack_bytes<T> : 4;
    static constexpr int width = piece_bytes / sizeof(T);
    using Piece = Pack<T, width>;

    // How many pieces a copy of `length` elements touches at its worst alignment.
    static GPUASC_INLINE uint64_t most_pieces(uint64_t length) { return (length + 2 * width - 2) / width; }

    // Does piece `number` of the copy, which may be empty.
    static GPUASC_INLINE void piece(T* to, const T* from, int64_t length, int64_t number) {
        const int64_t first = number * width - int64_t(uintptr_t(to) / sizeof(T) % width);
        if (first >= length) return;
        constexpr uint32_t all = (1u << width) - 1;
        Piece values = {};
        uint32_t chosen = 0;
        if (first >= 0 && first + width <= length && uintptr_t(from + first) % piece_bytes == 0) {
            values = *reinterpret_cast<const Piece*>(from + first);
            chosen = all;
        } else {
            GPUASC_UNROLL
            for (int i = 0; i < width; ++i) {
                if (first + i < 0 || first + i >= length) continue;
                values.at[i] = from[first + i];
                chosen |= 1u << i;
            }
        }
        if (chosen != all || !whole(to + first, values)) part(to + first, values, chosen);
    }

private:
    // Does the piece with the hardware's own instructions, if they are exact.
    static GPUASC_INLINE bool whole(T* to, Piece values) {
        if constexpr (op == Op::exch) {
            hw::store_pack(to, values);
        } else if constexpr (packed) {
            bool exact = true;
            GPUASC_UNROLL
            for (int i = 0; i < width; ++i) exact &= hw::fetch_is_exact<op>(values.at[i]);
            if (!exact) return hw::add_around_zeros(to, values);
            hw::add_pack(to, values);
        }
        return op == Op::exch || packed;
    }

    static GPUASC_INLINE void part(T* to, Piece values, uint32_t chosen) {
        if constexpr (op == Op::exch || sizeof(T) == 4) {
            GPUASC_UNROLL
            for (int i = 0; i < width; ++i) {
                if (!(chosen >> i & 1)) continue;
                if constexpr (op == Op::exch) to[i] = values.at[i];
                else atomic<op>(to + i, values.at[i]);
            }
        } else {
            constexpr int per_word = 4 / sizeof(T);
            constexpr uint32_t all = (1u << per_word) - 1;
            const auto words = bit_cast<Pack<Pack<T, per_word>, width / per_word>>(values);
            GPUASC_UNROLL
            for (int i = 0; i < width / per_word; ++i) {
                const uint32_t in_word = chosen >> (i * per_word) & all;
                if constexpr (packed) {
                    if (in_word == all) {
                        hw::add_pack(to + i * per_word, words.at[i]);
                        continue;
                    }
                }
                if (in_word != 0) atomic_within_word<op, saturate>(to + i * per_word, words.at[i], in_word);
            }
        }
    }
};

}  // namespace gpuasc
