// Starts a __simd_vf__ function. That is an ordinary call here: the function's own first statement opens a
// VectorFunction. Every source gets this, with or without registers.
#pragma once

#include "cuda_kernels/core/vector_function.h"

// The block becomes `if (__VEC_SCOPE__) { ... }` when the source is read, and gets its variable here.
#define __VEC_SCOPE__                                                 \
    const ::gpuasc::VectorFunction gpuasc_function(::gpuasc::here()); \
    true

// A call that starts threads has their number first, so its arguments do not fit the function, and it is not this one.
#define GPUASC_VF_CALL(name)                                                                           \
    template <auto function, class... Arguments>                                                       \
    GPUASC_TRANSPARENT auto name(Arguments&&... arguments) -> decltype(void(function(arguments...))) { \
        function(arguments...);                                                                        \
    }

GPUASC_VF_CALL(asc_vf_call)

namespace AscendC {
GPUASC_VF_CALL(VF_CALL)
}

constexpr int64_t asc_get_vf_len() { return 256; }
