"""The benchmark's cells for the checker: its time against the unchecked run and against less work, and its memory."""

from __future__ import annotations

import multiprocessing
import re
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.bench.timing import TARGET_LANES, Baseline, Trial, seconds
from gpuasc.device.device import Device
from gpuasc.stress import kernels

# Each kernel, and the accesses that a core makes in one round.
_KERNELS = {
    "check_atomics": (kernels.count_in_bins, 1),
    "check_signals": (kernels.fill_by_ticket, 4),
    "check_copies": (kernels.add_rows, 2),
    "check_counter": (kernels.fill_by_ticket, 4),
}
CHECKS = tuple(_KERNELS)
CROWD = 4096  # the cores of check_counter, which has one round
_CORES = 64
_SLOWDOWN, _SECONDS = 20, 10.0  # a check may take whichever is more


class _Work:
    def __init__(self, dev: Device, name: str, cores: int, rounds: int) -> None:
        self._dev, (self._kernel, per_round) = dev, _KERNELS[name]
        self._cores, self._rounds = cores, rounds
        self.accesses = cores * rounds * per_round

    def run(self) -> None:
        dev, slots = self._dev, self._cores * self._rounds
        buffers = (
            dev.zeros(1024, np.int32),
            dev.array(np.ones(slots + 8, np.int32)),
            dev.zeros(slots, np.int32),
        )
        self._kernel[self._cores](*buffers, self._rounds)

    def check(self) -> str | None:
        """The kernels are correct, so any finding is a problem; and so is an access that went unseen."""
        with self._dev.check() as report:
            self.run()
        if report.verdict != "pass" or report.findings:
            return str(report)
        if report.accesses != self.accesses:
            return f"{report.accesses:,} accesses were checked, of {self.accesses:,}"
        return None


def in_new_process(measure: Callable[..., int], dev: Device, *work: Any) -> int | None:
    """The bytes that `measure` reports, given a device's backend, arch and seed, and then `work`. Linux only."""
    if sys.platform != "linux":
        return None
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, dev.backend, dev.arch, dev.seed, *work).result()


def peak_bytes() -> int:
    """The peak resident memory of this process. getrusage would count the peak of its parent too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


def _check_alone(backend: str, arch: str, seed: int, name: str, cores: int, rounds: int) -> int:
    _Work(Device(backend, arch, seed), name, cores, rounds).check()
    return peak_bytes()


def check_trial(dev: Device, name: str, accesses: int) -> Trial:
    if name == "check_counter":
        cores, rounds = CROWD, 1
        less, target = _Work(dev, name, cores // 8, 1), 0.5  # a quadratic cost would give 0.125
        label = "an eighth of the cores, per access"
    else:
        cores, rounds = _CORES, max(1, min(accesses, TARGET_LANES) // _CORES // _KERNELS[name][1])
        less, target = _Work(dev, name, cores, max(1, rounds // 10)), 0.67  # 15 times as long at the most
        label = "a tenth as many, per access"
    work = _Work(dev, name, cores, rounds)
    problem = work.check()
    budget = max(_SECONDS, _SLOWDOWN * min(seconds(dev, work.run) for _ in range(2)))
    baselines = [
        Baseline("the unchecked run", work.run, None),
        Baseline(f"{_SLOWDOWN} times that, or {_SECONDS:g} s", budget, 1.0, at_any_size=True),
        Baseline(label, less.check, target, work.accesses / less.accesses, at_any_size=cores == CROWD),
    ]
    peak = None if problem else in_new_process(_check_alone, dev, name, cores, rounds)
    return Trial(dev, cores, work.accesses, work.check, lambda: None, problem, baselines, peak, 3)
