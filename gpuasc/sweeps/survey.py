"""Chooses a sweep's sizes by asking the operator's tiling, which is cheap, where its launch changes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from gpuasc.errors import UsageError
from gpuasc.operators.errors import HostFailed, TilingRefused
from gpuasc.operators.plan import Plan
from gpuasc.sweeps import search
from gpuasc.sweeps.search import Launch, Point, Ranges

FAILED = Launch(key=-1, blocks=0)  # the host code crashed or hung, which a trial will make a finding


class OutOfTime(Exception):
    pass


class Survey:
    def __init__(self, ranges: Ranges, plan_at: Callable[[Point], Plan]) -> None:
        """`plan_at` may raise OutOfTime. What has been chosen by then stays chosen."""
        self._ranges, self._plan_at = ranges, plan_at
        self.launches: dict[Point, Launch | None] = {}  # of every point that was asked about
        self.refusals: dict[Point, UsageError] = {}
        self.plans: dict[int, Plan] = {}  # one for each key
        self.urgent: set[Point] = set(search.corners(ranges))  # the ends, and the changes of key
        self.others: set[Point] = set()
        self.capped: list[str] = []  # what changed more often than was followed

    def ask(self, point: Point) -> Launch | None:
        if point not in self.launches:
            try:
                plan = self._plan_at(point)
                self.plans.setdefault(plan.tiling_key, plan)
                self.launches[point] = Launch(plan.tiling_key, plan.blocks)
            except TilingRefused as refusal:
                self.launches[point], self.refusals[point] = None, refusal
            except HostFailed:
                self.launches[point] = FAILED
        return self.launches[point]

    def choose(self, cores: int, seed: int) -> None:
        lines = search.lines(self._ranges, cores)
        self.others.update(*lines, search.scattered(self._ranges, seed))
        for point in sorted(self.urgent) + sorted(self.others, key=search.smallness):
            self.ask(point)
        for sides in self._changes(lines, "key", lambda launch: launch and launch.key):
            self.urgent.update(sides)
        for below, above in self._changes(lines, "block count", lambda launch: launch):
            # The first size of a block count often divides evenly. The next one leaves a remainder.
            after = tuple(2 * high - low for low, high in zip(below, above, strict=True))
            self.others.update(
                [below, above, after] if all(map(range.__contains__, self._ranges, after)) else [below, above]
            )

    def _changes(
        self, lines: list[list[Point]], what: str, aspect: Callable[[Launch | None], object]
    ) -> Iterator[tuple[Point, Point]]:
        """The lines take turns, so that each gets its share of the limit."""
        each = [search.changes(line, self._ranges, self.ask, aspect) for line in lines]
        found = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*each)))
        yield from itertools.islice(found, search.MOST_CHANGES)
        if next(found, None):
            self.capped.append(what)

    def first_of_each_key(self) -> list[Point]:
        """The smallest known point of each key, which is chosen too."""
        firsts: dict[int, Point] = {}
        for point in sorted(self.launches, key=search.smallness):
            if launch := self.launches[point]:
                firsts.setdefault(launch.key, point)
        self.urgent.update(firsts.values())
        return list(firsts.values())
