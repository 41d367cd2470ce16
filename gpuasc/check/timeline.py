"""The traces as a file for Perfetto: a process for each core, a thread for each pipe, and the trace's order as time."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Finding
from gpuasc.check.output_file import reserve
from gpuasc.spec.events import ALL, PIPES, Kind
from gpuasc.text import source_line

VERSION = 1
MOST_SLICES = 1 << 18
_START = b'{"format": "gpuasc timeline"'


class Timeline:
    def __init__(self, path: str) -> None:
        """Refuses at once a path that cannot be written, or that holds something else."""
        self._path = reserve(path, "timeline", _START)
        self._records: list[dict[str, Any]] = []
        self._tracks: set[tuple[int, int]] = set()
        self._now = self.left_out = 0

    def _track(self, core: int, pipe: int) -> dict[str, int]:
        track = {"pid": core + 1, "tid": 4 * core + pipe + 1}  # 0 means the idle task to Perfetto
        if (core, pipe) not in self._tracks:
            self._tracks.add((core, pipe))
            for kind, name in (("process_name", f"core {core}"), ("thread_name", PIPES[pipe])):
                self._records.append({"ph": "M", "name": kind, **track, "args": {"name": name}})
        return track

    def add(self, table: EventTable, findings: Sequence[Finding]) -> None:
        count = min(table.count, max(0, MOST_SLICES - self._now))
        sources = [{"source": str(site.location), "text": source_line(site.location)} for site in table.sites]
        for event in range(count):
            facts, pipe = dict(sources[table.site[event]]), int(table.pipe[event])
            if table.kind[event] <= Kind.UB_WRITE:
                space, start = "GM" if table.kind[event] <= Kind.COPY_OUT else "UB", int(table.address[event])
                facts["place"] = table.place(space, start, start + int(table.size[event]), event)[2]
            name = table.action(event).removeprefix("a ").removeprefix("an ")
            for held in range(4) if pipe == ALL else (pipe,):
                track = self._track(int(table.block[event]), held)
                self._records.append(
                    {"ph": "X", "name": name, "ts": self._now + event, "dur": 0.9, **track, "args": facts}
                )
        for finding in findings:
            label = {"name": f"{finding.severity}[{finding.rule}]", "cat": "finding"}
            ends = sorted(event for event in table.events_of[id(finding)] if event < count)
            arrow = len(self._records)
            for event, phase in zip(ends, "sf", strict=False):
                where = {
                    **label,
                    "ts": self._now + event,
                    **self._track(int(table.block[event]), int(table.pipe[event])),
                }
                self._records.append({"ph": "i", "s": "t", **where, "args": {"message": finding.message}})
                if len(ends) == 2:
                    self._records.append({"ph": phase, "bp": "e", "id": arrow, **where})
        self._now += count
        self.left_out += table.count - count

    def write(self) -> None:
        head = {"format": "gpuasc timeline", "version": VERSION, "eventsLeftOut": self.left_out}
        with open(self._path, "w", encoding="ascii") as file:
            file.write(json.dumps({**head, "traceEvents": self._records}))
