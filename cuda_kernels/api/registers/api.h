// Register-level code. A source's device half gets this only if it names registers.
#pragma once

#include "cuda_kernels/api/registers/elementwise.h"
#include "cuda_kernels/api/registers/masks.h"
#include "cuda_kernels/api/registers/rearrange.h"
#include "cuda_kernels/api/registers/transfers.h"
