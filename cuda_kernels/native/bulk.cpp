// dev.atomic and dev.store on a CPU.
#include "gpuasc/bulk.h"

using namespace gpuasc;

namespace {

// Cores arrive in runs of `width` neighbours; `runs` lists the ones that this call does, in order.
struct Arrivals {
    const int64_t* runs;
    uint64_t run_count, width, cores;
    uint64_t contended;  // other threads are at work too

    template <class Work> GPUASC_INLINE void each(Work work) const {
        for (uint64_t i = 0; i < run_count; ++i) {
            const uint64_t first = runs[i] * width, end = first + width < cores ? first + width : cores;
            for (uint64_t core = first; core < end; ++core) work(core);
        }
    }
};

template <Op op, class T>
void scalar_atomics(T* gm, Arrivals arrivals, Positions index, Values<T> value, Values<T> compare, T* old) {
    const auto serve = [&](auto update) {
        arrivals.each([=](uint64_t core) {
            const T found = update(gm + index[core], value[core], op == Op::cas ? compare[core] : T());
            if (old) old[core] = found;
        });
    };
    if (arrivals.contended) return serve([](T* p, T operand, T expected) { return atomic<op>(p, operand, expected); });
    const auto alone = [](T* p, T operand, T expected) {
        const T found = *p;
        *p = combine<op>(found, operand, expected);
        return found;
    };
    if (op == Op::cas || !index.array || index.scalar != 8 || !value.array) return serve(alone);
    // The usual operands get loops without a branch.
    const uint64_t* const where = static_cast<const uint64_t*>(index.array);
    const T* const operands = value.array;
    if (old) arrivals.each([=](uint64_t core) { old[core] = alone(gm + where[core], operands[core], T()); });
    else arrivals.each([=](uint64_t core) { alone(gm + where[core], operands[core], T()); });
}

template <Op op, bool saturate, class T>
void combine_tile(T* __restrict to, const T* __restrict from, uint64_t length) {
    uint64_t i = 0;
    for (; i + 16 <= length; i += 16) {  // a fixed count, which compilers turn into vector code at -O2
        for (int j = 0; j < 16; ++j) to[i + j] = combine_copied<op, saturate>(to[i + j], from[i + j]);
    }
    for (; i < length; ++i) to[i] = combine_copied<op, saturate>(to[i], from[i]);
}

template <Op op, bool saturate, class T>
void copies(T* gm, Arrivals arrivals, Positions offset, const T* tiles, uint64_t pitch, uint64_t length) {
    using Pieces = Copy<op, T, saturate>;
    arrivals.each([=](uint64_t core) {
        T* const to = gm + offset[core];
        const T* const from = tiles + core * pitch;
        if (!arrivals.contended) return combine_tile<op, saturate>(to, from, length);
        for (uint64_t piece = 0; piece < Pieces::most_pieces(length); ++piece) Pieces::piece(to, from, length, piece);
    });
}

}  // namespace

#pragma GCC visibility push(default)

#define SCALAR_ENTRY(name, op, T)                                                                                  \
    extern "C" void fetch_##name(const Arrivals* arrivals, T* gm, const void* index, uint64_t index_scalar,        \
                                 const T* value, uint64_t value_scalar, const T* compare, uint64_t compare_scalar, \
                                 T* old) {                                                                         \
        scalar_atomics<Op::op, T>(gm, *arrivals, {index, index_scalar}, {value, value_scalar},                     \
                                  {compare, compare_scalar}, old);                                                 \
    }
GPUASC_SCALAR_ATOMICS(SCALAR_ENTRY)

#define COPY_ENTRY(name, op, T, saturate)                                                                     \
    extern "C" void store_##name(const Arrivals* arrivals, T* gm, const void* offset, uint64_t offset_scalar, \
                                 const T* tiles, uint64_t pitch, uint64_t length) {                           \
        copies<Op::op, saturate>(gm, *arrivals, {offset, offset_scalar}, tiles, pitch, length);               \
    }
GPUASC_COPIES(COPY_ENTRY)

#pragma GCC visibility pop
