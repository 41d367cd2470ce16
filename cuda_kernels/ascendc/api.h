// The C++ API for the device half of a source. Only the vendor's names are in its namespace, since users open it.
#pragma once

#include "ascendc/atomic.h"
#include "ascendc/copy.h"
#include "ascendc/cross_core.h"
#include "ascendc/dump.h"
#include "ascendc/elementwise.h"
#include "ascendc/library.h"
#include "ascendc/rearrange.h"
#include "ascendc/scalar.h"
#include "ascendc/scalar_operand.h"
#include "ascendc/shaped_copy.h"
#include "ascendc/sort.h"
