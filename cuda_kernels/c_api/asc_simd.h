// The C API of Ascend C, as far as gpuasc emulates it. The vendor's finer headers all lead here.
#pragma once

#include "gpuasc/dialect.h"

// The host's half of a program has no device functions left in it, and builds faster without these.
#ifndef GPUASC_HOST_PASS
#include "gpuasc/api_atomic.h"
#include "gpuasc/api_copy.h"
#include "gpuasc/api_mode.h"
#include "gpuasc/api_sync.h"
#include "gpuasc/api_system.h"
#endif
