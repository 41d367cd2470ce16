"""The vendor's numbers for element types, as NumPy and C++ know them."""

from __future__ import annotations

import numpy as np

from gpuasc.source.constants import CONSTANTS
from gpuasc.source.tiling import TYPES
from gpuasc.spec.dtypes import UINT8, DType

_TYPE_NAMES = {number: name for name, number in CONSTANTS.items() if name.startswith("DT_")}
FORMAT_NAMES = {number: name for name, number in CONSTANTS.items() if name.startswith("FORMAT_")}
PLAIN_FORMAT = CONSTANTS["FORMAT_ND"]

NUMBERS = {name: CONSTANTS[constant] for name, (_, constant) in TYPES.items()}  # by NumPy's name
_NUMPY_NAMES = {number: name for name, number in NUMBERS.items()}


def name_of(number: int) -> str:
    """NumPy's name, or the vendor's for a type that gpuasc lacks."""
    return _NUMPY_NAMES.get(number) or _TYPE_NAMES.get(number, f"type {number}")


def cpp_name(name: str) -> str:
    return TYPES[name][0]


def in_gm(name: str) -> DType:
    """The type of a buffer that holds it. GM has no bool."""
    return UINT8 if name == "bool" else np.dtype(name)
