// dev.atomic and dev.store on the GPU. Every integer parameter is 64 bits wide, as CuPy passes a Python int.
#include "cuda_kernels/core/bulk.h"

using namespace gpuasc;

GPUASC_INLINE uint32_t thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }
GPUASC_INLINE uint32_t thread_count() { return gridDim.x * blockDim.x; }

// One thread per core; past the grid's size, a thread takes the next core when it is done.
template <Op op, bool returns, class T>
GPUASC_INLINE void scalar_atomics(T* gm, uint64_t cores, Positions index, Values<T> value, Values<T> compare, T* old) {
    for (uint64_t core = thread_number(); core < cores; core += thread_count()) {
        const T found = atomic<op>(gm + index[core], value[core], op == Op::cas ? compare[core] : T());
        if constexpr (returns) old[core] = found;
    }
}

// One thread per piece, neighbouring threads on neighbouring pieces, so that a warp's accesses coalesce.
template <class Copy, class T>
GPUASC_INLINE void copies(T* gm, uint64_t cores, Positions offset, const T* tiles, uint64_t pitch, uint64_t length) {
    const uint64_t pieces = Copy::most_pieces(length);
    // Dividing once, in 32 bits, leaves only additions in the loop.
    const uint32_t divisor = pieces <= thread_count() ? uint32_t(pieces) : thread_count() + 1;
    const uint32_t core_step = thread_count() / divisor, piece_step = thread_count() % divisor;
    uint64_t core = thread_number() / divisor, piece = thread_number() % divisor;
    while (core < cores) {
        Copy::piece(gm + offset[core], tiles + core * pitch, length, piece);
        core += core_step;
        piece += piece_step;
        if (piece >= pieces) piece -= pieces, ++core;
    }
}

#define SCALAR_KERNEL(name, op, T, returns)                                                                          \
    extern "C" __global__ void name(T* gm, uint64_t cores, const void* index, uint64_t index_scalar, const T* value, \
                                    uint64_t value_scalar, const T* compare, uint64_t compare_scalar, T* old) {      \
        scalar_atomics<Op::op, returns, T>(gm, cores, {index, index_scalar}, {value, value_scalar},                  \
                                           {compare, compare_scalar}, old);                                          \
    }
// Without a result to wait for, the instruction is a reduction, which the thread fires and forgets.
#define SCALAR_KERNELS(name, op, T)          \
    SCALAR_KERNEL(fetch_##name, op, T, true) \
    SCALAR_KERNEL(reduce_##name, op, T, false)
GPUASC_SCALAR_ATOMICS(SCALAR_KERNELS)

#define COPY_KERNEL(name, op, T, saturate)                                                                     \
    extern "C" __global__ void store_##name(T* gm, uint64_t cores, const void* offset, uint64_t offset_scalar, \
                                            const T* tiles, uint64_t pitch, uint64_t length) {                 \
        copies<Copy<Op::op, T, saturate>>(gm, cores, {offset, offset_scalar}, tiles, pitch, length);           \
    }
GPUASC_COPIES(COPY_KERNEL)
