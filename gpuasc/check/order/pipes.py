"""Happens-before within a core: which of its earlier work has completed when an access starts."""

from __future__ import annotations

import array
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.sorted_groups import heads, numbered, ranks
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import ALL, FLAG_KEYS, MTE2, MTE3, Kind, S, V

_HANDOVER = len(Kind)  # a notify and its wait, which the compiler adds; the key is the waiting pipe
_BROADCAST_TO = {MTE2: (MTE3, V), MTE3: (MTE2, V), V: (MTE2, MTE3, S)}

# For each pipe, the number of the core's sync call before which that pipe's work is known to have completed.
_Done: TypeAlias = tuple[int, ...]


class _Core:
    """Follows one core's sync calls. `done[p]` holds for whatever starts on pipe p from now on."""

    def __init__(self, chip: Chip) -> None:
        self.done: list[_Done] = [(0, 0, 0, 0)] * 4
        self._chip = chip
        self._now = 0
        self._sent: defaultdict[tuple[bool, int], deque[_Done]] = defaultdict(deque)
        self._unlocked: defaultdict[int, dict[int, _Done]] = defaultdict(dict)

    def _signal(self, pipe: int) -> _Done:
        """What is known once the earlier work on a pipe has finished."""
        if pipe == ALL:
            return (self._now,) * 4
        known = (*self.done[pipe][:pipe], self._now, *self.done[pipe][pipe + 1 :])
        if pipe == S:  # which takes a data barrier
            self.done[S] = known
        return known

    def _hold(self, pipe: int, known: _Done) -> None:
        """The scalar pipe issues all work, so what holds it holds every pipe."""
        for held in range(4) if pipe in (S, ALL) else (pipe,):
            self.done[held] = tuple(map(max, self.done[held], known))

    def call(self, kind: int, pipe: int, key: int, is_flag: bool) -> None:
        self._now += 1
        match kind:
            case Kind.BARRIER if pipe == ALL:
                self.done = [self._signal(ALL)] * 4
            case Kind.BARRIER | Kind.DATA_BARRIER:
                self.done[pipe] = self._signal(pipe)
            case Kind.NOTIFY | Kind.ARRIVE:
                waiting, known = self._sent[kind == Kind.ARRIVE, key], self._signal(pipe)
                if not (is_flag and waiting):
                    waiting.append(known)
            case Kind.WAIT | Kind.PASS:
                if waiting := self._sent[kind == Kind.PASS, key]:
                    self._hold(
                        ALL if kind == Kind.PASS and not self._chip.barriers_by_pipe else pipe,
                        waiting.popleft(),
                    )
            case Kind.BROADCAST:
                known = self._signal(pipe)
                for target in (*_BROADCAST_TO[pipe], *[pipe] * self._chip.broadcast_holds_own_pipe):
                    self._hold(target, known)
            case Kind.UNLOCK:
                self._unlocked[key][pipe] = self._signal(pipe)
            case Kind.LOCK:
                for source, known in self._unlocked[key].items():
                    if source != pipe:
                        self._hold(pipe, known)
            case _:
                self._hold(key, self._signal(pipe))


class PipeOrder:
    def __init__(self, table: EventTable, handovers: Sequence[Array] = ()) -> None:
        """`handovers` are events, and for each the pipe whose earlier work it waits for."""
        self._table = table
        syncs = np.flatnonzero((table.kind >= Kind.BARRIER) & (table.kind <= Kind.PASS))
        kind, pipe, key = table.kind[syncs], table.pipe[syncs].astype(np.int64), table.address[syncs]
        is_flag = (kind == Kind.NOTIFY) & (key >= 0) & (key < FLAG_KEYS)
        codes = ranks(key) << 9 | is_flag.astype(np.int64) << 8 | pipe << 5 | kind
        if handovers:
            waiting, source = np.divmod(np.unique(handovers[0] * 4 + handovers[1]), 4)
            syncs = np.append(syncs, waiting)
            codes = np.append(codes, table.pipe[waiting].astype(np.int64) << 9 | source << 5 | _HANDOVER)
        order = np.argsort(table.when(syncs), kind="stable")
        self._syncs = syncs[order]
        self._last = np.empty(
            table.count, np.int32
        )  # for each event, its core's last sync so far if there is one
        self._last[table.by_core] = (
            table.when(self._syncs).searchsorted(table.when(table.by_core), "right") - 1
        )
        starts = heads(table.core[self._syncs])
        first, codes = np.flatnonzero(starts), codes[order]

        # Most cores make the same calls as others, and share their rows of states.
        states, rows_of, rows = array.array("i"), dict[bytes, int](), []
        for start, end in zip(first.tolist(), [*first[1:].tolist(), codes.size], strict=False):
            calls = codes[start:end].tobytes()
            if calls not in rows_of:
                rows_of[calls], core = len(states) // 16, _Core(table.settings.chip)
                for code in codes[start:end].tolist():
                    core.call(code & 31, code >> 5 & 7, code >> 9, bool(code & 256))
                    states.extend(sum(core.done, ()))
            rows.append(rows_of[calls])
        self._states = np.frombuffer(states, np.int32).reshape(-1, 4, 4)
        self._first = first[numbered(starts)]
        self._row = np.array(rows, np.int64)[numbered(starts)] + np.arange(codes.size) - self._first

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
        last = self._last[events]
        number = self._states[self._row[last], table.pipe[events] if on is None else on, pipe]
        known = (number > 0) & (last >= 0) & (table.core[self._syncs[last]] == table.core[events])
        return np.where(known, self._syncs[self._first[last] + number - 1], 0)
