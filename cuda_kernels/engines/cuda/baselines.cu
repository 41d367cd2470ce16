// The benchmark's yardsticks: the plainest CUDA for the job, with no checks and none of our headers.
extern "C" __global__ void bare_add(int* gm, const long long* index, const int* value, long long cores) {
    const long long core = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (core < cores) atomicAdd(gm + index[core], value[core]);
}

extern "C" __global__ void bare_fetch_add(int* gm, const long long* index, const int* value, long long cores,
                                          int* old) {
    const long long core = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (core < cores) old[core] = atomicAdd(gm + index[core], value[core]);
}

extern "C" __global__ void bare_histogram(int* bins, const long long* samples, long long cores) {
    const long long core = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (core < cores) atomicAdd(bins + samples[core], 1);
}

// add_each of gpuasc/bench/threads.cpp.
extern "C" __global__ void bare_thread_scatter(float* table, const int* index, const float* values, long long count) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < unsigned(count); i += gridDim.x * blockDim.x) {
        atomicAdd(table + index[i], values[i]);
    }
}
