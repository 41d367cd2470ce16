"""An operator's attributes: their Python values, and the bytes that host code reads."""

from __future__ import annotations

import itertools
import json
import numbers
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.errors import UsageError
from gpuasc.operators.host_program import text_of

_ZEROS = {"bool": False, "int": 0, "float": 0.0, "str": ""}
_EXAMPLES = {"bool": "True", "int": "1", "float": "0.5", "str": "'text'"}


def _element_kind(kind: str) -> str | None:
    """The kind of a list's elements: int for list[int]. None if it is no list."""
    return kind[len("list[") : -1] if kind.startswith("list[") else None


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # bool, int, float, str, or list[...] of one
    default: Any  # None if a value must be given

    @property
    def required(self) -> bool:
        return self.default is None

    def __str__(self) -> str:
        return f"{self.name}: {self.kind}" + ("" if self.required else f" = {self.default!r}")

    @property
    def example(self) -> str:
        depth = self.kind.count("[")
        return f"{self.name}={'[' * depth}{_EXAMPLES[self.kind.strip(']').rpartition('[')[2]]}{']' * depth}"

    def packed(self, value: Any) -> bytes:
        try:
            return _packed(self.kind, value)
        except (TypeError, OverflowError, struct.error, UnicodeError):
            raise UsageError(
                f"the attribute {self.name} takes a value of type {self.kind}, as in {self.example}, not {value!r:.100}"
            ) from None


def _packed(kind: str, value: Any) -> bytes:
    """Lists are laid out as ContinuousVector and ContinuousVectorVector in api/op_host/tensors.h."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if element := _element_kind(kind):
        if not isinstance(value, list | tuple | range):
            raise TypeError
        parts = [_packed(element, item) for item in value]
        offsets = []
        if _element_kind(element):
            offsets = list(itertools.accumulate(map(len, parts), initial=8 + 8 * len(parts)))[:-1]
        return struct.pack(f"{1 + len(offsets)}q", len(parts), *offsets) + b"".join(parts)
    if kind == "str" and isinstance(value, str) and "\0" not in value:
        return value.encode()
    if kind == "bool" and isinstance(value, int) and value in (0, 1):
        return bytes([value])
    if kind == "int" and isinstance(value, int) and not isinstance(value, bool):
        return struct.pack("=q", value)
    if kind == "float" and isinstance(value, numbers.Real) and not isinstance(value, bool):
        return struct.pack("=f", value)
    raise TypeError


def _parsed(kind: str, text: str) -> Any:
    if kind == "float":
        return float(str(np.float32(text)))  # the shortest digits that give the same float32
    return text_of(text) if kind == "str" else text == "1" if kind == "bool" else json.loads(text)


def attribute_of(described: dict[str, Any]) -> Attribute:
    name, kind = text_of(described["name"]), described["kind"] or "int"
    element = _element_kind(kind)
    if described["has_default"]:
        items = [_parsed(element or kind, text) for text in described["default_items"]]
        return Attribute(name, kind, items if element else items[0])
    return Attribute(name, kind, None if described["is_required"] else _ZEROS.get(kind, []))
