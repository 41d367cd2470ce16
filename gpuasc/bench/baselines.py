"""What each benchmark cell is compared with, and the ratio that it should reach."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from gpuasc.backends.host import cpu_count
from gpuasc.bench.gpu_cells import GpuYardsticks
from gpuasc.bench.timing import SMALL_LANES, Baseline
from gpuasc.device.device import Device, settings_of
from gpuasc.spec.dtypes import FLOAT32, INT32, Array, is_float
from gpuasc.stress.cases import Job
from gpuasc.stress.oracle import Updates
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import find_compiler


class Yardsticks(Protocol):
    kernels: tuple[str, ...]  # the workloads to time

    def place(self, array: Array) -> Any:
        """An operand as a user of this backend would hold it."""

    def for_bulk(self, job: Job) -> Iterator[Baseline]: ...

    def for_kernel(self, name: str, updates: Updates, cores: int) -> Baseline: ...


def _add_at(initial: Array, index: Array, value: Array) -> Callable[[], object]:
    return functools.partial(np.add.at, initial.copy(), index, value)


@functools.lru_cache(maxsize=1)
def _reference_add_at(lanes: int) -> Callable[[], object]:
    index = np.random.default_rng(0).integers(0, 1024, lanes)
    return _add_at(np.zeros(1024, INT32), index, np.ones(lanes, INT32))


class CpuYardsticks:
    kernels: tuple[str, ...] = ("histogram", "launch")
    add_with_old_values = 0.02
    small_add: float | None = None  # the target at SMALL_LANES, where the cost of the call itself shows

    def __init__(self, dev: Device) -> None:
        self._dev = dev

    def place(self, array: Array) -> Any:
        return array

    def for_bulk(self, job: Job) -> Iterator[Baseline]:
        case, updates = job.case, job.updates
        integer_add = case.op == "add" and not is_float(case.dtype)
        same_work = _add_at(updates.initial, updates.index, updates.value)
        if case.form == "tile" and case.op == "add" and case.dtype in (INT32, FLOAT32):
            yield Baseline("np.add.at, same work", same_work, 1.0)
        elif case.form == "final" and integer_add and updates.index.size == SMALL_LANES:
            yield Baseline("np.add.at, same work", same_work, self.small_add, at_any_size=True)
        elif case.form == "final" and integer_add:
            yield Baseline("np.add.at, same work", same_work, 0.7)
        elif case.form == "old" and integer_add and case.contention == "bins":
            yield Baseline("np.add.at, same work", same_work, self.add_with_old_values)
        else:
            yield Baseline("np.add.at, int32 bins", _reference_add_at(updates.index.size), 0.002)

    def for_kernel(self, name: str, updates: Updates, cores: int) -> Baseline:
        return Baseline("np.add.at, same work", _add_at(updates.initial, updates.index, updates.value), 0.01)


class NativeYardsticks(CpuYardsticks):
    def __init__(self, dev: Device) -> None:
        super().__init__(dev)
        if not settings_of(dev).threads:
            self.add_with_old_values, self.small_add = 1.0, 0.4
        seeded = () if settings_of(dev).threads else ("loop_seeded",)
        self.kernels = ("histogram", *seeded, "loop_on_threads", "launch")

    def for_kernel(self, name: str, updates: Updates, cores: int) -> Baseline:
        if name != "loop_on_threads":
            add_at = super().for_kernel(name, updates, cores)
            return dataclasses.replace(add_at, target={"loop_seeded": 0.02, "histogram": 0.05}.get(name))
        library = find_compiler().library(runtime.source("engines/cpu/baselines.cpp"), "baselines.cpp")
        bins, threads = updates.initial.copy(), settings_of(self._dev).threads or cpu_count()
        counts = [ctypes.c_long(count) for count in (cores, updates.index.size // cores, threads)]
        return Baseline("bare C++ loop", functools.partial(library.bare_loop, bins.ctypes, *counts), 0.7)


YARDSTICKS: dict[str, Callable[[Device], Yardsticks]] = {
    "cuda": GpuYardsticks,
    "numpy": CpuYardsticks,
    "native": NativeYardsticks,
}
