"""The benchmark's cells for single vector calls on 8,192 elements, each beside the same call of NumPy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.bench.timing import Baseline, Trial
from gpuasc.device.device import Device
from gpuasc.source.module import Module, load
from gpuasc.spec.dtypes import Array

GROUP = "vector_calls"  # the workload that stands for all these cells
TILE = 8192
ROUNDS = 1024  # calls in one launch, so that the launch's own cost is small beside them

# Each type, and the one that Cast turns it into.
DTYPES: dict[str, tuple[Any, Any]] = {
    "half": (np.float16, np.float32),
    "bfloat16": (ml_dtypes.bfloat16, np.float32),
    "float": (np.float32, np.float16),
    "int32": (np.int32, np.float32),
}

# From two tiles, room for the result, the scalar, and a < b. Each gives its result.
CALLS: dict[str, Callable[[Array, Array, Array, Any, Array], Any]] = {
    "Add": lambda a, b, out, scalar, less: np.add(a, b, out),
    "Add_by_mask": lambda a, b, out, scalar, less: np.add(a, b, out),
    "Sub": lambda a, b, out, scalar, less: np.subtract(a, b, out),
    "Mul": lambda a, b, out, scalar, less: np.multiply(a, b, out),
    "Max": lambda a, b, out, scalar, less: np.maximum(a, b, out=out),
    "Adds": lambda a, b, out, scalar, less: np.add(a, scalar, out),
    "Muls": lambda a, b, out, scalar, less: np.multiply(a, scalar, out),
    "Abs": lambda a, b, out, scalar, less: np.abs(a, out),
    "Duplicate": lambda a, b, out, scalar, less: _assigned(out, scalar),
    "Compare": lambda a, b, out, scalar, less: np.less(a, b, less),
    "Select": lambda a, b, out, scalar, less: np.where(less, a, b),
    "Cast": lambda a, b, out, scalar, less: _assigned(out, a),
    "ReduceSum": lambda a, b, out, scalar, less: np.add.reduce(a, dtype=a.dtype),
    "ReduceMax": lambda a, b, out, scalar, less: np.maximum.reduce(a),
    "Div": lambda a, b, out, scalar, less: np.divide(a, b, out),
    "Sqrt": lambda a, b, out, scalar, less: np.sqrt(a, out),
    "Exp": lambda a, b, out, scalar, less: np.exp(a, out),
    "Ln": lambda a, b, out, scalar, less: np.log(a, out),
}
_FLOATS_ONLY = "Div", "Sqrt", "Exp", "Ln"

VECTOR_CELLS = {
    f"{call}_{dtype}": (call, dtype)
    for call in CALLS
    for dtype in DTYPES
    if dtype != "int32" or call not in _FLOATS_ONLY
}


def _assigned(out: Array, value: Any) -> Array:
    out[...] = value
    return out


@functools.cache
def _kernels() -> Module:
    return load(Path(__file__).with_name("vector_calls.cpp"))


def _problem(call: str, found_bytes: Array, a: Array, numpy_gives: Any) -> str | None:
    expected = np.atleast_1d(numpy_gives)
    if call == "Compare":
        expected = np.packbits(expected, bitorder="little")
    elif call == "ReduceSum":  # the chip adds neighbours, and NumPy rounds in another order
        expected = a
        while expected.size > 1:
            expected = expected[::2] + expected[1::2]
    found = found_bytes.view(expected.dtype)[: expected.size]
    # NumPy's own exp and log may be off in the last places.
    tolerance = 4 * float(ml_dtypes.finfo(a.dtype).eps) if call in ("Exp", "Ln") else 0
    wrong = np.flatnonzero(~np.isclose(found.astype(float), expected.astype(float), tolerance, 0))
    return f"element {wrong[0]} is {found[wrong[0]]}, not {expected[wrong[0]]}" if wrong.size else None


def vector_trial(dev: Device, name: str) -> Trial:
    call, type_name = VECTOR_CELLS[name]
    dtype, other = DTYPES[type_name]
    values = np.random.default_rng(dev.seed).uniform(0.5 if call in _FLOATS_ONLY else -8, 8, (2, TILE))
    a, b = tiles = values.astype(dtype)
    out, less, scalar = np.empty(TILE, other if call == "Cast" else dtype), a < b, dtype(3)

    def with_numpy(function: Callable[..., Any] = CALLS[call]) -> None:
        for _ in range(ROUNDS):
            function(a, b, out, scalar, less)

    result = dev.zeros(4 * TILE, np.uint8)
    numbers = list(DTYPES).index(type_name), list(CALLS).index(call), ROUNDS
    run = functools.partial(_kernels().vector_calls[1], *numbers, dev.array(tiles), result)
    run()
    problem = _problem(call, result.numpy(), a, CALLS[call](a, b, out, scalar, less))
    baseline = Baseline("NumPy's call", with_numpy, 0.5, at_any_size=True)
    return Trial(dev, 1, ROUNDS * TILE, run, lambda: None, problem, [baseline])
