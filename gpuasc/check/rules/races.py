"""pipe-race, data-race and dcache-hazard."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Accesses, in_gm
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.finding import Cause, short
from gpuasc.check.order.comparisons import READ, Comparison, comparisons
from gpuasc.check.order.conflicts import Conflicts, find_conflicts
from gpuasc.check.order.in_ub import unordered_in_ub
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.check.order.replay import Members
from gpuasc.check.order.signals import CoreOrder
from gpuasc.check.roles import ISSUED, WRITTEN, Roles
from gpuasc.check.rules.auto_sync import GM_STORE, reliance
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import PIPES, Flag, Kind, Notice, S, V

_DSB = "put asc_sync_data_barrier(DSB_DDR) or asc_sync() after the scalar write, and after its dcci if it has one"
_LATE_SCALAR = "a scalar write may still be on its way to GM when later work starts"

CAUSES = {
    "pipes": Cause(
        "pipe-race", "error", "{b} is not ordered after {a} of the same core, on {place}",
        "pipes run side by side, and two copies on one pipe may finish in either order", "{sync}",
    ),
    "pipes after GetValue": Cause(
        "pipe-race", "warning", "no sync lies between {a} and {b} of the same core, on {place}",
        "the scalar pipe issues the write after the read, and the vendor's own operators rely on that alone", "{sync}",
    ),
    "pipes before registers": Cause(
        "pipe-race", "warning", "no data barrier or sync lies between {a} and {b} of the same core, on {place}",
        "the scalar pipe starts the vector function after the write, but the write may not have reached UB by then",
        "{sync}; DataSyncBarrier<MemDsbT::UB>() does as well",
    ),
    "pipes without a DSB": Cause(
        "pipe-race", "warning", "no data barrier lies between {a} and {b} of the same core, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "cores": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "either may come first, so an update can be lost or a value read too early",
        "make both the same atomic, or put a barrier, flag or lock between them, after the first has completed",
    ),
    "early read": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "the read may come before or after the write, and its value is used",
        "read after a barrier, or poll until the value is there; to update it, use one atomic or a cas loop",
    ),
    "unlike atomics": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "each is atomic, but they do not commute, so the word's last value depends on which comes first",
        "use one op on a word at a time, with a barrier between the phases; clear it before a barrier or on the host",
    ),
    "cores without a DSB": Cause(
        "data-race", "warning", "{a} may not have completed when its core signals the one that does {b}, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "stale line": Cause(
        "dcache-hazard", "error", "{b} may hit a line that was cached before {a} changed {place}",
        "nothing updates a core's DCache, so the load can return the old value",
        "call asc_dcci_single on the address before the load, and in each round if it polls; or use asc_load_dev",
    ),
    "dirty line": Cause(
        "dcache-hazard", "error", "{a} may still be in its core's DCache when {b} uses {place}",
        "a scalar store reaches GM only on a dcci, an eviction or the core's end; barriers do not flush it",
        "call asc_dcci_single on the address after the store; or use asc_store_dev",
    ),
    "shared line": Cause(
        "dcache-hazard", "error", "{a} dirties a cache line that can be written back over {place}, undoing {b}",
        "all 64 bytes of a line are written back, with the neighbours as they were when it was cached",
        "give each writer 64 bytes of its own, or use asc_store_dev; a dcci alone does not help",
    ),
    "shared line without a DSB": Cause(
        "dcache-hazard", "warning", "no data barrier lies between {b} on {place} and the cache line of {a}",
        _LATE_SCALAR, _DSB,
    ),
}  # fmt: skip


class RaceRules(Family):
    causes = (*CAUSES.values(), GM_STORE)
    _told_of_auto_sync = False

    def check(self, evidence: Evidence) -> None:
        evidence.races = Races(evidence.table, evidence.roles, evidence.sizes, evidence.auto_sync)
        evidence.races.report()
        if evidence.races.reliance and not self._told_of_auto_sync:
            evidence.notes.append(evidence.races.reliance)
            self._told_of_auto_sync = True
        evidence.notes += evidence.races.doubts()


class Races:
    """Works out the order of a launch, in `pipes` and `cores`, and what it leaves unordered."""

    def __init__(self, table: EventTable, roles: Roles, sizes: Array, auto_sync: bool) -> None:
        self._table, self._roles = table, roles
        self.gm, neighbours = in_gm(table, sizes)
        self.pipes = PipeOrder(table)
        self._in_ub = unordered_in_ub(table, self.pipes)
        self._comparisons = list(comparisons(table, roles, self.gm, neighbours))
        self._within_cores = [c for c in self._comparisons if not c.scalar]
        self._in_gm = [
            find_conflicts(table, c.accesses, c.label, within_cores=True) for c in self._within_cores
        ]
        self.reliance: str | None = None  # a note, if some accesses are in order only by automatic syncs
        if auto_sync and (table.flags & Flag.TENSOR_CALL).any():
            self._add_automatic_syncs()
        self.cores = CoreOrder(table, roles, self.gm, self.pipes)

    def _add_automatic_syncs(self) -> None:
        """Between tensor calls the compiler orders the scalar pipe against the others, and V against V."""
        table = self._table
        in_ub, in_gm = (self._left_to_the_compiler(conflicts) for conflicts in (self._in_ub, self._in_gm[0]))
        a, b = (
            np.concatenate([ub.event[in_ub], gm.event[in_gm]])
            for ub, gm in zip(_pairs(self._in_ub), _pairs(self._in_gm[0]), strict=True)
        )
        if not a.size:
            return
        self.reliance = reliance(table, a, b)
        doubtful = (table.kind[a] == Kind.STORE) | (table.kind[b] == Kind.STORE)
        if doubtful.any():
            self.pipes = PipeOrder(table, (b[~doubtful], table.pipe[a[~doubtful]]))
            self._warn_of_gm_stores()
        self.pipes = PipeOrder(table, (b, table.pipe[a]))

    def _left_to_the_compiler(self, conflicts: Conflicts) -> Array:
        """The positions of the conflicts that automatic syncs cover, and that are not in order yet."""
        table, (a, b) = self._table, _pairs(conflicts)
        source, target = table.pipe[a.event], table.pipe[b.event]
        seen = table.flags[a.event] & table.flags[b.event] & Flag.TENSOR_CALL != 0
        covered = ((source == S) != (target == S)) | (source == V) & (target == V)
        return np.flatnonzero(seen & covered & ~self._in_order(a, b.event))

    def _warn_of_gm_stores(self) -> None:
        """A store that is still dirty is left to dcache-hazard, because no sync would help it."""
        table, conflicts = self._table, self._in_gm[0]
        a, b = _pairs(conflicts)
        rows = self._left_to_the_compiler(conflicts)
        rows = rows[a.latest[rows] <= b.event[rows]]
        first, second = a.event[rows], b.event[rows]
        table.report(
            GM_STORE, first, second, conflicts.start[rows], conflicts.end[rows],
            words=lambda at: {"sync": _sync_between(table, first[at], second[at])},
        )  # fmt: skip

    def _in_order(self, a: Accesses, points: Array) -> Array:
        return self.pipes.in_order(a.event, a.latest, points)

    def doubts(self) -> list[str]:
        """Notes on what could not be found out, where it bears on this launch."""
        table, notes = self._table, []
        if any(site.unplaced for site in table.sites):
            notes.append(
                "addr2line is missing or failed, so plain accesses are given their kernel's line; install binutils"
            )
        if self.cores.was_needed and any(site.undecided for site in table.sites):
            steps = self.cores.steps
            signals = steps.event[
                (steps.source != NONE) & (table.core[steps.source] != table.core[steps.event])
            ]
            notes += [
                f"could not tell whether the value read at {short(table.sites[site].location)} is used, "
                "so it counts as a signal; if it is not used, a race may be hidden"
                for site in np.unique(table.site[signals[table.fact("undecided", signals)]]).tolist()
            ]
        return notes

    def report(self) -> None:
        self._report_ub()
        for comparison, conflicts in zip(self._within_cores, self._in_gm, strict=True):
            self._report_within_cores(comparison, conflicts)
        for comparison in self._comparisons:
            self._report_between_cores(comparison)
        self._report_cached_flags()
        findings = self._table.findings
        racing = {frozenset(f.locations) for f in findings if (f.rule, f.severity) == ("data-race", "error")}
        findings[:] = [
            f for f in findings if f.rule != "dcache-hazard" or frozenset(f.locations) not in racing
        ]

    def _report_ub(self) -> None:
        table, conflicts = self._table, self._in_ub
        a, b = _pairs(conflicts)
        late = np.flatnonzero(~self._in_order(a, b.event))
        if (
            late.size and self._roles.polls.any()
        ):  # a wait has branched on what it copied before it copies again
            read = a.event[late]
            copy = table.latest(table.having(Kind.COPY_IN), read)
            polled = (table.kind[read] == Kind.UB_READ) & (table.pipe[read] == S)
            late = late[~(polled & (copy != NONE) & self._roles.polls[copy])]
        by_issue = (table.pipe[a.event[late]] == S) & (
            table.flags[b.event[late]] & Flag.IN_VECTOR_FUNCTION != 0
        )
        unfenced = late[by_issue][~self._is_complete(a.event[late[by_issue]], b.event[late[by_issue]])]
        self._say("pipes before registers", conflicts, unfenced, a.event[unfenced], "UB")
        late = late[~by_issue]
        earlier = a.event[late]
        by_get_value = (table.kind[earlier] == Kind.UB_READ) & (table.pipe[earlier] == S)
        by_get_value &= table.flags[earlier] & Flag.TENSOR_CALL != 0
        for cause, chosen in ("pipes", ~by_get_value), ("pipes after GetValue", by_get_value):
            self._say(cause, conflicts, late[chosen], earlier[chosen], "UB")

    def _is_complete(self, accesses: Array, later: Array) -> Array:
        """Whether scalar accesses to UB are done when their core issues these: a read is, and a write after a DSB."""
        table = self._table
        if accesses.size == 0:
            return np.zeros(0, bool)
        notices = table.having(Kind.NOTICE)
        barriers = np.union1d(
            table.having(Kind.DATA_BARRIER), notices[table.address[notices] == Notice.UB_BARRIER]
        )
        complete: Array = (table.kind[accesses] == Kind.UB_READ) | (table.latest(barriers, later) > accesses)
        return complete

    def _report_within_cores(self, comparison: Comparison, conflicts: Conflicts) -> None:
        roles = self._roles
        a, b = _pairs(conflicts)
        issued = self._in_order(Accesses(a.event, a.start, a.end, a.earliest, a.event), b.event)
        dirty = a.latest > b.event
        stale = (
            (b.earliest < b.event)
            & roles.writes[a.event]
            & ((b.earliest < a.event) | issued & ~self._in_order(a, b.earliest))
        )
        late = ~dirty & ~self._in_order(a, b.event)
        unfenced = (roles.stage[a.event] == WRITTEN) & (self.pipes.completed(b.earliest, S) <= a.latest)
        wrong = dirty | stale | late
        causes = {
            "dirty line": dirty,
            "stale line": stale,
            "pipes": late,
            "pipes without a DSB": unfenced & ~wrong,
        }
        if comparison.cause == "shared line":
            causes = {"shared line": wrong, "shared line without a DSB": unfenced & ~wrong}
        for cause, chosen in causes.items():
            chosen = np.flatnonzero(chosen & ~(roles.cached[a.event] & roles.cached[b.event]))
            self._say(cause, conflicts, chosen, a.event[chosen], comparison=comparison)

    def _report_between_cores(self, comparison: Comparison) -> None:
        """Asks the strictest question first. Where that fails, the weakest one that fails too names the cause."""
        table, roles = self._table, self._roles
        conflicts = find_conflicts(table, comparison.accesses, comparison.label, within_cores=False)
        a, b = comparison.accesses[conflicts.members], comparison.accesses[conflicts.later]
        stage, of_lines, locks = (
            roles.stage[a.event],
            comparison.cause == "shared line",
            not comparison.scalar,
        )
        issued = np.where(stage == WRITTEN, ISSUED, stage)
        questions = {
            "cores": (issued, a.event, b.event),
            "dirty line": (issued, a.latest, b.event),
            "stale line": (issued, a.latest, b.earliest),
        }
        found = self.cores.unordered(
            Members(a.event, stage, a.latest, conflicts.starts), conflicts.group, b.earliest, locks
        )
        left = np.flatnonzero(found != NONE)
        for cause, (stages, positions, points) in questions.items():
            members = Members(a.event, stages, positions, conflicts.starts)
            witness = self.cores.unordered(members, conflicts.group[left], points[left], locks)
            chosen, earlier, left = (
                left[witness != NONE],
                a.event[witness[witness != NONE]],
                left[witness == NONE],
            )
            # A poll that never refreshes its line is wrong whether or not it is in time.
            spins = (roles.spins[earlier] | roles.spins[b.event[chosen]]) & (cause == "cores")
            self._say(
                comparison.cause if of_lines or cause == "cores" else cause,
                conflicts,
                chosen[~spins],
                earlier[~spins],
                comparison=comparison,
            )
            self._say("stale line", conflicts, chosen[spins], earlier[spins])
        cause = "shared line without a DSB" if of_lines else "cores without a DSB"
        self._say(cause, conflicts, left, a.event[found[left]], comparison=comparison)

    def _report_cached_flags(self) -> None:
        """A poll may wait for a cached store only if both sides have their dcci."""
        table, roles, gm = self._table, self._roles, self.gm
        if not roles.polls.any():
            return
        steps = self.cores.steps
        chosen = roles.polls[steps.event] & (steps.source != NONE)
        poll, write = (gm[gm.event.searchsorted(events[chosen])] for events in (steps.event, steps.source))
        foreign = table.core[poll.event] != table.core[write.event]
        never_flushed = table.kind[np.minimum(write.latest, table.count - 1)] == Kind.EXIT
        for cause, wrong in (
            ("dirty line", never_flushed & (write.latest < table.count)),
            ("stale line", self._kept_line(poll)),
        ):
            wrong = wrong & foreign
            table.report(
                CAUSES[cause], write.event[wrong], poll.event[wrong], poll.start[wrong], poll.end[wrong]
            )

    def _kept_line(self, poll: Accesses) -> Array:
        """Whether the line of a cached poll stayed in the cache from an earlier round."""
        table = self._table
        kept: Array = (poll.earliest < poll.event) & (table.site[poll.earliest] == table.site[poll.event])
        kept &= table.address[poll.earliest] == table.address[poll.event]
        return kept

    def _say(
        self, cause: str, conflicts: Conflicts, chosen: Array, earlier: Array, space: str = "GM",
        comparison: Comparison | None = None,
    ) -> None:  # fmt: skip
        table, rows = self._table, conflicts.later[chosen]
        later = conflicts.accesses.event[rows]
        # In these causes' texts, {a} is the store that dirties the line, and {b} is the load that hits it.
        swap = np.zeros(rows.size, bool)
        if comparison and comparison.cause == "shared line":
            swap = comparison.label[rows] == READ
        elif cause == "stale line":
            swap = table.kind[later] != Kind.LOAD
        a, b = np.where(swap, later, earlier), np.where(swap, earlier, later)
        start, end = conflicts.start[chosen], conflicts.end[chosen]
        table.report(
            CAUSES[cause], a, b, start, end, space, lambda at: {"sync": _sync_between(table, a[at], b[at])}
        )


def _pairs(conflicts: Conflicts) -> tuple[Accesses, Accesses]:
    return conflicts.accesses[conflicts.members[conflicts.group]], conflicts.accesses[conflicts.later]


def _sync_between(table: EventTable, a: int, b: int) -> str:
    source, target = PIPES[table.pipe[a]], PIPES[table.pipe[b]]
    if (table.flags[a] | table.flags[b]) & Flag.TENSOR_CALL:
        pair = f"SetFlag and WaitFlag for HardEvent::{source}_{target}, or a queue,"
        return f"put {f'PipeBarrier<PIPE_{source}>()' if source == target else pair} between them"
    pair = f"asc_sync_notify and asc_sync_wait from PIPE_{source} to PIPE_{target}, or asc_sync(),"
    return f"put {f'asc_sync_pipe(PIPE_{source})' if source == target else pair} between them"
