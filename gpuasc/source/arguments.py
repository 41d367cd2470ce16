"""Python values for the parameters of a C++ kernel."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.device.buffer import Buffer
from gpuasc.device.device import Device
from gpuasc.errors import UsageError
from gpuasc.source.layouts import Layout, dtype_of
from gpuasc.source.matching import matched, require_size
from gpuasc.source.records import require_cpp_layout
from gpuasc.spec.casting import cast, host_array
from gpuasc.spec.dtypes import UINT8, UINT64, Array, DType, is_float


@dataclass(frozen=True)
class Parameter:
    name: str
    is_pointer: bool
    dtype: DType | None  # of it or of what it points to; None for a struct or void
    size: int

    def __str__(self) -> str:
        kind = self.dtype or ("void" if self.is_pointer else f"a struct of {self.size} bytes")
        return f"{self.name}: {kind}{'*' * self.is_pointer}"


def read_signature(library: ctypes.CDLL, number: int, names: list[str | None]) -> list[Parameter]:
    """A kernel's parameters, read from the Signature (engines/cpu/signature.h) in its library."""
    count = ctypes.c_int32.in_dll(library, f"gpuasc_signature_{number}")
    rows = (ctypes.c_int32 * 3 * count.value).from_address(ctypes.addressof(count) + 4)
    parameters = []
    for position, (is_pointer, kind, size) in enumerate(rows):
        dtype = dtype_of(kind, size)
        name = names[position] if len(names) == count.value else None
        parameters.append(
            Parameter(name or f"argument {position + 1}", bool(is_pointer), dtype, 8 if is_pointer else size)
        )
    return parameters


def _bytes_of(parameter: Parameter, struct: Any, layouts: list[Layout]) -> bytes:
    if not isinstance(struct, np.ndarray | np.void):
        data = bytes(memoryview(struct))
        require_size(parameter.name, data, layouts)
        return data
    if layouts:
        return matched(parameter.name, struct, layouts)
    if parameter.is_pointer:
        require_cpp_layout(f"the record given for {parameter.name}", struct.dtype)
    return struct.astype(struct.dtype.newbyteorder("=")).tobytes()


def marshal(
    parameter: Parameter, given: Any, dev: Device, layouts: Callable[[], list[Layout]]
) -> Buffer | Array:
    """A buffer, or the bytes to pass. `layouts` gives the structs that the kernel reads the argument as."""
    name, dtype = parameter.name, parameter.dtype
    record = isinstance(given, np.ndarray | np.void) and given.dtype.names and not given.dtype.hasobject
    is_struct = record or isinstance(given, bytes | bytearray | memoryview | ctypes.Structure)
    if parameter.is_pointer:
        if given is None:
            return np.zeros((), UINT64)
        if is_struct and dtype in (None, UINT8) and (data := _bytes_of(parameter, given, layouts())):
            return dev.array(np.frombuffer(data, UINT8))
        if not isinstance(given, Buffer):
            raise UsageError(
                f"{parameter} needs a buffer or None, not {type(given).__name__}; make one with dev.array(...)"
            )
        # A byte pointer, GM_ADDR, takes any buffer.
        if dtype is not None and dtype not in (UINT8, given.dtype):
            raise UsageError(f"{parameter} needs a buffer of {dtype}, not of {given.dtype}")
        return given
    if dtype is None:
        if not is_struct:
            raise UsageError(f"{parameter} needs bytes or a NumPy record, not {type(given).__name__}")
        data = _bytes_of(parameter, given, layouts())
        if len(data) != parameter.size:
            hint = "; a record needs np.dtype(..., align=True) to be laid out as in C++" if record else ""
            raise UsageError(f"{parameter} was given {len(data)} bytes{hint}")
        return np.frombuffer(data, UINT8)
    array = None if isinstance(given, Buffer) else host_array(given, name, integers=not is_float(dtype))
    if array is None or array.ndim:
        raise UsageError(f"{parameter} needs one number, not {type(given).__name__}")
    if dtype.kind == "b" and array not in (0, 1):
        raise UsageError(f"{parameter} needs True or False, not {given}")
    return array.astype(dtype) if dtype.kind == "b" else cast(array, dtype, name)
