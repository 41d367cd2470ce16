// What a program's host code can ask about the chip. gpuasc/program/child.py puts the answers in its environment.
#pragma once

#include <stdlib.h>

#include <sstream>

#include "cuda_kernels/api/op_host/platform.h"

namespace gpuasc::host {

// Each file that includes this has the answers before its own variables are initialised.
inline const bool has_platform = [] {
    const char* const given = getenv("GPUASC_PLATFORM");
    std::istringstream words(given ? given : "");
    Platform& chip = platform;
    return bool(words >> chip.short_name >> chip.full_name >> chip.arch >> chip.soc_version >> chip.vector_cores >>
                chip.cube_cores >> chip.ub >> chip.whole_ub >> chip.l1 >> chip.l0c >> chip.l2 >> chip.system_workspace);
}();

}  // namespace gpuasc::host
