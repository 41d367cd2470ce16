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
from gpuasc.backends.host import HostMemory, elements
from gpuasc.backends.protocol import Memory, Operand, Settings
from gpuasc.spec import abi
from gpuasc.spec.dtypes import INT64, UINT64, Array, bits
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler

_SCANNED = 1 << 16  # elements; for fewer, NumPy finds the extent as quickly
_CHEAPLY_COPIED = 1 << 13  # elements
_pack_call = abi.BULK_CALL.in_order.pack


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
    return array.dtype == INT64 and (flags := array.flags).c_contiguous and flags.aligned


def _dense(array: Any) -> tuple[Array, int]:
    """The array, or a contiguous copy of it, and its address."""
    try:  # three times as quick as `array.ctypes`
        return array, ctypes.addressof(c_char.from_buffer(array))
    except (TypeError, ValueError):  # it is strided or read-only, or holds bfloat16
        array = np.ascontiguousarray(array)
        return array, array.ctypes.data


def _operand(gm: Memory, gm_address: int, operand: Operand) -> tuple[Array, int, int]:
    """An array to keep until the call returns, and the operand's two fields in a BulkCall."""
    array = operand.bits if isinstance(operand, Memory) else operand
    if not array.ndim:
        return array, 0, int(bits(array))
    array, address = _dense(array)
    overlaps_gm = -array.nbytes < address - gm_address < gm.bits.nbytes
    if overlaps_gm or address % array.itemsize:
        array, address = _dense(array.copy())
    return array, address, array.itemsize


class NativeBulk(HostMemory):
    """The Backend protocol, but for `launch`."""

    def __init__(self, compiler: Compiler, settings: Settings) -> None:
        self._compiler = compiler
        self.settings = settings
        self._seed = random.Random(settings.seed).getrandbits(62)

    def _take_seed(self) -> int:
        """Each call and each launch has a seed of its own."""
        self._seed += 1
        return self._seed - 1

    def borrow(self, foreign: Any) -> tuple[Memory, tuple[int, ...]] | None:  # type: ignore[override]
        """Takes a NumPy index without a copy. Its range is checked later, by `extent` or by `atomic`."""
        if type(foreign) is np.ndarray and _is_dense_int64(foreign) and foreign.size > 1:
            return Memory(foreign.ravel().view(UINT64), INT64), foreign.shape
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
        _, target = _dense(gm.bits)
        _indices, index_at, index_scalar = _operand(gm, target, index)
        _values, value_at, value_scalar = _operand(gm, target, value)
        _compares, compare_at, compare_scalar = (
            (None, 0, 0) if compare is None else _operand(gm, target, compare)
        )
        before = gm.bits.copy() if isinstance(index, Memory) and self.guards(gm, index) else None
        in_range = self._serve(
            packing.scalar_entry(op, gm.dtype, True),
            (
                cores, target, gm.bits.size, index_at, index_scalar, value_at, value_scalar,
                compare_at, compare_scalar, _dense(old.bits)[1] if old else 0,
            ),
        )  # fmt: skip
        if not in_range:
            if before is not None:
                gm.bits[:] = before
            raise IndexError

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        _, target = _dense(gm.bits)
        _starts, starts_at, starts_scalar = _operand(gm, target, offsets)
        source, source_at, _ = _operand(gm, target, np.atleast_1d(elements(tiles)))
        entry = packing.store_entry(op, gm.dtype, self.settings.saturate)
        pitch = length if source.size > length else 0
        self._serve(entry, (cores, target, length, starts_at, starts_scalar, source_at, pitch, 0, 0, 0))

    def _serve(self, entry: str, fields: tuple[int, ...]) -> bool:
        """Makes the call, and says whether every index was in range.

        `fields` are those of a BulkCall from `cores` on. A refused call leaves its seed to the next one.
        """
        function, threads = _entry(self._compiler, entry), self.settings.threads
        if threads:
            calls = [_pack_call(self._seed, i, threads, *fields) for i in range(threads)]
            with ThreadPoolExecutor(threads) as pool:
                in_range = all(pool.map(function, calls))
        else:
            in_range = function(_pack_call(self._seed, 0, 0, *fields))
        if in_range:
            self._take_seed()
        return in_range
