"""Happens-before within a core: which of its earlier work has completed when an access starts."""

from __future__ import annotations

import array
import struct
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import ALL, FLAG_KEYS, MTE2, MTE3, Kind, S, V

_HANDOVER = len(Kind)  # a notify and its wait, which the compiler adds; the key is the waiting pipe
_PACK = struct.Struct("16i").pack
_BROADCAST_TO = {MTE2: (MTE3, V), MTE3: (MTE2, V), V: (MTE2, MTE3, S)}

# For each pipe, the number of the core's sync call before which that pipe's work is known to have completed.
_Done: TypeAlias = tuple[int, ...]


class _Core:
    """Follows one core's sync calls. `done[p]` holds for whatever starts on pipe p from now on."""

    def __init__(self, chip: Chip) -> None:
        self.done: list[_Done] = [(0, 0, 0, 0)] * 4
        self._chip = chip
        self._now = 0
        self._sent: defaultdict[int, deque[_Done]] = defaultdict(deque)
        self._arrived: defaultdict[int, deque[_Done]] = defaultdict(deque)
        self._unlocked: defaultdict[int, dict[int, _Done]] = defaultdict(dict)

    def _signal(self, pipe: int) -> _Done:
        """What is known once the earlier work on a pipe has finished."""
        if pipe == ALL:
            return (self._now,) * 4
        finished = list(self.done[pipe])
        finished[pipe] = self._now
        known = tuple(finished)
        if pipe == S:  # which takes a data barrier
            self.done[S] = known
        return known

    def _hold(self, pipe: int, known: _Done) -> None:
        """The scalar pipe issues all work, so what holds it holds every pipe."""
        s, v, mte2, mte3 = known
        for held in range(4) if pipe in (S, ALL) else (pipe,):
            a, b, c, d = self.done[held]
            self.done[held] = (
                a if a > s else s,
                b if b > v else v,
                c if c > mte2 else mte2,
                d if d > mte3 else mte3,
            )

    def follow(self, codes: Iterable[int], states: array.array[int]) -> None:
        """Appends the 16 numbers of `done` after each call."""
        calls, done = _CALLS, self.done
        for code in codes:
            self._now += 1
            calls[code & 31](self, code >> 5 & 7, code >> 8)
            states.frombytes(_PACK(*done[0], *done[1], *done[2], *done[3]))

    def barrier(self, pipe: int, _: int) -> None:
        if pipe == ALL:
            self.done[:] = [self._signal(ALL)] * 4
        else:
            self.done[pipe] = self._signal(pipe)

    def notify(self, pipe: int, key: int) -> None:
        waiting, known = self._sent[key], self._signal(pipe)
        if not (waiting and 0 <= key < FLAG_KEYS):  # a flag holds one signal
            waiting.append(known)

    def wait(self, pipe: int, key: int) -> None:
        if waiting := self._sent[key]:
            self._hold(pipe, waiting.popleft())

    def arrive(self, pipe: int, key: int) -> None:
        self._arrived[key].append(self._signal(pipe))

    def pass_barrier(self, pipe: int, key: int) -> None:
        if waiting := self._arrived[key]:
            self._hold(pipe if self._chip.barriers_by_pipe else ALL, waiting.popleft())

    def broadcast(self, pipe: int, _: int) -> None:
        known = self._signal(pipe)
        for target in _BROADCAST_TO[pipe]:
            self._hold(target, known)
        if self._chip.broadcast_holds_own_pipe:
            self._hold(pipe, known)

    def unlock(self, pipe: int, key: int) -> None:
        self._unlocked[key][pipe] = self._signal(pipe)

    def lock(self, pipe: int, key: int) -> None:
        for source, known in self._unlocked[key].items():
            if source != pipe:
                self._hold(pipe, known)

    def hand_over(self, pipe: int, waiting_pipe: int) -> None:
        self._hold(waiting_pipe, self._signal(pipe))


_CALLS: dict[int, Callable[[_Core, int, int], None]] = {
    Kind.BARRIER: _Core.barrier,
    Kind.DATA_BARRIER: _Core.barrier,
    Kind.NOTIFY: _Core.notify,
    Kind.WAIT: _Core.wait,
    Kind.ARRIVE: _Core.arrive,
    Kind.PASS: _Core.pass_barrier,
    Kind.BROADCAST: _Core.broadcast,
    Kind.UNLOCK: _Core.unlock,
    Kind.LOCK: _Core.lock,
    _HANDOVER: _Core.hand_over,
}


class PipeOrder:
    def __init__(self, table: EventTable, handovers: Sequence[Array] = ()) -> None:
        """`handovers` are events, and for each the pipe whose earlier work it waits for."""
        self._table = table
        self._syncs, codes, made = _sync_calls(table, handovers)
        # For each event, how many syncs lie at or before it when the events are sorted by core.
        self._passed = np.empty(table.count, np.int32)
        self._passed[table.by_core] = np.cumsum(made, dtype=np.int32)
        counts = np.bincount(table.core[self._syncs], minlength=int(table.core.max(initial=0)) + 1)
        self._first = np.cumsum(counts) - counts  # each core's first position among the syncs

        # Row 0 is the state before any sync. Most cores make the same calls as others, and share their rows.
        states, rows_of = array.array("i", [0] * 16), dict[bytes, int]()
        self._row = np.zeros(counts.size, np.int64)  # for each core, the row before that of its first sync
        for number in np.flatnonzero(counts).tolist():
            calls = codes[self._first[number] :][: counts[number]]
            key = calls.tobytes()
            if key not in rows_of:
                rows_of[key] = len(states) // 16 - 1
                _Core(table.settings.chip).follow(memoryview(key).cast("q"), states)
            self._row[number] = rows_of[key]
        self._states = np.frombuffer(states, np.int32).reshape(-1, 4, 4)

    def state(self, events: Array) -> Array:
        """A number that two events share only if their cores had made the same sync calls before them."""
        core = self._table.core[events]
        made = self._passed[events] - self._first[core]
        return np.where(made, self._row[core] + made, 0)

    def in_order(self, earlier: Array, ends: Array, later: Array) -> Array:
        """Whether accesses, which last until `ends`, come before events of the same core. Data barriers aside."""
        table = self._table
        source, target = table.pipe[earlier], table.pipe[later]
        by_issue = (source == target) & (
            (source == S) | (source == V) & table.settings.chip.vector_calls_in_order
        )
        ordered: Array = np.where(by_issue, later, self.completed(later, source)) > ends
        return ordered

    def completed(self, events: Array, pipe: Array | int, on: Array | int | None = None) -> Array:
        """For each event: its core's accesses on `pipe` before this position have completed when it starts.

        With `on`, as if the event were on that pipe.
        """
        table = self._table
        if self._syncs.size == 0:
            return np.zeros(events.size, np.int64)
        number = self._states[self.state(events), table.pipe[events] if on is None else on, pipe]
        return np.where(number, self._syncs[self._first[table.core[events]] + number - 1], np.int64(0))


def _sync_calls(table: EventTable, handovers: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Sorted by core: the event of each sync, a code that describes it, and for every event how many syncs it makes."""
    made = ((table.kind >= Kind.BARRIER) & (table.kind <= Kind.PASS)).view(np.uint8)
    if handovers:
        waiting, source = np.divmod(np.unique(handovers[0] * 4 + handovers[1]), 4)
        np.add.at(made, waiting, 1)
    made = made[table.by_core]
    syncs = table.by_core.repeat(made)
    codes = table.address[syncs]
    codes <<= 8
    codes |= table.pipe[syncs] << 5 | table.kind[syncs]
    if handovers:
        order = np.argsort(table.core[waiting], kind="stable")
        added = table.pipe[waiting].astype(np.int64) << 8 | source << 5 | _HANDOVER
        codes[table.kind[syncs] <= Kind.UB_WRITE] = added[order]
    return syncs, codes, made
