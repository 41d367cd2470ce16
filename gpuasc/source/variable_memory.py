"""Each Device's own GM for the variables of a source. variables.py finds them in the text."""

from __future__ import annotations

import ctypes
import weakref
from typing import NamedTuple

import numpy as np

from gpuasc.backends.protocol import Memory
from gpuasc.device.device import Device, backend_of
from gpuasc.spec.abi import VARIABLE
from gpuasc.spec.dtypes import UINT8


class Variable(NamedTuple):
    key: int
    name: str
    initial: bytes


def variables_of(library: ctypes.CDLL) -> list[Variable]:
    found, address = [], ctypes.c_void_p.in_dll(library, "gpuasc_variables").value
    while address:
        address, key, name, image, size = np.frombuffer(
            ctypes.string_at(address, VARIABLE.size), VARIABLE.dtype
        ).item()
        found.append(
            Variable(key, ctypes.string_at(name).decode(errors="replace"), ctypes.string_at(image, size))
        )
    return found


class VariableMemory:
    """Shared by the kernels of one source, which may be in several libraries."""

    def __init__(self) -> None:
        self._held: weakref.WeakKeyDictionary[Device, dict[int, Memory]] = weakref.WeakKeyDictionary()

    def on(self, dev: Device, variable: Variable) -> Memory:
        held, backend = self._held.setdefault(dev, {}), backend_of(dev)
        if variable.key not in held:
            memory = held[variable.key] = backend.allocate(len(variable.initial), UINT8, None)
            backend.write(memory, np.frombuffer(variable.initial, UINT8))
            memory.variable = variable.key
        return held[variable.key]
