"""Goes through a launch's signals in order with vector clocks, to learn which accesses each core knows of.

The clocks have entries only for the accesses that are asked about, which keeps them small.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.order.clocks import Clock
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.check.order.steps import ACQUIRES, ONE_PIPE, RELEASES, REPLACES, Steps
from gpuasc.check.roles import ISSUED, WRITTEN
from gpuasc.sorted_groups import heads, numbered, ranks
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import ALL, MTE2, MTE3, Kind, S, V

_CHUNK = 1 << 14


@dataclass(frozen=True)
class Members:
    """Earlier accesses that later ones must come after, in groups.

    A member has completed once its core's work of the given `stage` has, up to the event `position`.
    """

    event: Array
    stage: Array
    position: Array
    starts: Array  # of each group, and the end of the last


def _rows(*columns: Array) -> Iterator[Any]:
    for first in range(0, len(columns[0]), _CHUNK):
        yield from zip(*(column[first : first + _CHUNK].tolist() for column in columns), strict=True)


class Replay:
    """Answers whether an event comes after every member of a group.

    A clock has an entry for each stage of each core's work, which counts the members that are known to have
    completed. A core that sees a signal also knows that the signalling write has landed, so a core's signals at one
    address get an entry of their own.
    """

    def __init__(self, table: EventTable, steps: Steps, pipes: PipeOrder, members: Members) -> None:
        self._table, self._steps, self._pipes, self._members = table, steps, pipes, members
        self._span, self._owner = table.count + 1, table.core[members.event]
        releases = np.isin(members.event, steps.event[steps.what & RELEASES != 0]) & (members.stage != ISSUED)
        places = ranks(table.address[np.append(members.event, steps.event)])
        own = ranks(places * self._span + np.append(self._owner, table.core[steps.event])) + 4 * self._span
        self._own_entries, by_stage = own[members.event.size :], self._owner * 4 + members.stage
        itself = np.where(releases, own[: members.event.size] * self._span + members.event, NONE)
        keys = [by_stage * self._span + members.position]
        keys.append(np.where(releases, itself, keys[0]))
        self._keys, found = np.unique(np.concatenate(keys), return_inverse=True)
        self._entry_of = numbered(heads(self._keys // self._span))
        self._entries, self._needs = self._entry_of[found].reshape(2, -1), found.reshape(2, -1) + 1
        self._zero = Clock.zero(int(self._entry_of[-1]) + 1)
        self._probes: dict[int, tuple[Clock, list[tuple[int, int]]]] = {}

    def _covered(self) -> Array:
        """What each release tells of its own core: a value for the entries of its four stages and of its address."""
        table, pipes, chosen = self._table, self._pipes, np.flatnonzero(self._steps.what & RELEASES)
        # Searching in order is much quicker.
        chosen = chosen[np.argsort(table.when(self._steps.event[chosen]))]
        event = self._steps.event[chosen]
        pipe, arrives = table.pipe[event], table.kind[event] == Kind.ARRIVE
        on = np.where(pipe == ALL, S, pipe)
        covered = np.zeros((self._steps.event.size, 5), np.int32)
        for stage in range(5):
            entry = self._own_entries[chosen] if stage == 4 else table.core[event] * 4 + stage
            bound = event + 1
            if stage == WRITTEN:
                bound = np.maximum(pipes.completed(event, S, on), pipes.completed(event, S, S))
            elif stage in (MTE2, MTE3):
                bound = np.where(arrives & (pipe == stage), event, pipes.completed(event, stage, on))
            if stage != ISSUED:
                bound = np.where(arrives & (pipe == ALL), event, bound) * (~arrives | (stage != 4))
            count = self._keys.searchsorted(entry * self._span + bound)
            covered[chosen, stage] = count * (self._keys[count - 1] // self._span == entry)
        return covered

    def _passes(self, events: Array) -> Array:
        """For each event and each pipe, the last barrier that held only that pipe and has reached the event."""
        table, steps = self._table, self._steps
        found = np.full((events.size, 3), NONE, np.int32)
        for column, pipe in enumerate((V, MTE2, MTE3)):
            held = np.flatnonzero((steps.what & ONE_PIPE != 0) & (table.pipe[steps.event] == pipe))
            if held.size:
                held = held[np.argsort(table.when(steps.event[held]))]
                on = np.where(table.pipe[events] == ALL, pipe, table.pipe[events])
                bound = np.where(on == pipe, events, self._pipes.completed(events, pipe, on))
                last = held[
                    table.when(steps.event[held]).searchsorted(table.core[events] * self._span + bound) - 1
                ]
                mine = (table.core[steps.event[last]] == table.core[events]) & (steps.event[last] < bound)
                found[:, column] = np.where(mine, last, NONE)
        return found

    def answer(self, groups: Array, points: Array, inclusive: Array) -> Array:
        """For each group and event in `points`: a member on another core that the event does not know of, or NONE.

        Where `inclusive` is set, what the event itself acquires counts too.
        """
        table, steps, zero = self._table, self._steps, self._zero
        order = np.argsort(points + inclusive, kind="stable")
        groups, points, due = (
            groups[order],
            points[order],
            steps.event.searchsorted((points + inclusive)[order]),
        )
        cores: dict[int, Clock] = {}  # what the scalar pipe knows, and so all later work
        pipes: dict[tuple[int, int], Clock] = {}
        passed: dict[int, Clock] = {}  # by step
        channels: dict[int, Clock] = {}
        entry_of = np.append(NONE, self._entry_of).item

        def join(first: Clock, second: Clock) -> Clock:
            return first if second is zero else second if first is zero else first.joined(second)

        def known(core: int, passes: list[int]) -> Clock:
            clock = cores.get(core, zero)
            for step in passes:
                if step != NONE:
                    clock = join(clock, passed[step])
            return clock

        pending = enumerate(
            _rows(
                table.core[steps.event],
                table.pipe[steps.event],
                steps.channel,
                steps.what,
                self._covered(),
                self._passes(steps.event),
            )
        )
        done, found = 0, []
        for group, asker, until, asker_passes in _rows(groups, table.core[points], due, self._passes(points)):
            while done < until:
                step, (core, pipe, channel, what, covered, passes) = next(pending)
                done, clock = step + 1, channels.get(channel, zero)
                if what & ONE_PIPE:
                    passed[step] = pipes[core, pipe] = join(clock, pipes.get((core, pipe), zero))
                elif what & ACQUIRES:
                    clock = cores[core] = join(clock, cores.get(core, zero))
                if what & RELEASES:
                    clock = join(zero if what & REPLACES else clock, known(core, passes))
                    channels[channel] = clock.raised(covered, entry_of)
            found.append(self._uncovered(group, known(asker, asker_passes), asker))
        answers = np.empty(order.size, np.int64)
        answers[order] = found
        return answers

    def _uncovered(self, group: int, clock: Clock, asker: int) -> int:
        """A member of the group that the clock does not know of, on another core than `asker`; or NONE.

        After a barrier, many cores ask about one large group with one clock. Two such members from different cores
        are kept, since one of them is an answer for any asker.
        """
        first, end = self._members.starts.item(group), self._members.starts.item(group + 1)
        entries, needs, owner = self._entries, self._needs, self._owner
        if end - first <= 8 + (len(clock.leaves) << clock.shift) // 4096:
            for at in range(first, end):
                late = clock[entries.item(0, at)] < needs.item(0, at) and clock[
                    entries.item(1, at)
                ] < needs.item(1, at)
                if late and owner.item(at) != asker:
                    return at
            return NONE
        if group not in self._probes or self._probes[group][0] is not clock:
            flat = np.concatenate(clock.leaves)
            missing = first + np.flatnonzero((flat[entries[:, first:end]] < needs[:, first:end]).all(0))
            two = missing[heads(owner[missing])][:2]
            self._probes[group] = clock, list(zip(two.tolist(), owner[two].tolist(), strict=True))
        return next((at for at, core in self._probes[group][1] if core != asker), NONE)
