"""A call's Python arguments, matched to an operator's ports and attributes."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.device.buffer import Buffer
from gpuasc.errors import UsageError, counted, either
from gpuasc.operators.definition import Definition, Port
from gpuasc.operators.element_types import NUMBERS, in_gm
from gpuasc.spec import dlpack
from gpuasc.spec.casting import cast, host_array
from gpuasc.spec.dtypes import Array, is_float

MOST_AXES = 25  # that the vendor's Shape holds


class Tensor:
    """An argument for a port. Its elements are not touched until they are asked for, so a plan is cheap."""

    def __init__(self, name: str, given: Any) -> None:
        self.name = name
        self._is_untyped = isinstance(given, list | tuple | range | int | float) and not isinstance(
            given, np.generic
        )
        self.data: Buffer | Array = given if isinstance(given, Buffer) else _on_host(name, given)
        self.shape = self.data.shape
        if len(self.shape) > MOST_AXES:
            raise UsageError(f"{name} has {len(self.shape)} axes, and a tensor can have {MOST_AXES}")

    def __str__(self) -> str:
        return f"{self.data.dtype.name}[{','.join(map(str, self.shape))}]"

    def distance_to(self, wanted: str) -> int | None:
        """0 if it has this type, 1 if it can stand for it, and else None."""
        own = self.data.dtype
        if own.name == wanted:
            # A Python list fits no type better than another, so it takes the first that the operator lists.
            return 1 if self._is_untyped else 0
        if wanted not in NUMBERS:
            return None
        if self._is_untyped:
            is_same_kind = wanted != "bool" and is_float(own) == is_float(in_gm(wanted))
            return 1 if is_same_kind or self.data.size == 0 else None
        return 1 if isinstance(self.data, Buffer) and own == in_gm(wanted) else None

    def values(self, type_name: str) -> Array:
        array, dtype = np.asarray(self.data), in_gm(type_name)
        return cast(array, dtype, self.name) if self._is_untyped else array.astype(dtype, copy=False)


def _on_host(name: str, given: Any) -> Array:
    is_foreign = not isinstance(given, np.ndarray) and hasattr(given, "__dlpack_device__")
    if is_foreign and given.__dlpack_device__()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        raise UsageError(f"{name} is on a GPU; make a buffer of it with dev.array(...)")
    return host_array(given, name, integers=False)


@dataclass(frozen=True)
class Arguments:
    """Each port has a list of tensors. An output has none if the call is to make it."""

    inputs: list[list[Tensor]]
    outputs: list[list[Tensor]]
    fills: list[float | None]  # for each output, a value to fill it with
    attributes: list[bytes]
    summary: str


def _tensors(port: Port, given: Any) -> list[Tensor]:
    if given is None:
        return []
    if port.kind != "dynamic":
        return [Tensor(port.name, given)]
    if not isinstance(given, list | tuple):
        raise UsageError(
            f"{port.name} takes a list of tensors, not {type(given).__name__}; write [...] around it"
        )
    return [Tensor(f"{port.name}[{number}]", item) for number, item in enumerate(given)]


def _given_outputs(definition: Definition, out: Any) -> list[Any]:
    names = [port.name for port in definition.outputs]
    if isinstance(out, Mapping):
        if unknown := [name for name in out if name not in names]:
            raise UsageError(f"{definition.name} has no output {unknown[0]!r}; use {either(names)}")
        return [out.get(name) for name in names]
    if out is None or isinstance(out, numbers.Real):
        return [out if definition.updated_input(port) is None else None for port in definition.outputs]
    is_one_list = [port.kind for port in definition.outputs] == ["dynamic"] and isinstance(out, list)
    given = list(out) if isinstance(out, list | tuple) and not is_one_list else [out]
    if len(given) != len(names):
        raise UsageError(
            f"{definition.name} has {counted(len(names), 'output')}, and out= has {len(given)}; "
            f"give one for each of ({', '.join(names)}), or a dict with some of those names"
        )
    return given


def _outputs(
    definition: Definition, out: Any, inputs: list[list[Tensor]]
) -> tuple[list[list[Tensor]], list[float | None]]:
    outputs, fills = [], []
    for port, given in zip(definition.outputs, _given_outputs(definition, out), strict=True):
        fills.append(given if isinstance(given, numbers.Real) else None)
        tensors = _tensors(port, given) if fills[-1] is None else []
        if (number := definition.updated_input(port)) is not None and inputs[number]:
            if given is not None and [id(t.data) for t in tensors] != [id(t.data) for t in inputs[number]]:
                raise UsageError(f"{definition.name} updates {port.name} in place; leave it out of out=")
            tensors = inputs[number]
        outputs.append(tensors)
    return outputs, fills  # type: ignore[return-value]


def bind(definition: Definition, positional: Sequence[Any], named: Mapping[str, Any], out: Any) -> Arguments:
    operator, ports = definition.name, [port.name for port in definition.inputs]
    attributes = [attribute.name for attribute in definition.attributes]
    if len(positional) > len(ports):
        hint = "; attributes go by name" if attributes else ""
        raise UsageError(
            f"{operator} takes the inputs ({', '.join(ports)}), and was given {len(positional)}{hint}"
        )
    given = dict(zip(ports, positional, strict=False))
    for name in named:
        if name not in (*ports, *attributes):
            is_output = any(port.name == name for port in definition.outputs)
            hint = "give an output with out=" if is_output else f"use {either([*ports, *attributes])}"
            raise UsageError(f"{operator} has no input or attribute {name!r}; {hint}")
        if name in given and name not in attributes:
            raise UsageError(f"{operator} was given {name} twice, by position and by name")
        if name in ports:
            given.setdefault(name, named[name])
    inputs = [_tensors(port, given.get(port.name)) for port in definition.inputs]
    summary = []
    for port, tensors in zip(definition.inputs, inputs, strict=True):
        if port.kind == "required" and not tensors:
            raise UsageError(f"{operator} needs the input {port.name}; it takes ({', '.join(ports)})")
        summary += [f"{tensor.name}={tensor}" for tensor in tensors[:8]]
    packed = []
    for attribute in definition.attributes:
        value = named.get(attribute.name)
        if value is None and attribute.required:
            raise UsageError(f"{operator} needs the attribute {attribute.name}, as in {attribute.example}")
        packed.append(attribute.packed(attribute.default if value is None else value))
        if value is not None:
            summary.append(f"{attribute.name}={value!r:.60}")
    return Arguments(inputs, *_outputs(definition, out, inputs), packed, ", ".join(summary))
