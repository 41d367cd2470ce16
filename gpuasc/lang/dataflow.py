"""Where a Python kernel's values go, as far as that tells a signal from data. sites.py describes the IR this way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from typing import Any

# Targets that are not variables: leaving the loop, leaving out the rest of a round, and a branch.
EXIT, SKIP, BRANCH = ("exit",), ("skip",), ("branch",)


@dataclass(frozen=True, eq=False)
class Flow:
    """`code` makes `target` of `sources`, if its `guards` let it run."""

    code: Any
    target: Hashable
    sources: Set[Hashable]
    guards: Set[Hashable]
    always: bool  # in each round of the loop
    address: Set[Hashable] | None = None  # what says where it reads, if it may read memory


class Flows:
    def __init__(self, flows: Iterable[Flow]) -> None:
        self.all = list(flows)
        self._into: defaultdict[Hashable, list[Flow]] = defaultdict(list)
        for flow in self.all:
            self._into[flow.target].append(flow)
        self._advancing: dict[Hashable, bool] = {}

    def _behind(self, targets: Iterable[Hashable], guards: bool) -> set[Hashable]:
        found = set(targets)
        pending = list(found)
        while pending:
            for flow in self._into.get(pending.pop(), ()):
                new = {*flow.sources, *(flow.guards if guards else ())} - found
                found |= new
                pending += new
        return found

    def feeding(self, *targets: Hashable, guards: bool = True) -> list[Flow]:
        return [flow for target in self._behind(targets, guards) for flow in self._into.get(target, ())]

    def advances(self, variables: Iterable[Hashable]) -> bool:
        """Whether these depend on something that every round makes anew of its last value, as it does a counter."""
        return any(map(self._is_counter, self._behind(variables, guards=False)))

    def _is_counter(self, variable: Hashable) -> bool:
        if variable not in self._advancing:
            always = [flow for flow in self._into.get(variable, ()) if flow.always]
            self._advancing[variable] = bool(always) and all(
                variable in self._behind(flow.sources, guards=False) for flow in always
            )
        return self._advancing[variable]

    def polls(self) -> tuple[list[Flow], bool]:
        """The reads of a fixed place that decide whether a loop ends, and whether no counter can end it too."""
        steering = self.feeding(EXIT)
        reads = [flow for flow in steering if flow.address is not None and not self.advances(flow.address)]
        return reads, bool(reads) and not any(self._is_counter(flow.target) for flow in steering)

    def first_looks(self, loop: Flows, polls: list[Flow]) -> list[Flow]:
        """The reads among these that give a loop's variables their first values, from a place that it polls."""
        places = {self.origins(flow.address) for flow in polls if flow.address}
        carried = loop._behind([EXIT], guards=True) - {EXIT, SKIP}
        feeding = self.feeding(*carried, guards=False) if places else []
        return [flow for flow in feeding if flow.address and self.origins(flow.address) in places]

    def origins(self, variables: Iterable[Hashable]) -> frozenset[Hashable]:
        """The variables behind these that nothing here makes."""
        return frozenset(
            variable for variable in self._behind(variables, guards=False) if variable not in self._into
        )
