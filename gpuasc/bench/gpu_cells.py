"""The benchmark on a GPU: its baselines, and cells large enough to measure the GPU.

A million updates take a GPU less time than the host needs to make the call, and more would take the oracle too long
to judge. So the cells that have targets are verified at a million, and then timed on many repeats of that work.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpuasc.backends.cuda.gpu import current_gpu
from gpuasc.bench.operator_cells import OPERATORS
from gpuasc.bench.thread_cells import BLOCK, thread_scatter
from gpuasc.bench.timing import Baseline, Trial
from gpuasc.device.buffer import Buffer, memory_for_writing
from gpuasc.device.device import Device
from gpuasc.spec.dtypes import FLOAT32, INT32, Array, bits
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case, Job
from gpuasc.stress.workloads import example

REPEATS = 64
_HOT_REPEATS = 4  # updates of one address take turns, so they are slow enough already
OPERATOR_ELEMENTS, _OPERATOR_CORES = 1 << 26, 256
OPERATOR_TARGETS = {"swish": 0.25, "norm": None, "row_scatter": None}  # as a ratio to CuPy
THREAD_CELL, THREAD_UPDATES = "thread_scatter", 1 << 26


def _without_target(baseline: Baseline) -> Baseline:
    return dataclasses.replace(baseline, target=None)


class GpuYardsticks:
    """The same addresses with int32 adds, the one thing that every baseline can do."""

    kernels: tuple[str, ...] = ("histogram", "launch")

    def __init__(self, dev: Device) -> None:
        self._dev = dev
        self._gpu = current_gpu()
        self._cupy = self._gpu.cupy

    def place(self, array: Array) -> Any:
        return self._dev.array(array)

    def for_bulk(self, job: Job) -> Iterator[Baseline]:
        index = self._cupy.asarray(job.updates.index)
        return map(_without_target, self._adds(job.case, job.updates.initial.size, index))

    def for_kernel(self, name: str, updates: oracle.Updates, cores: int) -> Baseline:
        return _without_target(self._histogram(updates.initial.size, self._cupy.asarray(updates.index)))

    def repeated_bulk(self, job: Job, problem: str | None) -> Trial:
        """`problem` is the verdict on one run of the job. Cores that had GM to themselves still do."""
        dev, case, updates = self._dev, job.case, job.updates
        repeats = _HOT_REPEATS if case.contention == "hot" and case.form != "tile" else REPEATS
        apart = case.contention == "spread"
        stride = updates.initial.size if apart else 0
        initial = self._repeated(updates.initial, repeats if apart else 1)
        gm, starts = dev.array(initial), dev.array(self._positions(job.starts, repeats, stride))
        call: Callable[[], object]
        if case.form == "tile":
            tiles = self._repeated(updates.value.reshape(-1, job.length), repeats)
            call = functools.partial(dev.store, gm, starts, tiles, None if case.op == "copy" else case.op)
        else:
            value = self._repeated(updates.value, repeats)
            compare = None if updates.compare is None else self._repeated(updates.compare, repeats)
            call = functools.partial(
                dev.atomic, case.op, gm, starts, value, compare=compare, return_old=case.form == "old"
            )
        call()
        index = self._positions(updates.index, repeats, stride)
        baselines = list(self._adds(case, gm.size, index))
        return Trial(dev, starts.size, index.size, call, lambda: gm.write(initial), problem, baselines)

    def repeated_histogram(self, samples: Array, size: int) -> Trial:
        dev, index = self._dev, self._positions(samples, REPEATS, 0)
        bins = dev.zeros(size, INT32)
        call = functools.partial(example("histogram").histogram[index.size], bins, dev.array(index))
        call()
        updates = oracle.Updates("add", np.zeros(size, INT32), samples, np.full(samples.size, REPEATS, INT32))
        problem, baseline = oracle.judge_final(updates, bins.numpy()), self._histogram(size, index)
        return Trial(dev, index.size, index.size, call, lambda: bins.write(0), problem, [baseline])

    def operator(self, name: str, elements: int) -> Trial:
        work = OPERATORS[name].prepare(self._dev, elements, _OPERATOR_CORES)
        same_job = functools.partial(work.with_arrays, self._cupy, *map(self._cupy.asarray, work.inputs))
        target = OPERATOR_TARGETS[name] if elements == OPERATOR_ELEMENTS else None
        baselines = [Baseline("CuPy, same job", same_job, target, at_any_size=True)]
        work.run()
        reset = functools.partial(work.output.write, 0)
        return Trial(self._dev, _OPERATOR_CORES, elements, work.run, reset, work.problem(), baselines)

    def thread_scatter(self, updates: int) -> Trial:
        """Both kernels get the same grid, which fills the GPU."""
        cores = self._gpu.most_threads // BLOCK
        work = thread_scatter(self._dev, updates, cores)
        table = self._cupy.zeros(work.output.size, FLOAT32)
        arguments = table, *map(self._cupy.asarray, work.inputs), updates
        bare = functools.partial(
            self._gpu.function("baselines.cu", "bare_thread_scatter"), (cores,), (BLOCK,), arguments
        )
        baseline = Baseline(
            "the same in CUDA", bare, 0.7 if updates == THREAD_UPDATES else None, at_any_size=True
        )
        work.run()
        reset = functools.partial(work.output.write, 0)
        return Trial(self._dev, cores, updates, work.run, reset, work.problem(), [baseline])

    def _repeated(self, array: Array, repeats: int) -> Buffer:
        buffer = self._dev.zeros((repeats * len(array), *array.shape[1:]), array.dtype)
        memory_for_writing(buffer).bits.reshape(repeats, -1)[...] = self._cupy.asarray(
            bits(array).reshape(-1)
        )
        return buffer

    def _positions(self, positions: Array, repeats: int, stride: int) -> Any:
        """The positions repeated, as a CuPy array. Each repeat lies `stride` further on than the last."""
        offsets = self._cupy.asarray(np.arange(repeats)[:, None] * stride)
        return (offsets + self._cupy.asarray(positions)).reshape(-1)

    def _adds(self, case: Case, size: int, index: Any) -> Iterator[Baseline]:
        cupy, lanes = self._cupy, index.size
        gm, value = cupy.zeros(size, INT32), cupy.ones(lanes, INT32)
        has_target = case.form != "tile" or case.op == "add"
        add_at = functools.partial(cupy.add.at, gm, index, value)
        yield Baseline("cupy.add.at", add_at, 1.0 if has_target else None, at_any_size=True)
        old = (cupy.empty(lanes, INT32),) if case.form == "old" else ()
        kernel = self._gpu.function("baselines.cu", "bare_fetch_add" if old else "bare_add")
        bare = functools.partial(kernel, (-(-lanes // 256),), (256,), (gm, index, value, lanes, *old))
        yield Baseline("bare atomic kernel", bare, 0.9 if has_target else None, at_any_size=True)
        if (case.form, case.op, case.dtype, case.contention) == ("tile", "add", FLOAT32, "spread"):
            copy = functools.partial(cupy.copyto, cupy.empty(lanes, INT32), value)
            # An add moves 12 bytes for each element (source, GM in, GM out), and a copy 8.
            yield Baseline("device copy, in bytes", copy, 0.7, weight=1.5, at_any_size=True)

    def _histogram(self, size: int, samples: Any) -> Baseline:
        kernel = self._gpu.function("baselines.cu", "bare_histogram")
        arguments = self._cupy.zeros(size, INT32), samples, samples.size
        bare = functools.partial(kernel, (-(-samples.size // 256),), (256,), arguments)
        return Baseline("the same in CUDA", bare, 0.8, at_any_size=True)
