"""Tells the racing copies from GM whose bytes are dropped from those whose bytes are used.

Kernels round their reads up to whole blocks, often into a part that another core writes, and ignore the spare lanes.
To see whether they do, the launch is run again, and the bytes in question are followed from the copy on.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.event_table import EventTable
from gpuasc.check.order.comparisons import Comparison
from gpuasc.check.rules.races.causes import Races
from gpuasc.sorted_groups import expand, heads, merged, numbered
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Kind
from gpuasc.spec.shadow import PROBED_READ

_MOST_PROBES = 32  # in one launch; any further reads count as used


class DroppedReads:
    def __init__(self, table: EventTable, probe: Callable[[Array], bool] | None) -> None:
        """`probe` is as in Evidence. Without one, every read counts as used."""
        self._table, self._probe, self._probes_left = table, probe, _MOST_PROBES if probe else 0
        self._used: set[frozenset[int]] = set()  # pairs of sites
        self._dropped: list[Array] = []  # each with three rows: bursts' numbers, starts and ends

    def are_dropped(self, copies: Array, start: Array, end: Array) -> bool:
        """Whether these bytes of GM, as these COPY_IN events read them, reach neither GM nor scalar code."""
        if not (self._probe and self._probes_left and copies.size):
            return False
        self._probes_left -= 1
        table = self._table
        first, start, end = merged(self._burst[copies], start, end)
        copies = copies[first]
        address = table.address[copies]
        reads = np.empty(copies.size, PROBED_READ.dtype)
        reads["block"], reads["bytes"] = table.block[copies], table.size[copies]
        reads["line"] = table.engine_lines[table.site[copies]]
        reads["address"] = table.real_address(address)
        reads["start"], reads["end"] = start - address, end - address
        return self._probe(reads)

    def are_values_dropped(self, site: int) -> bool:
        """Whether nothing depends on what the scalar reads of UB at this site get."""
        if not (self._probe and self._probes_left):
            return False
        self._probes_left -= 1
        table = self._table
        events = table.having(Kind.UB_READ)
        events = events[table.site[events] == site]
        start = table.address[events]
        first, start, end = merged(table.block[events], start, start + table.size[events])
        reads = np.zeros(first.size, PROBED_READ.dtype)
        reads["block"], reads["line"] = table.block[events[first]], table.engine_lines[site]
        reads["start"], reads["end"] = start, end
        return self._probe(reads)

    def take_dropped(self, races: Races) -> Iterator[Races]:
        """The races of each pair of lines whose read is dropped. `without_dropped` leaves those bytes out."""
        table = self._table
        races = races.part(
            (table.kind[races.earlier] == Kind.COPY_IN) | (table.kind[races.later] == Kind.COPY_IN)
        )
        for rows in table.by_lines(races.earlier, races.later):
            alike = races.part(rows, "dropped read")
            sites = frozenset(table.site[[alike.earlier[0], alike.later[0]]].tolist())
            if sites in self._used:
                continue
            copies, start, end = self._reads_of(alike)
            if self.are_dropped(copies, start, end):
                self._dropped.append(np.stack([self._burst[copies], start, end]))
                yield alike
            else:
                self._used.add(sites)

    def without_dropped(self, comparison: Comparison) -> Comparison:
        """Each copy is cut into the pieces that lie between its dropped bytes."""
        whole, (burst, start, end) = comparison.accesses, np.concatenate(self._dropped, 1)
        first, start, end = merged(burst, start, end)
        burst, wanted = burst[first], self._burst[whole.event]
        low = burst.searchsorted(wanted)
        cut_row, cut = expand(low, burst.searchsorted(wanted, "right") - low)
        # A row's pieces start where it does and where its cuts end. They end where its cuts start, and where it ends.
        every = np.arange(whole.event.size)
        by_start, by_end = (
            np.argsort(np.concatenate(rows), kind="stable") for rows in ([every, cut_row], [cut_row, every])
        )
        row = np.append(every, cut_row)[by_start]
        start, end = np.append(whole.start, end[cut])[by_start], np.append(start[cut], whole.end)[by_end]
        rows = whole[row]
        pieces = Accesses(rows.event, start, end, rows.earliest, rows.latest)
        return comparison._replace(accesses=pieces[start < end], label=comparison.label[row][start < end])

    def _reads_of(self, races: Races) -> tuple[Array, Array, Array]:
        """The copies in the races of one pair of lines, and the bytes in question."""
        table, conflicts, chosen = self._table, races.conflicts, races.chosen
        if table.kind[races.later[0]] == Kind.COPY_IN:
            return races.later, conflicts.start[chosen], conflicts.end[chosen]
        # A write's race names one of the cores that read before it. Taking the others too saves a probe for each.
        group, first = np.unique(conflicts.group[chosen], return_index=True)
        write, member = expand(conflicts.starts[group], conflicts.starts[group + 1] - conflicts.starts[group])
        copies, write = conflicts.accesses.event[conflicts.members[member]], first[write]
        foreign = table.core[copies] != table.core[races.later[write]]
        cells = chosen[write[foreign]]
        return copies[foreign], conflicts.start[cells], conflicts.end[cells]

    @functools.cached_property
    def _burst(self) -> Array:
        """For each event a number, which copies share if one core makes them from one site and the same bytes.

        A probe cannot tell those apart. Other events have -1.
        """
        table = self._table
        copies = table.having(Kind.COPY_IN)
        keys = [column[copies] for column in (table.size, table.address, table.site, table.core)]
        order = np.lexsort(keys)
        numbers = np.full(table.count, -1)
        numbers[copies[order]] = numbered(heads(*(key[order] for key in keys)))
        return numbers
