"""Splitting a group of cores at a branch, and joining groups that reach the same block."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuasc.backends.numpy.arithmetic import BLOCK, BLOCK_NUM, SLOT, Address, Frame
from gpuasc.lang import ir
from gpuasc.spec.dtypes import Array


def _pick(value: Any, cores: Array) -> Any:
    if isinstance(value, Address):
        return Address(value.array, _pick(value.at, cores))
    return value[cores] if value.ndim else value


def subset(frame: Frame, live: Iterable[ir.Var], cores: Array) -> Frame:
    """A frame with only these cores, and only the variables that are still needed."""
    return {variable: _pick(frame[variable], cores) for variable in (SLOT, BLOCK, BLOCK_NUM, *live)}


def _concatenate(values: list[Any], sizes: list[int]) -> Any:
    first = values[0]
    if isinstance(first, Address):
        return Address(first.array, _concatenate([value.at for value in values], sizes))
    if not first.ndim and all(v is first or (not v.ndim and v.tobytes() == first.tobytes()) for v in values):
        return first
    return np.concatenate([v if v.ndim else v.repeat(size) for v, size in zip(values, sizes, strict=True)])


def joined(frames: list[Frame], live: Iterable[ir.Var]) -> list[Frame]:
    """Merges frames that have reached the same block. Those whose pointers lead into different arrays stay apart."""
    if len(frames) == 1:
        return frames
    pointers = [variable for variable in live if isinstance(variable.type, ir.Pointer)]
    groups: dict[tuple[object, ...], list[Frame]] = {}
    for frame in frames:
        groups.setdefault(tuple(frame[pointer].array for pointer in pointers), []).append(frame)
    result = []
    for group in groups.values():
        sizes = [frame[SLOT].size for frame in group]
        result.append(
            {v: _concatenate([f[v] for f in group], sizes) for v in (SLOT, BLOCK, BLOCK_NUM, *live)}
        )
    return result
