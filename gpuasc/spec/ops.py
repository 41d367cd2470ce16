"""The element types and the atomic operations, a row for each. C++ gets its enum and its lists from these rows.

Types go by name here, so that a build can start before NumPy has been imported. atomics.py has them as dtypes.
"""

from __future__ import annotations

from typing import NamedTuple


class ElementType(NamedTuple):
    cpp: str
    code: int  # in a trace: the family (signed, unsigned, float, bfloat) in the high half, the size in the low one


ELEMENT_TYPES = {
    "int8": ElementType("int8_t", 0x11),
    "uint8": ElementType("uint8_t", 0),  # bytes say nothing of the data that they hold
    "int16": ElementType("int16_t", 0x12),
    "uint16": ElementType("uint16_t", 0x22),
    "int32": ElementType("int32_t", 0x14),
    "uint32": ElementType("uint32_t", 0x24),
    "int64": ElementType("int64_t", 0x18),
    "uint64": ElementType("uint64_t", 0x28),
    "float16": ElementType("half", 0x32),
    "bfloat16": ElementType("bfloat16_t", 0x42),
    "float32": ElementType("float", 0x34),
    "float64": ElementType("double", 0x38),
}


class Op(NamedTuple):
    name: str  # as in asc_atomic_<name> and dev.atomic(name, ...)
    cpp: str  # its name in the C++ enum Op, where `and`, `or` and `xor` are keywords
    types: tuple[str, ...]


_UNSIGNED = ("uint32", "uint64")
_INTEGERS = ("int32", "uint32", "int64", "uint64")
_NUMBERS = (*_INTEGERS, "float32")

SCALAR_ATOMICS = (
    Op("add", "add", _NUMBERS),
    Op("sub", "sub", _NUMBERS),
    Op("min", "min", _NUMBERS),
    Op("max", "max", _NUMBERS),
    Op("exch", "exch", _NUMBERS),
    Op("cas", "cas", _NUMBERS),
    Op("and", "bit_and", _INTEGERS),
    Op("or", "bit_or", _INTEGERS),
    Op("xor", "bit_xor", _INTEGERS),
    Op("inc", "inc", _UNSIGNED),
    Op("dec", "dec", _UNSIGNED),
)
CPP_NAMES = {op.name: op.cpp for op in SCALAR_ATOMICS}

# SIMT threads have all of those, and more on 16-bit floats and their pairs. A row: op, type, and memories.
_HALVES, _PAIRS = ("float16", "bfloat16"), ("float16x2", "bfloat16x2")
THREAD_TYPES = (*_NUMBERS, *_HALVES, *_PAIRS)
THREAD_ATOMICS = tuple(
    (op.name, name, ("gm",) if name.endswith("64") else ("gm", "ub"))
    for op in SCALAR_ATOMICS
    for name in THREAD_TYPES
    if name in op.types
    or (name in _HALVES and op.name in ("add", "min", "max"))
    or (name in _PAIRS and "float32" in op.types)
)

# Of atomic copies, in the order of the vendor's codes: an op's code is its position, a type's its position plus one.
DMA_OPS = ("add", "max", "min")
DMA_TYPES = ("float32", "float16", "int16", "int32", "int8", "bfloat16")

# Every op at the position of its code, in a trace and in C++. Those of copies keep the vendor's codes.
OPS = (*DMA_OPS, *(op.name for op in SCALAR_ATOMICS if op.name not in DMA_OPS))


def dma_mode(op: str, type_name: str) -> int:
    """The value of the DMA mode register: the type's code in the low three bits, and the op's above them."""
    return DMA_OPS.index(op) << 3 | DMA_TYPES.index(type_name) + 1
