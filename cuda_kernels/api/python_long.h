// Comes first in the text of a long Python kernel. On one huge function, the time of the host compiler's optimiser
// grows much faster than the function. So the kernel itself is not optimised, and calls a runtime that is.
#pragma once

#ifndef __CUDACC_RTC__
#define always_inline
#endif

#include "c_api/asc_simd.h"
#include "cuda_kernels/api/python.h"

#if defined(__clang__)
#pragma clang optimize off
#elif !defined(__CUDACC_RTC__)
#pragma GCC optimize("O0")
#endif
