// dev.atomic and dev.store on a CPU.
#include "cuda_kernels/core/bulk.h"

#include "cuda_kernels/engines/cpu/random.h"
#include "gpuasc/spec/abi.h"

using namespace gpuasc;

namespace {

// Cores arrive in runs of `width` neighbours, in an order that the seed picks. Each thread does a part of the runs.
struct Arrivals {
    static constexpr uint64_t most_runs = 512;

    // A few cores are shuffled one by one. Starting a run costs as much as serving a dozen cores, so a middling number
    // is cut into only 128 runs.
    static uint64_t width_for(uint64_t cores) {
        if (cores <= most_runs) return 1;
        if (cores <= 128 * 32) return cores / 128;
        return cores <= most_runs * 32 ? 32 : (cores + most_runs - 1) / most_runs;
    }

    uint64_t cores, width, run_count;
    bool contended;  // other threads are at work too
    uint16_t runs[most_runs];

    explicit Arrivals(const BulkCall& call) : cores(call.cores), width(width_for(cores)), contended(call.threads != 0) {
        Random random(call.seed);
        run_count = (cores + width - 1) / width;
        for (uint64_t run = 0; run < run_count; ++run) {  // the inside-out shuffle of Fisher and Yates
            const uint64_t place = random.below(run + 1);
            runs[run] = place == run ? 0 : runs[place];
            runs[place] = uint16_t(run);
        }
        if (!contended) return;
        const uint64_t start = run_count * call.thread / call.threads;
        run_count = run_count * (call.thread + 1) / call.threads - start;
        __builtin_memmove(runs, runs + start, run_count * sizeof *runs);
    }

    GPUASC_INLINE uint64_t first(uint64_t run) const { return runs[run] * width; }
    GPUASC_INLINE uint64_t end(uint64_t run) const { return first(run) + width < cores ? first(run) + width : cores; }

    template <class Work> GPUASC_INLINE void each(Work work) const {
        for (uint64_t run = 0; run < run_count; ++run) {
            for (uint64_t core = first(run), last = end(run); core < last; ++core) work(core);
        }
    }
};

constexpr int block = 32;       // the most cores that one tight loop serves
constexpr int lookahead = 256;  // cores; the hardware's prefetcher cannot foresee the jump to the next run

// The elements of an operand for a block of cores. Without an array, every block gets the same spare one.
template <class T> struct Blocks {
    T* start;
    uint64_t mask;

    Blocks(T* array, T* spare) : start(array ? array : spare), mask(array ? ~uint64_t(0) : 0) {}
    GPUASC_INLINE T* at(uint64_t core) const { return start + (core & mask); }
    GPUASC_INLINE void prefetch(uint64_t core) const {
        for (unsigned byte = 0; byte < block * sizeof(T); byte += 64) __builtin_prefetch(at(core) + byte / sizeof(T));
    }
};

template <Op op, class T> GPUASC_INLINE T alone(T* p, T value, T compare) {
    const T found = *p;
    *p = combine<op>(found, value, compare);
    return found;
}

// Stops at the first index that is not below `size`, and says whether there was none.
template <Op op, class T> bool scalar_atomics(const BulkCall& call) {
    const Arrivals arrivals(call);
    const Positions index = {call.index, call.index_scalar};
    const Values<T> value = {static_cast<const T*>(call.value), call.value_scalar};
    const Values<T> compare = {static_cast<const T*>(call.compare), call.compare_scalar};
    T *const gm = static_cast<T*>(call.gm), *const old = static_cast<T*>(call.old);
    const uint64_t size = call.size;
    uint64_t widened[block];
    T same_value[block], same_compare[block], unwanted[block];
    for (int i = 0; i < block; ++i) same_value[i] = value[0], same_compare[i] = compare[0];
    const bool wide = index.array && index.scalar == 8;
    const Blocks<const uint64_t> indices(wide ? static_cast<const uint64_t*>(index.array) : nullptr, widened);
    const Blocks<const T> values(value.array, same_value), compares(compare.array, same_compare);
    const Blocks<T> olds(old, unwanted);

    for (uint64_t run = 0; run < arrivals.run_count; ++run) {
        uint64_t core = arrivals.first(run);
        const uint64_t end = arrivals.end(run), next = arrivals.first(run + (run + 1 < arrivals.run_count));
        while (core < end && !arrivals.contended) {
            const int count = int(end - core < block ? end - core : block);
            if (count == block) {
                const uint64_t soon = core + lookahead < end ? core + lookahead : next + core + lookahead - end;
                indices.prefetch(soon), values.prefetch(soon), olds.prefetch(soon);
            }
            for (int i = 0; i < count && !wide; ++i) widened[i] = index[core + i];
            const uint64_t* const where = indices.at(core);
            const T *const operands = values.at(core), *const expected = compares.at(core);
            T* const found = olds.at(core);
#pragma GCC unroll 4
            for (int i = 0; i < count; ++i) {
                if (where[i] >= size) return false;
                found[i] = alone<op>(gm + where[i], operands[i], expected[i]);
            }
            core += count;
        }
        for (; core < end; ++core) {
            if (index[core] >= size) return false;
            *olds.at(core) = atomic<op>(gm + index[core], *values.at(core), *compares.at(core));
        }
    }
    return true;
}

template <Op op, bool saturate, class T>
void combine_tile(T* __restrict to, const T* __restrict from, uint64_t length) {
    uint64_t i = 0;
    for (; i + 16 <= length; i += 16) {  // a fixed count, which compilers turn into vector code at -O2
        for (int j = 0; j < 16; ++j) to[i + j] = combine_copied<op, saturate>(to[i + j], from[i + j]);
    }
    for (; i < length; ++i) to[i] = combine_copied<op, saturate>(to[i], from[i]);
}

template <Op op, bool saturate, class T> void copies(const BulkCall& call) {
    const Arrivals arrivals(call);
    const Positions offset = {call.index, call.index_scalar};
    T* const gm = static_cast<T*>(call.gm);
    const T* const tiles = static_cast<const T*>(call.value);
    const uint64_t pitch = call.value_scalar, length = call.size;
    using Pieces = Copy<op, T, saturate>;
    arrivals.each([&, gm, tiles, pitch, length, offset](uint64_t core) {
        T* const to = gm + offset[core];
        const T* const from = tiles + core * pitch;
        if (!arrivals.contended) return combine_tile<op, saturate>(to, from, length);
        for (uint64_t piece = 0; piece < Pieces::most_pieces(length); ++piece) Pieces::piece(to, from, length, piece);
    });
}

}  // namespace

#pragma GCC visibility push(default)

#define SCALAR_ENTRY(name, op, T) \
    extern "C" bool fetch_##name(const BulkCall* call) { return scalar_atomics<Op::op, T>(*call); }
GPUASC_SCALAR_ATOMICS(SCALAR_ENTRY)

#define COPY_ENTRY(name, op, T, saturate) \
    extern "C" bool store_##name(const BulkCall* call) { return copies<Op::op, saturate, T>(*call), true; }
GPUASC_COPIES(COPY_ENTRY)

#pragma GCC visibility pop
