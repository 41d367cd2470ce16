"""flag-set-twice and flag-left-set: every flag that is set must be waited for, once."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.sorted_groups import heads, numbered, ranks, tails
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import FLAG_KEYS, PIPES, Kind

_ONE_BIT = "a flag is one bit, so the second set is undefined: a later wait or PIPE_ALL barrier can hang"
_OUTLIVES = (
    "it outlives the kernel, so a wait in the next kernel on that core passes too early, or its set hangs"
)

CAUSES = {
    "twice": Cause(
        "flag-set-twice", "error", "{flag} is set again before anything has waited for it",
        _ONE_BIT, "wait for it between the two on every path, or give the second its own id",
    ),
    "twice, with a queue": Cause(
        "flag-set-twice", "error", "{flag} is set again before anything has waited for it; a queue uses that id too",
        f"EnQue and FreeTensor take the lowest free id and set its flag; {_ONE_BIT}",
        "reserve the id with AllocEventID, or call FetchEventID directly before SetFlag and WaitFlag",
    ),
    "left": Cause(
        "flag-left-set", "error", "a core ends with {flag} still set", _OUTLIVES,
        "wait for it on every path out; a double-buffered loop needs a wait for each buffer after its last round",
    ),
    "left by a queue": Cause(
        "flag-left-set", "warning", "a core ends with {flag}, which a queue sets here, still set", _OUTLIVES,
        "give every EnQue its DeQue, and Reset a TBufPool after its last FreeTensor",
    ),
    "between cores": Cause(
        "flag-left-set", "error", "a core sets cross-core flag {id} more often than it waits for it",
        "the count outlives the kernel, so the next barrier with that id passes too early or hangs",
        "pair every set with a wait, on every core",
    ),
    "mutex": Cause(
        "flag-left-set", "error", "a core ends with mutex {id} still locked",
        "it outlives the kernel, so the next lock of that id on the core waits for ever",
        "unlock it on every path out",
    ),
}  # fmt: skip


def pair_name(pair: int) -> str:
    """Returns a pair of pipes as HardEvent names it, such as MTE2_V."""
    return f"{PIPES[pair // 4]}_{PIPES[pair % 4]}"


def flag_name(key: int) -> str:
    return f"id {key % 8} of {pair_name(key // 8)}"


class Flags(Family):
    causes = tuple(CAUSES.values())

    def check(self, evidence: Evidence) -> None:
        table = evidence.table
        _check_within_cores(table)
        _check_between_cores(table)
        _check_mutexes(table)


def by_core_and_key(table: EventTable, events: Array, keys: Array) -> tuple[Array, Array]:
    """The events, sorted so that each core's uses of one key are together and in order; and a label for each group."""
    labels = table.core[events] * (keys.size + 1) + ranks(keys)
    order = np.argsort(labels, kind="stable")
    return events[order], labels[order]


def on_finished_cores(table: EventTable, events: Array) -> Array:
    """A core that was cut short, by a fault or by the trace's limit, might still have tidied up."""
    return events[np.isin(table.core[events], table.core[table.having(Kind.EXIT)])]


def _of_queue(table: EventTable, events: Array) -> Array:
    found: Array = table.address[events] >= FLAG_KEYS
    return found


def _flag_keys(table: EventTable, events: Array) -> Array:
    """Negative for a signal that uses none of the chip's flags."""
    return np.where(_of_queue(table, events), table.value[events].astype(np.int64) - 1, table.address[events])


def _check_within_cores(table: EventTable) -> None:
    events = table.having(Kind.NOTIFY, Kind.WAIT)
    events = events[_flag_keys(table, events) >= 0]
    if not events.size:
        return
    events, groups = by_core_and_key(table, events, _flag_keys(table, events))
    sets = table.kind[events] == Kind.NOTIFY

    def report(cause: str, first: Array | None, second: Array) -> None:
        def words(at: int) -> dict[str, Any]:
            return {"flag": flag_name(int(_flag_keys(table, second[at])))}

        table.report(CAUSES[cause], first, second, words=words)

    again = np.flatnonzero(sets[1:] & sets[:-1] & ~heads(groups)[1:])
    first, second = events[again], events[again + 1]
    shared = _of_queue(table, first) | _of_queue(table, second)
    report("twice", first[~shared], second[~shared])
    report("twice, with a queue", first[shared], second[shared])

    left = on_finished_cores(table, events[sets & tails(groups)])
    report("left", None, left[~_of_queue(table, left)])
    report("left by a queue", None, left[_of_queue(table, left)])


def _check_between_cores(table: EventTable) -> None:
    """These flags count, so a core may set one several times before it waits as often."""
    events = table.having(Kind.ARRIVE, Kind.PASS)
    if not events.size:
        return
    events, groups = by_core_and_key(table, events, table.address[events])
    sets, group = table.kind[events] == Kind.ARRIVE, numbered(heads(groups))
    surplus = np.bincount(group, np.where(sets, 1, -1))
    chosen = sets & (surplus[group] > 0)
    left = on_finished_cores(table, events[chosen][tails(group[chosen])])
    table.report(CAUSES["between cores"], None, left, words=lambda at: {"id": table.address[left[at]] % 16})


def _check_mutexes(table: EventTable) -> None:
    events = table.having(Kind.LOCK, Kind.UNLOCK)
    if not events.size:
        return
    events, groups = by_core_and_key(table, events, table.address[events])
    left = on_finished_cores(table, events[tails(groups) & (table.kind[events] == Kind.LOCK)])
    table.report(CAUSES["mutex"], None, left, words=lambda at: {"id": table.address[left[at]]})
