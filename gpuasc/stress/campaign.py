"""A stress run: each case on a fresh device, judged exactly, beside a control that must fail."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

import numpy as np

from gpuasc.chips import chip_named
from gpuasc.device import Device
from gpuasc.errors import UsageError
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case, Job, all_cases
from gpuasc.stress.selection import Selection

MOST_CORES = 1 << 24  # the oracle needs about 200 bytes for each update
_CONTROL_CORES = 4096  # with a few cores, a race may well go right


@dataclass(frozen=True)
class Outcome:
    case: Case
    updates: int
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


class Campaign:
    def __init__(self, backend: str, arch: str, seed: int, cores: int, selection: Selection) -> None:
        self.device = Device(backend, arch, seed)
        self.cores = cores
        chip = chip_named(arch)
        chip.check_cores(cores)
        if cores > MOST_CORES:
            raise UsageError(f"stress checks at most {MOST_CORES:,} cores, not {cores:,}")
        self.cases = selection.pick(all_cases(chip))

    def run(self, case: Case) -> Outcome:
        dev = self._fresh_device()
        job = Job(case, self.cores, dev.seed, tile_length=min(37, max(1, 2**22 // self.cores)))
        gm, call = job.prepare(dev)
        problem = job.judge(gm, call())
        rerun = self.command(op=case.op, dtype=case.dtype, contention=case.contention)
        return Outcome(case, job.updates.index.size, problem, rerun)

    def control(self) -> Control:
        dev, cores = self._fresh_device(), max(self.cores, _CONTROL_CORES)
        updates = oracle.Updates(
            "add", np.zeros(1, np.int32), np.zeros(cores, np.int64), np.ones(cores, np.int32)
        )
        atomic, plain = dev.array(updates.initial), dev.array(updates.initial)
        dev.store(atomic, updates.index, updates.value, "add")
        dev._backend.racy_add(plain._for_writing(), cores)
        caught = oracle.judge_final(updates, plain.numpy()) is not None
        return Control(cores, int(atomic.numpy()[0]), int(plain.numpy()[0]), caught)

    def command(self, **filters: object) -> str:
        dev = self.device
        options = {"backend": dev.backend, "arch": dev.arch, "seed": dev.seed, "cores": self.cores, **filters}
        return shlex.join(["gpuasc", "stress", *(f"--{name}={value}" for name, value in options.items())])

    def _fresh_device(self) -> Device:
        """So that a case runs the same alone as among the others."""
        return Device(self.device.backend, self.device.arch, self.device.seed)
