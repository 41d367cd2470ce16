// The C API of Ascend C, as far as gpuasc emulates it.
#pragma once

#include "c_api/atomic/datamove_atomic.h"
#include "c_api/atomic/scalar_atomic.h"
#include "gpuasc/api_copy.h"
#include "gpuasc/api_sync.h"
#include "gpuasc/api_system.h"
