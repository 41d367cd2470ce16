"""The element types of GM, and their bit patterns."""

from __future__ import annotations

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from gpuasc.errors import UsageError, either
from gpuasc.spec.ops import ELEMENT_TYPES

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

INT8, INT16, INT32, INT64 = (np.dtype(f"i{size}") for size in (1, 2, 4, 8))
UINT8, UINT16, UINT32, UINT64 = (np.dtype(f"u{size}") for size in (1, 2, 4, 8))
FLOAT16, FLOAT32, FLOAT64 = (np.dtype(f"f{size}") for size in (2, 4, 8))
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)

INTEGERS = (INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64)
FLOATS = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)
STORABLE = INTEGERS + FLOATS

UNSIGNED = {dtype.itemsize: dtype for dtype in (UINT8, UINT16, UINT32, UINT64)}
SIGNED = {dtype.itemsize: dtype for dtype in (INT8, INT16, INT32, INT64)}
LIMITS = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in INTEGERS}

TYPE_CODES = {dtype: ELEMENT_TYPES[dtype.name].code for dtype in STORABLE}
TYPES = {code: dtype for dtype, code in TYPE_CODES.items()}

# Repeated over memory that nobody has written: a NaN in every float type, and large in the wider integers.
POISON = 0x7FFA


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype == BFLOAT16


def bits(array: Any) -> Array:
    """The same memory, seen as unsigned integers. A NumPy scalar gives a scalar."""
    view: Array = array.view(UNSIGNED[array.itemsize])
    return view


def storable(spec: Any) -> DType:
    """The GM element type that `spec` names, in this machine's byte order."""
    try:
        dtype: DType | None = None if spec is None else np.dtype(spec).newbyteorder("=")
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or dtype not in STORABLE:
        name = repr(spec) if dtype is None else dtype
        raise UsageError(f"GM cannot hold {name}; use {either(STORABLE)}")
    return STORABLE[STORABLE.index(dtype)]
