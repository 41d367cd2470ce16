// Every atomic, exact in every case, on whatever the hardware offers.
#pragma once

#ifdef __CUDACC_RTC__
#include "cuda_kernels/engines/cuda/hardware.h"
#else
#include "cuda_kernels/engines/cpu/hardware.h"
#endif

namespace gpuasc {

// Replaces *word by step(*word, operand) and returns the old word. `step` must capture nothing, because a
// thread may run it for another.
template <class U, class Operand, class Step> GPUASC_INLINE U update(U* word, Operand operand, Step step) {
    const U old = hw::load(word), next = step(old, operand);
    if (next == old) return old;  // most updates of a hot max or min end here
    const U seen = hw::cas(word, old, next);
    return seen == old ? old : hw::retry(word, seen, operand, step);
}

// A scalar atomic on a 32- or 64-bit element. Returns the old value.
template <Op op, class T> GPUASC_INLINE T atomic(T* p, T value, T compare = T()) {
    using U = Bits<T>;
    U* const word = reinterpret_cast<U*>(p);
    if constexpr (op == Op::sub) {
        return atomic<Op::add>(p, negated(value));
    } else if constexpr (op == Op::cas) {
        return bit_cast<T>(hw::cas(word, bits(compare), bits(value)));
    } else {
        if constexpr (hw::has_fetch<op, T>) {
            if (hw::fetch_is_exact<op>(value)) return hw::fetch<op>(p, value);
        }
        const auto step = [](U old, U operand) { return bits(combine<op>(bit_cast<T>(old), bit_cast<T>(operand))); };
        return bit_cast<T>(update(word, bits(value), step));
    }
}

// Updates the 8- or 16-bit elements of an aligned word whose bits are set in `chosen`. The others keep their
// bits: padding with an identity would not do that, since -0 + 0 is +0.
template <Op op, bool saturate, class T>
GPUASC_INLINE void atomic_within_word(T* word, Pack<T, 4 / sizeof(T)> values, uint32_t chosen) {
    using Word = decltype(values);
    const auto step = [](uint32_t old, uint64_t operand) {
        Word state = bit_cast<Word>(old);
        const Word operands = bit_cast<Word>(uint32_t(operand));
        GPUASC_UNROLL
        for (int i = 0; i < int(4 / sizeof(T)); ++i) {
            if (operand >> (32 + i) & 1) state.at[i] = combine_copied<op, saturate>(state.at[i], operands.at[i]);
        }
        return bits(state);
    };
    update(reinterpret_cast<uint32_t*>(word), uint64_t(chosen) << 32 | bits(values), step);
}

}  // namespace gpuasc
