"""What a sweep calls its operator with, at each size."""

from __future__ import annotations

import keyword
import numbers
import operator
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpuasc.device.buffer import Buffer
from gpuasc.errors import UsageError, either
from gpuasc.operators.attributes import Attribute
from gpuasc.operators.definition import Definition
from gpuasc.spec.dtypes import Array
from gpuasc.sweeps.recipes import Recipe, Sizes, evaluate

Given: TypeAlias = Mapping[str, Any] | Callable[..., Mapping[str, Any]]

_MOST_SIZES = 8
_LARGEST = 2**62


def ranges_of(sizes: Mapping[str, int | range]) -> dict[str, range]:
    if not isinstance(sizes, Mapping):
        raise UsageError(f"sizes must be a dict such as {{'n': range(1, 1001), 'm': 64}}, not {sizes!r:.100}")
    if len(sizes) > _MOST_SIZES:
        raise UsageError(f"a sweep can have at most {_MOST_SIZES} sizes")
    ranges = {}
    for name, given in sizes.items():
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError(f"{name!r} cannot name a size; use a name such as n or rows")
        if isinstance(given, numbers.Integral):
            given = range(operator.index(given), operator.index(given) + 1)
        if not isinstance(given, range) or given.step < 0:
            raise UsageError(f"the size {name} must be an integer or a rising range, not {given!r:.100}")
        if not given:
            raise UsageError(f"the range of the size {name} is empty; its lower end comes first")
        if given[0] < 0 or given[-1] > _LARGEST:
            raise UsageError(f"the size {name} must lie between 0 and 2^62")
        ranges[name] = given
    return ranges


@dataclass(frozen=True)
class Call:
    """The arguments at one size. A tensor may still be a Recipe, which is cheap to send to another process."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    attributes: dict[str, Any]

    def named(self, seed: int) -> dict[str, Any]:
        """The inputs with their values, and the attributes."""
        return {**_each(self.inputs, lambda name, recipe: recipe.make(name, seed)), **self.attributes}

    def out(self, make_empty: Callable[[Recipe], Any], seed: int) -> dict[str, Any]:
        """For `out=`. An output that is given only a type and a shape is left undefined."""
        return _each(self.outputs, lambda name, it: it.make(name, seed) if it.values else make_empty(it))

    def for_planning(self, definition: Definition, seed: int) -> dict[str, Any]:
        """All arguments, with values only in the inputs that the host code reads."""
        read = {port.name for port in definition.inputs if port.host_reads}
        inputs = _each(
            self.inputs,
            lambda name, it: it.make(name, seed) if name.partition("[")[0] in read else it.blank(),
        )
        return {**inputs, **self.attributes, "out": _each(self.outputs, lambda _, it: it.blank())}


def _each(tensors: Mapping[str, Any], make: Callable[[str, Recipe], Any]) -> dict[str, Any]:
    def made(name: str, given: Any) -> Any:
        if isinstance(given, list):
            return [made(f"{name}[{number}]", item) for number, item in enumerate(given)]
        return make(name, given) if isinstance(given, Recipe) else given

    return {name: made(name, given) for name, given in tensors.items()}


class Arguments:
    """`given` holds inputs, outputs and attributes by name, or is a function from the sizes to such a dict."""

    def __init__(self, definition: Definition, given: Given, size_names: list[str]) -> None:
        self._definition, self._given = definition, given
        self._files: dict[str, Array] = {}
        if isinstance(given, Mapping):
            values = (item for it in given.values() for item in (it if isinstance(it, list) else [it]))
            words = {word for text in values if isinstance(text, str) for word in re.findall(r"\w+", text)}
            if unused := [name for name in size_names if name not in words]:
                raise UsageError(f"no argument uses the size {unused[0]}, as float32[{unused[0]},64] would")

    def at(self, sizes: Sizes) -> Call:
        definition = self._definition
        given = self._given(**sizes) if callable(self._given) else self._given
        if not isinstance(given, Mapping):
            raise UsageError(
                f"the arguments must be a dict by name, or a function that returns one, not {type(given).__name__}"
            )
        inputs, outputs = ({it.name: it for it in side} for side in (definition.inputs, definition.outputs))
        attributes = {attribute.name: attribute for attribute in definition.attributes}
        call = Call({}, {}, {})
        for name, value in given.items():
            port = inputs.get(name) or outputs.get(name)
            if port is None and name not in attributes:
                known = either({**inputs, **outputs, **attributes})
                raise UsageError(f"{definition.name} has no input, output or attribute {name!r}; use {known}")
            try:
                if port is None:
                    call.attributes[name] = _attribute(attributes[name], value, sizes)
                elif name not in inputs and isinstance(value, str) and value == "zeros":
                    call.outputs[name] = 0
                else:
                    several = [value] if port.kind == "dynamic" and isinstance(value, str) else value
                    (call.inputs if name in inputs else call.outputs)[name] = self._tensor(several, sizes)
            except UsageError as error:
                raise UsageError(f"{name}={value!s:.200}: {error.message}") from None
        return call

    def _tensor(self, given: Any, sizes: Sizes) -> Any:
        if isinstance(given, list):
            return [self._tensor(item, sizes) for item in given]
        if isinstance(given, Buffer):
            return np.asarray(given)
        if isinstance(given, os.PathLike):
            given = os.fspath(given)
        if not isinstance(given, str):
            return given
        if not given.lower().endswith(".npy"):
            return Recipe.parse(given, sizes)
        if given not in self._files:
            self._files[given] = _read(given)
        return self._files[given]


def _read(path: str) -> Array:
    try:
        # Unlike numpy.load, a map checks the header against the file's length before it takes any memory.
        return np.array(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}") from None
    except (ValueError, EOFError):
        raise UsageError("the file is not a whole array of numbers, as numpy.save writes it") from None


def _attribute(attribute: Attribute, given: Any, sizes: Sizes) -> Any:
    """A text for an attribute of another kind is arithmetic on the sizes."""
    if not isinstance(given, str) or attribute.kind == "str":
        return given
    text = re.sub(r"(?i)\b(true|false)\b", lambda word: word[0].title(), given).strip()
    if attribute.kind == "float" and text.lstrip("+-") in ("inf", "nan"):
        return float(text)
    is_bare_list = attribute.kind.startswith("list") and not text.startswith(("[", "("))
    try:
        return evaluate(f"[{text}]" if is_bare_list else text, sizes)
    except UsageError as error:
        raise UsageError(
            f"{error.message}\nThe attribute is of type {attribute.kind}, as in {attribute.example}."
        ) from None
