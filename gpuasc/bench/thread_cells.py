"""The benchmark's cells for SIMT threads, with the kernels of threads.cpp."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.bench.operator_cells import CORES, Work
from gpuasc.bench.timing import Baseline, Trial
from gpuasc.device.device import Device
from gpuasc.source.module import Module, load
from gpuasc.spec.dtypes import Array

# The usual size of each, at which its target applies.
THREAD_CELLS = {"thread_scatter": 10_000_000, "thread_ticket": 1 << 20}
BLOCK = 1024
_TABLE = 1 << 16


@functools.cache
def _kernels() -> Module:
    return load(Path(__file__).with_name("threads.cpp"))


def thread_scatter(dev: Device, updates: int, cores: int = CORES) -> Work:
    """A float atomic add to an indexed element, for each update."""
    random = np.random.default_rng(dev.seed)
    index = random.integers(0, _TABLE, updates, np.int32)
    values = random.integers(-8, 9, updates, np.int8).astype(np.float32)

    def with_arrays(xp: Any, index: Array, values: Array) -> Any:
        table = xp.zeros(_TABLE, np.float32)
        xp.add.at(table, index, values)
        return table

    table = dev.zeros(_TABLE, np.float32)
    run = functools.partial(
        _kernels().scatter_add[cores], table, dev.array(index), dev.array(values), updates
    )
    return Work(run, table, with_arrays(np, index, values), 0, (index, values), with_arrays)


def thread_ticket(dev: Device, threads: int) -> Work:
    """A sum with a thread for each value: warp reductions, barriers, and a ticket that finds the last block."""
    values, blocks = np.random.default_rng(dev.seed).integers(0, 100, threads, np.int32), -(-threads // BLOCK)

    def with_arrays(xp: Any, values: Array) -> Any:
        return values.sum()

    totals = dev.zeros(2, np.uint32)
    arguments = totals, dev.empty(blocks, np.int32), dev.array(values), threads
    run = functools.partial(_kernels().sum_by_ticket[blocks, BLOCK], *arguments)
    return Work(run, totals, np.array([blocks, with_arrays(np, values)]), 0, (values,), with_arrays)


def thread_trial(dev: Device, name: str, size: int) -> Trial:
    usual = size == THREAD_CELLS[name]
    if name == "thread_scatter":
        work, cores = thread_scatter(dev, size), CORES
        same_job = functools.partial(work.with_arrays, np, *work.inputs)
        baseline = Baseline("np.add.at", same_job, 0.05 if usual else None, at_any_size=True)
    else:
        work, cores = thread_ticket(dev, size), -(-size // BLOCK)
        baseline = Baseline("a budget of 10 s", 10.0, 1.0 if usual else None, at_any_size=True)
    work.run()
    return Trial(
        dev, cores, size, work.run, lambda: work.output.write(0), work.problem(), [baseline], fewest_samples=3
    )
