"""Comparing an operator's outputs with those of a reference function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.check.finding import Finding
from gpuasc.errors import UsageError, counted, either
from gpuasc.spec.dtypes import Array, is_float

RULE = "wrong-result"
_TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}


@dataclass(frozen=True)
class Reference:
    function: Callable[..., Any]
    rtol: float | None
    atol: float | None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise UsageError(f"reference must be a function, not {type(self.function).__name__}")
        for name, given in ("rtol", self.rtol), ("atol", self.atol):
            if given is not None and not (isinstance(given, int | float | np.floating) and given >= 0):
                raise UsageError(f"{name} must be a number from 0 up, not {given!r}")

    def judge(self, known: Mapping[str, Any], outputs: Mapping[str, Array]) -> Finding | None:
        """`known` has the sizes, inputs and attributes, of which the function gets those that it names."""
        for name, expected in self._expected(known, list(outputs)).items():
            if expected is not None and (
                problem := self._difference(name, outputs[name], np.asarray(expected))
            ):
                return Finding(RULE, "error", problem, [], "", "", buffer=name)
        return None

    def _expected(self, known: Mapping[str, Any], names: list[str]) -> Mapping[str, Any]:
        parameters = inspect.signature(self.function).parameters.values()
        if any(it.kind is it.VAR_KEYWORD for it in parameters):
            arguments = dict(known)
        else:
            arguments = {it.name: known[it.name] for it in parameters if it.name in known}
        for it in parameters:
            if it.name not in known and it.default is it.empty and it.kind is not it.VAR_KEYWORD:
                raise UsageError(f"the reference asks for {it.name}; its parameters can be {either(known)}")
        result = self.function(**arguments)
        if not isinstance(result, Mapping):
            results = result if isinstance(result, tuple) else (result,)
            if len(results) != len(names):
                raise UsageError(
                    f"the reference returned {counted(len(results), 'result')} for the outputs {', '.join(names)}; "
                    "return a tuple with one for each, or a dict of some"
                )
            result = dict(zip(names, results, strict=True))
        if unknown := [name for name in result if name not in names]:
            raise UsageError(
                f"the reference returned {unknown[0]!r}, which is no output; use {either(names)}"
            )
        if all(value is None for value in result.values()):
            raise UsageError("the reference returned nothing to compare")
        return dict(result)

    def _difference(self, name: str, got: Array, expected: Array) -> str | None:
        if np.squeeze(got).shape != np.squeeze(expected).shape:
            return f"{name} has the shape {list(got.shape)}, and the reference gives {list(expected.shape)}"
        expected = expected.reshape(got.shape)
        if is_float(got.dtype) or self.rtol or self.atol:
            usual = _TOLERANCES.get(got.dtype.name, 0)
            rtol, atol = (usual if given is None else given for given in (self.rtol, self.atol))
            with np.errstate(all="ignore"):
                wrong = ~np.isclose(got.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
        else:
            wrong = got != expected
        if not wrong.any():
            return None
        at = tuple(map(int, np.unravel_index(wrong.argmax(), got.shape)))
        return (
            f"{name}{list(at) or ''} is {got[at]!s}, and the reference gives {expected[at]!s}; "
            f"wrong in {np.count_nonzero(wrong):,} of {counted(got.size, 'element')}"
        )
