// The macros that the vendor's operator build provides. gpuasc/source/tiling.py reads what the tiling ones leave.
// DT_* and FORMAT_* come from gpuasc/source/constants.py.
#pragma once

#include "cuda_kernels/api/simt/constants.h"

#define TILING_KEY_IS(key) gpuasc_key_is(TILING_KEY_VAR, key)
#define TILING_KEY_LIST(...) gpuasc_key_is(TILING_KEY_VAR, __VA_ARGS__)

#define REGISTER_NONE_TILING
#define REGISTER_TILING_DEFAULT(...) gpuasc_register("1", __VA_ARGS__);
#define REGISTER_TILING_FOR_TILINGKEY(condition, ...) gpuasc_register(condition, __VA_ARGS__);

#define __tiling_data_ptr__ __gm__ const
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
    Struct name;                                           \
    ::gpuasc::read_tiling(&name, sizeof name, address);
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(gpuasc_tiling, name, address)
#define GET_TILING_DATA_MEMBER(Struct, member, name, address) \
    decltype(((Struct*)0)->member) name;                      \
    ::gpuasc::read_tiling(&name, sizeof name, &((const Struct*)(address))->member);
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) const Struct* name = (const Struct*)(address);
#define COPY_TILING_WITH_STRUCT(Struct, address, name)          \
    GET_TILING_DATA_WITH_STRUCT(Struct, gpuasc_##name, address) \
    const Struct* name = &gpuasc_##name;
#define COPY_TILING_WITH_ARRAY(T, count, address, name)                  \
    T gpuasc_##name[count];                                              \
    ::gpuasc::read_tiling(gpuasc_##name, sizeof gpuasc_##name, address); \
    const T(*name)[count] = &gpuasc_##name;

#define KERNEL_TASK_TYPE_DEFAULT(type) gpuasc_task_type(-1, type);
#define KERNEL_TASK_TYPE(key, type) gpuasc_task_type(key, type);

// These list the template arguments that a tiling key packs. gpuasc/operators/template_keys.py reads their text.
#define GPUASC_LEAVE_TEXT(...) static_assert(true, #__VA_ARGS__);
#define ASCENDC_TPL_ARGS_DECL(...) GPUASC_LEAVE_TEXT(gpuasc_template_parameters(__VA_ARGS__))
#define ASCENDC_TPL_SEL(...) GPUASC_LEAVE_TEXT(gpuasc_template_selections(__VA_ARGS__))
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define __VEC_SCOPE__ if (__VEC_SCOPE__)  // api/registers/vf_call.h says what is in the brackets

#define likely(condition) (!!(condition))
#define unlikely(condition) (!!(condition))
#define ASSERT(...) assert(__VA_ARGS__)
#define ASCENDC_ASSERT(condition, ...) assert(condition)
#define ascendc_assert(...) assert(__VA_ARGS__)
