"""The matrix of bulk operations, and seeded inputs on which a wrong backend shows."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.device.buffer import Buffer
from gpuasc.device.device import Device
from gpuasc.spec.atomics import DMA_DTYPES, SCALAR_OPS
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import UNSIGNED, Array, DType, bits, is_float
from gpuasc.spec.ops import DMA_OPS
from gpuasc.stress import oracle
from gpuasc.stress.names import CONTENTIONS

_GUARD = 3  # elements at each end of GM that no core may change; odd, so that tiles are misaligned


@dataclass(frozen=True)
class Case:
    """One operation under one kind of contention.

    form: "old" (a scalar atomic that returns old values), "final" (one that does not), or "tile".
    op: for a tile, "copy" is the plain store.
    """

    form: str
    op: str
    dtype: DType
    contention: str

    def __str__(self) -> str:
        form = {"old": "", "final": ", no old values", "tile": " tiles"}[self.form]
        return f"{self.op} {self.dtype}{form}, {self.contention}"

    def fields(self) -> dict[str, str]:
        return {"form": self.form, "op": self.op, "dtype": str(self.dtype), "contention": self.contention}


def all_cases(chip: Chip, contentions: tuple[str, ...] = CONTENTIONS) -> Iterator[Case]:
    for contention in contentions:
        for op, dtypes in SCALAR_OPS.items() if chip.scalar_atomics else ():
            yield from (Case(form, op, dtype, contention) for dtype in dtypes for form in ("old", "final"))
        for op in ("copy", *DMA_OPS):
            yield from (Case("tile", op, dtype, contention) for dtype in DMA_DTYPES)


class Job:
    """A case with its inputs."""

    def __init__(self, case: Case, cores: int, seed: int, tile_length: int, guard: int = _GUARD) -> None:
        self.case = case
        self._rng = np.random.default_rng([seed, zlib.crc32(str(case).encode())])
        self.length = tile_length if case.form == "tile" else 1
        starts, slots = self._starts(cores)
        self.starts = starts + guard
        index = (self.starts[:, None] + np.arange(self.length)).reshape(-1)
        operands = self._operands(index, slots + 2 * guard)
        self.updates = oracle.Updates(
            "exch" if case.op == "copy" else case.op, operands[0], index, *operands[1:]
        )

    def prepare(
        self, dev: Device, place: Callable[[Array], Any] = np.asarray
    ) -> tuple[Buffer, Callable[[], Any]]:
        """GM, and a call that does the work on it. `place` puts an operand where it should be read from."""
        case, updates = self.case, self.updates
        gm, starts = dev.array(updates.initial), place(self.starts)
        if case.form == "tile":
            tiles, mode = (
                place(updates.value.reshape(-1, self.length)),
                None if case.op == "copy" else case.op,
            )
            return gm, lambda: dev.store(gm, starts, tiles, mode)
        value, compare = place(updates.value), None if updates.compare is None else place(updates.compare)
        returns = case.form == "old"
        return gm, lambda: dev.atomic(case.op, gm, starts, value, compare=compare, return_old=returns)

    def judge(self, gm: Buffer, old: Buffer | None) -> str | None:
        if old is None:
            return oracle.judge_final(self.updates, gm.numpy())
        return oracle.judge_serial(self.updates, old.numpy(), gm.numpy())

    def _starts(self, cores: int) -> tuple[Array, int]:
        """Where each core works, and how many elements that takes."""
        rng, length = self._rng, self.length
        match self.case.contention:
            case "hot":
                return np.zeros(cores, np.int64), length
            case "skewed":  # place k is hit in proportion to 1/k, and tiles overlap their neighbours
                step = length // 3 + 1
                return (np.exp2(rng.random(cores) * 10).astype(np.int64) - 1) * step, 1023 * step + length
            case "bins":
                return rng.integers(0, 1024, cores) * length, 1024 * length
            case _:
                return rng.permutation(cores) * length, cores * length

    def _operands(self, index: Array, size: int) -> tuple[Array, ...]:
        """Initial GM, values, and for cas what to compare with."""
        rng, op, dtype, lanes = self._rng, self.case.op, self.case.dtype, index.size
        order_is_known = self.case.form == "old"
        if op == "cas" and order_is_known:  # few distinct values, so that many attempts succeed
            pool = self._any_values(4)
            return rng.choice(pool, size), rng.choice(pool, lanes), rng.choice(pool, lanes)
        if op == "cas":
            initial = self._any_values(size)
            change = rng.integers(1, 2**31, lanes).astype(UNSIGNED[dtype.itemsize])
            return initial, (bits(initial)[index] ^ change).view(dtype), initial[index]
        if op in ("inc", "dec") and order_is_known:
            tops = np.array([0, 5, 5, 5, 1000, 1000, 1000, 2 ** (8 * dtype.itemsize) - 2], dtype)
            return rng.choice(tops, size), rng.choice(tops, lanes)
        if op in ("inc", "dec"):
            return rng.integers(0, 1009, size).astype(dtype), np.full(lanes, 1008, dtype)
        if op in ("add", "sub") and is_float(dtype) and not order_is_known:
            return rng.integers(-4, 5, size).astype(dtype), self._exact_addends(index)
        values = self._any_values(lanes)
        if op in ("and", "or"):  # one bit each, or the first few cores would settle the result
            one_bit = (1 << rng.integers(0, 8 * dtype.itemsize, lanes)).astype(dtype)
            values = one_bit if op == "or" else ~one_bit
        return self._any_values(size), values

    def _any_values(self, count: int) -> Array:
        """Integers over the whole range. Floats near 1, with zeros, subnormals, and rarely inf and NaN."""
        rng, dtype = self._rng, self.case.dtype
        patterns = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
        if not is_float(dtype):
            return patterns.copy()
        values = rng.standard_normal(count, np.float32).astype(dtype)
        kind, limits = rng.integers(0, 256, count, np.uint8), ml_dtypes.finfo(dtype)
        sign = 1 << (8 * dtype.itemsize - 1)
        bits(values)[kind < 24] = bits(patterns)[kind < 24] & (sign | (1 << limits.nmant) - 1)
        bits(values)[kind < 8] &= sign
        if self.case.contention == "spread":  # elsewhere one NaN would hide all that comes after it
            special = np.array([np.inf, -np.inf, np.nan, -np.nan], dtype)
            values[kind >= 252] = special[kind[kind >= 252] - 252]
        return values

    def _exact_addends(self, index: Array) -> Array:
        """Whole numbers that add up without rounding in any order.

        A 16-bit float can count only so far. Where too many cores meet on an element, most of them add 0 to it.
        """
        dtype = self.case.dtype
        choices = [-1, 1, 2, 3] if dtype.itemsize == 4 else [-1, 1, 1]
        room = (2 ** (ml_dtypes.finfo(dtype).nmant + 1) - 4) // max(choices)
        period = np.bincount(index)[index] * 5 // (4 * room) + 1
        core, place = np.divmod(np.arange(index.size), self.length)
        kept = (core + place) % period == 0
        kept &= np.bincount(index, kept)[index] <= room
        addends: Array = (self._rng.choice(choices, index.size) * kept).astype(dtype)
        return addends
