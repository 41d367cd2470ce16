// The C++ API for the device half of a source. Only the vendor's names are in its namespace, since users open it.
#pragma once

#include "cuda_kernels/api/loaded.h"
// The rest builds on that.
#include "cuda_kernels/api/cpp/atomic.h"
#include "cuda_kernels/api/cpp/copy.h"
#include "cuda_kernels/api/cpp/cross_core.h"
#include "cuda_kernels/api/cpp/dump.h"
#include "cuda_kernels/api/cpp/elementwise.h"
#include "cuda_kernels/api/cpp/library.h"
#include "cuda_kernels/api/cpp/operator_base.h"
#include "cuda_kernels/api/cpp/rearrange.h"
#include "cuda_kernels/api/cpp/scalar.h"
#include "cuda_kernels/api/cpp/scalar_operand.h"
#include "cuda_kernels/api/cpp/shaped_copy.h"
#include "cuda_kernels/api/cpp/sort.h"
#include "cuda_kernels/api/cpp/sort_values.h"
#include "cuda_kernels/api/cpp/tensor_list.h"
