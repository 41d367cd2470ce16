"""Whole kernels under stress. Each is one of the examples, which holds its own exact check."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

from gpuasc.device.device import Device
from gpuasc.errors import KernelFault
from gpuasc.spec.chips import Chip

# The most cores for each. Where cores go one at a time, time grows with the square of their number; and those
# at a barrier must all fit on the smallest GPU.
_MOST_CORES = {
    "histogram": 2**24, "tickets": 2**24, "spin_lock": 1024, "cas_multiply": 1024, "hash_insert": 2**24,
    "ring": 2**24, "last_core": 2**16, "scatter_add": 2**20, "max_then_sum": 4096, "ordered_chain": 1024,
}  # fmt: skip
_COPIES_ONLY = ("scatter_add", "max_then_sum")


def example(name: str) -> Any:
    return importlib.import_module(f"gpuasc.examples.{name}")


@dataclass(frozen=True)
class Workload:
    name: str

    def __str__(self) -> str:
        return f"kernel {self.name}"

    def fields(self) -> dict[str, str]:
        return {"form": "kernel", "workload": self.name}

    def cores(self, wanted: int) -> int:
        return min(wanted, _MOST_CORES[self.name])

    def judge(self, dev: Device, cores: int) -> str | None:
        try:
            example(self.name).run(dev, cores)
        except (AssertionError, KernelFault) as error:
            return " ".join(str(error).split())[:300]
        return None


def all_workloads(chip: Chip) -> list[Workload]:
    return [Workload(name) for name in (_MOST_CORES if chip.scalar_atomics else _COPIES_ONLY)]
