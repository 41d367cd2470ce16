"""Happens-before between cores: what each has learnt of the others through flags, atomics and barriers.

A write releases what its core has completed, and a read that acquires takes that from the write it sees. The
clocks are replayed only to answer a batch of questions, and have lanes only for the accesses asked about.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.arrays import heads, numbered, ranks, tails
from gpuasc.check.accesses import ISSUED, WRITTEN, Accesses, Roles
from gpuasc.check.cells import Cells
from gpuasc.check.clocks import Clock
from gpuasc.check.pipes import PipeOrder
from gpuasc.check.scene import NONE, Scene
from gpuasc.dtypes import Array
from gpuasc.trace import ALL, MTE2, MTE3, Kind, S, V

_ACQUIRES, _RELEASES, _REPLACES, _ONE_PIPE = 1, 2, 4, 8
_CHUNK = 1 << 14


@dataclass(frozen=True)
class Members:
    """Earlier accesses, in groups. Each has completed once its core's work of that `stage` has, up to `position`."""

    event: Array
    stage: Array
    position: Array
    starts: Array  # of each group, and the end of the last


def _rows(*columns: Array) -> Iterator[Any]:
    for first in range(0, len(columns[0]), _CHUNK):
        yield from zip(*(column[first : first + _CHUNK].tolist() for column in columns), strict=True)


class Steps:
    """Every acquire and release in order, each on a channel: a cell of GM, or one round of a barrier."""

    def __init__(self, scene: Scene, roles: Roles, gm: Accesses) -> None:
        gm = gm[roles.acquires[gm.event] | roles.writes[gm.event]]
        cells = Cells(gm.start, gm.end, scene.limit)
        row, channel = cells.entries(
            (cells.count(roles.acquires[gm.event]) > 0) & (cells.count(roles.writes[gm.event]) > 0)
        )
        event = gm.event[row]
        acquires, releases = roles.acquires[event], roles.writes[event]
        what = acquires * _ACQUIRES | releases * _RELEASES | (releases & ~roles.combines[event]) * _REPLACES

        barriers = scene.having(Kind.ARRIVE, Kind.PASS)
        key, passes = ranks(scene.address[barriers]), scene.kind[barriers] == Kind.PASS
        order = np.lexsort((scene.core[barriers], passes, key))
        starts, turn = heads(key[order], passes[order], scene.core[barriers[order]]), np.empty_like(key)
        turn[order] = np.arange(order.size) - np.flatnonzero(starts)[numbered(starts)]
        meeting = cells.edges.size + ranks(key * barriers.size + turn)
        order = np.argsort(meeting, kind="stable")
        one_pipe = np.isin(scene.pipe[barriers], (V, MTE2, MTE3)) & (scene.settings.chip.number != 2201)
        event, channel = np.append(event, barriers[order]), np.append(channel, meeting[order])
        what = np.append(what, np.where(passes, _ACQUIRES | one_pipe * _ONE_PIPE, _RELEASES)[order])

        # An acquire with no release before it, and a release with no acquire after it, do nothing.
        at, run = np.arange(event.size), numbered(heads(channel))
        earlier = np.append(NONE, np.maximum.accumulate(np.where(what & _RELEASES, at, NONE)))[:-1]
        sees = (what & _ACQUIRES != 0) & (earlier >= np.flatnonzero(heads(channel))[run])
        last_seen = np.maximum.accumulate(np.where(sees, at, NONE))[tails(channel)][run]
        what &= ~(~sees * _ACQUIRES | (at >= last_seen) * _RELEASES)
        kept = np.flatnonzero(what & (_ACQUIRES | _RELEASES))
        kept = kept[np.argsort(event[kept], kind="stable")]
        self.event, self.channel, self.what = event[kept], channel[kept], what[kept]
        self.source = np.where(sees, event[earlier], NONE)[kept]  # the latest release that an acquire sees


class CoreOrder:
    def __init__(self, scene: Scene, roles: Roles, gm: Accesses, pipes: PipeOrder) -> None:
        self._scene, self._roles, self._gm, self._pipes = scene, roles, gm, pipes

    @functools.cached_property
    def steps(self) -> Steps:
        return Steps(self._scene, self._roles, self._gm)

    def horizon(self, events: Array) -> Array:
        """For each event, a position in the trace past which its core knows nothing of the others."""
        scene, steps = self._scene, self.steps
        order = np.argsort(scene.when(steps.event))
        times, span = scene.when(steps.event[order]), scene.count + 1
        reach = np.append(
            NONE, np.maximum.accumulate(scene.core[steps.event[order]] * span + steps.source[order])
        )
        known: Array = reach[times.searchsorted(scene.when(events), "right")] - scene.core[events] * span
        return np.maximum(known, NONE)

    def unordered(self, members: Members, groups: Array, points: Array) -> Array:
        """For each group and point: a member, on another core, that does not happen before that event; or NONE."""
        core, last = self._scene.core, members.starts[groups + 1] - 1
        owner = core[members.event]
        found = np.where(owner[last] != core[points], last, NONE)
        if groups.size == 0:
            return found
        others = np.maximum.accumulate(heads(owner) * np.arange(owner.size))[last] - 1
        found = np.where((found == NONE) & (others >= members.starts[groups]), others, found)
        # Only a core that has heard from the others since then can be ordered after that member.
        asked = np.flatnonzero((found != NONE) & (self.horizon(points) >= members.event[found]))
        if asked.size:
            found[asked] = _Replay(self._scene, self.steps, self._pipes, members).answer(
                groups[asked], points[asked], self._roles.takes[points[asked]]
            )
        return found


class _Replay:
    """A lane is one stage of one core's work, and a clock's value in it counts the members that are covered.

    A release has also landed itself for whoever sees it, so a core's releases at one address are a lane too.
    """

    def __init__(self, scene: Scene, steps: Steps, pipes: PipeOrder, members: Members) -> None:
        self._scene, self._steps, self._pipes, self._members = scene, steps, pipes, members
        self._span, self._owner = scene.count + 1, scene.core[members.event]
        releases = np.isin(members.event, steps.event[steps.what & _RELEASES != 0])
        places = ranks(scene.address[np.append(members.event, steps.event)])
        own = ranks(places * self._span + np.append(self._owner, scene.core[steps.event])) + 4 * self._span
        self._own_lanes, by_stage = own[members.event.size :], self._owner * 4 + members.stage
        itself = np.where(releases, own[: members.event.size] * self._span + members.event, NONE)
        keys = [by_stage * self._span + members.position]
        keys.append(np.where(releases, itself, keys[0]))
        self._keys, found = np.unique(np.concatenate(keys), return_inverse=True)
        self._lane_of = numbered(heads(self._keys // self._span))
        self._lanes, self._needs = self._lane_of[found].reshape(2, -1), found.reshape(2, -1) + 1
        self._zero = Clock.zero(int(self._lane_of[-1]) + 1)
        self._probes: dict[int, tuple[Clock, list[tuple[int, int]]]] = {}

    def _covered(self) -> Array:
        """For each step and each of its core's five lanes: how many keys lie below what it releases; 0 if none is."""
        scene, pipes, chosen = self._scene, self._pipes, np.flatnonzero(self._steps.what & _RELEASES)
        chosen = chosen[
            np.argsort(scene.when(self._steps.event[chosen]))
        ]  # searching in order is much quicker
        event = self._steps.event[chosen]
        pipe, arrives = scene.pipe[event], scene.kind[event] == Kind.ARRIVE
        on = np.where(pipe == ALL, S, pipe)
        covered = np.zeros((self._steps.event.size, 5), np.int32)
        for stage in range(5):
            lane = self._own_lanes[chosen] if stage == 4 else scene.core[event] * 4 + stage
            bound = event + 1
            if stage == WRITTEN:
                bound = np.maximum(pipes.completed(event, S, on), pipes.completed(event, S, S))
            elif stage in (MTE2, MTE3):
                bound = np.where(arrives & (pipe == stage), event, pipes.completed(event, stage, on))
            if stage != ISSUED:
                bound = np.where(arrives & (pipe == ALL), event, bound) * (~arrives | (stage != 4))
            count = self._keys.searchsorted(lane * self._span + bound)
            covered[chosen, stage] = count * (self._keys[count - 1] // self._span == lane)
        return covered

    def _passes(self, events: Array) -> Array:
        """For each event and each pipe, the last barrier that held only that pipe and has reached the event."""
        scene, steps = self._scene, self._steps
        found = np.full((events.size, 3), NONE, np.int32)
        for column, pipe in enumerate((V, MTE2, MTE3)):
            held = np.flatnonzero((steps.what & _ONE_PIPE != 0) & (scene.pipe[steps.event] == pipe))
            if held.size:
                held = held[np.argsort(scene.when(steps.event[held]))]
                on = np.where(scene.pipe[events] == ALL, pipe, scene.pipe[events])
                bound = np.where(on == pipe, events, self._pipes.completed(events, pipe, on))
                last = held[
                    scene.when(steps.event[held]).searchsorted(scene.core[events] * self._span + bound) - 1
                ]
                mine = (scene.core[steps.event[last]] == scene.core[events]) & (steps.event[last] < bound)
                found[:, column] = np.where(mine, last, NONE)
        return found

    def answer(self, groups: Array, points: Array, inclusive: Array) -> Array:
        scene, steps, zero = self._scene, self._steps, self._zero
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
        lane_of = np.append(NONE, self._lane_of).item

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
                scene.core[steps.event],
                scene.pipe[steps.event],
                steps.channel,
                steps.what,
                self._covered(),
                self._passes(steps.event),
            )
        )
        done, found = 0, []
        for group, asker, until, asker_passes in _rows(groups, scene.core[points], due, self._passes(points)):
            while done < until:
                step, (core, pipe, channel, what, covered, passes) = next(pending)
                done, clock = step + 1, channels.get(channel, zero)
                if what & _ONE_PIPE:
                    passed[step] = pipes[core, pipe] = join(clock, pipes.get((core, pipe), zero))
                elif what & _ACQUIRES:
                    clock = cores[core] = join(clock, cores.get(core, zero))
                if what & _RELEASES:
                    clock = join(zero if what & _REPLACES else clock, known(core, passes))
                    channels[channel] = clock.raised(covered, lane_of)
            found.append(self._uncovered(group, known(asker, asker_passes), asker))
        answers = np.empty(order.size, np.int64)
        answers[order] = found
        return answers

    def _uncovered(self, group: int, clock: Clock, asker: int) -> int:
        """Many cores ask the same of a large group with the same clock, so the answer for two of them is kept."""
        first, end = self._members.starts.item(group), self._members.starts.item(group + 1)
        lanes, needs, owner = self._lanes, self._needs, self._owner
        if end - first <= 8 + (len(clock.leaves) << clock.shift) // 4096:
            for at in range(first, end):
                late = clock[lanes.item(0, at)] < needs.item(0, at) and clock[lanes.item(1, at)] < needs.item(
                    1, at
                )
                if late and owner.item(at) != asker:
                    return at
            return NONE
        if group not in self._probes or self._probes[group][0] is not clock:
            flat = np.concatenate(clock.leaves)
            missing = first + np.flatnonzero((flat[lanes[:, first:end]] < needs[:, first:end]).all(0))
            two = missing[heads(owner[missing])][:2]
            self._probes[group] = clock, list(zip(two.tolist(), owner[two].tolist(), strict=True))
        return next((at for at, core in self._probes[group][1] if core != asker), NONE)
