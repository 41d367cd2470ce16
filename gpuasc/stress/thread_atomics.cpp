// One atomic by each SIMT thread, for thread_cases.py.
#include "simt_api/asc_simt.h"

// In the order of gpuasc/spec/ops.py's SCALAR_ATOMICS.
enum Operation : uint32_t { ADD, SUB, MIN, MAX, EXCH, CAS, AND, OR, XOR, INC, DEC };

struct Work {
    Operation op;
    const uint32_t* index;
    const void *values, *compares;
    void *table, *olds;
};

// A type has the operations up to `last`; the 16-bit ones lack SUB as well.
template <class T, Operation last> __aicore__ inline T apply(Operation op, T* p, T compare, T value) {
    if constexpr (last >= CAS) {
        if (op == SUB) return asc_atomic_sub(p, value);
        if (op == EXCH) return asc_atomic_exch(p, value);
        if (op == CAS) return asc_atomic_cas(p, compare, value);
    }
    if constexpr (last >= XOR) {
        if (op == AND) return asc_atomic_and(p, value);
        if (op == OR) return asc_atomic_or(p, value);
        if (op == XOR) return asc_atomic_xor(p, value);
    }
    if constexpr (last >= DEC) {
        if (op == INC) return asc_atomic_inc(p, value);
        if (op == DEC) return asc_atomic_dec(p, value);
    }
    if (op == MIN) return asc_atomic_min(p, value);
    if (op == MAX) return asc_atomic_max(p, value);
    return asc_atomic_add(p, value);
}

template <class T, Operation last> __aicore__ inline void update(const Work& work, uint32_t lane) {
    const T value = static_cast<const T*>(work.values)[lane], compare = static_cast<const T*>(work.compares)[lane];
    const T old = apply<T, last>(work.op, static_cast<T*>(work.table) + work.index[lane], compare, value);
    if constexpr (sizeof(T) > 2) static_cast<T*>(work.olds)[lane] = old;
}

// `type` is a position in THREAD_TYPES. With `ub_words`, there is one block, which works on a copy of the table in UB.
__global__ void update_each(uint32_t op, uint32_t type, uint32_t lanes, uint32_t ub_words, uint32_t* table,
                            const uint32_t* index, const void* values, const void* compares, void* olds) {
    extern __ubuf__ uint32_t copy[];
    for (uint32_t word = threadIdx.x; word < ub_words; word += blockDim.x) copy[word] = table[word];
    asc_syncthreads();
    const Work work = {Operation(op), index, values, compares, ub_words ? copy : table, olds};
    for (uint32_t lane = blockIdx.x * blockDim.x + threadIdx.x; lane < lanes; lane += gridDim.x * blockDim.x) {
        if (type == 0) update<int32_t, XOR>(work, lane);
        if (type == 1) update<uint32_t, DEC>(work, lane);
        if (type == 2) update<int64_t, XOR>(work, lane);
        if (type == 3) update<uint64_t, DEC>(work, lane);
        if (type == 4) update<float, CAS>(work, lane);
        if (type == 5) update<half, MAX>(work, lane);
        if (type == 6) update<bfloat16_t, MAX>(work, lane);
        if (type == 7) update<half2, CAS>(work, lane);
        if (type == 8) update<bfloat16x2_t, CAS>(work, lane);
    }
    asc_syncthreads();
    for (uint32_t word = threadIdx.x; word < ub_words; word += blockDim.x) table[word] = copy[word];
}
