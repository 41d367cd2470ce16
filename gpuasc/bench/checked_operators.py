"""The benchmark's cells for checks of whole operators: their time against NumPy and against less work, and memory."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.bench.checker_cells import in_new_process, peak_bytes
from gpuasc.bench.operator_cells import CORES, OPERATORS, Operator, Work
from gpuasc.bench.thread_cells import THREAD_CELLS, thread_ticket
from gpuasc.bench.timing import Baseline, Trial
from gpuasc.device.device import Device
from gpuasc.source.module import load
from gpuasc.spec.dtypes import Array

_TILE = 64  # floats, as in small_tiles.cpp


def stream(dev: Device, elements: int, cores: int = CORES) -> Work:
    """Adds 1 to floats, in tiles of 256 bytes."""
    x = np.random.default_rng(dev.seed).random(max(1, elements // _TILE) * _TILE, np.float32)

    def with_arrays(xp: Any, x: Array) -> Any:
        return xp.add(x, 1)

    y, kernel = dev.zeros(x.size, np.float32), load(Path(__file__).with_name("small_tiles.cpp")).add_one
    return Work(functools.partial(kernel[cores], dev.array(x), y, x.size), y, x + 1, 0, (x,), with_arrays)


def _with_target(name: str, target: float) -> Operator:
    return Operator(OPERATORS[name].prepare, OPERATORS[name].elements, target)


CHECKED_OPERATORS = {
    "check_row_scatter": _with_target("row_scatter", 0.1),
    "check_norm": _with_target("norm", 0.1),
    "check_scalar_histogram": _with_target("scalar_histogram", 0.005),
    "check_stream": Operator(stream, 25_000_000, None),
    "check_threads": Operator(thread_ticket, THREAD_CELLS["thread_ticket"], None),
}
_SECONDS = {"check_threads": 60.0}  # that a check of the usual size may take


def _check(dev: Device, work: Work) -> str | None:
    """The operators are correct, so any verdict but `pass` is a problem."""
    with dev.check() as report:
        work.run()
    return None if report.verdict == "pass" else str(report)


def _growth(backend: str, arch: str, seed: int, name: str, elements: int) -> int:
    """How far one check raises the memory of its process, beyond the buffers and the inputs."""
    dev = Device(backend, arch, seed)
    work = CHECKED_OPERATORS[name].prepare(dev, elements)
    Path("/proc/self/clear_refs").write_text("5")  # which forgets the peak so far
    before = peak_bytes()
    _check(dev, work)
    return peak_bytes() - before


def checked_operator_trial(dev: Device, name: str, elements: int) -> Trial:
    operator = CHECKED_OPERATORS[name]
    work, tenth = operator.prepare(dev, elements), operator.prepare(dev, max(1, elements // 10))
    problem = _check(dev, work) or work.problem()
    full_size = elements >= operator.elements
    same_job = functools.partial(work.with_arrays, np, *work.inputs)
    less = functools.partial(_check, dev, tenth)
    baselines = [
        Baseline("NumPy, same job", same_job, operator.target if full_size else None, 1, True),
        Baseline("a tenth as many, per element", less, 0.67 if full_size else None, 10, True),
    ]
    if name in _SECONDS:
        budget = _SECONDS[name]
        baselines.append(Baseline(f"a budget of {budget:g} s", budget, 1.0 if full_size else None, 1, True))
    peak = None if problem else in_new_process(_growth, dev, name, elements)
    check = functools.partial(_check, dev, work)
    return Trial(dev, CORES, elements, check, lambda: work.output.write(0), problem, baselines, peak, 3)
