"""Other libraries doing the same atomic adds on the CPU. Each is verified before it is timed, as we are."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.metadata
import sys
import timeit
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpuasc.bench.timing import Baseline
from gpuasc.errors import BackendUnavailable
from gpuasc.spec.dtypes import FLOAT32, INT32, Array
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case
from gpuasc.stress.workloads import Workload

_MOST_SIMULATED = 4096  # Numba's simulator starts a Python thread for each
_BLOCK = 64
_SLOW = 0.1  # seconds; such a call is timed once and apart, or it would empty the caches before each of ours


@dataclass(frozen=True)
class Work:
    """The call updates `gm`, and `old` if there is one, in place."""

    gm: Array
    index: Array
    value: Array
    old: Array | None
    tile_length: int


Call: TypeAlias = Callable[[], object]


def _torch(torch: Any, work: Work) -> Call | None:
    if work.old is not None:
        return None
    torch.set_num_threads(1)  # as the others have; its pool only costs time on work this short
    gm, index, value, length = work.gm, work.index, work.value, work.tile_length
    if length > 1 and not (index[::length] % length).any():  # whole rows, as its users would write it
        gm, index, value = gm.reshape(-1, length), index[::length] // length, value.reshape(-1, length)
    return functools.partial(torch.from_numpy(gm).index_add_, 0, *map(torch.from_numpy, (index, value)))


def _warp(kernels: Any, work: Work) -> Call:
    warp = kernels.warp
    given = work.gm, work.index, work.value, work.old
    arrays = [warp.array(array, device="cpu", copy=False) for array in given if array is not None]
    kernel = kernels.add if work.old is None else kernels.fetch_add
    return functools.partial(warp.launch, kernel, work.index.size, arrays, device="cpu")


def _numba(kernels: Any, work: Work) -> Call | None:
    if work.index.size > _MOST_SIMULATED:
        return None

    def call() -> None:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # integers wrap
            old = work.value[:0] if work.old is None else work.old
            kernels.add[-(-work.index.size // _BLOCK), _BLOCK](work.gm, work.index, work.value, old)

    return call


# Name: its package, the module to import, and what makes a call from that module, or None if it cannot.
PEERS: dict[str, tuple[str, str, Callable[[Any, Work], Call | None]]] = {
    "torch index_add_": ("torch", "torch", _torch),
    "Warp on the CPU": ("warp-lang", "gpuasc.bench.peer_warp", _warp),
    "Numba's CUDA simulator": ("numba", "gpuasc.bench.peer_numba", _numba),
}


def has_peers(case: Case | Workload) -> bool:
    """Whether other libraries can do this case. Old floats are left out: a peer need not give our NaN."""
    if isinstance(case, Workload):
        return case.name == "histogram"
    return case.op == "add" and (case.dtype == INT32 or (case.dtype == FLOAT32 and case.form != "old"))


class Peers:
    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self.notes: list[str] = []  # on what was left out
        self._makers: dict[str, Callable[[Work], Call | None]] = {}
        for name, (package, module, make) in PEERS.items():
            try:
                version = importlib.metadata.version(package)
                with contextlib.redirect_stdout(sys.stderr):
                    self._makers[name] = functools.partial(make, importlib.import_module(module))
                self.versions[name] = version
            except importlib.metadata.PackageNotFoundError:
                self.notes.append(f"{name} is not installed (pip install {package})")
            except Exception as error:
                self.notes.append(f"{name} does not load: {error!r}")
        if not self._makers:
            raise BackendUnavailable(f"--peers found none: {'; '.join(self.notes)}")

    def baselines(
        self, case: Case | Workload, updates: oracle.Updates, returns_old: bool, tile_length: int = 1
    ) -> Iterator[Baseline]:
        for name, make in self._makers.items():
            gm, old = updates.initial.copy(), np.zeros_like(updates.value) if returns_old else None
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    if (call := make(Work(gm, updates.index, updates.value, old, tile_length))) is None:
                        continue
                    call()
            except Exception as error:
                self.notes.append(f"{name} fails on {case}: {error!r}")
                continue
            if (
                problem := oracle.judge_final(updates, gm)
                if old is None
                else oracle.judge_serial(updates, old, gm)
            ):
                self.notes.append(f"{name} is wrong on {case}, so it was not timed: {problem}")
            else:
                once = timeit.timeit(call, number=1)
                yield Baseline(name, once if once > _SLOW else call, None)
