"""Each chip's arguments to a copy, checked and turned into bytes. Any of them may differ between cores."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpuasc.backends.numpy.machine import Cores
from gpuasc.spec.abi import UB_BLOCK

POISONED, FIRST_ELEMENT, PAD_VALUE = range(3)  # what fills the rest of the UB blocks that a burst occupies
_MOST_BYTES = 2**21 - 1


class Bursts(NamedTuple):
    number: Any
    length: Any
    gm_stride: Any = 0
    ub_stride: Any = 0
    fill: Any = POISONED
    left: Any = 0
    right: Any = 0


def whole_blocks(size: Any) -> Any:
    return (size + UB_BLOCK - 1) // UB_BLOCK * UB_BLOCK


def _padding(cores: Cores, left: Any, right: Any, element: int, most: int) -> tuple[Any, Any]:
    cores.require_range("left_padding_num", left, 0, most // element)
    cores.require_range("right_padding_num", right, 0, most // element)
    return left * element, right * element


def with_gaps(cores: Cores, inward: bool, aligned: bool, element: int, numbers: tuple[Any, ...]) -> Bursts:
    """For a chip whose copies take the gaps between bursts."""
    fill = np.where(cores.machine.register("has_pad_value")[cores.slots, 0], PAD_VALUE, FIRST_ELEMENT)
    if len(numbers) == 1:
        cores.require_range("size", numbers[0], 0, _MOST_BYTES)
        cores.require_multiple("size", numbers[0], 1 if aligned else UB_BLOCK)
        return Bursts(1, numbers[0], fill=fill)
    number, length = numbers[:2]
    gm_gap, ub_gap = numbers[-2:] if inward else numbers[:-3:-1]
    left, right = _padding(cores, numbers[2], numbers[3], element, UB_BLOCK * inward) if aligned else (0, 0)
    cores.require_range("burst_count", number, int(not aligned), 4095)
    cores.require_range("burst_len", length, *((0, _MOST_BYTES) if aligned else (1, 65535)))
    cores.require_range("the GM gap", gm_gap, 0, 2**32 - 1 if aligned else 65535)
    cores.require_range("the UB gap", ub_gap, 0, 2**32 - 1 if aligned else 65535)
    if not aligned:
        length, gm_gap = length * UB_BLOCK, gm_gap * UB_BLOCK
    ub_stride = whole_blocks(left + length + right) + ub_gap * UB_BLOCK
    return Bursts(number, length, length + gm_gap, ub_stride, fill, left, right)


def with_strides(cores: Cores, inward: bool, aligned: bool, element: int, numbers: tuple[Any, ...]) -> Bursts:
    """For a chip whose copies take strides in bytes."""
    if len(numbers) == 1:
        cores.require_range("size", numbers[0], 1, _MOST_BYTES)
        return Bursts(1, numbers[0], fill=FIRST_ELEMENT if aligned else POISONED)
    bursts = Bursts(*numbers[:2], *numbers[-2:])
    if inward and aligned:
        left, right = _padding(cores, numbers[2], numbers[3], element, UB_BLOCK)
        fill = np.where((left | right | numbers[4]) != 0, PAD_VALUE, FIRST_ELEMENT)
        bursts = bursts._replace(fill=fill, left=left, right=right)
    number, length, gm_stride, ub_stride, *_ = bursts
    cores.require_range("burst_count", number, 1, _MOST_BYTES)
    cores.require_range("burst_len", length, 1, _MOST_BYTES)
    cores.require_range("the GM stride", gm_stride, 0, 2**40 - 1)
    cores.require_range("the UB stride", ub_stride, 0, _MOST_BYTES)
    cores.require_multiple("the UB stride", ub_stride * ((number > 1) & (ub_stride != length)), UB_BLOCK)
    return bursts
