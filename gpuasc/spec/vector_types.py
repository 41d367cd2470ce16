"""The element types that each chip's vector unit has, for the operations where it has fewer than gpuasc computes.

The operations are those of `Operation` in cuda_kernels/core/vector/number.h. One that is not listed takes any type.
"""

from __future__ import annotations

from typing import NamedTuple


class VectorTypes(NamedTuple):
    """Each row is two lists of names, separated by spaces."""

    operations: tuple[tuple[str, str], ...] = ()  # operations, and the types that they take
    casts: tuple[tuple[str, str], ...] = ()  # source types, and the types that they can become
    # What gives one result, as in Reduction::Group; and the types.
    reductions: tuple[tuple[str, str], ...] = ()


_FLOATS = "float16 float32"
_WIDE_INTEGERS = "int16 uint16 int32 uint32 int64 uint64"

# For the chips whose vector unit works on UB directly.
MEMORY_BASED = VectorTypes(
    operations=(
        ("add sub mul max min", f"{_FLOATS} int16 int32"),
        ("div mul_add leaky_relu sqrt rsqrt reciprocal exp ln", _FLOATS),
        ("abs", f"{_FLOATS} int16"),
        ("relu", f"{_FLOATS} int32"),
        ("shift_left shift_right", "int16 uint16 int32 uint32"),
        ("copy", f"{_FLOATS} bfloat16 int16 uint16 int32 uint32"),
        ("equal", f"{_FLOATS} int32"),
        ("less", _FLOATS),  # which stands for every other comparison
    ),
    reductions=(("pair block repeat all_as_tree all_in_turn", _FLOATS),),
    casts=(
        ("float16", "float32 int8 uint8 int16 int32"),
        ("bfloat16", "float32 int32"),
        ("float32", "float16 bfloat16 int16 int32 int64"),
        ("int8 uint8", "float16"),
        ("int16", f"{_FLOATS} int8 uint8"),
        ("int32", f"{_FLOATS} int16 int64"),
        ("int64", "float32 int32"),
        *((name, name) for name in ("uint16", "uint32", "uint64", "float64")),  # nothing else
    ),
)

# For those whose vector unit works on registers.
REGISTER_BASED = VectorTypes(
    operations=(
        ("add sub mul max min", f"{_FLOATS} bfloat16 int8 uint8 {_WIDE_INTEGERS}"),
        ("div", f"{_FLOATS} {_WIDE_INTEGERS}"),
        ("leaky_relu sqrt rsqrt reciprocal exp ln", _FLOATS),
        ("abs", f"{_FLOATS} int8 int16 int32 int64"),
        ("relu", f"{_FLOATS} int32 int64"),
    ),
    reductions=(
        ("pair block", _FLOATS),
        ("repeat", f"{_FLOATS} int16 uint16 int32 uint32"),
        ("all_as_tree", f"{_FLOATS} {_WIDE_INTEGERS}"),
    ),
)
