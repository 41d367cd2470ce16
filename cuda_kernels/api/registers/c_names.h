// The C API's spellings of the commonest register calls.
#pragma once

#include "cuda_kernels/api/registers/elementwise.h"
#include "cuda_kernels/api/registers/rearrange.h"
#include "cuda_kernels/api/registers/transfers.h"

using vector_bool = AscendC::Reg::MaskReg;
#define GPUASC_VECTOR_OF(T) using vector_##T = AscendC::Reg::RegTensor<T>;
GPUASC_VECTOR_OF(float)
GPUASC_VECTOR_OF(half)
GPUASC_VECTOR_OF(bfloat16_t)
GPUASC_VECTOR_OF(int8_t)
GPUASC_VECTOR_OF(uint8_t)
GPUASC_VECTOR_OF(int16_t)
GPUASC_VECTOR_OF(uint16_t)
GPUASC_VECTOR_OF(int32_t)
GPUASC_VECTOR_OF(uint32_t)

GPUASC_INLINE vector_bool asc_update_mask_b8(uint32_t& left) { return AscendC::Reg::UpdateMask<uint8_t>(left); }
GPUASC_INLINE vector_bool asc_update_mask_b16(uint32_t& left) { return AscendC::Reg::UpdateMask<uint16_t>(left); }
GPUASC_INLINE vector_bool asc_update_mask_b32(uint32_t& left) { return AscendC::Reg::UpdateMask<uint32_t>(left); }

// Each row: the C name, the C++ call, its parameters, and its arguments.
#define GPUASC_C_NAME(name, Call, parameters, ...)                                      \
    template <class T> GPUASC_INLINE void name(GPUASC_UNWRAP parameters, GPUASC_SITE) { \
        AscendC::Reg::Call(__VA_ARGS__, site);                                          \
    }
#define GPUASC_UNWRAP(...) __VA_ARGS__
#define GPUASC_IN const AscendC::Reg::RegTensor<T>&
#define GPUASC_OUT AscendC::Reg::RegTensor<T>& dst

GPUASC_C_NAME(asc_load, Load, (GPUASC_OUT, const T* address), dst, address)
GPUASC_C_NAME(asc_loadalign, LoadAlign, (GPUASC_OUT, const T* address), dst, address, {})
GPUASC_C_NAME(asc_store, Store, (T * address, GPUASC_IN src), address, src)
GPUASC_C_NAME(asc_store, Store, (T * address, GPUASC_IN src, uint32_t count), address, src, count)
GPUASC_C_NAME(asc_storealign, StoreAlign, (T * address, GPUASC_IN src, const vector_bool& mask), address, src, mask)

#define GPUASC_C_UNARY(name, Call) \
    GPUASC_C_NAME(name, Call, (GPUASC_OUT, GPUASC_IN a, const vector_bool& mask), dst, a, mask)
#define GPUASC_C_BINARY(name, Call, B) \
    GPUASC_C_NAME(name, Call, (GPUASC_OUT, GPUASC_IN a, B b, const vector_bool& mask), dst, a, b, mask)
GPUASC_C_UNARY(asc_abs, Abs)
GPUASC_C_UNARY(asc_neg, Neg)
GPUASC_C_UNARY(asc_relu, Relu)
GPUASC_C_UNARY(asc_exp, Exp)
GPUASC_C_UNARY(asc_ln, Ln)
GPUASC_C_UNARY(asc_sqrt, Sqrt)
GPUASC_C_BINARY(asc_add, Add, GPUASC_IN)
GPUASC_C_BINARY(asc_sub, Sub, GPUASC_IN)
GPUASC_C_BINARY(asc_mul, Mul, GPUASC_IN)
GPUASC_C_BINARY(asc_div, Div, GPUASC_IN)
GPUASC_C_BINARY(asc_max, Max, GPUASC_IN)
GPUASC_C_BINARY(asc_min, Min, GPUASC_IN)
GPUASC_C_BINARY(asc_add_scalar, Adds, typename gpuasc::Exactly<T>::type)
GPUASC_C_BINARY(asc_mul_scalar, Muls, typename gpuasc::Exactly<T>::type)
