// All that an operator's host code sees of the vendor's framework. It is included before each of the operator's files,
// and the vendor's own header names are empty (see gpuasc/operators/host_includes.py). Kernels never read this folder.
#pragma once

// Operators rely on these, which the vendor's headers bring in. <cfloat> stays out: some define FLT_EPSILON themselves.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cuda_kernels/api/op_host/contexts.h"
#include "cuda_kernels/api/op_host/definition.h"
#include "cuda_kernels/api/op_host/fp16.h"
#include "cuda_kernels/api/op_host/library_tiling.h"
#include "cuda_kernels/api/op_host/log.h"
#include "cuda_kernels/api/op_host/template_key.h"
#include "cuda_kernels/api/op_host/tiling_class.h"
#include "cuda_kernels/api/op_host/tiling_data.h"
#include "cuda_kernels/api/op_host/utilities.h"

using std::map;
using std::string;
using std::vector;
