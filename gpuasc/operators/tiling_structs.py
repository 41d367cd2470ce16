"""The structs that an operator declares with BEGIN_TILING_DATA_DEF, for its kernel and for reading their bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuasc.operators.element_types import cpp_name
from gpuasc.source.tiling import Structs
from gpuasc.spec.dtypes import DType


def _dtype(struct: dict[str, Any]) -> DType:
    fields = struct["fields"]
    bases = [_dtype(f["type"]) if isinstance(f["type"], dict) else np.dtype(f["type"]) for f in fields]
    return np.dtype(
        {
            "names": [field["name"] for field in fields],
            "formats": [
                (base, f["count"]) if f["count"] else base for base, f in zip(bases, fields, strict=True)
            ],
            "offsets": [field["offset"] for field in fields],
            "itemsize": struct["size"],
        }
    )


def _plain(value: Any) -> Any:
    if value.dtype.names is None:
        return value.tolist()
    return {name: _plain(value[name]) for name in value.dtype.names}


class TilingStructs:
    def __init__(self, operator: str, registered: list[dict[str, Any]]) -> None:
        self._operator = operator
        self._by_owner = {entry["owner"]: entry["struct"] for entry in registered}
        self._texts: dict[str, str] = {}  # in an order in which each follows its members
        for struct in self._by_owner.values():
            self._define(struct)
        self.largest: int = max((struct["size"] for struct in self._by_owner.values()), default=0)

    def _define(self, struct: dict[str, Any]) -> str:
        """With alignas(8), C++ lays it out as the host's class does."""
        members = []
        for field in struct["fields"]:
            kind = field["type"]
            cpp_type = self._define(kind) if isinstance(kind, dict) else cpp_name(np.dtype(kind).name)
            length = f"[{field['count']}]" if field["count"] else ""
            members.append(f"{cpp_type} {field['name']}{length}; ")
        name: str = struct["name"]
        self._texts.setdefault(name, f"struct alignas(8) {name} {{ {''.join(members)}}};")
        return name

    def _of_key(self, key: int | None) -> dict[str, Any] | None:
        return self._by_owner.get(f"{self._operator}_{key}") or self._by_owner.get(self._operator)

    def for_kernel(self, key: int | None, selected: str | None = None) -> Structs | None:
        """`selected` is a struct of the kernel's own, which its list of template arguments names for this key."""
        struct = self._of_key(key) or next(iter(self._by_owner.values()), None)
        if selected:
            return Structs(selected, "", {}, self._texts)
        return Structs(struct["name"], "", {}, self._texts) if struct else None

    def fields(self, key: int, data: bytes) -> dict[str, Any]:
        """Empty unless the bytes are those of a declared struct."""
        struct = self._of_key(key)
        if struct is None or struct["size"] != len(data) or not data:
            return {}
        fields: dict[str, Any] = _plain(np.frombuffer(data, _dtype(struct))[0])
        return fields
