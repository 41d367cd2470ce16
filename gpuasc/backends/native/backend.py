"""The native backend."""

from __future__ import annotations

import ctypes
import functools
import weakref
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_bool, c_char_p, c_int64, c_uint64, c_void_p
from typing import Any

import numpy as np

from gpuasc.backends import packing
from gpuasc.backends.code import Code
from gpuasc.backends.host import HostMemory, apart_from, cpu_name, elements
from gpuasc.backends.native.tracer import Tracer
from gpuasc.backends.protocol import RESIDENT_BYTES, Launch, Memory, Operand, Settings
from gpuasc.backends.stopwatch import Stopwatch
from gpuasc.errors import UsageError
from gpuasc.spec import abi
from gpuasc.spec.dtypes import INT64, UINT8, UINT64, Array, bits
from gpuasc.spec.faults import Stop
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import (
    Compiler,
    find_compiler,
)

_SHUFFLED_RUNS = 1 << 9  # a bulk operation with more cores than this takes them in runs of neighbours
_SCANNED = 1 << 16  # elements; for fewer, NumPy finds the extent as quickly
_STACK_BYTES = 32 << 10  # a signal handler may need a third of this; only the pages in use cost memory
_STACK_IN_USE = 16 << 10
_SLICE_MS, _TRACED_SLICE_MS = 50, 10

_entries: weakref.WeakKeyDictionary[Code, dict[tuple[Compiler, bool], c_void_p]] = weakref.WeakKeyDictionary()


@functools.cache
def _engine(compiler: Compiler) -> ctypes.CDLL:
    engine = compiler.library(runtime.source("engines/cpu/engine.cpp"), "engine.cpp")
    engine.gpuasc_start.argtypes = c_char_p, c_char_p, c_void_p, c_void_p
    engine.gpuasc_start.restype = c_void_p
    engine.gpuasc_advance.argtypes, engine.gpuasc_advance.restype = (c_void_p, c_uint64), c_bool
    engine.gpuasc_time_out.argtypes, engine.gpuasc_time_out.restype = (c_void_p,), None
    engine.gpuasc_finish.argtypes, engine.gpuasc_finish.restype = (c_void_p,), c_uint64
    return engine


@functools.cache
def _bulk(compiler: Compiler) -> ctypes.CDLL:
    return compiler.library(runtime.source("engines/cpu/bulk.cpp"), "bulk.cpp")


@functools.cache
def _extent(compiler: Compiler) -> ctypes.CDLL:
    return compiler.library(runtime.source("engines/cpu/extent.cpp"), "extent.cpp")


def _is_worth_scanning(array: Array) -> bool:
    return (
        array.size >= _SCANNED and array.dtype == INT64 and array.flags.c_contiguous and array.flags.aligned
    )


def _dense(gm: Memory, operand: Operand) -> Array:
    array = apart_from(gm, operand)
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def _per_core(array: Array | None) -> tuple[int, int]:
    """A Positions or Values of bulk.h."""
    if array is None:
        return 0, 0
    return (array.ctypes.data, array.itemsize) if array.ndim else (0, int(bits(array)))


class NativeBackend(HostMemory):
    name = "native"

    def __init__(self, settings: Settings) -> None:
        self._compiler = find_compiler()
        self.settings = settings
        self._rng = np.random.default_rng(settings.seed)
        schedule = f"{settings.threads} threads" if settings.threads else "seeded"
        self.hardware = f"{cpu_name()}, {self._compiler.version}, {schedule}"

    def borrow(self, foreign: Any) -> tuple[Memory, tuple[int, ...]] | None:  # type: ignore[override]
        """A long index is used where it is, so that `extent` or `atomic` is what checks it."""
        if type(foreign) is np.ndarray and _is_worth_scanning(foreign):
            return Memory(bits(foreign).reshape(-1), INT64), foreign.shape
        return None

    def extent(self, integers: Memory) -> tuple[int, int]:
        if not _is_worth_scanning(elements(integers)):
            return super().extent(integers)
        found = (c_int64 * 2)()
        _extent(self._compiler).extent(c_void_p(integers.address), c_uint64(integers.bits.size), found)
        return found[0], found[1]

    def guards(self, gm: Memory, index: Memory) -> bool:
        """Where GM is small beside the index, keeping a copy of it costs less than reading the index twice."""
        return not self.settings.threads and index.dtype == INT64 and gm.bits.size * 16 <= index.bits.size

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
        arrays = [None if operand is None else _dense(gm, operand) for operand in (index, value, compare)]
        words = [word for array in arrays for word in _per_core(array)]
        guarded = isinstance(index, Memory) and self.guards(gm, index)
        before = (gm.bits.copy(), self._rng.bit_generator.state) if guarded else None
        entry, strayed = packing.scalar_entry(op, gm.dtype, True), c_bool()
        target = gm.address, gm.bits.size, ctypes.addressof(strayed)
        self._serve(entry, cores, *target, *words, old.address if old else 0)
        if strayed:
            if before:
                gm.bits[:], self._rng.bit_generator.state = before
            raise IndexError

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        starts, source = _dense(gm, offsets), _dense(gm, tiles)
        entry, pitch = (
            packing.store_entry(op, gm.dtype, self.settings.saturate),
            length * (source.size > length),
        )
        self._serve(entry, cores, gm.address, *_per_core(starts), source.ctypes.data, pitch, length)

    def _serve(self, entry: str, cores: int, *words: int) -> None:
        function, threads = getattr(_bulk(self._compiler), entry), self.settings.threads
        width = -(-cores // _SHUFFLED_RUNS)

        def serve(runs: Array) -> None:
            arrivals = np.array([runs.ctypes.data, runs.size, width, cores, threads], UINT64)
            function(*map(c_uint64, (arrivals.ctypes.data, *words)))

        order = self._rng.permutation(-(-cores // width))
        if threads:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(serve, np.array_split(order, threads)))
        else:
            serve(order)

    def launch(self, launch: Launch) -> Stop | None:
        code, settings, engine = (
            launch.program.code(launch.trace is not None),
            self.settings,
            _engine(self._compiler),
        )
        body = code.native_entry or self._entry(code, launch.trace is not None)
        stack_in_use = _STACK_IN_USE + (0 if code.loaded else code.stack_bytes)
        resident = settings.resident_cores(launch.cores, code.ub_bytes + stack_in_use)
        # A user's C++ shows only as it runs how much UB it uses, and the engine then admits more cores if it can.
        slots = settings.resident_cores(launch.cores, stack_in_use) if code.loaded else resident
        shared = np.zeros(abi.SHARED.size, UINT8)
        regions = np.frombuffer(packing.pack_regions(launch.regions), UINT64).copy()
        arguments = np.frombuffer(packing.pack_arguments(launch), UINT64).copy()
        tracer = Tracer(launch.trace, launch, self._compiler) if launch.trace else None
        addresses = 0, shared.ctypes.data, regions.ctypes.data
        packed = packing.pack_launch(
            launch, code, settings, resident, addresses, tracer.address if tracer else 0
        )
        options = abi.NATIVE_OPTIONS.pack(
            seed=int(self._rng.integers(2**63)),
            threads=min(settings.threads, resident),
            slots=slots,
            # An odd number of cache lines, so that the tops of the stacks do not compete for the same cache sets.
            stack_bytes=((_STACK_BYTES + code.stack_bytes) // 512 * 8 + 9) * 64,
            state_bytes=stack_in_use,
            memory_bytes=RESIDENT_BYTES,
        )
        run = engine.gpuasc_start(packed, options, body, arguments.ctypes.data)
        if not run:
            raise UsageError(f"the system refused the memory or threads for {slots:,} cores; lower resident=")
        try:
            self._run_to_end(engine, run, shared, tracer)
            if tracer:
                tracer.finish(code)
        finally:
            resident = engine.gpuasc_finish(run)
        return packing.outcome(shared, code, resident)

    def _run_to_end(self, engine: ctypes.CDLL, run: int, shared: Array, tracer: Tracer | None) -> None:
        """In slices, between which Ctrl-C can arrive."""
        stopwatch, progress, deadline = Stopwatch(), 0, self.settings.timeout
        while True:
            ended = engine.gpuasc_advance(run, _TRACED_SLICE_MS if tracer else _SLICE_MS)
            if tracer:
                tracer.collect()
            if ended:
                return
            latest, now = int(shared.view(abi.SHARED.dtype)["progress"][0]), stopwatch.seconds()
            if latest != progress:
                progress, deadline = latest, now + self.settings.timeout
            elif now > deadline:
                engine.gpuasc_time_out(run)

    def _entry(self, code: Code, traces: bool) -> c_void_p:
        built, key = _entries.setdefault(code, {}), (self._compiler, traces)
        if key not in built:
            library = self._compiler.library(code.text, "kernel.cpp", code.options(TRACES=traces))
            built[key] = ctypes.cast(library.gpuasc_entry, c_void_p)
        return built[key]
