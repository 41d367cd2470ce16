"""Works out a launch's order, and reports what that leaves unordered."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import NONE
from gpuasc.check.finding import Finding, short
from gpuasc.check.rules.auto_sync import GM_STORE
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.check.rules.races.between_cores import report_between_cores, report_cached_flags
from gpuasc.check.rules.races.causes import CAUSES
from gpuasc.check.rules.races.dropped_reads import DroppedReads
from gpuasc.check.rules.races.launch_order import LaunchOrder
from gpuasc.check.rules.races.within_cores import report_in_gm, report_in_ub


class RaceRules(Family):
    causes = (*CAUSES.values(), GM_STORE)
    _told_of_auto_sync = False

    def check(self, evidence: Evidence) -> None:
        table = evidence.table
        evidence.order = order = LaunchOrder(table, evidence.roles, evidence.sizes, evidence.auto_sync)
        reads = DroppedReads(table, evidence.probe)
        report_in_ub(order, reads)
        for comparison, conflicts in zip(order.within_cores, order.in_gm, strict=True):
            report_in_gm(order, comparison, conflicts)
        for comparison in order.comparisons:
            report_between_cores(order, comparison, reads)
        report_cached_flags(order)
        _drop_hazards_that_race(table.findings)
        if order.reliance and not self._told_of_auto_sync:
            evidence.notes.append(order.reliance)
            self._told_of_auto_sync = True
        evidence.notes += _doubts(order)


def _drop_hazards_that_race(findings: list[Finding]) -> None:
    """Two lines that race need an order first. Advice about the DCache would mislead."""
    racing = {frozenset(f.locations) for f in findings if (f.rule, f.severity) == ("data-race", "error")}
    findings[:] = [f for f in findings if f.rule != "dcache-hazard" or frozenset(f.locations) not in racing]


def _doubts(order: LaunchOrder) -> list[str]:
    """Notes on what could not be found out, where it bears on this launch."""
    table, notes = order.table, []
    if any(site.unplaced for site in table.sites):
        notes.append(
            "addr2line is missing or failed, so plain accesses are given their kernel's line; install binutils"
        )
    if order.read_back is not None:
        line = short(table.sites[table.site[order.read_back]].location)
        notes.append(
            f"several cores write the bytes that are read back at {line}; "
            "their values agree here, but if they can differ with other inputs, that is a race"
        )
    if order.cores.was_needed and any(site.undecided for site in table.sites):
        steps = order.cores.steps
        signals = steps.event[(steps.source != NONE) & (table.core[steps.source] != table.core[steps.event])]
        notes += [
            f"could not tell whether the value read at {short(table.sites[site].location)} is used, "
            "so it counts as a signal; if it is not used, a race may be hidden"
            for site in np.unique(table.site[signals[table.fact("undecided", signals)]]).tolist()
        ]
    return notes
