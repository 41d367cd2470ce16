"""The built-in cases under one seed: each case on a fresh device, judged exactly, beside a control that must fail."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.device.device import Device, settings_of
from gpuasc.errors import UsageError
from gpuasc.spec.chips import Chip
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case, Job, all_cases
from gpuasc.stress.kernels import racy_increment
from gpuasc.stress.selection import Selection
from gpuasc.stress.thread_cases import ThreadCase, run_thread_case, thread_cases, why_no_threads
from gpuasc.stress.workloads import Workload, all_workloads

_MOST_CORES = 1 << 24  # the oracle needs about 200 bytes for each update
_CONTROL_CORES = 4096  # with a few cores, a race may well go right


def check_size(chip: Chip, cores: int) -> None:
    chip.check_cores(cores)
    if cores > _MOST_CORES:
        raise UsageError(f"results can be checked for at most {_MOST_CORES:,} cores, not {cores:,}")


def flags(options: dict[str, Any]) -> list[str]:
    """Options as the command line takes them. A tuple repeats its flag."""
    return [
        f"--{name}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, tuple) else [given])
        if value is not None
    ]


@dataclass(frozen=True)
class Outcome:
    case: Case | Workload
    cores: int
    updates: int  # that the oracle followed one by one; 0 for a workload
    problem: str | None
    rerun: str


@dataclass(frozen=True)
class Control:
    """What a counter reached when each core added 1 to it."""

    cores: int
    atomic: int
    plain: int
    caught: bool  # the oracle rejected the plain count

    @property
    def passed(self) -> bool:
        return self.caught and self.atomic == self.cores


class Matrix:
    """Each case gets a device of its own, so that it runs the same alone as among the others."""

    def __init__(self, options: dict[str, Any], cores: int, selection: Selection) -> None:
        self.device = Device(**options)
        self._options = {name: value for name, value in options.items() if value is not None}
        self._options["backend"] = self.device.backend
        self._cores = cores
        chip = settings_of(self.device).chip
        check_size(chip, cores)
        self.cases: list[Case | Workload] = [*selection.cases([*all_cases(chip), *thread_cases(chip)])]
        self.cases += selection.workloads(all_workloads(chip))
        self.left_out: str | None = None  # which of the selected cases cannot run here, and why
        others = [case for case in self.cases if not isinstance(case, ThreadCase)]
        if others != self.cases and (reason := why_no_threads(self.device)):
            if not others:
                raise UsageError(f"these options select only atomics of threads: {reason}")
            self.left_out = f"{len(self.cases) - len(others)} cases of threads, because {reason}"
            self.cases = others

    def run(self, case: Case | Workload) -> Outcome:
        dev = Device(**self._options)
        rerun = self.command(**{name: value for name, value in case.fields().items() if name != "form"})
        if isinstance(case, Workload):
            cores = case.cores(self._cores)
            return Outcome(case, cores, 0, case.judge(dev, cores), rerun)
        if isinstance(case, ThreadCase):
            lanes, problem = run_thread_case(dev, case, self._cores)
            return Outcome(case, lanes, lanes, problem, rerun)
        job = Job(case, self._cores, dev.seed, tile_length=min(37, max(1, 2**22 // self._cores)))
        gm, call = job.prepare(dev)
        return Outcome(case, self._cores, job.updates.index.size, job.judge(gm, call()), rerun)

    def control(self) -> Control:
        """Runs the case that must lose updates.

        Its order is always random: under priorities most cores run undisturbed, and little or nothing is lost.
        """
        dev, cores = Device(**{**self._options, "schedule": "random"}), _CONTROL_CORES
        updates = oracle.Updates(
            "add", np.zeros(1, np.int32), np.zeros(cores, np.int64), np.ones(cores, np.int32)
        )
        atomic, plain = dev.array(updates.initial), dev.array(updates.initial)
        dev.store(atomic, updates.index, updates.value, "add")
        racy_increment[cores](plain)
        caught = oracle.judge_final(updates, plain.numpy()) is not None
        return Control(cores, int(atomic.numpy()[0]), int(plain.numpy()[0]), caught)

    def command(self, **filters: str) -> str:
        return shlex.join(["gpuasc", "stress", *flags({**self._options, "cores": self._cores, **filters})])
