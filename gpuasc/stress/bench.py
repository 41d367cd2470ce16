"""Benchmarks: verified first, then timed in turns with their baselines."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gpuasc.chips import chip_named
from gpuasc.device import Device
from gpuasc.errors import Error, UsageError
from gpuasc.stress.baselines import YARDSTICKS, Baseline
from gpuasc.stress.campaign import MOST_CORES
from gpuasc.stress.cases import Case, Job, all_cases
from gpuasc.stress.names import BENCH_CONTENTIONS
from gpuasc.stress.selection import Selection

TARGET_LANES = 1 << 20  # the size at which targets apply
TILE_LENGTH = 1024
_PROBE_LANES = 1 << 14
_LONGEST_CALL = 2.0  # seconds; a cell whose probe predicts more is shrunk
_SAMPLING_TIME, _FEWEST_SAMPLES, _MOST_SAMPLES = 0.1, 5, 50

# Without options: each op once, and the cases that have a target or a slow path of their own.
_USUAL_DTYPES = {
    "old": {
        "add": "int32 int64 float32", "sub": "int32", "min": "int32", "max": "float32", "exch": "int32",
        "cas": "int32", "and": "int32", "or": "int32", "xor": "int32", "inc": "uint32", "dec": "uint64",
    },
    "final": {"add": "int32 float32"},
    "tile": {"add": "int32 float32 float16", "max": "float32"},
}  # fmt: skip


class WrongResult(Error):
    """The backend computed something wrong, so its speed means nothing."""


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
    case: Case
    cores: int
    lanes: int  # elements updated
    median_s: float
    spread: float  # interquartile range over the median
    samples: int
    ratios: list[Ratio]


def _seconds(dev: Device, call: Callable[[], object]) -> float:
    dev.synchronize()
    start = time.perf_counter()
    call()
    dev.synchronize()
    return time.perf_counter() - start


class Bench:
    def __init__(self, dev: Device, sizes: Sequence[int], selection: Selection, everything: bool) -> None:
        self.device = dev
        self._yardsticks = YARDSTICKS[dev.backend](dev)
        chip = chip_named(dev.arch)
        sizes = sizes or (4096, min(TARGET_LANES, chip.max_cores))
        chip.check_cores(max(sizes))
        if max(sizes) > MOST_CORES:
            raise UsageError(f"bench verifies at most {MOST_CORES:,} cores, not {max(sizes):,}")
        cases = selection.pick(all_cases(chip, BENCH_CONTENTIONS))
        if not (everything or selection.op or selection.dtype):
            cases = [c for c in cases if str(c.dtype) in _USUAL_DTYPES[c.form].get(c.op, "").split()]
        if not (everything or selection.contention):
            cases = [case for case in cases if case.contention != "skewed"]
        cases.sort(key=lambda case: (case.form == "tile", case.op, str(case.dtype), case.form))
        self.plan = [(case, size) for size in sizes for case in cases]

    def measure(self, case: Case, lanes: int) -> Cell:
        dev = self.device
        if lanes > _PROBE_LANES:
            _, call = self._job(case, _PROBE_LANES).prepare(dev, self._yardsticks.place)
            probe = min(_seconds(dev, call), _seconds(dev, call))
            lanes = min(lanes, _PROBE_LANES * max(1, int(_LONGEST_CALL / probe)))
        job = self._job(case, lanes)
        gm, call = job.prepare(dev, self._yardsticks.place)
        initial = dev.array(gm)
        if problem := job.judge(gm, call()):
            raise WrongResult(f"{case} is wrong on {dev.backend}, so it was not timed: {problem}")
        baselines = list(self._yardsticks.baselines(job))
        return self._time(
            case, job.starts.size, job.updates.index.size, call, lambda: gm.write(initial), baselines
        )

    def _job(self, case: Case, lanes: int) -> Job:
        cores = max(1, lanes // TILE_LENGTH) if case.form == "tile" else lanes
        return Job(case, cores, self.device.seed, TILE_LENGTH, guard=0)

    def _time(
        self,
        case: Case,
        cores: int,
        lanes: int,
        call: Callable[[], object],
        reset: Callable[[], None],
        baselines: list[Baseline],
    ) -> Cell:
        calls = [call, *(baseline.call for baseline in baselines)]
        for baseline in baselines:
            baseline.call()
        rows: list[list[float]] = []
        while len(rows) < _FEWEST_SAMPLES or (len(rows) < _MOST_SAMPLES and np.sum(rows) < _SAMPLING_TIME):
            reset()  # or a second max would find nothing to change, and a second cas would fail
            rows.append([_seconds(self.device, each) for each in calls])
        low, (median, *others), high = np.percentile(rows, [25, 50, 75], axis=0).tolist()
        ratios = [
            Ratio(b.name, theirs, b.weight * theirs / median, b.target if lanes == TARGET_LANES else None)
            for b, theirs in zip(baselines, others, strict=True)
        ]
        return Cell(case, cores, lanes, median, (high[0] - low[0]) / median, len(rows), ratios)
