"""Tiling keys that pack a kernel's template arguments.

ASCENDC_TPL_ARGS_DECL and ASCENDC_TPL_SEL leave their text in the preprocessed kernel (see api/cpp/macros.h). As in the
vendor's build, it is read from there, since its `#if`s may depend on the chip and on the types.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuasc.errors import CompileError
from gpuasc.operators.element_types import NUMBERS, cpp_name, name_of
from gpuasc.source.constants import CONSTANTS
from gpuasc.source.tiling import value_of

MOST_KEYS = 1 << 16  # that are listed, and values of one parameter
_ITEM = re.compile(r"ASCENDC_TPL_(\w+?)_(?:DECL|SEL) ?\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
_KERNEL_TYPES = {
    "AIV_ONLY": 0,
    "AIC_ONLY": 1,
    "MIX_AIV_1_0": 4,
    "MIX_AIC_1_0": 5,
    "MIX_AIC_1_1": 6,
    "MIX_AIC_1_2": 7,
}
_NAMED = {"true": 1, "false": 0, **CONSTANTS, **{f"ASCENDC_TPL_{n}": v for n, v in _KERNEL_TYPES.items()}}
_BITS = {"BOOL": 1}  # a UINT states its own, and all others have 8


def _number(text: str) -> int:
    word = text.rpartition("::")[2].strip().removeprefix("C_")
    number = _NAMED[word] if word in _NAMED else value_of(word)
    if number is None:
        raise CompileError(
            f"{text.strip()} is in the kernel's list of template arguments, which takes only numbers"
        )
    return number


def _values(kind: str, words: Sequence[str]) -> tuple[int, ...]:
    if kind != "UINT":
        return tuple(_number(word) for word in words if not re.search(r"ASCENDC_TPL_(IN|OUT)PUT", word))
    numbers = list(map(_number, words[1:]))
    if words[0].endswith("UI_LIST"):
        return tuple(numbers)
    end = 1 + 2 * numbers[0]  # a count of inclusive ranges, their ends, and single values
    ranges = (range(first, last + 1) for first, last in zip(numbers[1:end:2], numbers[2:end:2], strict=False))
    return tuple(itertools.islice(itertools.chain(*ranges, numbers[end:]), MOST_KEYS))


def _items(text: str) -> Iterator[tuple[str, list[str]]]:
    for kind, body in _ITEM.findall(text):
        yield kind, [word.strip() for word in body.split(",") if word.strip()]


@dataclass(frozen=True)
class _Parameter:
    name: str
    kind: str
    bits: int
    values: tuple[int, ...]  # a UINT is stored as its place among them, and any other kind as it is


@dataclass(frozen=True)
class Selection:
    """Combinations of arguments that the vendor's build compiles."""

    values: dict[str, tuple[int, ...]]
    struct: str | None
    needs_cube: bool


def _selection(text: str) -> Selection:
    values, struct, kernel_type = {}, None, "AIV"
    for kind, words in _items(text):
        if kind == "TILING_STRUCT":
            struct = ", ".join(words)
        elif kind == "KERNEL_TYPE":
            kernel_type = words[0]
        elif kind != "DETERMINISTIC":
            values[words[0]] = _values(kind, words[1:])
    return Selection(values, struct, "_AIC_" in kernel_type)


class TemplateKeys:
    def __init__(self, preprocessed: str) -> None:
        declared = re.search(r'"gpuasc_template_parameters ?\((.*)\)"', preprocessed)
        selected = re.search(r'"gpuasc_template_selections ?\((.*)\)"', preprocessed)
        self._parameters = []
        for kind, (name, *words) in _items(declared[1] if declared else ""):
            bits = _number(words.pop(0)) if kind == "UINT" else _BITS.get(kind, 8)
            self._parameters.append(_Parameter(name, kind, bits, _values(kind, words)))
        texts = selected[1].split("ASCENDC_TPL_ARGS_SEL")[1:] if selected else []
        self._selections = list(map(_selection, texts))

    def __bool__(self) -> bool:
        return bool(self._parameters)

    def _unpacked(self, key: int) -> dict[str, int] | None:
        arguments = {}
        for parameter in self._parameters:
            key, stored = divmod(key, 1 << parameter.bits)
            if parameter.kind == "UINT" and stored >= len(parameter.values):
                return None
            arguments[parameter.name] = parameter.values[stored] if parameter.kind == "UINT" else stored
        return None if key else arguments

    def selection(self, key: int) -> Selection | None:
        """None if the vendor's build would have no kernel for the key."""
        if (arguments := self._unpacked(key)) is None:
            return None
        for selection in self._selections or [Selection({}, None, False)]:
            if all(value in selection.values.get(name, [value]) for name, value in arguments.items()):
                return selection
        return None

    def meaning(self, key: int) -> str:
        arguments = self._unpacked(key) or {}
        return ", ".join(f"{name}={value}" for name, value in arguments.items()) or "no declared arguments"

    def arguments(self, key: int) -> str:
        """The template arguments that a key stands for, as C++ such as `<half, 1>`."""
        words = []
        for parameter, value in zip(self._parameters, (self._unpacked(key) or {}).values(), strict=True):
            if parameter.kind == "DATATYPE" and name_of(value) not in NUMBERS:
                raise CompileError(
                    f"unsupported: the template argument {name_of(value)}, a type that gpuasc lacks"
                )
            words.append(cpp_name(name_of(value)) if parameter.kind == "DATATYPE" else str(value))
        return f"<{', '.join(words)}>"

    def keys(self) -> list[int]:
        """All that the vendor's build compiles, or none if there are too many to list."""
        keys: set[int] = set()
        for selection in self._selections:
            shift, choices = 0, []
            for parameter in self._parameters:
                values = selection.values.get(parameter.name, parameter.values)
                if parameter.kind == "UINT":
                    wanted = set(values)
                    values = tuple(place for place, value in enumerate(parameter.values) if value in wanted)
                choices.append([value << shift for value in values])
                shift += parameter.bits
            if len(keys) + math.prod(map(len, choices)) > MOST_KEYS:
                return []
            keys.update(map(sum, itertools.product(*choices)))
        return sorted(keys)
