"""Finds out whether the undefined values that scalar code has read decide anything.

The shadow cannot follow a value through a kernel's variables. So the launch is run again with other garbage in those
bytes. What changes depends on them; a value that is loaded and dropped changes nothing, and is no finding.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gpuasc.backends.native.shadow import Shadow
from gpuasc.check.rules.undefined.reruns import Reruns
from gpuasc.spec.dtypes import Array

# Repeated over an element, these are zero, a large positive and a large negative number, in every type.
_GARBAGE = (0x00, 0x7B, 0xFB)
_MOST_READS = 12  # that get reruns of their own; any others share one


class Change(NamedTuple):
    """What a rerun did otherwise than the baseline: its accesses, whether it faulted, and what it left in GM."""

    path: bool
    fault: bool
    result: bool


def values_are_dropped(shadow: Shadow, reruns: Reruns, reads: Array) -> bool:
    """Whether the launch does the same whatever values the scalar reads of these PROBED_READ records get."""
    try:
        return not reruns.faults(shadow.begin_value_probe(reads[:0])) and not any(
            reruns.faults(shadow.begin_value_probe(reads, garbage))
            or shadow.path_differs()
            or shadow.result_differs()
            for garbage in _GARBAGE
        )
    finally:
        shadow.end_value_probes()


class ScalarUses:
    def __init__(self, shadow: Shadow, reruns: Reruns) -> None:
        self._shadow, self._reruns = shadow, reruns

    def judge(self, reads: Sequence[int], never_stored: Collection[int] = ()) -> dict[int, Change]:
        """The reads that decide a branch or an address, by their steps. What only flows into GM is tagged there,
        unless it is one of `never_stored`, for which that counts as a use too."""
        self._baseline_fault = self._reruns.faults(self._shadow.begin_rerun())
        groups = [[read] for read in reads[:_MOST_READS]]
        groups[-1] += reads[_MOST_READS:]
        found: dict[int, Change] = {}
        for garbage in _GARBAGE:
            if len(groups) > 1 and not any(self._change(reads, garbage)):
                continue
            for group in groups:
                change = self._change(group, garbage)
                if change.path or change.fault or (change.result and group[0] in never_stored):
                    found[group[0]] = max(change, found.get(group[0], change), key=sum)
                elif change.result:
                    self._shadow.blame(group[0])
            # One proof is enough for each.
            groups = [group for group in groups if sum(found.get(group[0], ())) < 2]
        return found

    def _change(self, reads: Sequence[int], garbage: int) -> Change:
        fault = self._reruns.faults(self._shadow.begin_rerun(reads, garbage))
        return Change(
            self._shadow.path_differs(), fault != self._baseline_fault, self._shadow.result_differs()
        )
