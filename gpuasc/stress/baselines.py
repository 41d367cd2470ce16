"""What each benchmark cell is compared with, and the ratio that it should reach."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gpuasc.backends.cuda.gpu import current_gpu
from gpuasc.device import Device
from gpuasc.dtypes import FLOAT32, INT32, Array, is_float
from gpuasc.stress.cases import Job


@dataclass(frozen=True)
class Baseline:
    name: str
    call: Callable[[], object]
    target: float | None
    weight: float = 1.0  # the cell's work over the baseline's, where they differ


class Yardsticks(Protocol):
    def place(self, array: Array) -> Any:
        """An operand as a user of this backend would hold it."""

    def baselines(self, job: Job) -> Iterator[Baseline]: ...


def _add_at(initial: Array, index: Array, value: Array) -> Callable[[], object]:
    return functools.partial(np.add.at, initial.copy(), index, value)


@functools.lru_cache(maxsize=1)
def reference_add_at(lanes: int) -> Callable[[], object]:
    index = np.random.default_rng(0).integers(0, 1024, lanes)
    return _add_at(np.zeros(1024, INT32), index, np.ones(lanes, INT32))


class CpuYardsticks:
    def __init__(self, dev: Device) -> None:
        self._dev = dev

    def place(self, array: Array) -> Any:
        return array

    def baselines(self, job: Job) -> Iterator[Baseline]:
        case, updates = job.case, job.updates
        integer_add = case.op == "add" and not is_float(case.dtype)
        same_work = _add_at(updates.initial, updates.index, updates.value)
        if case.form == "tile" and case.op == "add" and case.dtype in (INT32, FLOAT32):
            yield Baseline("np.add.at, same work", same_work, 1.0)
        elif case.form == "final" and integer_add:
            yield Baseline("np.add.at, same work", same_work, 0.7)
        else:
            target = 0.02 if case.form == "old" and integer_add and case.contention == "bins" else 0.002
            yield Baseline("np.add.at, int32 bins", reference_add_at(updates.index.size), target)


class GpuYardsticks:
    """The same addresses with int32 adds, the one thing that every baseline can do."""

    def __init__(self, dev: Device) -> None:
        self._dev = dev
        self._gpu = current_gpu()

    def place(self, array: Array) -> Any:
        return self._dev.array(array)

    def baselines(self, job: Job) -> Iterator[Baseline]:
        case, cupy, lanes = job.case, self._gpu.cupy, job.updates.index.size
        gm = cupy.zeros(job.updates.initial.size, INT32)
        index, value = cupy.asarray(job.updates.index), cupy.asarray(np.ones(lanes, INT32))
        has_target = case.form != "tile" or case.op == "add"
        yield Baseline("cupy.add.at", lambda: cupy.add.at(gm, index, value), 1.0 if has_target else None)
        old = (cupy.empty(lanes, INT32),) if case.form == "old" else ()
        kernel = self._gpu.function("baselines.cu", "bare_fetch_add" if old else "bare_add")
        bare = functools.partial(kernel, (-(-lanes // 256),), (256,), (gm, index, value, lanes, *old))
        yield Baseline("bare atomic kernel", bare, 0.9 if has_target else None)
        if (case.form, case.op, case.dtype, case.contention) == ("tile", "add", FLOAT32, "spread"):
            copy = functools.partial(cupy.copyto, cupy.empty(lanes, INT32), value)
            # An add moves 12 bytes for each element (source, GM in, GM out), and a copy 8.
            yield Baseline("device copy, in bytes", copy, 0.7, weight=1.5)


YARDSTICKS: dict[str, Callable[[Device], Yardsticks]] = {"cuda": GpuYardsticks, "numpy": CpuYardsticks}
