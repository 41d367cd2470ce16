"""Learns what a user's C++ does with each read, by running a core on from that read with other values.

The answers come from the compiled code, so they do not depend on how the source is spelt.
cuda_kernels/engines/cpu/rehearsal.h does the running.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuasc.backends.trace import Trace, kinds
from gpuasc.sorted_groups import groups, merged, windows
from gpuasc.spec.abi import Ending
from gpuasc.spec.dtypes import UINT64, Array
from gpuasc.spec.events import Kind, Site

# Between them these pass and fail most comparisons, as integers and as floats. Values that the word really held
# are tried too, for a comparison with one particular number.
_USUAL_VALUES = (0, 1, 2**64 - 1, 0x7F7F7F7F7F7F7F7F, 0xFEFEFEFEFEFEFEFE)
_HELD_VALUES = 8
_LONG, _SHORT = 1 << 13, 1 << 11  # events that a rehearsal may make
_CORES_FOR_POLLS = 2
_MANY_MORE = 16  # times as many reads


class Outcome(NamedTuple):
    """What a core did in one rehearsal. abi.REHEARSAL_REPORT explains the fields."""

    ending: int
    actions: int
    state: int
    reads: int
    idle_reads: int
    refreshes: int


# From the number of a saved core, the value that its read sees (None for what memory holds) and a budget of events.
Rehearse = Callable[[int, int | None, int], Outcome]


def with_behaviour(sites: Sequence[Site], trace: Trace, saved: Array, rehearse: Rehearse) -> list[Site]:
    """`saved` has the read at which each core was saved."""
    sites, events = list(sites), trace.events
    if saved.size == 0:
        return sites
    kind = events["kind"].copy()
    contested = _sites_that_read_written_bytes(events, kind)
    writes = events[kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.ATOMIC, Kind.COPY_OUT)]
    for numbers in groups(saved["site"]):
        site = int(saved["site"][numbers[0]])
        uncached = saved["kind"][numbers[0]] in (Kind.LOAD_DEV, Kind.ATOMIC)
        if not uncached and site not in contested:
            continue
        trials: list[list[Outcome]] = []
        values_at: dict[int, list[int | None]] = {}
        for number, address in zip(numbers.tolist(), saved["address"][numbers].tolist(), strict=True):
            if address not in values_at:
                values_at[address] = _values(writes, trace.data, address)
            budget = _LONG if uncached and not trials else _SHORT
            trials.append([rehearse(number, value, budget) for value in values_at[address]])
            if any(map(_waits, trials)) or (len(trials) >= _CORES_FOR_POLLS and any(map(_is_used, trials))):
                break
        sites[site] = sites[site]._replace(**_facts(trials, uncached))
    return sites


def _sites_that_read_written_bytes(events: Array, kind: Array) -> set[int]:
    """The sites of the cached loads and copies that read bytes which some core writes.

    No other such read can be a poll that matters.
    """
    start, size = events["address"], events["bytes"]
    writes = np.flatnonzero(kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.ATOMIC, Kind.COPY_OUT))
    reads = np.flatnonzero(kinds(kind, Kind.LOAD, Kind.COPY_IN))
    _, low, high = merged(np.zeros(writes.size, np.int64), start[writes], start[writes] + size[writes])
    overlap = low.searchsorted(start[reads] + size[reads]) > high.searchsorted(start[reads], "right")
    return set(np.unique(events["site"][reads[overlap]]).tolist())


def _values(writes: Array, data: Array, address: int) -> list[int | None]:
    offset, copies = address - writes["address"], writes["kind"] == Kind.COPY_OUT
    scalar = writes[(offset == 0) & ~copies]
    covers = copies & (offset >= 0) & (offset < writes["bytes"])
    copied = writes["value"][covers].astype(np.int64) + offset[covers]
    # An atomic copy's operands are followed by what GM held.
    combined = (copied + -(-writes["bytes"][covers].astype(np.int64) // 8) * 8)[writes["mode"][covers] != 0]
    held = np.unique(
        np.append(
            np.where(scalar["kind"] == Kind.ATOMIC, scalar["other"], scalar["value"]),
            windows(data, 8)[np.append(copied, combined)].view(UINT64),
        )
    )
    if held.size > _HELD_VALUES:
        held = held[np.linspace(0, held.size - 1, _HELD_VALUES).astype(int)]
    return list(dict.fromkeys([None, *_USUAL_VALUES, *held.tolist()]))


def _is_used(outcomes: list[Outcome]) -> bool:
    return len({outcome.actions for outcome in outcomes}) > 1


def _waits(outcomes: list[Outcome]) -> bool:
    """Whether the value decides how often the core reads that place."""
    if any(outcome.ending == Ending.SPUN for outcome in outcomes):
        return True
    sound = [outcome for outcome in outcomes if outcome.ending != Ending.FAULTED]
    whole = [outcome for outcome in sound if outcome.ending != Ending.CUT_SHORT]
    if len({outcome.reads for outcome in whole}) > 1:
        return True
    if len(whole) == len(outcomes) or not sound:
        return False
    # Totals cannot be compared, so compare how long the core went on reading before it did any work.
    most, fewest = (
        max(outcome.idle_reads for outcome in outcomes),
        min(outcome.idle_reads for outcome in sound),
    )
    return most >= _MANY_MORE * max(fewest, 1)


def _facts(trials: list[list[Outcome]], uncached: bool) -> dict[str, Any]:
    if polls := [outcome for outcomes in trials if _waits(outcomes) for outcome in outcomes]:
        return {
            "waits": True,
            "endless": any(outcome.ending == Ending.SPUN for outcome in polls),
            "refreshes": any(outcome.refreshes for outcome in polls),
        }
    if not uncached or any(map(_is_used, trials)):
        return {}
    # Only a core that has ended, or whose state no longer shows the value, is sure never to use it.
    forgotten = any(len({outcome.state for outcome in outcomes}) == 1 for outcomes in trials)
    return {"discards": forgotten, "undecided": not forgotten}
