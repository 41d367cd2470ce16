"""Tells bytes that nothing has written by the poison that they were made of."""

from __future__ import annotations

import numpy as np

from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, POISON, UNSIGNED, Array, DType

POISON_WORD = POISON.to_bytes(2, "little") * 2


def poison_bytes(dtype: DType) -> int:
    """How many in a row are sure to be no data. Two are enough in a 16-bit float, where poison is a NaN."""
    return 2 if dtype in (FLOAT16, BFLOAT16) else 4


def is_poison(raw: Array, unit: int) -> Array:
    """A flag for each byte of `raw`, which starts at a multiple of `unit` bytes in its buffer."""
    whole = raw.size // unit * unit
    units = raw[:whole].view(UNSIGNED[unit]) == int.from_bytes(POISON_WORD[:unit], "little")
    flags = np.zeros(raw.size, bool)
    if units.any():
        flags[:whole].view(UNSIGNED[unit])[units] = int.from_bytes(b"\1" * unit, "little")
    # One last byte is too little to go by, unless poison comes before it.
    rest = raw[whole:].tobytes()
    flags[whole:] = POISON_WORD.startswith(rest) and (len(rest) > 1 or units[-1:].any())
    return flags
