// The keywords and predefined macros of Ascend C. GPUASC_CHIP is 2201, 3510, or 0 for the generic machine.
#pragma once

#include "gpuasc/access.h"

#if GPUASC_CHIP == 2201
#define __NPU_ARCH__ 2201
#else
#define __NPU_ARCH__ 3510
#endif

// A kernel is an ordinary function here: the engine's entry point calls it once for each core.
#undef __global__
#define __global__
#define __vector__
#define __aicore__
#define __gm__
#define __ubuf__

#define GPUASC_SITE gpuasc::Site site = gpuasc::here()
