// Of the C++ API, only what the vendor's C examples borrow from it. See gpuasc/loaded.h.
#pragma once

#include "c_api/asc_simd.h"

namespace AscendC {}
