"""Holds a NumPy record, or bytes, to the struct that the kernel will read it as."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpuasc.errors import UsageError
from gpuasc.source.layouts import Layout
from gpuasc.source.records import require_cpp_layout
from gpuasc.spec.casting import cast
from gpuasc.spec.dtypes import Array, DType, is_float


def matched(name: str, record: Any, layouts: Sequence[Layout]) -> bytes:
    """The bytes for the kernel. Fields go by name; a record with other names must lie exactly as the struct does."""
    record = np.asarray(record)
    for layout in layouts:
        if record.dtype == layout.dtype:
            return bytes(record.tobytes())
    for layout in layouts:
        if _has_same_names(record.dtype, layout.dtype):
            result = np.zeros(record.shape, layout.dtype)
            _fill(result, record, name)
            return result.tobytes()
    largest = max(layouts, key=lambda layout: layout.dtype.itemsize)
    if any(_lies_alike(record.dtype, layout.dtype, may_go_on=layout is largest) for layout in layouts):
        return bytes(record.astype(record.dtype.newbyteorder("=")).tobytes())
    require_cpp_layout(f"the record given for {name}", record.dtype)
    ours, theirs = set(_paths(record.dtype)), set(_paths(largest.dtype))
    differences = [
        f"{verb} {', '.join(sorted(names))}"
        for verb, names in (("lacks", theirs - ours), ("has an unknown", ours - theirs))
        if names
    ]
    cause = " and ".join(differences) or "has a field of another type or length"
    raise UsageError(
        f"the record given for {name} does not match {largest.name}: it {cause}"
        f"\nThe kernel reads {_spelled(largest.dtype)}"
    )


def require_size(name: str, data: bytes, layouts: Sequence[Layout]) -> None:
    """Bytes have no names, so only their number can be wrong. Zeros may pad them, and too few are a fault later."""
    if layouts and all(layout.is_whole_argument for layout in layouts):
        largest = max(layouts, key=lambda layout: layout.dtype.itemsize)
        if any(data[largest.dtype.itemsize :]):
            raise UsageError(
                f"{name} was given {len(data)} bytes, but {largest.name} has {largest.dtype.itemsize}"
                f"\nThe kernel reads {_spelled(largest.dtype)}"
            )


def _count(field: DType) -> int:
    return int(np.prod(field.shape))


def _has_same_names(given: DType, wanted: DType) -> bool:
    if given.names is None or wanted.names is None:
        return given.names is wanted.names and (given.kind in "biu" or is_float(given.newbyteorder("=")))
    return set(given.names) == set(wanted.names) and all(
        _count(given[name]) == _count(wanted[name]) and _has_same_names(given[name].base, wanted[name].base)
        for name in given.names
    )


def _fill(target: Array, source: Array, name: str) -> None:
    if target.dtype.names:
        for field in target.dtype.names:
            _fill(target[field], source[field], f"{name}.{field}")
        return
    source = source.astype(source.dtype.newbyteorder("=")).reshape(target.shape)
    # Integers that differ only in sign keep their bits, as C++ would wrap -1 into an unsigned member.
    same_bits = _number(source.dtype) == _number(target.dtype)
    target[...] = source if same_bits or target.dtype.kind == "b" else cast(source, target.dtype, name)


def _number(dtype: DType) -> str:
    """A key that is equal for all types whose bits mean the same, apart from a sign."""
    return f"int{dtype.itemsize}" if dtype.kind in "biu" else dtype.name


def _numbers(dtype: DType, offset: int = 0) -> Iterator[tuple[int, str]]:
    """The offset and type of each number in a record."""
    for index in range(_count(dtype)):
        start = offset + index * dtype.base.itemsize
        if dtype.base.fields is None:
            yield start, _number(dtype.base)
        for field, at, *_ in (dtype.base.fields or {}).values():
            yield from _numbers(field, start + at)


def _paths(dtype: DType, prefix: str = "", offset: int = 0) -> dict[str, int]:
    """The offset of each field, by a name such as `part.sizes`."""
    paths: dict[str, int] = {}
    for name, (field, at, *_) in (dtype.fields or {}).items():
        paths |= _paths(field.base, f"{prefix}{name}.", offset + at) or {prefix + name: offset + at}
    return paths


def _lies_alike(given: DType, wanted: DType, may_go_on: bool) -> bool:
    """Whether a record has the struct's types at the struct's offsets. With `may_go_on`, it may have further fields."""

    def offsets(dtype: DType) -> dict[str, int]:  # so that row_count is rowCount
        return {path.lower().replace("_", ""): offset for path, offset in _paths(dtype).items()}

    ours, theirs = offsets(given), offsets(wanted)
    if any(ours[path] != theirs[path] for path in ours.keys() & theirs.keys()):
        return False
    numbers = {number for number in _numbers(given) if number[0] < wanted.itemsize or not may_go_on}
    return numbers == set(_numbers(wanted))


def _spelled(dtype: DType) -> str:
    """For example `{rows: uint32, sizes: int64[2]}`."""
    length = f"[{_count(dtype)}]" if dtype.shape else ""
    if dtype.base.names is None:
        return f"{dtype.base}{length}"
    fields = ", ".join(f"{name}: {_spelled(dtype.base[name])}" for name in dtype.base.names)
    return f"{{{fields}}}{length}"
