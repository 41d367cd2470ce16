"""A struct that Python and C++ share, described once and laid out as a C++ compiler would."""

from __future__ import annotations

import functools
import math
import re
import struct
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gpuasc.spec.dtypes import DType

# The letter of each C++ type in the `struct` module, which NumPy reads too. An enum counts as its underlying type.
_LETTERS = {
    "char": "c",
    "uint8_t": "B",
    "uint16_t": "H",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
    "Kind": "B",
    "Act": "B",
    "Trouble": "B",
    "Fault": "I",
    "Ending": "Q",
    "Request": "Q",
    "Schedule": "Q",
}


class Field(NamedTuple):
    name: str
    type: str  # in C++, without the lengths of an array
    element: str | Struct  # a letter, or another struct
    shape: tuple[int, ...]
    offset: int


class Struct:
    """Each keyword is a field and its C++ type, such as "uint32_t", "const Region*" or "Report[2]"."""

    known: dict[str, Struct] = {}  # noqa: RUF012  (all structs, in the order in which C++ must declare them)

    def __init__(self, name: str, /, **fields: str) -> None:
        self.name, self.size, self.alignment = name, 0, 1
        self.fields: list[Field] = []
        for field, declared in fields.items():
            kind, shape = declared.partition("[")[0], tuple(map(int, re.findall(r"\[(\d+)\]", declared)))
            element = "Q" if kind.endswith("*") else Struct.known.get(kind) or _LETTERS[kind]
            size = element.size if isinstance(element, Struct) else struct.calcsize(element)
            alignment = element.alignment if isinstance(element, Struct) else size
            self.size += -self.size % alignment
            self.fields.append(Field(field, kind, element, shape, self.size))
            self.size += size * math.prod(shape)
            self.alignment = max(self.alignment, alignment)
        self.size += -self.size % self.alignment
        Struct.known[name] = self

    def pack(self, **values: int) -> bytes:
        """The bytes of a struct of plain numbers. Every field must be given."""
        if len(values) != len(self.fields):
            raise TypeError(f"{self.name} has the fields {[field.name for field in self.fields]}")
        return self.in_order.pack(*[values[field.name] for field in self.fields]).ljust(self.size, b"\0")

    def unpack(self, data: bytes) -> tuple[int, ...]:
        return self.in_order.unpack_from(data)

    @functools.cached_property
    def in_order(self) -> struct.Struct:
        """Packs the fields by position, without the padding at the end."""
        return struct.Struct("".join(str(field.element) for field in self.fields))

    @functools.cached_property
    def dtype(self) -> DType:
        import numpy as np  # not at the top: a build starts while NumPy is still being imported

        def format_of(field: Field) -> Any:
            if field.element == "c":
                return f"S{field.shape[0]}"
            return field.element.dtype if isinstance(field.element, Struct) else field.element, field.shape

        names, offsets = [field.name for field in self.fields], [field.offset for field in self.fields]
        formats = [format_of(field) for field in self.fields]
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size})
