"""uninitialized-accumulator and uninitialized-source for work that has no shadow memory: the NumPy engine's
launches and the bulk operations. Undefined bytes are followed through the trace, event by event."""

from __future__ import annotations

import bisect
import mmap
from collections import defaultdict

import numpy as np

from gpuasc.backends.trace import kinds
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.poison import is_poison, poison_bytes
from gpuasc.check.rules.family import Evidence
from gpuasc.check.rules.undefined.causes import ACCUMULATOR, ATOMIC_SOURCE
from gpuasc.errors import Location
from gpuasc.spec.dtypes import UINT8, Array
from gpuasc.spec.events import Flag, Kind, S, V
from gpuasc.spec.ops import OPS

_CHUNK = 1 << 14  # events
_PAGE = 4096
# As plain integers, which are much quicker to look up and compare.
_COPY_IN, _COPY_OUT, _UB_READ, _UB_WRITE = range(Kind.COPY_IN, Kind.UB_WRITE + 1)
_EXIT, _LOADS = int(Kind.EXIT), (int(Kind.LOAD), int(Kind.LOAD_DEV))


def check_trace(evidence: Evidence, racing: set[Location]) -> None:
    """`racing` has the lines with races. Where a clear races with the atomic, the race alone is the finding."""
    table, roles = evidence.table, evidence.roles
    kind, copies = table.kind, table.kind == Kind.COPY_OUT
    reads_gm = roles.combines & ~((kind == Kind.ATOMIC) & (table.mode == OPS.index("exch")))
    if not reads_gm.any():
        return
    region = np.minimum(table.bases.searchsorted(table.address, "right") - 1, len(table.regions) - 1)
    gm = [
        _undefined_at_start(table, number, np.flatnonzero((region == number) & (kind <= Kind.COPY_OUT)))
        if memory.blank
        else None
        for number, memory in enumerate(table.regions)
    ]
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
        flow.follow(events[first : first + _CHUNK], evidence.sizes, reads_gm, shadowed)

    accumulators = [
        (event, start, end)
        for event, start, end in flow.accumulators
        if flow.is_undefined(start) or table.sites[table.site[event]].location not in racing
    ]
    for cause, found in ((ACCUMULATOR, accumulators), (ATOMIC_SOURCE, flow.sources)):
        event, start, end = np.array(found, np.int64).reshape(-1, 3).T
        table.report(cause, None, event, start, end, words=lambda _: {"source": "UB"})


def _undefined_at_start(table: EventTable, number: int, events: Array) -> mmap.mmap | None:
    """1 for each byte of a region that was poison before the launch, in the pages that these events touch; or None.

    The earlier contents are pieced together from the present ones and the old values in the trace. So a byte that
    was read and then plainly overwritten counts as defined. The cost does not depend on the region's size.
    """
    if not events.size:
        return None
    memory = table.regions[number]
    now, starts = memory.bits.view(UINT8), table.address[events] - table.bases[number]
    shadow = mmap.mmap(-1, now.size)  # only the pages in use cost memory
    image = np.frombuffer(shadow, UINT8)
    spans = np.unique(np.stack([starts // _PAGE, (starts + table.size[events] - 1) // _PAGE + 1]), axis=1)
    pages = [
        slice(n * _PAGE, (n + 1) * _PAGE) for n in {n for span in spans.T.tolist() for n in range(*span)}
    ]
    for page in pages:
        image[page] = now[page]

    kind = table.kind[events]
    has_old = (kind == Kind.ATOMIC) | ((kind == Kind.COPY_OUT) & (table.mode[events] != 0))
    events, starts = events[has_old], starts[has_old]
    firsts = np.unique(np.stack([starts, table.size[events]]), axis=1, return_index=True)[1]
    for at in np.sort(firsts)[::-1].tolist():  # backwards, so that the earliest value stays
        event, start = events[at], int(starts[at])
        size = int(table.size[event])
        if table.kind[event] == Kind.ATOMIC:
            shadow[start : start + size] = int(table.other[event]).to_bytes(8, "little")[:size]
        else:
            old = int(table.value[event]) + -(-size // 8) * 8
            image[start : start + size] = table.data[old : old + size]

    unit = poison_bytes(memory.dtype)
    for page in pages:
        image[page] = is_poison(image[page], unit)
    return shadow if any(image[page].any() for page in pages) else None


class _Flow:
    def __init__(self, table: EventTable, gm: list[mmap.mmap | None]) -> None:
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
        # For each core, the operands of its current vector call that have undefined bytes.
        self._operands: defaultdict[int, list[bytearray]] = defaultdict(list)
        self._loaded: dict[int, int] = {}  # the site of a core's last scalar read of undefined bytes
        self.accumulators: list[tuple[int, int, int]] = []  # event, and bytes of GM
        self.sources: list[tuple[int, int, int]] = []

    def _shadow(self, address: int) -> tuple[mmap.mmap | None, int]:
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
                if self._ub[core].find(b"\1", place, place + size) >= 0:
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
                    if shadow.find(b"\1", at, at + size) >= 0:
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
    found: list[tuple[int, int, int]],
    event: int,
    address: int,
    shadow: bytearray | mmap.mmap,
    at: int,
    size: int,
) -> None:
    first = shadow.find(b"\1", at, at + size)
    if first != NONE:
        found.append((event, address + first - at, address + shadow.rfind(b"\1", at, at + size) + 1 - at))
