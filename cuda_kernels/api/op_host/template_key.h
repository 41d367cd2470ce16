// Tiling keys that pack a kernel's template arguments. gpuasc/operators/template_keys.py unpacks them.
#pragma once

#include <cstdint>
#include <vector>

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

constexpr uint64_t INVALID_TILING_KEY = ~uint64_t(0);

namespace gpuasc::host {

struct TemplateParameter {
    const char* name;
    unsigned bits;
    std::vector<uint64_t> listed;  // only for a UINT: one of ASCENDC_TPL_UI_*, and what follows it
};

template <class... Values> std::vector<uint64_t> numbers(Values... values) { return {uint64_t(values)...}; }

uint64_t pack_key(const std::vector<TemplateParameter>& parameters, const std::vector<uint64_t>& arguments);

}  // namespace gpuasc::host

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) {#name, bits, ::gpuasc::host::numbers(__VA_ARGS__)}
#define ASCENDC_TPL_BOOL_DECL(name, ...) \
    {                                    \
        #name, 1, {}                     \
    }
#define ASCENDC_TPL_DTYPE_DECL(name, ...) \
    {                                     \
        #name, 8, {}                      \
    }
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) \
    {                                        \
        #name, 8, {}                         \
    }
#define ASCENDC_TPL_FORMAT_DECL(name, ...) \
    {                                      \
        #name, 8, {}                       \
    }
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) \
    {                                           \
        #name, 8, {}                            \
    }
#define ASCENDC_TPL_ARGS_DECL(type, ...) \
    static const std::vector<::gpuasc::host::TemplateParameter> gpuasc_template_parameters = {__VA_ARGS__}
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) \
    ::gpuasc::host::pack_key(gpuasc_template_parameters, ::gpuasc::host::numbers(__VA_ARGS__))
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
