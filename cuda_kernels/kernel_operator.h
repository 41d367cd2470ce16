// The C++ API of Ascend C, as a user's source includes it. Its device half gets ascendc/api.h instead.
#pragma once

#include "ascendc/host.h"
#include "ascendc/macros.h"
#include "c_api/asc_simd.h"
