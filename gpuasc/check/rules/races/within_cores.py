"""Races between accesses of one core: between its pipes, with its DCache, and between the bursts of one copy."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.order.comparisons import Comparison
from gpuasc.check.order.conflicts import Conflicts
from gpuasc.check.roles import WRITTEN
from gpuasc.check.rules.races.causes import Races
from gpuasc.check.rules.races.dropped_reads import DroppedReads
from gpuasc.check.rules.races.launch_order import LaunchOrder
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import MTE2, Flag, Kind, Notice, S


def report_in_ub(order: LaunchOrder, reads: DroppedReads) -> None:
    table, conflicts = order.table, order.in_ub
    a, b = conflicts.pairs()
    late = np.flatnonzero(~order.in_order(a, b.event))
    races = Races("pipes", conflicts, late, a.event[late])
    if late.size and order.roles.polls.any():
        # A loop that polls with a copy has branched on what it read before it copies again.
        read = races.earlier
        copy = table.latest(table.having(Kind.COPY_IN), read)
        is_scalar_read = (table.kind[read] == Kind.UB_READ) & (table.pipe[read] == S)
        races = races.part(~(is_scalar_read & (copy != NONE) & order.roles.polls[copy]))

    is_scalar = table.pipe[races.earlier] == S
    by_issue = is_scalar & (table.flags[races.later] & Flag.IN_VECTOR_FUNCTION != 0)
    issued = races.part(by_issue, "pipes before registers")
    issued.part(~_is_complete(table, issued.earlier, issued.later)).report(table, "UB")

    by_get_value = is_scalar & ~by_issue & (table.kind[races.earlier] == Kind.UB_READ)
    by_get_value &= table.flags[races.earlier] & Flag.TENSOR_CALL != 0
    both_copy_in = (table.pipe[races.earlier] == MTE2) & (table.pipe[races.later] == MTE2)
    in_one_copy = both_copy_in & _in_one_copy(table, races.earlier, races.later)
    dropped = _are_dropped_elements(table, races, reads)
    races.part(~(by_issue | by_get_value | both_copy_in | dropped)).report(table, "UB")
    races.part(dropped, "dropped element").report(table, "UB")
    races.part(by_get_value, "pipes after GetValue").report(table, "UB")
    _report_copies(table, races.part(in_one_copy, "bursts"), "dropped bursts", reads)
    _report_copies(table, races.part(both_copy_in & ~in_one_copy), "dropped copies", reads)


def _are_dropped_elements(table: EventTable, races: Races, reads: DroppedReads) -> Array:
    """Whether the later access of each race is a scalar read of a tensor, whose value is never used.

    A template may read an element that only its other instances need.
    """
    later = races.later
    found: Array = (table.kind[later] == Kind.UB_READ) & (table.pipe[later] == S)
    found &= table.flags[later] & Flag.TENSOR_CALL != 0
    sites = [site for site in np.unique(table.site[later[found]]).tolist() if reads.are_values_dropped(site)]
    return found & np.isin(table.site[later], sites)


def _report_copies(table: EventTable, races: Races, cause_if_dropped: str, reads: DroppedReads) -> None:
    """For copies into the same bytes of UB. A test of bandwidth makes many, and never looks at what they bring."""
    for rows in table.by_lines(races.earlier, races.later):
        events = np.union1d(races.earlier[rows], races.later[rows])
        bursts = events[table.kind[events] == Kind.COPY_IN]
        # Padding has no bytes in GM to follow, so it is excused only along with the bursts of its own line.
        is_covered = np.isin(table.site[events], table.site[bursts]).all()
        start = table.address[bursts]
        is_dropped = is_covered and reads.are_dropped(bursts, start, start + table.size[bursts])
        races.part(rows, cause_if_dropped if is_dropped else None).report(table, "UB")


def _in_one_copy(table: EventTable, earlier: Array, later: Array) -> Array:
    """Whether each pair of events belongs to one copy."""
    found: Array = (table.pipe[later] >= MTE2) & (table.flags[later] & Flag.CONTINUES != 0)
    if found.any():
        starts = np.flatnonzero((table.kind <= Kind.UB_WRITE) & (table.flags & Flag.CONTINUES == 0))
        found &= table.latest(starts, later) <= earlier
        found &= (table.site[earlier] == table.site[later]) & (table.pipe[earlier] == table.pipe[later])
    return found


def _is_complete(table: EventTable, accesses: Array, later: Array) -> Array:
    """Whether scalar accesses to UB are done when their core issues these: a read is, and a write after a DSB."""
    if accesses.size == 0:
        return np.zeros(0, bool)
    notices = table.having(Kind.NOTICE)
    barriers = np.union1d(
        table.having(Kind.DATA_BARRIER), notices[table.address[notices] == Notice.UB_BARRIER]
    )
    complete: Array = (table.kind[accesses] == Kind.UB_READ) | (table.latest(barriers, later) > accesses)
    return complete


def report_in_gm(order: LaunchOrder, comparison: Comparison, conflicts: Conflicts) -> None:
    table, roles = order.table, order.roles
    a, b = conflicts.pairs()
    issued = order.in_order(Accesses(a.event, a.start, a.end, a.earliest, a.event), b.event)
    dirty = a.latest > b.event
    stale = (
        (b.earliest < b.event)
        & roles.writes[a.event]
        & ((b.earliest < a.event) | issued & ~order.in_order(a, b.earliest))
    )
    late = ~dirty & ~order.in_order(a, b.event)
    unfenced = (roles.stage[a.event] == WRITTEN) & (order.pipes.completed(b.earliest, S) <= a.latest)
    wrong = dirty | stale | late
    if comparison.cause == "shared line":
        causes = {"shared line": wrong, "shared line without a DSB": unfenced & ~wrong}
    else:
        in_one_copy = late & _in_one_copy(table, a.event, b.event) if late.any() else late
        causes = {
            "dirty line": dirty,
            "stale line": stale,
            "pipes": late & ~in_one_copy,
            "bursts": in_one_copy,
            "pipes without a DSB": unfenced & ~wrong,
        }
    for cause, chosen in causes.items():
        chosen = np.flatnonzero(chosen & ~(roles.cached[a.event] & roles.cached[b.event]))
        Races(cause, conflicts, chosen, a.event[chosen]).report(table, comparison=comparison)
