"""uninitialized-accumulator and uninitialized-source: follows bytes that nothing has written through GM and UB."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gpuasc.backends.protocol import Memory
from gpuasc.backends.trace import kinds
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.roles import Roles
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, POISON, UINT8, UINT32, Array
from gpuasc.spec.events import Flag, Kind, S, V
from gpuasc.spec.ops import OPS

CAUSES = {
    "accumulator": Cause(
        "uninitialized-accumulator", "error", "{b} combines with {place}, which nothing has initialised",
        "nothing clears GM; fresh memory is often zero, which hides the bug until it is reused",
        "first write the identity: 0 for add, the lowest value for max, the highest for min",
    ),
    "source": Cause(
        "uninitialized-source", "error", "{b} brings uninitialised UB to {place}",
        "whatever an earlier kernel or tile left in those lanes is combined into GM",
        "fill the spare lanes with the identity, or copy only the bytes that hold data",
    ),
}  # fmt: skip

_WORD = POISON * 0x10001
_CHUNK = 1 << 14
# As plain integers, which are much quicker to look up and compare.
_COPY_IN, _COPY_OUT, _UB_READ, _UB_WRITE = range(Kind.COPY_IN, Kind.UB_WRITE + 1)
_EXIT, _LOADS = int(Kind.EXIT), (int(Kind.LOAD), int(Kind.LOAD_DEV))


class Undefined(Family):
    causes = tuple(CAUSES.values())

    def before_launch(self, regions: Sequence[Memory]) -> None:
        self._shadows = {memory.address: undefined_bytes(memory) for memory in regions}

    def check(self, evidence: Evidence) -> None:
        check_undefined(evidence.table, evidence.roles, evidence.sizes, self._shadows)


def undefined_bytes(memory: Memory) -> bytearray | None:
    """1 for each byte that is still the poison it was made of; or None, which from then on it need not look for."""
    if not memory.blank:
        return None
    if memory.dtype in (FLOAT16, BFLOAT16):  # in which poison is a NaN, and no real data
        halves = memory.bits == POISON
        memory.blank = bool(halves.any())
        return bytearray(halves.repeat(2).tobytes()) if memory.blank else None
    raw = memory.bits.view(UINT8)
    words, rest = raw[: raw.size // 4 * 4].view(UINT32) == _WORD, raw[raw.size // 4 * 4 :].tobytes()
    # One byte is too little to tell poison from data by.
    tail = rest == _WORD.to_bytes(4, "little")[: len(rest)] and (len(rest) > 1 or words[-1:].all())
    memory.blank = bool(words.any() or (tail and rest))
    return (
        bytearray((words * np.uint32(0x01010101)).tobytes() + bytes([int(tail)]) * len(rest))
        if memory.blank
        else None
    )


def check_undefined(
    table: EventTable, roles: Roles, sizes: Array, shadows: dict[int, bytearray | None]
) -> None:
    """`shadows` has the `undefined_bytes` from before the launch, by each region's address."""
    gm = [shadows[memory.address] for memory in table.regions]
    kind, copies = table.kind, table.kind == Kind.COPY_OUT
    region = np.minimum(table.bases.searchsorted(table.address, "right") - 1, len(gm) - 1)
    reads_gm = roles.combines & ~((kind == Kind.ATOMIC) & (table.mode == OPS.index("exch")))
    if not reads_gm.any():
        return
    shadowed = np.array([shadow is not None for shadow in gm])[region] & (kind <= Kind.COPY_OUT)
    if not (reads_gm & (shadowed | copies)).any():
        return
    shadowed &= (kind != Kind.ATOMIC) | roles.writes | reads_gm
    matters = shadowed & (roles.writes | reads_gm)
    if (copies & (reads_gm | shadowed)).any():
        matters |= shadowed | kinds(kind, Kind.COPY_IN, Kind.COPY_OUT, Kind.UB_READ, Kind.UB_WRITE, Kind.EXIT)
    flow = _Flow(table, gm)
    events = np.flatnonzero(matters)
    for first in range(0, events.size, _CHUNK):
        flow.follow(events[first : first + _CHUNK], sizes, reads_gm, shadowed)

    # Where a clear races with the atomic, that is the finding, whichever came first.
    racing = {location for f in table.findings if f.rule.endswith("-race") for location in f.locations}
    for cause, found in (("accumulator", flow.accumulators), ("source", flow.sources)):
        if cause == "accumulator":
            found = [
                row
                for row in found
                if flow.is_undefined(row[1]) or table.sites[table.site[row[0]]].location not in racing
            ]
        event, start, end = np.array(found, np.int64).reshape(-1, 3).T
        table.report(CAUSES[cause], None, event, start, end)


class _Flow:
    def __init__(self, table: EventTable, gm: list[bytearray | None]) -> None:
        self._table, self._gm, self._bases = table, gm, table.bases.tolist()
        in_ub = kinds(table.kind, Kind.UB_READ, Kind.UB_WRITE)
        self._place = np.where(in_ub, table.address, table.other.astype(np.int64))
        from_host = (table.flags[table.kind == Kind.COPY_OUT] & Flag.VALUED).any()
        defined = bytearray(int(table.size.max()))
        extent = int(
            (self._place + table.size)[in_ub | kinds(table.kind, Kind.COPY_IN, Kind.COPY_OUT)].max(initial=0)
        )
        self._ub: defaultdict[int, bytearray] = defaultdict(
            lambda: defined if from_host else bytearray(b"\1") * extent
        )
        self._operands: defaultdict[int, list[bytearray]] = defaultdict(
            list
        )  # of a core's vector call, if undefined
        self._loaded: dict[int, int] = {}  # the site of a core's last scalar read of undefined bytes
        self.accumulators: list[tuple[int, int, int]] = []  # event, and bytes of GM
        self.sources: list[tuple[int, int, int]] = []

    def _shadow(self, address: int) -> tuple[bytearray | None, int]:
        region = bisect.bisect_right(self._bases, address) - 1
        return self._gm[region], address - self._bases[region]

    def is_undefined(self, address: int) -> bool:
        shadow, at = self._shadow(address)
        return shadow is not None and shadow[at] == 1

    def follow(self, events: Array, sizes: Array, reads_gm: Array, shadowed: Array) -> None:
        table = self._table
        columns = (table.core, table.kind, table.address, sizes, self._place, reads_gm, shadowed)
        for event, core, kind, address, size, place, combines, has_shadow in zip(
            events.tolist(), *(column[events].tolist() for column in columns), strict=True
        ):
            if kind == _EXIT:
                self._ub.pop(core, None)
            elif kind == _UB_READ:
                if self._ub[core].find(1, place, place + size) >= 0:
                    self._read_undefined(event, core, place, size)
            elif kind == _UB_WRITE:
                self._ub[core][place : place + size] = self._written(event, core, place, size)
            else:
                shadow, at = self._shadow(address) if has_shadow else (None, 0)
                if kind == _COPY_IN:
                    self._ub[core][place : place + size] = (
                        bytes(size) if shadow is None else shadow[at : at + size]
                    )
                elif combines:
                    if shadow is not None:
                        _look(self.accumulators, event, address, shadow, at, size)
                    if kind == _COPY_OUT:
                        _look(self.sources, event, address, self._ub[core], place, size)
                elif shadow is not None and kind in _LOADS:
                    if shadow.find(1, at, at + size) >= 0:
                        self._loaded[core] = table.site[event]
                elif shadow is not None:
                    shadow[at : at + size] = (
                        self._ub[core][place : place + size] if kind == _COPY_OUT else bytes(size)
                    )

    def _read_undefined(self, event: int, core: int, place: int, size: int) -> None:
        if self._table.pipe[event] == S:
            self._loaded[core] = self._table.site[event]
        else:
            self._operands[core].append(self._ub[core][place : place + size])

    def _written(self, event: int, core: int, place: int, size: int) -> bytes:
        table = self._table
        if table.flags.item(event) & Flag.UNDEFINED:
            return b"\1" * size
        pipe = table.pipe.item(event)
        if pipe == S and core in self._loaded:  # tile[i] += x defines nothing
            same_line = (
                table.sites[self._loaded.pop(core)].location == table.sites[table.site[event]].location
            )
            return bytes([same_line]) * size
        if pipe == V and core in self._operands:
            lanes = int(table.value[event])
            masks = [
                np.frombuffer(read, UINT8)
                for read in self._operands.pop(core)
                if lanes and len(read) % lanes == 0
            ]
            if masks and size % lanes == 0:
                undefined = np.any([mask.reshape(lanes, -1).any(1) for mask in masks], 0)
                return bytes(np.repeat(undefined, size // lanes))
        return bytes(size)


def _look(
    found: list[tuple[int, int, int]], event: int, address: int, shadow: bytearray, at: int, size: int
) -> None:
    first = shadow.find(1, at, at + size)
    if first != NONE:
        found.append((event, address + first - at, address + shadow.rfind(1, at, at + size) + 1 - at))
