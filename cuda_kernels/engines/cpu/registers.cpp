// The register instructions, optimised and built once. Only kernels that use registers are linked with this.
#define GPUASC_LOADED 1
#include "cuda_kernels/core/registers/arithmetic.h"
#include "cuda_kernels/core/registers/memory.h"
