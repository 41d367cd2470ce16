"""Timing a call in turns with its baselines."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpuasc.device.device import Device
from gpuasc.errors import Error
from gpuasc.stress.cases import Case
from gpuasc.stress.workloads import Workload

TARGET_LANES = 1 << 20  # the size at which targets apply
SMALL_LANES = 4096
_SAMPLING_TIME, _MOST_SAMPLES = 0.2, 50


class WrongResult(Error):
    """The backend computed something wrong, so its speed means nothing."""


@dataclass(frozen=True)
class Baseline:
    name: str
    call: Callable[[], object] | float  # or seconds: a budget, or a time taken earlier
    target: float | None
    weight: float = 1.0  # the cell's work over the baseline's, where they differ
    at_any_size: bool = False  # the target applies


@dataclass(frozen=True)
class Trial:
    """What to time."""

    dev: Device
    cores: int
    lanes: int  # elements updated
    call: Callable[[], object]
    reset: Callable[[], None]  # or a second max would find nothing to change, and a second cas would fail
    problem: str | None  # with the result of a first call
    baselines: list[Baseline]
    peak_bytes: int | None = None
    fewest_samples: int = 5


@dataclass(frozen=True)
class Ratio:
    baseline: str
    baseline_median_s: float
    ratio: float  # above 1, gpuasc is faster
    target: float | None

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio < self.target


@dataclass(frozen=True)
class Cell:
    case: Case | Workload
    cores: int
    lanes: int
    median_s: float
    spread: float  # interquartile range over the median
    samples: int
    ratios: list[Ratio]
    peak_bytes: int | None = None  # of a process that does this alone; measured for the checker

    @property
    def fits(self) -> bool:
        return (self.peak_bytes or 0) <= 1 << 30


def seconds(dev: Device, call: Callable[[], object] | float) -> float:
    if not callable(call):
        return call
    dev.synchronize()
    start = time.perf_counter()
    call()
    dev.synchronize()
    return time.perf_counter() - start


def measure(case: Case | Workload, trial: Trial) -> Cell:
    if trial.problem:
        raise WrongResult(f"{case} is wrong on {trial.dev.backend}, so it was not timed: {trial.problem}")
    for baseline in trial.baselines:
        seconds(trial.dev, baseline.call)
    rows: list[list[float]] = []
    calls, spent = [trial.call, *(baseline.call for baseline in trial.baselines)], 0.0
    while len(rows) < trial.fewest_samples or (len(rows) < _MOST_SAMPLES and spent < _SAMPLING_TIME):
        trial.reset()
        rows.append([seconds(trial.dev, call) for call in calls])
        spent += sum(taken for taken, call in zip(rows[-1], calls, strict=True) if callable(call))
    low, (median, *others), high = np.percentile(rows, [25, 50, 75], axis=0).tolist()
    ratios = []
    for baseline, theirs in zip(trial.baselines, others, strict=True):
        applies = trial.lanes == TARGET_LANES or baseline.at_any_size
        ratios.append(
            Ratio(
                baseline.name, theirs, baseline.weight * theirs / median, baseline.target if applies else None
            )
        )
    return Cell(
        case,
        trial.cores,
        trial.lanes,
        median,
        (high[0] - low[0]) / median,
        len(rows),
        ratios,
        trial.peak_bytes,
    )
