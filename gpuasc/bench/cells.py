"""The cells of the benchmark. Each is verified before it is timed."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from gpuasc.backends.host import cpu_count
from gpuasc.bench.baselines import YARDSTICKS
from gpuasc.bench.checked_operators import CHECKED_OPERATORS, checked_operator_trial
from gpuasc.bench.checker_cells import CHECKS, CROWD, check_trial
from gpuasc.bench.gpu_cells import (
    OPERATOR_ELEMENTS,
    OPERATOR_TARGETS,
    THREAD_CELL,
    THREAD_UPDATES,
    GpuYardsticks,
)
from gpuasc.bench.operator_cells import OPERATORS, operator_trial
from gpuasc.bench.peers import Peers, has_peers
from gpuasc.bench.thread_cells import THREAD_CELLS, thread_trial
from gpuasc.bench.timing import TARGET_LANES, Baseline, Cell, Trial, measure, seconds
from gpuasc.bench.vector_cells import GROUP, TILE, VECTOR_CELLS, vector_trial
from gpuasc.device.device import Device, settings_of
from gpuasc.errors import UsageError
from gpuasc.stress import oracle
from gpuasc.stress.cases import Case, Job, all_cases
from gpuasc.stress.kernels import loop_of_atomics
from gpuasc.stress.matrix import check_size
from gpuasc.stress.names import BENCH_CONTENTIONS
from gpuasc.stress.selection import Selection
from gpuasc.stress.workloads import Workload, example

_USUAL_SIZES, _CURVE_SIZES = (4096, TARGET_LANES), (256, 4096, 65536, TARGET_LANES)
_ONE_SIZE = {"launch": [1], "check_counter": [CROWD]}
_SIZED_IN_ELEMENTS = {*OPERATORS, *CHECKED_OPERATORS, *THREAD_CELLS}  # so no limit on cores applies
_MOST_ELEMENTS = 1 << 26
_TILE_LENGTH = 1024
_LOOPING_CORES = 64
_PROBE_LANES = 1 << 14
_LONGEST_CALL = 2.0  # seconds; a cell whose probe predicts more is shrunk

# Without options: each op once, and the cases that have a target or a slow path of their own.
_USUAL_DTYPES = {
    "old": {
        "add": "int32 int64 float32", "sub": "int32", "min": "int32", "max": "float32", "exch": "int32",
        "cas": "int32", "and": "int32", "or": "int32", "xor": "int32", "inc": "uint32", "dec": "uint64",
    },
    "final": {"add": "int32 float32"},
    "tile": {"add": "int32 float32 float16", "max": "float32"},
}  # fmt: skip
_USUAL_CHECKS = ("check_signals", "check_counter")


class Bench:
    def __init__(
        self,
        dev: Device,
        sizes: Sequence[int],
        selection: Selection,
        everything: bool,
        curves: bool = False,
        peers: bool = False,
    ) -> None:
        """`curves` keeps the cells that have a size, at more sizes. `peers` keeps those that others can do."""
        self._dev = dev
        self._yardsticks = YARDSTICKS[dev.backend](dev)
        chip = settings_of(dev).chip
        usual = _CURVE_SIZES if curves else _USUAL_SIZES
        usual_elements = not (sizes or curves)
        self._gpu = self._yardsticks if isinstance(self._yardsticks, GpuYardsticks) else None
        self._repeats = usual_elements and not peers  # whether a GPU's largest cells are enlarged
        sizes = sizes or sorted({min(size, chip.max_cores) for size in usual})
        cases = selection.cases(all_cases(chip, BENCH_CONTENTIONS))
        if not (everything or selection.op or selection.dtype):
            cases = [c for c in cases if str(c.dtype) in _USUAL_DTYPES[c.form].get(c.op, "").split()]
        if not (everything or selection.contention):
            cases = [case for case in cases if case.contention != "skewed"]
        cases.sort(key=lambda case: (case.form == "tile", case.op, str(case.dtype), case.form))
        # A check needs a seeded order.
        checks = CHECKS if dev.backend != "cuda" and not settings_of(dev).threads else ()
        if not (everything or selection.workload):
            checks = tuple(name for name in checks if name in _USUAL_CHECKS)
        names = [*self._yardsticks.kernels, *checks] if chip.scalar_atomics else []
        if dev.backend == "native":
            names += [
                name for name, op in OPERATORS.items() if chip.vector_registers or not op.needs_registers
            ]
            if chip.most_threads:
                names += THREAD_CELLS
            if (everything or selection.workload) and not curves:
                names.append(GROUP)
            if checks:
                names += [
                    name
                    for name in CHECKED_OPERATORS
                    if everything or selection.workload or name != "check_stream"
                    if chip.most_threads or name != "check_threads"
                ]
        elif self._gpu:
            names += OPERATOR_TARGETS
            if chip.most_threads:
                names.append(THREAD_CELL)
        kernels = selection.workloads(map(Workload, names))
        if cases or any(kernel.name not in _SIZED_IN_ELEMENTS for kernel in kernels):
            check_size(chip, max(sizes))
        elif max(sizes) > _MOST_ELEMENTS:
            raise UsageError(
                f"an operator is timed on at most {_MOST_ELEMENTS:,} elements, not {max(sizes):,}"
            )
        self.plan: list[tuple[Case | Workload, int]] = [(case, size) for size in sizes for case in cases]
        for kernel in kernels:
            if kernel.name in OPERATORS and usual_elements:
                self.plan.append(
                    (kernel, OPERATOR_ELEMENTS if self._gpu else OPERATORS[kernel.name].elements)
                )
            elif kernel.name in THREAD_CELLS and usual_elements:
                self.plan.append((kernel, THREAD_UPDATES if self._gpu else THREAD_CELLS[kernel.name]))
            elif kernel.name == GROUP:
                self.plan += [(Workload(name), TILE) for name in VECTOR_CELLS]
            elif kernel.name in CHECKED_OPERATORS and usual_elements:
                self.plan.append((kernel, CHECKED_OPERATORS[kernel.name].elements))
            else:
                self.plan += [(kernel, size) for size in _ONE_SIZE.get(kernel.name, sizes)]
        if curves:
            self.plan = [
                (case, size) for case, size in self.plan if case.fields().get("workload") not in _ONE_SIZE
            ]
            if not self.plan:
                raise UsageError("--plot draws speed against size, and these cells have only one size")
        if peers:
            self.plan = [(case, size) for case, size in self.plan if has_peers(case)]
            if not self.plan:
                raise UsageError(
                    "--peers times int32 and float32 add and the histogram; these options have none"
                )
        self.peers = Peers() if peers else None

    def measure(self, case: Case | Workload, lanes: int) -> Cell:
        return measure(
            case, self._bulk(case, lanes) if isinstance(case, Case) else self._kernel(case.name, lanes)
        )

    def _bulk(self, case: Case, lanes: int) -> Trial:
        dev, place = self._dev, self._yardsticks.place
        if lanes > _PROBE_LANES:
            _, call = self._job(case, _PROBE_LANES).prepare(dev, place)
            probe = min(seconds(dev, call), seconds(dev, call))
            lanes = min(lanes, _PROBE_LANES * max(1, int(_LONGEST_CALL / probe)))
        job = self._job(case, lanes)
        gm, call = job.prepare(dev, place)
        reset = functools.partial(gm.write, dev.array(gm))
        problem = job.judge(gm, call())
        if self._gpu and self._repeats and lanes == TARGET_LANES:
            return self._gpu.repeated_bulk(job, problem)
        baselines = list(self._yardsticks.for_bulk(job))
        if self.peers:
            baselines += self.peers.baselines(case, job.updates, case.form == "old", job.length)
        return Trial(dev, job.starts.size, job.updates.index.size, call, reset, problem, baselines)

    def _job(self, case: Case, lanes: int) -> Job:
        cores = max(1, lanes // _TILE_LENGTH) if case.form == "tile" else lanes
        return Job(case, cores, self._dev.seed, _TILE_LENGTH, guard=0)

    def _kernel(self, name: str, lanes: int) -> Trial:
        dev = self._dev
        if name in CHECKS:
            return check_trial(dev, name, lanes)
        if name in THREAD_CELLS:
            return self._gpu.thread_scatter(lanes) if self._gpu else thread_trial(dev, name, lanes)
        if name in VECTOR_CELLS:
            return vector_trial(dev, name)
        if name in CHECKED_OPERATORS:
            return checked_operator_trial(dev, name, lanes)
        if name in OPERATORS:
            return self._gpu.operator(name, lanes) if self._gpu else operator_trial(dev, name, lanes)
        if name == "loop_on_threads" and not settings_of(dev).threads:
            dev = Device(dev.backend, dev.arch, dev.seed, threads=cpu_count())
        bins = dev.zeros(1024, np.int32)
        if name.startswith("loop"):
            cores, rounds = _LOOPING_CORES, max(1, lanes // _LOOPING_CORES)
            index = ((np.arange(cores)[:, None] * 16 + np.arange(rounds)) % 1024).reshape(-1)
            call = functools.partial(loop_of_atomics[cores], bins, rounds)
        else:
            cores, index = lanes, np.random.default_rng(dev.seed).integers(0, 1024, lanes)
            if self._gpu and self._repeats and lanes == TARGET_LANES:
                return self._gpu.repeated_histogram(index, bins.size)
            call = functools.partial(example("histogram").histogram[cores], bins, dev.array(index))
        call()
        updates = oracle.Updates("add", np.zeros(1024, np.int32), index, np.ones(index.size, np.int32))
        problem = oracle.judge_final(updates, bins.numpy())
        budget = Baseline("a budget of 1 ms", 0.001, 1.0, at_any_size=True)
        baselines = [budget if name == "launch" else self._yardsticks.for_kernel(name, updates, cores)]
        if self.peers:
            baselines += self.peers.baselines(Workload(name), updates, returns_old=False)
        return Trial(dev, cores, index.size, call, lambda: bins.write(0), problem, baselines)
