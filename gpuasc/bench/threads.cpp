// SIMT kernels for thread_cells.py, as operator libraries write them.
#include "simt_api/asc_simt.h"

__simt_vf__ inline void add_each(__gm__ float* table, __gm__ const int32_t* index, __gm__ const float* values,
                                 uint32_t count) {
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        asc_atomic_add(table + index[i], values[i]);
    }
}

__global__ __vector__ void scatter_add(__gm__ float* table, __gm__ const int32_t* index, __gm__ const float* values,
                                       uint32_t count) {
    asc_vf_call<add_each>(dim3(1024), table, index, values, count);
}

// Every thread of the block must call it. The first gets the sum.
__aicore__ inline int32_t block_sum(int32_t* of_warps, int32_t value) {
    value = asc_reduce_add(value);
    if (laneid() == 0) of_warps[threadIdx.x / warpSize] = value;
    asc_syncthreads();
    if (threadIdx.x < warpSize) value = asc_reduce_add(threadIdx.x < blockDim.x / warpSize ? of_warps[threadIdx.x] : 0);
    return value;
}

// Each block publishes its sum and takes a ticket, and the last to do so adds up the sums. The total goes to totals[1].
__global__ void sum_by_ticket(uint32_t* totals, int32_t* sums, const int32_t* values, uint32_t count) {
    __ubuf__ int32_t of_warps[32];
    __ubuf__ uint32_t is_last;
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    const int32_t sum = block_sum(of_warps, i < count ? values[i] : 0);
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = sum;
        asc_threadfence();
        is_last = asc_atomic_add(totals, 1u) == gridDim.x - 1;
    }
    asc_syncthreads();
    if (!is_last) return;
    int32_t part = 0;
    for (uint32_t block = threadIdx.x; block < gridDim.x; block += blockDim.x) part += asc_ldcg(sums + block);
    part = block_sum(of_warps, part);
    if (threadIdx.x == 0) totals[1] = part;
}
