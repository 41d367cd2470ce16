"""Races between accesses of different cores to GM."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.order.comparisons import Comparison
from gpuasc.check.order.conflicts import find_conflicts
from gpuasc.check.order.replay import Members
from gpuasc.check.roles import ISSUED, WRITTEN
from gpuasc.check.rules.races.causes import CAUSES, Races
from gpuasc.check.rules.races.dropped_reads import DroppedReads
from gpuasc.check.rules.races.launch_order import LaunchOrder
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Kind


def report_between_cores(order: LaunchOrder, comparison: Comparison, reads: DroppedReads) -> None:
    """An access is compared only with its neighbours in time, so a harmless read can stand between two writes that
    race. Whenever reads turn out to be dropped, the rest is therefore compared again without them."""
    found = list(_races(order, comparison))
    while dropped := [part for races in found for part in reads.take_dropped(races)]:
        for races in dropped:
            races.report(order.table)
        found = list(_races(order, reads.without_dropped(comparison)))
    for races in found:
        races.report(order.table, comparison=comparison)


def _races(order: LaunchOrder, comparison: Comparison) -> Iterator[Races]:
    """First finds the accesses that may start before an earlier one has completed. For those, it asks ever stricter
    questions, and the first that fails names the cause. If none does, only a data barrier is missing."""
    table, roles = order.table, order.roles
    conflicts = find_conflicts(table, comparison.accesses, comparison.label, within_cores=False)
    if conflicts.settled is not None:
        order.read_back = int(comparison.accesses.event[conflicts.settled[0]])
    a, b = comparison.accesses[conflicts.members], comparison.accesses[conflicts.later]
    stage, of_lines, locks = roles.stage[a.event], comparison.cause == "shared line", not comparison.scalar
    issued = np.where(stage == WRITTEN, ISSUED, stage)
    # What of the earlier access must be done, by which of its events; and which event of the later one must follow.
    questions = {
        "cores": (issued, a.event, b.event),
        "dirty line": (issued, a.latest, b.event),
        "stale line": (issued, a.latest, b.earliest),
    }
    found = order.cores.unordered(
        Members(a.event, stage, a.latest, conflicts.starts), conflicts.group, b.earliest, locks
    )
    left = np.flatnonzero(found != NONE)
    for cause, (stages, positions, points) in questions.items():
        members = Members(a.event, stages, positions, conflicts.starts)
        witness = order.cores.unordered(members, conflicts.group[left], points[left], locks)
        fails = witness != NONE
        named = comparison.cause if of_lines or cause == "cores" else cause
        races, left = Races(named, conflicts, left[fails], a.event[witness[fails]]), left[~fails]
        # A poll that never refreshes its line is wrong whether or not it is in time.
        spins = (roles.spins[races.earlier] | roles.spins[races.later]) & (cause == "cores")
        yield races.part(~spins)
        yield races.part(spins, "stale line")
    cause = "shared line without a DSB" if of_lines else "cores without a DSB"
    yield Races(cause, conflicts, left, a.event[found[left]])


def report_cached_flags(order: LaunchOrder) -> None:
    """A poll may wait for a cached store only if both sides have their dcci."""
    table, roles, gm = order.table, order.roles, order.gm
    if not roles.polls.any():
        return
    steps = order.cores.steps
    chosen = roles.polls[steps.event] & (steps.source != NONE)
    poll, write = (gm[gm.event.searchsorted(events[chosen])] for events in (steps.event, steps.source))
    foreign = table.core[poll.event] != table.core[write.event]
    never_flushed = table.kind[np.minimum(write.latest, table.count - 1)] == Kind.EXIT
    for cause, wrong in (
        ("dirty line", never_flushed & (write.latest < table.count)),
        ("stale line", _kept_line(table, poll)),
    ):
        wrong = wrong & foreign
        table.report(CAUSES[cause], write.event[wrong], poll.event[wrong], poll.start[wrong], poll.end[wrong])


def _kept_line(table: EventTable, poll: Accesses) -> Array:
    """Whether the line of a cached poll stayed in the cache from an earlier round."""
    kept: Array = (poll.earliest < poll.event) & (table.site[poll.earliest] == table.site[poll.event])
    kept &= table.address[poll.earliest] == table.address[poll.event]
    return kept
