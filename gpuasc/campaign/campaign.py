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
from typing import Any

from gpuasc.campaign.journal import Journal, Reader
from gpuasc.campaign.pool import check_pool_options, open_pool
from gpuasc.campaign.result import Result, build
from gpuasc.campaign.runner import WorkersLost
from gpuasc.campaign.targets import Subject, recorded_subject
from gpuasc.errors import BackendUnavailable, UsageError

_USUAL_SEEDS = 100


@dataclass(frozen=True)
class Plan:
    first_seed: int = 0
    seeds: int | None = None
    duration: float | None = None  # seconds after which no seed starts
    jobs: int | None = None
    scheduler: str | None = None
    out: str | None = None

    def __post_init__(self) -> None:
        check_pool_options(self.jobs, self.scheduler)

    @property
    def count(self) -> int | None:
        return self.seeds or (None if self.duration else _USUAL_SEEDS)


@dataclass
class Outcome:
    example: Result  # its lowest seed, whatever the order of arrival; from this build if there is one
    seeds: list[int] = field(default_factory=list)
    schedules: Counter[str] = field(default_factory=Counter)


class Campaign:
    def __init__(self, subject: Subject, plan: Plan, identity: dict[str, Any] | None = None) -> None:
        if sys.platform != "linux":
            raise BackendUnavailable("campaigns need Linux")
        self.subject, self.plan = subject, plan
        self.identity = subject.identity() if identity is None else identity
        self._outcomes: dict[str, Outcome] = {}
        self._done: set[int] = set()
        self.machines: Counter[tuple[str, str]] = Counter()  # runs for each backend and hardware
        self.archs: set[str] = set()
        self.other_builds: dict[str, list[int]] = {}  # the seeds that each ran, which may not replay now
        self.failures = self.resumed = 0
        self.seconds = 0.0
        self.interrupted = False
        self.breakdown: str | None = None  # why the workers could not go on, if so
        self.repeats: bool | None = None  # whether a seed gave its outcome again, if that was tried
        self.repeated_seed: int | None = None

    @classmethod
    def recorded(cls, path: str) -> Campaign:
        """What a journal holds, whatever has become of the program. Nothing is run or written."""
        try:
            with open(path, "rb") as file:
                reader = Reader(file, path, "--show")
                campaign = cls(recorded_subject(reader.campaign), Plan(), reader.campaign)
                for result in reader.results():
                    campaign._count(result)
        except OSError as error:
            raise UsageError(f"--show: cannot read {path}: {error.strerror}") from None
        except (KeyError, TypeError):
            raise UsageError(f"--show: the first line of {path} is damaged") from None
        campaign.resumed = campaign.runs
        return campaign

    @property
    def runs(self) -> int:
        return len(self._done)

    @property
    def passed(self) -> bool:
        return self.runs > 0 and not self.failures and not self.interrupted and not self.breakdown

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
        """Ctrl-C or the loss of the workers ends it early, with what has finished still counted."""
        start = time.monotonic()
        try:
            with contextlib.ExitStack() as stack:
                self._run(stack, arrived, say)
        except KeyboardInterrupt:
            self.interrupted = True
        except WorkersLost as error:
            self.breakdown = error.message
        self.seconds = time.monotonic() - start

    def _run(
        self, stack: contextlib.ExitStack, arrived: Callable[[Result], None], say: Callable[[str], None]
    ) -> None:
        journal = None
        if self.plan.out is not None:
            if os.path.abspath(self.plan.out) in self.subject.files:
                raise UsageError(f"--out: {self.plan.out} is one of the program's own files")
            journal = stack.enter_context(contextlib.closing(Journal(self.plan.out, self.identity)))
            for result in journal.read():
                if 0 <= result.seed - self.plan.first_seed < (self.plan.count or math.inf):
                    self._count(result)
            self.resumed = self.runs
        if self.runs == self.plan.count:
            return
        pool = open_pool(self.subject, self.plan.jobs, self.plan.scheduler, say, self.plan.duration)
        stack.callback(pool.close)
        for result in pool.run(self._seeds()):
            if journal:
                journal.add(result)
            self._count(result)
            arrived(result)
        replayable = [outcome.example for outcome in self.outcomes() if outcome.example.build == build()]
        if len(self._outcomes) > 1 and self.is_seeded and replayable:
            self.repeated_seed = replayable[0].seed
            for again in pool.run(iter([self.repeated_seed])):
                self.repeats = again.digest == replayable[0].digest

    def _seeds(self) -> Iterator[int]:
        plan = self.plan
        deadline = time.monotonic() + (plan.duration or math.inf)
        for seed in itertools.islice(itertools.count(plan.first_seed), plan.count):
            if seed not in self._done:
                yield seed
                if time.monotonic() >= deadline:
                    return

    def _count(self, result: Result) -> None:
        if result.seed in self._done:
            return
        self._done.add(result.seed)
        outcome = self._outcomes.setdefault(result.digest, Outcome(result))
        if (result.build != build(), result.seed) < (outcome.example.build != build(), outcome.example.seed):
            outcome.example = result
        outcome.seeds.append(result.seed)
        outcome.schedules[result.schedule] += 1
        self.machines[result.backend, result.hardware] += 1
        self.archs.add(result.arch)
        if result.build != build():
            self.other_builds.setdefault(result.build, []).append(result.seed)
        self.failures += result.status != 0
