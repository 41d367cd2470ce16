"""A kernel's copies between GM and UB."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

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
from gpuasc.lang import ir
from gpuasc.sorted_groups import windows
from gpuasc.spec.abi import UB_BLOCK
from gpuasc.spec.atomics import DMA_DTYPES, mode_dtype
from gpuasc.spec.dtypes import POISON, TYPE_CODES, UINT8, UINT16, UINT64, UNSIGNED, Array, bits
from gpuasc.spec.events import MTE2, Flag, Kind
from gpuasc.spec.ops import DMA_OPS

_BATCH_BYTES = 1 << 22
_MODE_SIZES = np.array([1, *(dtype.itemsize for dtype in DMA_DTYPES), 1])


class _Batch(NamedTuple):
    """Bursts of one shape. Each has the lane that copies it, and its first byte in `gm` and in all the cores' UB."""

    cores: Cores
    lanes: Array
    gm: Array
    gm_starts: Array
    ub_starts: Array

    def record(self, kind: Kind, bursts: Any, **fields: Any) -> None:
        serial = self.cores.serial(self.lanes[bursts])
        serial.trace.add(serial.site, serial.cores, kind, MTE2, **fields)


def copy(inward: bool, aligned: bool, cores: Cores, to: Address, source: Address, *numbers: Any) -> None:
    machine = cores.machine
    ub, gm = (to, source) if inward else (source, to)
    assert isinstance(ub.array, ir.Ub) and isinstance(gm.array, int)
    memory = machine.gm[gm.array]
    decode = with_gaps if machine.settings.chip.copy_gaps else with_strides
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
            for chosen, turns in _batches(lanes, shape, inward):
                gm_starts = (gm_at[chosen, None] + turns * shape.gm_stride).reshape(-1)
                ub_starts = (ub_at[chosen, None] + turns * shape.ub_stride).reshape(-1)
                batch = _Batch(cores, chosen.repeat(turns.size), machine.gm[gm.array], gm_starts, ub_starts)
                if inward:
                    _copy_in(batch, shape, np.tile(turns == shape.number - 1, chosen.size))
                else:
                    _copy_out(batch, shape, its_mode)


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


def _batches(lanes: Array, shape: Bursts, inward: bool) -> Iterator[tuple[Array, Array]]:
    """Lanes and burst numbers, few enough to gather at once. Bursts that overlap in UB come one by one."""
    most = max(1, _BATCH_BYTES // (shape.length + 16))
    overlap = inward and shape.ub_stride < shape.left + shape.length + shape.right
    turns = 1 if overlap else min(most, shape.number)
    width = most // turns
    for first in range(0, lanes.size, width):
        for turn in range(0, shape.number, turns):
            yield lanes[first : first + width], np.arange(turn, min(turn + turns, shape.number))


def _write_ub(machine: Machine, starts: Array, rows: Array) -> None:
    view = windows(machine.ub, rows.shape[1])
    if machine.quiet:
        machine.quiet = np.array_equal(view[starts], rows)
    view[starts] = rows


def _copy_in(batch: _Batch, b: Bursts, is_last: Array) -> None:
    cores, lanes, gm, gm_starts, ub_starts = batch
    machine = cores.machine
    data = windows(bits(gm), b.length)[gm_starts]
    _write_ub(machine, ub_starts + b.left, data)
    padded = np.arange(len(data))
    if machine.launch.trace:
        place, address = ub_starts % machine.ub_bytes + b.left, gm.ctypes.data + gm_starts
        batch.record(
            Kind.COPY_IN, padded, address=address, bytes=b.length, other=place, type=TYPE_CODES[gm.dtype]
        )
    end = b.left + b.length
    if b.ub_stride == b.length:  # packed, so only the last burst is padded
        padded, end = padded[is_last], b.number * b.length + b.left
    after = ub_starts[padded] + b.left + b.length
    for starts, size in ((ub_starts[padded], b.left), (after, whole_blocks(end + b.right) - end)):
        if not size or not padded.size:
            continue
        if b.fill == POISONED:
            rows = np.full(UB_BLOCK, POISON, UINT16).view(UINT8)[None, -size:].repeat(padded.size, 0)
        elif b.fill == FIRST_ELEMENT:
            rows = np.tile(data[padded, : gm.itemsize], size // gm.itemsize)
        else:
            values = machine.register("pad_value")[cores.slots[lanes[padded]]].astype(UNSIGNED[gm.itemsize])
            rows = np.tile(values.view(UINT8), size // gm.itemsize)
        _write_ub(machine, starts, rows)
        if machine.launch.trace:
            flags = np.where(b.fill == POISONED, Flag.UNDEFINED, 0)
            batch.record(Kind.UB_WRITE, padded, address=starts % machine.ub_bytes, bytes=size, flags=flags)


def _copy_out(batch: _Batch, b: Bursts, mode: int) -> None:
    cores, lanes, gm, gm_starts, ub_starts = batch
    machine, saturate = cores.machine, cores.machine.settings.saturate
    if mode:
        op, dtype = DMA_OPS[mode >> 3], mode_dtype(mode)
    else:
        op, dtype = None, UNSIGNED[math.gcd(gm.itemsize, b.gm_stride * (b.number > 1))]
    target = bits(gm).view(UINT8)[: gm.nbytes // dtype.itemsize * dtype.itemsize].view(dtype)
    offsets, rows = gm_starts // dtype.itemsize, windows(machine.ub, b.length)[ub_starts].view(dtype)
    if machine.launch.trace:
        places = ub_starts % machine.ub_bytes
        cores.serial(lanes).copy(op, target, offsets, rows, saturate, TYPE_CODES[gm.dtype], places)
    else:
        tiles.store(op, target, offsets, rows, machine.rng, saturate)
    machine.quiet = False
