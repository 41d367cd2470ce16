// The helpers that the kernels of the vendor's operator libraries share.
#pragma once

#include "cuda_kernels/api/cpp/operator_base.h"
#include "kernel_operator.h"
