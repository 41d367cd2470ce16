"""The atomics of SIMT threads under stress: every op on every type, in GM and in UB."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpuasc.device.device import Device
from gpuasc.errors import BackendUnavailable
from gpuasc.source.module import Module, load
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import Array, bits
from gpuasc.spec.ops import SCALAR_ATOMICS, THREAD_ATOMICS, THREAD_TYPES
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case, Job
from gpuasc.stress.names import CONTENTIONS

_BLOCK, _MOST_BLOCKS, _LANES_OF_A_THREAD = 128, 64, 4
_MOST_LANES_IN_UB = 1 << 15  # each may have a word of its own
_OPS = [op.name for op in SCALAR_ATOMICS]


@dataclass(frozen=True)
class ThreadCase(Case):
    """`form` is "thread_gm" or "thread_ub". With `paired`, an element is two of `dtype`."""

    paired: bool = False

    def __str__(self) -> str:
        return f"{self.op} {self.type_name} by threads in {self.form[-2:].upper()}, {self.contention}"

    @property
    def type_name(self) -> str:
        return f"{self.dtype}x2" if self.paired else str(self.dtype)

    def fields(self) -> dict[str, str]:
        return {**super().fields(), "dtype": self.type_name}


@functools.cache
def _kernels() -> Module:
    return load(Path(__file__).with_name("thread_atomics.cpp"))


def thread_cases(chip: Chip) -> Iterator[ThreadCase]:
    for contention in CONTENTIONS if chip.most_threads else ():
        for op, name, spaces in THREAD_ATOMICS:
            dtype = np.dtype(name.removesuffix("x2"))
            for space in spaces:
                yield ThreadCase(f"thread_{space}", op, dtype, contention, name.endswith("x2"))


def why_no_threads(dev: Device) -> str | None:
    if dev.backend == "numpy":
        return "the numpy backend has no SIMT threads; use --backend native or cuda"
    try:
        _kernels()
    except BackendUnavailable as error:
        return error.message
    return None


def _paired(array: Array) -> Array:
    """Each element beside its neighbour, so that the two halves get different values."""
    pair = np.dtype([("x", array.dtype), ("y", array.dtype)])
    return np.stack([array, np.roll(array, 1)], axis=1).view(pair).reshape(-1)


def run_thread_case(dev: Device, case: ThreadCase, lanes: int) -> tuple[int, str | None]:
    """How many updates were made, and what is wrong with the result."""
    in_ub = case.form == "thread_ub"
    lanes = min(lanes, _MOST_LANES_IN_UB) if in_ub else lanes
    has_old_values = case.paired or case.dtype.itemsize > 2
    like = Case("old" if has_old_values else "final", case.op, case.dtype, case.contention)
    updates = Job(like, lanes, dev.seed, tile_length=1).updates
    if case.paired:
        compare = None if updates.compare is None else _paired(updates.compare)
        updates = oracle.Updates(
            case.op, _paired(updates.initial), updates.index, _paired(updates.value), compare
        )

    size = updates.initial.nbytes
    table = dev.array(np.pad(updates.initial.view(np.uint8), (0, -size % 4)).view(np.uint32))
    values = dev.array(bits(updates.value))
    compares = values if updates.compare is None else dev.array(bits(updates.compare))
    olds, ub_words = dev.empty(lanes, values.dtype), table.size if in_ub else 0
    blocks = 1 if in_ub else min(-(-lanes // (_BLOCK * _LANES_OF_A_THREAD)), _MOST_BLOCKS)
    numbers = _OPS.index(case.op), THREAD_TYPES.index(case.type_name), lanes, ub_words
    index = dev.array(updates.index, np.uint32)
    _kernels().update_each[blocks, _BLOCK, 4 * ub_words](*numbers, table, index, values, compares, olds)

    final = table.numpy().view(np.uint8)[:size].view(updates.initial.dtype)
    if has_old_values:
        return lanes, oracle.judge_serial(updates, olds.numpy().view(final.dtype), final)
    return lanes, oracle.judge_final(updates, final)
