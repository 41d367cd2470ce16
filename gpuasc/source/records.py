"""NumPy dtypes as C++ types: the structs that the vendor's build generates from an operator's tiling definition."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuasc.errors import UsageError
from gpuasc.source.tiling import TYPES, Structs
from gpuasc.spec.dtypes import DType

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def type_name(value: object) -> object:
    """The C++ name of a dtype, and anything else as it is."""
    if not (isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic))):
        return value
    if (name := np.dtype(value).name) not in TYPES:
        raise UsageError(f"Ascend C has no type for {np.dtype(value)}")
    return TYPES[name][0]


def _as_in_cpp(dtype: DType) -> DType:
    if dtype.names is None:
        return np.dtype((_as_in_cpp(dtype.base), dtype.shape)) if dtype.shape else dtype
    return np.dtype([(name, _as_in_cpp(dtype[name])) for name in dtype.names], align=True)


def require_cpp_layout(what: str, dtype: DType) -> None:
    if dtype != _as_in_cpp(dtype):
        raise UsageError(f"{what} needs np.dtype(..., align=True), to be laid out as in C++")


def _body(dtype: DType, earlier: Mapping[str, DType]) -> str:
    members = []
    for name in dtype.names or ():
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot be a member of a tiling struct: it needs a C name")
        base = dtype[name].base
        known = next((f"::{struct}" for struct, its in earlier.items() if its == base), None)
        kind = type_name(base) if base.names is None else known or f"struct {_body(base, earlier)}"
        members.append(f"{kind} {name}{''.join(f'[{n}]' for n in dtype[name].shape)}; ")
    return f"{{ {''.join(members)}}}"


def _depth(dtype: DType) -> int:
    return 1 + max((_depth(dtype[name].base) for name in dtype.names or ()), default=0)


def structs_of(tiling: Any) -> Structs | None:
    """The C++ structs for one record dtype, or for several by name.

    A member whose dtype is one of the others gets that struct as its type.
    """
    given: Any = {"TilingData": tiling} if isinstance(tiling, np.dtype) else {} if tiling is None else tiling
    if not isinstance(given, Mapping) or not all(isinstance(d, np.dtype) and d.names for d in given.values()):
        raise UsageError(
            'tiling takes a record dtype, or a dict of them, as in {"AddTilingData": np.dtype([...])}'
        )
    earlier: dict[str, DType] = {}
    texts = []
    for full, dtype in sorted(given.items(), key=lambda item: _depth(item[1])):
        if not isinstance(full, str) or not all(map(_NAME.fullmatch, full.split("::"))):
            raise UsageError(f"{full!r} cannot be a tiling struct: it needs a C++ name")
        require_cpp_layout(f"the dtype of {full}", dtype)
        space, _, name = full.rpartition("::")
        text = f"struct {name} {_body(dtype, earlier)};"
        texts.append(f"namespace {space} {{ {text} }}" if space else text)
        earlier[full] = dtype
    members = [dtype[name].base for dtype in given.values() for name in dtype.names]
    return (
        Structs(next(n for n in given if given[n] not in members), " ".join(texts), earlier)
        if given
        else None
    )
