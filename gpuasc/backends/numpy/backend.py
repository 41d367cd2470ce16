"""The NumPy backend."""

from __future__ import annotations

import functools

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.host import HostMemory, apart_from, cpu_name, elements
from gpuasc.backends.native.backend import NativeBackend
from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.engine import Engine
from gpuasc.backends.numpy.tiles import store
from gpuasc.backends.protocol import Launch, Memory, Operand, Settings
from gpuasc.spec.dtypes import SIGNED, Array
from gpuasc.spec.faults import Stop


def _per_core(gm: Memory, operand: Operand, cores: int) -> Array:
    array = apart_from(gm, operand)
    return array if array.ndim else np.broadcast_to(array, cores)


def _positions(gm: Memory, operand: Operand, cores: int) -> Array:
    array = _per_core(gm, operand, cores)
    return array.view(SIGNED[8]) if array.itemsize == 8 else array


class NumpyBackend(HostMemory):
    name = "numpy"

    def __init__(self, settings: Settings) -> None:
        self.hardware = f"{cpu_name()}, NumPy {np.__version__}"
        self.settings = settings
        self._rng = np.random.default_rng(settings.seed)

    def atomic(
        self,
        op: str,
        gm: Memory,
        cores: int,
        index: Operand,
        value: Operand,
        compare: Operand | None,
        old: Memory | None,
    ) -> None:
        where, values = _positions(gm, index, cores), _per_core(gm, value, cores)
        compares = None if compare is None else _per_core(gm, compare, cores)
        olds = None if old is None else elements(old)
        with np.errstate(all="ignore"):
            lanes.apply(op, elements(gm), where, values, compares, olds, self._rng)

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        rows = np.ascontiguousarray(apart_from(gm, tiles)).reshape(-1, length)
        if len(rows) != cores:
            rows = np.broadcast_to(rows, (cores, length))
        with np.errstate(all="ignore"):
            store(op, elements(gm), _positions(gm, offsets, cores), rows, self._rng, self.settings.saturate)

    def launch(self, launch: Launch) -> Stop | None:
        if isinstance(launch.program, Code):
            return self._native.launch(launch)
        with np.errstate(all="ignore"):
            Engine(launch, self.settings, self._rng).run()
        return None

    @functools.cached_property
    def _native(self) -> NativeBackend:
        """NumPy cannot run C++, but the native engine can, on the same memory."""
        return NativeBackend(self.settings)
