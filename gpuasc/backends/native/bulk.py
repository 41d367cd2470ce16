"""dev.atomic and dev.store on the native backend. A small call takes microseconds, so each Python step shows."""

from __future__ import annotations

import ctypes
import functools
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_bool, c_char, c_char_p, c_int64, c_uint64, c_void_p
from typing import Any

import numpy as np

from gpuasc.backends import packing
from gpuasc.backends.host import HostMemory, apart_from, elements
from gpuasc.backends.protocol import Memory, Operand, Settings
from gpuasc.spec import abi
from gpuasc.spec.dtypes import INT64, Array, bits
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler

_SCANNED = 1 << 16  # elements; for fewer, NumPy finds the extent as quickly
_CHEAPLY_COPIED = 1 << 13  # elements


@functools.cache
def _library(compiler: Compiler, name: str) -> ctypes.CDLL:
    return compiler.library(runtime.source(f"engines/cpu/{name}"), name)


@functools.cache
def _entry(compiler: Compiler, name: str) -> Callable[[bytes], bool]:
    """A function of bulk.cpp. It takes a BulkCall, and returns whether every index was in range."""
    function = getattr(_library(compiler, "bulk.cpp"), name)
    function.argtypes, function.restype = (c_char_p,), c_bool
    entry: Callable[[bytes], bool] = function
    return entry


def _is_dense_int64(array: Array) -> bool:
    return array.dtype == INT64 and array.flags.c_contiguous and array.flags.aligned


def _dense(gm: Memory, operand: Operand) -> Array:
    array = apart_from(gm, operand)
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def _address(array: Any) -> int:
    """Of a dense array. `array.ctypes` takes three times as long as the buffer protocol, which some arrays lack."""
    try:
        return ctypes.addressof(c_char.from_buffer(array))
    except (TypeError, ValueError):  # it is read-only, or holds bfloat16
        return int(array.ctypes.data)


def _per_core(array: Array) -> tuple[int, int]:
    """An operand of a BulkCall."""
    return (_address(array), array.itemsize) if array.ndim else (0, int(bits(array)))


class NativeBulk(HostMemory):
    """The Backend protocol, but for `launch`."""

    def __init__(self, compiler: Compiler, settings: Settings) -> None:
        self._compiler = compiler
        self.settings = settings
        self._random = random.Random(settings.seed)
        self._next_seed = self._random.getrandbits(64)

    def _take_seed(self) -> int:
        """Each call and each launch has a seed of its own."""
        seed, self._next_seed = self._next_seed, self._random.getrandbits(64)
        return seed

    def borrow(self, foreign: Any) -> tuple[Memory, tuple[int, ...]] | None:  # type: ignore[override]
        """An index is used where it is, so that `extent` or `atomic` is what checks it."""
        if type(foreign) is np.ndarray and foreign.size > 1 and _is_dense_int64(foreign):
            return Memory(bits(foreign if foreign.ndim == 1 else foreign.reshape(-1)), INT64), foreign.shape
        return None

    def extent(self, integers: Memory) -> tuple[int, int]:
        if integers.bits.size < _SCANNED or not _is_dense_int64(elements(integers)):
            return super().extent(integers)
        found, library = (c_int64 * 2)(), _library(self._compiler, "extent.cpp")
        library.extent(c_void_p(integers.address), c_uint64(integers.bits.size), found)
        return found[0], found[1]

    def guards(self, gm: Memory, index: Memory) -> bool:
        """Where GM is small, keeping a copy of it costs less than reading the index twice."""
        is_small = gm.bits.size <= _CHEAPLY_COPIED or gm.bits.size * 16 <= index.bits.size
        return is_small and index.dtype == INT64 and not self.settings.threads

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
        where, values = _dense(gm, index), _dense(gm, value)  # named, so that any copies outlive the call
        compares = None if compare is None else _dense(gm, compare)
        before = gm.bits.copy() if isinstance(index, Memory) and self.guards(gm, index) else None
        in_range = self._serve(
            packing.scalar_entry(op, gm.dtype, True),
            cores,
            _address(gm.bits),
            gm.bits.size,
            *_per_core(where),
            *_per_core(values),
            *((0, 0) if compares is None else _per_core(compares)),
            _address(old.bits) if old else 0,
        )
        if not in_range:
            if before is not None:
                gm.bits[:] = before
            raise IndexError

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        starts, source = _dense(gm, offsets), _dense(gm, tiles)
        entry = packing.store_entry(op, gm.dtype, self.settings.saturate)
        pitch = length if source.size > length else 0
        self._serve(
            entry, cores, _address(gm.bits), length, *_per_core(starts), _address(source), pitch, 0, 0, 0
        )

    def _serve(self, entry: str, *fields: int) -> bool:
        """`fields` are those of a BulkCall from `cores` on. A refused call leaves its seed to the next one."""
        function, threads = _entry(self._compiler, entry), self.settings.threads
        if threads:
            calls = [
                abi.BULK_CALL.pack_in_order(self._next_seed, i, threads, *fields) for i in range(threads)
            ]
            with ThreadPoolExecutor(threads) as pool:
                in_range = all(pool.map(function, calls))
        else:
            in_range = function(abi.BULK_CALL.pack_in_order(self._next_seed, 0, 0, *fields))
        if in_range:
            self._take_seed()
        return in_range
