#pragma once
#include "ascendc/host_api/tiling/template_argument.h"

struct TallyTiling {
    uint32_t count, mistake;
};

#define DOUBLE 2
ASCENDC_TPL_ARGS_DECL(Tally, ASCENDC_TPL_BOOL_DECL(unused, 0, 1),
                      ASCENDC_TPL_UINT_DECL(times, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 5, 7, DOUBLE),
                      ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32, ASCENDC_TPL_INPUT(0)));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY), ASCENDC_TPL_BOOL_SEL(unused, 1),
                                     ASCENDC_TPL_UINT_SEL(times, ASCENDC_TPL_UI_LIST, DOUBLE, 6),
                                     ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT32)));
