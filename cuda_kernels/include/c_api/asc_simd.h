// The C API of Ascend C, as far as gpuasc emulates it. The vendor's finer headers all lead here.
#pragma once

#include "cuda_kernels/api/c/dialect.h"

// The host's half of a program has no device functions left in it, and builds faster without these.
#ifndef GPUASC_HOST_PASS
#include "cuda_kernels/api/c/atomic.h"
#include "cuda_kernels/api/c/copy.h"
#include "cuda_kernels/api/c/mode.h"
#include "cuda_kernels/api/c/sync.h"
#include "cuda_kernels/api/c/system.h"
#endif
