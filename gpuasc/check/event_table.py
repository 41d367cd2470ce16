"""One launch's trace as columns, and the way from its events to findings."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuasc.backends.protocol import Memory, Settings, reserved_bytes
from gpuasc.backends.trace import Trace, kinds
from gpuasc.check.finding import Cause, Finding, Party
from gpuasc.sorted_groups import groups, ranks
from gpuasc.spec.atomics import DMA_DTYPES, mode_dtype
from gpuasc.spec.dtypes import TYPES, UINT8, Array, DType
from gpuasc.spec.events import MTE2, PIPES, Kind, S
from gpuasc.spec.faults import Extent
from gpuasc.spec.ops import DMA_OPS, OPS

NONE = -1  # in place of an event


class TooMuch(Exception):
    """The accesses overlap in more ways than the limit allows for."""

    def __init__(self, needed_limit: int) -> None:
        self.needed_limit = needed_limit


def mode_name(mode: int) -> str:
    exists = 1 <= mode & 7 <= len(DMA_DTYPES) and mode >> 3 < len(DMA_OPS)
    return f"{mode_dtype(mode)} {DMA_OPS[mode >> 3]}" if exists else f"{mode:#x}"


class EventTable:
    """The fields of a launch's events, an array for each. An event is known by its position in them.

    GM addresses are renumbered so that the regions lie end to end from 0, which keeps sort keys small.
    """

    def __init__(
        self,
        trace: Trace,
        cores: int,
        regions: Sequence[Memory],
        arrays: Sequence[Extent],
        settings: Settings,
    ) -> None:
        events = trace.take_events()
        self.settings, self.limit, self.count = settings, trace.limit, events.size
        self.sites, self.data, self.thread_clashes = trace.sites, trace.data, trace.thread_clashes
        self.engine_lines = trace.engine_lines
        self.kind, self.pipe, self.mode, self.type, self.flags = (
            events[name].copy() for name in ("kind", "pipe", "mode", "type", "flags")
        )
        self.site, self.size = events["site"].astype(np.int32), events["bytes"].astype(np.int64)
        self.value, self.other, address = (events[name].copy() for name in ("value", "other", "address"))
        self.block = events["core"].astype(np.int64)
        del events  # which frees the trace's buffer, before anything else is allocated
        self.core = self.block if cores <= self.count else ranks(self.block)
        self.regions = sorted(
            {memory.address: memory for memory in regions}.values(), key=lambda m: m.address
        )
        self._names = {(array.space, array.start): array.name for array in reversed(arrays)}
        self.bases = np.cumsum([0, *(reserved_bytes(memory.bits.nbytes) for memory in self.regions)])
        self.by_core = np.argsort(
            self.core.astype(np.uint16) if cores <= 1 << 16 else self.core, kind="stable"
        ).astype(np.int32)
        self.address = self._renumbered(address)
        self.findings: list[Finding] = []
        self.events_of: dict[int, list[int]] = {}  # by a finding's id

    def _renumbered(self, address: Array) -> Array:
        """Renumbers the GM addresses in place. A dcci of every line gets NONE; one outside all regions, their end."""
        chosen = np.flatnonzero((self.kind <= Kind.COPY_OUT) | (self.kind == Kind.DCCI))
        starts, real = np.array([*(memory.address for memory in self.regions), 0]), address[chosen]
        region = starts[:-1].searchsorted(real, "right") - 1
        moved = real - starts[region] + self.bases[region]
        inside = (region >= 0) & (moved < self.bases[region + 1])
        address[chosen] = np.where(inside, moved, np.where(real == 0, NONE, self.bases[-1]))
        return address

    def real_address(self, renumbered: Array) -> Array:
        """The addresses that the launch itself used for these places in GM."""
        region = self.bases.searchsorted(renumbered, "right") - 1
        real: Array = (
            np.array([memory.address for memory in self.regions])[region] + renumbered - self.bases[region]
        )
        return real

    def having(self, *wanted: Kind) -> Array:
        """The events of these kinds."""
        return np.flatnonzero(kinds(self.kind, *wanted))

    def fact(self, name: str, events: Array | slice) -> Array:
        """For each event, the named flag of its Site."""
        by_site, sites = np.array([getattr(site, name) for site in self.sites], bool), self.site[events]
        found: Array = by_site[sites] if by_site.any() else np.zeros(sites.shape, bool)
        return found

    def when(self, events: Array) -> Array:
        """Keys that sort by core, and then in program order."""
        keys: Array = self.core[events] * (self.count + 1) + events
        return keys

    def latest(self, marks: Array, events: Array) -> Array:
        """For each event, the last of these others that its core did before it, or NONE."""
        marks = marks[np.argsort(self.when(marks))]
        found = np.append(NONE, marks)[self.when(marks).searchsorted(self.when(events))]
        return np.where(self.core[found] == self.core[events], found, NONE)

    def action(self, event: int) -> str:
        """What a finding calls the event."""
        kind, mode, pipe = Kind(self.kind[event]), int(self.mode[event]), self.pipe[event]
        if kind in (Kind.UB_READ, Kind.UB_WRITE):
            verb = "read" if kind == Kind.UB_READ else "write"
            return "a copy's padding" if pipe == MTE2 else f"a {'scalar' if pipe == S else 'vector'} {verb}"
        if kind == Kind.ATOMIC:
            return f"a scalar atomic {OPS[mode]}"
        if kind == Kind.COPY_OUT:
            return f"an atomic copy ({mode_name(mode)})" if mode else "a plain copy to GM"
        return {
            Kind.LOAD: "a cached load",
            Kind.STORE: "a cached store",
            Kind.LOAD_DEV: "an uncached load",
            Kind.STORE_DEV: "an uncached store",
            Kind.COPY_IN: "a copy from GM",
            Kind.NOTIFY: "sets the flag",
            Kind.ARRIVE: "sets the cross-core flag",
            Kind.PASS: "waits for the other cores",
            Kind.NOTICE: "",
            Kind.VF_CALL: "a vf call",
            Kind.MODE: "sets the mode",
            Kind.CONFIG: "sets the configuration",
        }.get(kind, kind.name.lower().replace("_", " "))

    def party(self, event: int) -> Party:
        site, pipe = self.sites[self.site[event]], PIPES[self.pipe[event]]
        return Party(site.location, int(self.block[event]), pipe, self.action(event), site.callers)

    def dtype(self, event: int) -> DType:
        """The type of the elements in GM that the event touches, as well as that is known."""
        if self.type[event]:
            return TYPES[int(self.type[event])]
        if self.kind[event] == Kind.COPY_OUT and self.mode[event]:
            return mode_dtype(self.mode[event])
        held, size = (
            self.regions[self.bases.searchsorted(self.address[event], "right") - 1].dtype,
            self.size[event],
        )
        return (
            np.dtype(f"u{size}")
            if held == UINT8 and self.kind[event] <= Kind.STORE and size in (2, 4, 8)
            else held
        )

    def place(self, space: str, start: int, end: int, event: int) -> tuple[str, tuple[int, int], str]:
        """For a range of bytes: its buffer's name, the range in elements, and a phrase such as out[0:8]."""
        return self._place(space, start, end, UINT8 if space == "UB" else self.dtype(event))

    def place_of_thread(self, in_ub: bool, address: int, size: int) -> tuple[str, tuple[int, int], str]:
        """Names the place of a thread's access, as `place` does.

        Such an access has no event, and its address in GM is not renumbered.
        """
        if in_ub:
            return self._place("UB", address, address + size, UINT8)
        region = bisect.bisect_right([memory.address for memory in self.regions], address) - 1
        start = address - self.regions[region].address + int(self.bases[region])
        return self._place("GM", start, start + size, self.regions[region].dtype)

    def _place(self, space: str, start: int, end: int, dtype: DType) -> tuple[str, tuple[int, int], str]:
        if space == "UB":
            starts = sorted(at for where, at in self._names if where == "UB")
            base = starts[bisect.bisect_right(starts, start) - 1] if starts else 0
            name, size = self._names.get(("UB", base), "UB"), 1
        else:
            region = self.bases.searchsorted(start, "right") - 1
            name, base = self._names.get(("GM", self.regions[region].address), "GM"), int(self.bases[region])
            size = dtype.itemsize
        first, last = (start - base) // size, -(-(end - base) // size)
        span = f"{first}" if last == first + 1 else f"{first}:{last}"
        in_bytes = dtype == UINT8
        unit = ("byte" if in_bytes else "element") + "s" * (last > first + 1)
        return (
            name,
            (first, last),
            f"{name}[{span}]" if name.isidentifier() and not in_bytes else f"{unit} {span} of {name}",
        )

    def by_lines(self, a: Array, b: Array) -> list[Array]:
        """The positions of the pairs of events that have the same two sites."""
        return groups(np.where(a == NONE, NONE, self.site[a]).astype(np.int64) << 16 | self.site[b])

    def report(
        self,
        cause: Cause,
        a: Array | None,
        b: Array,
        start: Array | None = None,
        end: Array | None = None,
        space: str = "GM",
        words: Callable[[int], dict[str, Any]] = lambda _: {},
    ) -> list[Finding]:
        """One finding for each pair of sites. `words` fills the cause's texts for the instance at a position."""
        a = np.full(b.size, NONE) if a is None else a
        known = len(self.findings)
        for alike in self.by_lines(a, b):
            at = int(alike[0 if start is None else start[alike].argmin()])
            earlier, later = int(a[at]), int(b[at])
            texts = {"a": self.action(earlier), "b": self.action(later), **words(at)}
            buffer = elements = None
            if start is not None and end is not None:
                buffer, elements, texts["place"] = self.place(space, int(start[at]), int(end[at]), later)
            rule, severity, *templates = cause
            message, hardware, fix = (template.format(**texts) for template in templates)
            events = [event for event in (later, earlier) if event != NONE]
            parties = list(map(self.party, events))
            count, seed = np.unique(b[alike]).size, self.settings.seed
            self.findings.append(
                Finding(rule, severity, message, parties, hardware, fix, buffer, elements, count, seed=seed)
            )
            self.events_of[id(self.findings[-1])] = events
        return self.findings[known:]
