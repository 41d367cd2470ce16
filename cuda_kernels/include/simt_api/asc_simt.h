// The SIMT API, as a user's source includes it. Its device half gets api/simt/api.h instead.
#pragma once

#include "c_api/asc_simd.h"
#include "cuda_kernels/api/simt/constants.h"
#include "cuda_kernels/api/simt/types.h"

using namespace gpuasc::simt_types;
