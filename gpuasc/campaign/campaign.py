"""Many seeds of one subject, and the distinct outcomes that they give."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from gpuasc.campaign.journal import Journal
from gpuasc.campaign.result import Result, build
from gpuasc.campaign.runner import LocalPool
from gpuasc.campaign.targets import Subject
from gpuasc.errors import BackendUnavailable, UsageError

_USUAL_SEEDS = 100


class Pool(Protocol):
    def run(self, seeds: Iterator[int]) -> Iterator[Result]: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Plan:
    first_seed: int = 0
    seeds: int | None = None
    duration: float | None = None  # seconds after which no seed starts
    jobs: int | None = None
    scheduler: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        if self.scheduler is not None and self.jobs is not None:
            raise UsageError("--jobs is for this machine; with --scheduler, each worker is one job")
        if self.scheduler == "":
            raise UsageError("--scheduler needs an address, such as tcp://10.0.0.1:8786")

    @property
    def count(self) -> int | None:
        return self.seeds or (None if self.duration else _USUAL_SEEDS)


@dataclass
class Outcome:
    example: Result  # that of its lowest seed, whatever the order of arrival
    seeds: list[int] = field(default_factory=list)
    schedules: Counter[str] = field(default_factory=Counter)


class Campaign:
    def __init__(self, subject: Subject, plan: Plan) -> None:
        if sys.platform != "linux":
            raise BackendUnavailable("campaigns need Linux")
        self.subject, self.plan = subject, plan
        self._identity = {**subject.identity(), "gpuasc": build()}
        self._outcomes: dict[str, Outcome] = {}
        self._done: set[int] = set()
        self.machines: Counter[tuple[str, str]] = Counter()  # runs for each backend and hardware
        self.failures = self.resumed = 0
        self.seconds = 0.0
        self.interrupted = False
        self.repeats: bool | None = None  # whether a seed gave its outcome again, if that was tried

    @property
    def runs(self) -> int:
        return len(self._done)

    @property
    def passed(self) -> bool:
        return self.runs > 0 and not self.failures and not self.interrupted

    @property
    def is_seeded(self) -> bool:
        """Whether the seed fixes the order. On a GPU or on threads, it cannot."""
        return not self.subject.options["threads"] and all(backend != "cuda" for backend, _ in self.machines)

    def outcomes(self) -> list[Outcome]:
        """Failures first, and then the commonest first."""
        return sorted(
            self._outcomes.values(), key=lambda it: (it.example.status == 0, -len(it.seeds), it.example.seed)
        )

    def run(self, arrived: Callable[[Result], None], say: Callable[[str], None]) -> None:
        """Ctrl-C ends it early, with what has finished still counted."""
        start = time.monotonic()
        try:
            with contextlib.ExitStack() as stack:
                self._run(stack, arrived, say)
        except KeyboardInterrupt:
            self.interrupted = True
        self.seconds = time.monotonic() - start

    def _run(
        self, stack: contextlib.ExitStack, arrived: Callable[[Result], None], say: Callable[[str], None]
    ) -> None:
        journal = None
        if self.plan.out is not None:
            if os.path.abspath(self.plan.out) in self.subject.files:
                raise UsageError(f"--out: {self.plan.out} is one of the program's own files")
            journal = stack.enter_context(contextlib.closing(Journal(self.plan.out, self._identity)))
            for result in journal.read():
                if 0 <= result.seed - self.plan.first_seed < (self.plan.count or math.inf):
                    self._count(result)
            self.resumed = self.runs
        if self.runs == self.plan.count:
            return
        pool = stack.enter_context(contextlib.closing(self._pool(say)))
        for result in pool.run(self._seeds()):
            if journal:
                journal.add(result)
            self._count(result)
            arrived(result)
        if len(self._outcomes) > 1 and self.is_seeded:
            example = self.outcomes()[0].example
            for again in pool.run(iter([example.seed])):
                self.repeats = again.digest == example.digest

    def _seeds(self) -> Iterator[int]:
        plan = self.plan
        deadline = time.monotonic() + (plan.duration or math.inf)
        for seed in itertools.islice(itertools.count(plan.first_seed), plan.count):
            if seed not in self._done:
                yield seed
                if time.monotonic() >= deadline:
                    return

    def _pool(self, say: Callable[[str], None]) -> Pool:
        if self.plan.scheduler is None:
            return LocalPool(self.subject, self.plan.jobs or 1)
        try:
            from gpuasc.campaign.cluster import ClusterPool
        except ImportError as error:
            raise BackendUnavailable(
                f'--scheduler needs Dask: pip install "gpuasc[dask]" ({error})'
            ) from None
        return ClusterPool(self.subject, self.plan.scheduler, say, self.plan.duration)

    def _count(self, result: Result) -> None:
        if result.seed in self._done:
            return
        self._done.add(result.seed)
        outcome = self._outcomes.setdefault(result.digest, Outcome(result))
        if result.seed < outcome.example.seed:
            outcome.example = result
        outcome.seeds.append(result.seed)
        outcome.schedules[result.schedule] += 1
        self.machines[result.backend, result.hardware] += 1
        self.failures += result.status != 0
