"""The benchmark's cells for whole operators. Each kernel of operators.cpp is timed beside NumPy doing its job."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.bench.timing import Baseline, Trial
from gpuasc.device.buffer import Buffer
from gpuasc.device.device import Device
from gpuasc.source.module import Module, load
from gpuasc.spec.dtypes import Array

CORES = 48
_TABLE_ROWS, _BINS = 1024, 1024


@functools.cache
def _kernels() -> Module:
    return load(Path(__file__).with_name("operators.cpp"))


@dataclass(frozen=True)
class Work:
    """One operator with its inputs on a device."""

    run: Callable[[], None]  # launches it, on an output of zeros
    output: Buffer
    expected: Array
    tolerance: float  # relative; 0 where the inputs are chosen to make the result exact
    inputs: tuple[Array, ...]
    with_arrays: Callable[..., object]  # the same job, given NumPy or CuPy and then the inputs as its arrays

    def problem(self) -> str | None:
        """What is wrong with the output, after one run."""
        found, expected = self.output.numpy().reshape(-1), self.expected.reshape(-1)
        wrong = np.flatnonzero(~np.isclose(found, expected, self.tolerance, 0))
        if wrong.size == 0:
            return None
        return f"element {wrong[0]} is {found[wrong[0]]}, not {expected[wrong[0]]}"


def row_scatter(dev: Device, elements: int, cores: int = CORES, width: int = 512) -> Work:
    """Cast, Muls and an atomic copy to an indexed row, for each row of `width` halves."""
    random, rows = np.random.default_rng(dev.seed), max(1, elements // width)
    grad = random.integers(-8, 9, (rows, width), np.int8).astype(np.float16)
    index = random.integers(0, _TABLE_ROWS, rows, np.int32)

    def with_arrays(xp: Any, grad: Array, index: Array) -> Any:
        table, scaled = xp.zeros((_TABLE_ROWS, width), np.float32), grad.astype(np.float32)
        scaled *= 0.5
        if xp is np:  # whose add.at takes four times as long for whole rows
            for at, row in zip(index.tolist(), scaled, strict=True):
                table[at] += row
        else:
            xp.add.at(table, index, scaled)
        return table

    table = dev.zeros(_TABLE_ROWS * width, np.float32)
    arguments = dev.array(grad), dev.array(index), table, rows, width, 0.5
    run = functools.partial(_kernels().row_scatter[cores], *arguments)
    return Work(run, table, with_arrays(np, grad, index), 0, (grad, index), with_arrays)


def norm(dev: Device, elements: int, cores: int = CORES) -> Work:
    """Abs, Maxs, Mul, ReduceSum and an atomic copy, for each tile of 8,192 floats."""
    x = np.random.default_rng(dev.seed).standard_normal(elements, np.float32)

    def with_arrays(xp: Any, x: Array) -> Any:
        size = xp.abs(x)
        xp.maximum(size, 0.25, out=size)
        return xp.multiply(size, size, out=size).sum(keepdims=True)

    total = dev.zeros(1, np.float32)
    run = functools.partial(_kernels().norm[cores], dev.array(x), total, elements, 0.25)
    return Work(run, total, with_arrays(np, x.astype(np.float64)), 2e-5, (x,), with_arrays)


def scalar_histogram(dev: Device, elements: int, cores: int = CORES) -> Work:
    """Keys counted in UB by GetValue and SetValue, then merged by an atomic copy."""
    keys = np.random.default_rng(dev.seed).integers(0, _BINS, elements, np.int32)

    def with_arrays(xp: Any, keys: Array) -> Any:
        return xp.bincount(keys, minlength=_BINS)

    bins = dev.zeros(_BINS, np.int32)
    run = functools.partial(_kernels().scalar_histogram[cores], dev.array(keys), bins, elements, _BINS)
    return Work(run, bins, with_arrays(np, keys), 0, (keys,), with_arrays)


def swish(dev: Device, elements: int, cores: int = CORES) -> Work:
    """A streaming operator: Muls, Exp, Adds, Div and a plain copy, for each tile of 8,192 floats."""
    x = np.random.default_rng(dev.seed).standard_normal(elements, np.float32)

    def with_arrays(xp: Any, x: Array) -> Any:
        y = xp.negative(x)
        xp.exp(y, out=y)
        y += 1
        return xp.divide(x, y, out=y)

    y = dev.zeros(elements, np.float32)
    run = functools.partial(_kernels().swish[cores], dev.array(x), y, elements)
    return Work(run, y, with_arrays(np, x.astype(np.float64)), 1e-6, (x,), with_arrays)


def register_quantize(dev: Device, elements: int, cores: int = CORES, width: int = 992) -> Work:
    """Register code that scales each row of `width` floats to the range of int8. A row's last register is half used."""
    rows = max(1, elements // width)
    x = np.random.default_rng(dev.seed).standard_normal((rows, width), np.float32)

    def with_arrays(xp: Any, x: Array) -> Any:
        y = xp.abs(x)
        xp.multiply(x, np.float32(127) / y.max(axis=1, keepdims=True), out=y)
        return xp.rint(y, out=y).astype(np.int8)

    y = dev.zeros(x.size, np.int8)
    run = functools.partial(_kernels()[f"register_quantize<{width}>"][cores], dev.array(x), y, rows)
    return Work(run, y, with_arrays(np, x), 0, (x,), with_arrays)


@dataclass(frozen=True)
class Operator:
    prepare: Callable[..., Work]  # from a device, the elements and optionally the cores
    elements: int  # the usual size, at which the target applies
    target: float | None  # as a ratio to NumPy
    needs_registers: bool = False


OPERATORS = {
    "row_scatter": Operator(row_scatter, 1 << 22, 1.0),
    "norm": Operator(norm, 1 << 22, 1.0),
    "scalar_histogram": Operator(scalar_histogram, 1 << 20, 0.05),
    "swish": Operator(swish, 1 << 22, None),
    "swish_on_2_threads": Operator(swish, 1 << 22, None),
    "register_quantize": Operator(register_quantize, 1 << 22, None, needs_registers=True),
}


def operator_trial(dev: Device, name: str, elements: int) -> Trial:
    operator, baselines = OPERATORS[name], []
    usual = elements == operator.elements
    if name == "swish_on_2_threads":
        alone, dev = (Device(dev.backend, dev.arch, dev.seed, threads=count) for count in (1, 2))
        baselines.append(Baseline("one thread", swish(alone, elements).run, 1.5 if usual else None, 1, True))
    work = operator.prepare(dev, elements)
    same_job = functools.partial(work.with_arrays, np, *work.inputs)
    baselines.append(Baseline("NumPy, same job", same_job, operator.target if usual else None, 1, True))
    work.run()
    return Trial(dev, CORES, elements, work.run, lambda: work.output.write(0), work.problem(), baselines)
