"""Finds the pairs of accesses that must be ordered, without comparing every access with every other.

Take the accesses to one cell in the trace's order. Neighbours that may overlap freely, such as several adds or
several reads, form a run. If each run is ordered after the one before it, all of them are ordered. So each access is
compared only with the previous run, and there only with each core's last access from each source line.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuasc.backends.trace import kinds
from gpuasc.check.accesses import Accesses
from gpuasc.check.cells import Cells
from gpuasc.check.event_table import EventTable
from gpuasc.sorted_groups import expand, groups, heads, numbered, tails, windows
from gpuasc.spec.dtypes import UINT64, Array
from gpuasc.spec.events import Flag, Kind

# Accesses with the same label may overlap. One labelled ALONE never may; SAME_BYTES may if they write the same bytes.
ALONE, SAME_BYTES = -1, -2
_COMMON_LABELS = 8  # cells that have nothing but one of these are left out at once, which only saves time


@dataclass(frozen=True)
class Conflicts:
    """Accesses, each with the group of earlier ones that it must come after, and the bytes that they share."""

    accesses: Accesses
    members: Array  # rows of `accesses`, group by group
    starts: Array  # where each group starts in `members`, and then where the last ends
    later: Array  # rows of `accesses`
    group: Array  # for each of those, which group
    start: Array
    end: Array
    settled: Array | None = None  # rows of `accesses`: reads that were left out, because all writers agree

    def pairs(self) -> tuple[Accesses, Accesses]:
        """The earlier and the later access of each conflict, where every group has one member."""
        return self.accesses[self.members[self.group]], self.accesses[self.later]


def find_conflicts(table: EventTable, accesses: Accesses, label: Array, within_cores: bool) -> Conflicts:
    """`label` says which accesses may overlap freely.

    With `within_cores`, only accesses of the same core are compared, and each group has one member.
    """
    event = accesses.event
    base = table.core[event] * (accesses.end.max(initial=0) + 1) * within_cores
    cells = Cells(base + accesses.start, base + accesses.end, table.limit)
    everyone = cells.count()
    contested = everyone > 1
    counts = np.bincount(label[label >= 0])
    for common in np.argsort(-counts)[: min(np.count_nonzero(counts), _COMMON_LABELS)].tolist():
        contested &= cells.count(label == common) < everyone
    row, cell = cells.entries(contested)
    start, end, label = cells.edges[cell] - base[row], cells.edges[cell + 1] - base[row], label[row]
    settled_rows = None
    if not within_cores and (settled := _settled_reads(table, event[row], cell, start, end, label)).size:
        settled_rows = row[settled]
        row, cell, start, end, label = (np.delete(it, settled) for it in (row, cell, start, end, label))

    content = np.where(label == ALONE, np.arange(row.size), 0).astype(UINT64)
    twins = ~heads(cell, label) & (label == SAME_BYTES)
    compared = np.flatnonzero(twins | np.roll(twins, -1))
    content[compared] = _contents(table, event[row[compared]], start[compared], end[compared])
    run, new_cell = numbered(heads(cell, label, content)), heads(cell)
    first_run, last_run = run[new_cell][numbered(new_cell)], run[tails(cell)][numbered(new_cell)]

    earlier = np.flatnonzero(run < last_run)
    who = event[row[earlier]]
    site = run[earlier] << 24 | table.site[who].astype(np.int64) << 8 | table.kind[who] << 2 | table.pipe[who]
    order = np.lexsort((table.core[who], site))
    order = order[tails(site[order], table.core[who[order]])]
    starts = np.flatnonzero(heads(site[order]))
    counts = np.bincount(run[earlier[order[starts]]], minlength=run.size)

    later = np.flatnonzero(run > first_run)
    before = run[later] - 1
    asker, group = expand((np.cumsum(counts) - counts)[before], counts[before])
    later = later[asker]
    return Conflicts(
        accesses,
        row[earlier[order]],
        np.append(starts, order.size),
        row[later],
        group,
        start[later],
        end[later],
        settled_rows,
    )


def _settled_reads(
    table: EventTable, event: Array, cell: Array, start: Array, end: Array, label: Array
) -> Array:
    """The positions of the reads that get the same bytes in every order, so that they need no order between cores.

    Say that every core copies the same table to one place, and then reads it back. Another core's copy may come before
    or after that read, and changes nothing. That holds if all writes to a cell agree, and the reader made one of them.
    """
    writes = label == SAME_BYTES
    if not (writes & ~heads(cell)).any():  # then no cell is written twice
        return np.zeros(0, np.intp)
    reads, number = kinds(table.kind[event], Kind.COPY_IN, Kind.LOAD), numbered(heads(cell))
    write_count, read_count, count = (np.bincount(number, it) for it in (writes, reads, None))
    qualifies = (write_count > 1) & (read_count > 0) & (write_count + read_count == count)
    stores = np.flatnonzero(writes & qualifies[number])
    content = _contents(table, event[stores], start[stores], end[stores])
    qualifies[number[stores[heads(number[stores], content) & ~heads(number[stores])]]] = False

    chosen = np.flatnonzero(qualifies[number])
    core = table.core[event[chosen]]
    by_core = np.lexsort((core, number[chosen]))  # a stable sort, so each core's accesses stay in order
    chosen, firsts = chosen[by_core], heads(number[chosen[by_core]], core[by_core])
    starts_with_a_write = writes[chosen[firsts]][numbered(firsts)]
    settled: Array = chosen[starts_with_a_write & reads[chosen]]
    return settled


def write_labels(table: EventTable, events: Array) -> Array:
    """The labels of plain writes: two may overlap if both values are known and turn out to be the same."""
    known = (table.kind[events] == Kind.COPY_OUT) | (table.flags[events] & Flag.VALUED != 0)
    return np.where(known, SAME_BYTES, ALONE)


def _contents(table: EventTable, events: Array, start: Array, end: Array) -> Array:
    """What each write puts in its cell: the bytes themselves, or a hash of more than eight."""
    offset, length = start - table.address[events], end - start
    content: Array = table.value[events] >> (8 * offset).astype(UINT64) << (64 - 8 * length).astype(UINT64)
    copies = np.flatnonzero(table.kind[events] == Kind.COPY_OUT)
    for alike in map(copies.take, groups(length[copies])):
        size = int(length[alike[0]])
        weights = np.random.default_rng(size).integers(2**64, size=size, dtype=UINT64) | 1
        if size <= 8:
            weights = 256 ** np.arange(8 - size, 8, dtype=UINT64)
        for chunk in np.array_split(alike, min(alike.size, 1 + alike.size * size // 2**20)):
            content[chunk] = (
                windows(table.data, size)[table.value[events[chunk]].astype(np.int64) + offset[chunk]]
                @ weights
            )
    return content
