"""A kernel's copies between GM and UB."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuasc.backends.numpy import tiles
from gpuasc.backends.numpy.arithmetic import Address
from gpuasc.backends.numpy.bursts import (
    FIRST_ELEMENT,
    POISONED,
    Bursts,
    whole_blocks,
    with_gaps,
    with_strides,
)
from gpuasc.backends.numpy.machine import Cores, Machine
from gpuasc.chips import DMA_DTYPES, DMA_OPS
from gpuasc.dtypes import POISON, UINT8, UINT16, UINT64, UNSIGNED, Array, bits
from gpuasc.lang import ir
from gpuasc.lang.intrinsics import UB_BLOCK

_BATCH_BYTES = 1 << 22
_MODE_SIZES = np.array([1, *(dtype.itemsize for dtype in DMA_DTYPES), 1])


def copy(inward: bool, aligned: bool, cores: Cores, to: Address, source: Address, *numbers: Any) -> None:
    machine = cores.machine
    ub, gm = (to, source) if inward else (source, to)
    assert isinstance(ub.array, ir.Ub) and isinstance(gm.array, int)
    memory = bits(machine.gm[gm.array])
    decode = with_gaps if machine.settings.chip.name == "dav-2201" else with_strides
    b = decode(cores, inward, aligned, memory.itemsize, numbers)
    moves = (b.number != 0) & (b.length != 0)
    cores.require_multiple("the length in bytes", b.length * moves, memory.itemsize)
    ub_at = (
        _checked(cores, ub, (b.number - 1) * b.ub_stride + b.left + b.length + b.right, moves)
        + ub.array.offset
    )
    cores.require_multiple("the UB address", ub_at * moves, UB_BLOCK)
    gm_at = cores.each(_checked(cores, gm, (b.number - 1) * b.gm_stride + b.length, moves))
    ub_at = ub_at + cores.slots * machine.ub_bytes
    mode = np.zeros(1, np.int64)[0] if inward else _checked_mode(cores, b, gm_at, moves)
    for lanes, (*fields, its_mode) in _alike(cores, (*b, mode)):
        shape = Bursts(*fields)
        if shape.number and shape.length:
            for chosen, turns in _batches(lanes, shape):
                gm_starts = (gm_at[chosen, None] + turns * shape.gm_stride).reshape(-1)
                ub_starts = (ub_at[chosen, None] + turns * shape.ub_stride).reshape(-1)
                if inward:
                    _copy_in(machine, memory, gm_starts, ub_starts, shape, cores.slots[chosen], turns)
                else:
                    _copy_out(machine, memory, gm_starts, ub_starts, shape, its_mode)


def _checked(cores: Cores, pointer: Address, count: Any, moves: Any) -> Any:
    """The pointer's offset in bytes, from which `count` must fit."""
    size, itemsize = cores.array_size(pointer)
    wrong = moves & ((pointer.at.view(UINT64) > size) | (count > (size - pointer.at) * itemsize))
    if np.any(wrong):
        cores.overrun(wrong, pointer, count)
    return pointer.at * itemsize


def _checked_mode(cores: Cores, b: Bursts, gm_at: Array, moves: Any) -> Array:
    mode: Array = cores.machine.register("mode")[cores.slots, 0].astype(np.int64)
    mode *= (mode & 7 != 0) & moves
    cores.refuse((mode & 7 == 7) | (mode >> 3 == 3), "no_such_mode", "", mode & 7, mode >> 3)
    unit = _MODE_SIZES[mode & 7]
    checks = {"the GM address in its buffer": gm_at, "the length in bytes": b.length}
    for subject, value in {**checks, "the GM stride": b.gm_stride * (b.number > 1)}.items():
        cores.refuse(value % unit != 0, "misaligned", subject, value, unit)
    return mode


def _alike(cores: Cores, columns: tuple[Any, ...]) -> Iterator[tuple[Array, list[int]]]:
    """The lanes that agree in every column, with those values; the groups come in a seeded order."""
    varying = [column for column in columns if np.ndim(column) and (column != column[0]).any()]
    groups = [np.arange(cores.slots.size)]
    if varying:
        order = np.lexsort(varying)
        groups = np.split(order, np.flatnonzero(np.diff(np.stack(varying)[:, order]).any(0)) + 1)
    for number in cores.machine.rng.permutation(len(groups)):
        lanes = groups[number]
        yield lanes, [int(column[lanes[0]] if np.ndim(column) else column) for column in columns]


def _batches(lanes: Array, shape: Bursts) -> Iterator[tuple[Array, Array]]:
    """Lanes and burst numbers, few enough to gather at once."""
    most = max(1, _BATCH_BYTES // (shape.length + 16))
    width = max(1, most // shape.number)
    for first in range(0, lanes.size, width):
        for turn in range(0, shape.number, most):
            yield lanes[first : first + width], np.arange(turn, min(turn + most, shape.number))


def _windows(memory: Array, length: int) -> Array:
    """Row i is `length` bytes from byte i on."""
    return np.ndarray((memory.nbytes - length + 1, length), UINT8, memory.data, 0, (1, 1))


def _write_ub(machine: Machine, starts: Array, rows: Array) -> None:
    windows = _windows(machine.ub, rows.shape[1])
    if machine.quiet:
        machine.quiet = np.array_equal(windows[starts], rows)
    windows[starts] = rows


def _copy_in(
    machine: Machine, gm: Array, gm_starts: Array, ub_starts: Array, b: Bursts, slots: Array, turns: Array
) -> None:
    data = _windows(gm, b.length)[gm_starts]
    _write_ub(machine, ub_starts + b.left, data)
    padded = np.arange(len(data))
    end = b.left + b.length
    if b.ub_stride == b.length:  # packed, so only the last burst is padded
        padded, end = padded[np.tile(turns == b.number - 1, slots.size)], b.number * b.length + b.left
    after = ub_starts[padded] + b.left + b.length
    for starts, size in ((ub_starts[padded], b.left), (after, whole_blocks(end + b.right) - end)):
        if not size or not padded.size:
            continue
        if b.fill == POISONED:
            rows = np.full(UB_BLOCK, POISON, UINT16).view(UINT8)[None, -size:].repeat(padded.size, 0)
        elif b.fill == FIRST_ELEMENT:
            rows = np.tile(data[padded, : gm.itemsize], size // gm.itemsize)
        else:
            values = machine.register("pad_value")[slots.repeat(turns.size)[padded]].astype(gm.dtype)
            rows = np.tile(values.view(UINT8), size // gm.itemsize)
        _write_ub(machine, starts, rows)


def _copy_out(machine: Machine, gm: Array, gm_starts: Array, ub_starts: Array, b: Bursts, mode: int) -> None:
    if mode:
        op, dtype = DMA_OPS[mode >> 3], DMA_DTYPES[(mode & 7) - 1]
    else:
        op, dtype = None, UNSIGNED[math.gcd(gm.itemsize, b.gm_stride * (b.number > 1))]
    target = gm.view(UINT8)[: gm.nbytes // dtype.itemsize * dtype.itemsize].view(dtype)
    rows = _windows(machine.ub, b.length)[ub_starts].view(dtype)
    tiles.store(op, target, gm_starts // dtype.itemsize, rows, machine.rng, machine.settings.saturate)
    machine.quiet = False
