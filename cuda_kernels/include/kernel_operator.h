// The C++ API of Ascend C, as a user's source includes it. Its device half gets api/cpp/api.h instead.
#pragma once

#include "cuda_kernels/api/cpp/host.h"
#include "cuda_kernels/api/cpp/macros.h"
#include "c_api/asc_simd.h"
