"""What to say of a deadlock: the cores that wait, in which calls, and the cores that have left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuasc.errors import Location

_MOST_RUNS = 6  # of neighbouring cores, in one list
_MOST_GROUPS = 8


class Waiter(NamedTuple):
    core: int
    location: Location
    call: str = ""  # if it waits at a barrier
    address: int = 0  # or else the first word of GM that its loop reads, if that is known


def describe_deadlock(waiters: Sequence[Waiter], started: int, name_of: Callable[[int], str | None]) -> str:
    """The first line is about the lowest core. `name_of` gives the array that holds an address."""
    groups: dict[tuple[Location, str], list[int]] = {}
    for core, location, call, address in sorted(waiters):
        array = name_of(address) if address else None
        groups.setdefault(
            (location, call or (f"a loop that polls {array}" if array else "a loop")), []
        ).append(core)
    lines = [f"it waits in {next(iter(groups))[1]}, and no running core can end that wait"]
    for (location, call), cores in list(groups.items())[:_MOST_GROUPS]:
        where = "here" if len(lines) == 1 else f"at {location}, in {call}"
        lines.append(f"Waiting {where}: {_listed(_runs(cores))}.")
    if len(groups) > _MOST_GROUPS:
        lines.append(f"Cores wait at {len(groups) - _MOST_GROUPS:,} more places.")
    edges = [
        0,
        *(edge for run in _runs(sorted(w.core for w in waiters)) for edge in (run.start, run.stop)),
        started,
    ]
    if left := list(filter(None, map(range, edges[::2], edges[1::2]))):
        lines.append(f"Already out of the kernel: {_listed(left)}.")
    return "\n".join(lines)


def _runs(cores: Sequence[int]) -> list[range]:
    runs: list[range] = []
    for core in cores:
        start = runs.pop().start if runs and runs[-1].stop == core else core
        runs.append(range(start, core + 1))
    return runs


def _listed(runs: list[range]) -> str:
    """Such as "cores 0-2, 5"."""
    text = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:_MOST_RUNS])
    if more := sum(map(len, runs[_MOST_RUNS:])):
        text += f" and {more:,} more"
    return f"core {text}" if sum(map(len, runs)) == 1 else f"cores {text}"
