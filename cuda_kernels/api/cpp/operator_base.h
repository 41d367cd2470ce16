// What the vendor's operator libraries take from op_kernel/math_util.h and op_kernel/platform_util.h.
#pragma once

#include "cuda_kernels/api/cpp/constants.h"

namespace Ops::Base {

// A quotient by 0 is the dividend, and a multiple of 0 is 0.
template <class T> constexpr T FloorDiv(T a, T b) { return b == 0 ? a : a / b; }
template <class T> constexpr T CeilDiv(T a, T b) { return b == 0 ? a : a / b + (a % b != 0 && (a > 0) == (b > 0)); }
template <class T> constexpr T FloorAlign(T a, T b) { return FloorDiv(a, b) * b; }
template <class T> constexpr T CeilAlign(T a, T b) { return CeilDiv(a, b) * b; }

constexpr uint32_t GetUbBlockSize() { return AscendC::ONE_BLK_SIZE; }
constexpr uint32_t GetVRegSize() { return AscendC::VECTOR_REG_WIDTH; }

}  // namespace Ops::Base
