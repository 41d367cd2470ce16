// Shows that the compiler, the driver and the device work together.
extern "C" __global__ void count_threads(unsigned* count) { atomicAdd(count, 1u); }
