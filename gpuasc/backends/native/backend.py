"""The native backend."""

from __future__ import annotations

import ctypes
import functools
import weakref
from ctypes import c_bool, c_char_p, c_uint64, c_void_p

import numpy as np

from gpuasc.backends import packing
from gpuasc.backends.code import Code
from gpuasc.backends.host import cpu_name
from gpuasc.backends.native.bulk import NativeBulk
from gpuasc.backends.native.tracer import Tracer
from gpuasc.backends.native.waiters import is_deadlocked, list_waiters
from gpuasc.backends.protocol import RESIDENT_BYTES, Launch, Settings
from gpuasc.backends.stopwatch import Stopwatch
from gpuasc.errors import UsageError
from gpuasc.spec import abi
from gpuasc.spec.dtypes import UINT8, UINT64, Array
from gpuasc.spec.faults import Stop
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler, find_compiler

_STACK_BYTES = 32 << 10  # a signal handler may need a third of this; only the pages in use cost memory
_STACK_IN_USE = 16 << 10
_CORES_WITH_THREADS = 128  # that run at once, on a chip with no number of its own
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


def _stack_size(code: Code) -> int:
    """The address space for one core's stack."""
    size = _STACK_BYTES + code.stack_bytes
    if not code.loaded:  # without the optimiser, each value in a long kernel has a place of its own
        size += 16 * len(code.text)
    # An odd number of cache lines, so that the tops of the stacks do not compete for the same cache sets.
    return (size // 512 * 8 + 9) * 64


class NativeBackend(NativeBulk):
    name = "native"

    def __init__(self, settings: Settings) -> None:
        super().__init__(find_compiler(), settings)
        schedule = f"{settings.threads} threads" if settings.threads else "seeded"
        self.hardware = f"{cpu_name()}, {self._compiler.version}, {schedule}"

    def launch(self, launch: Launch) -> Stop | None:
        is_checked = launch.trace is not None or launch.shadow != 0
        code, settings, engine = launch.program.code(is_checked), self.settings, _engine(self._compiler)
        body = code.native_entry or self._entry(code, is_checked)
        stack_in_use = _STACK_IN_USE + (0 if code.loaded else code.stack_bytes)
        resident = settings.resident_cores(launch.cores, code.ub_bytes + stack_in_use)
        # A user's C++ shows only as it runs how much UB it uses, and the engine then admits more cores if it can.
        slots = settings.resident_cores(launch.cores, stack_in_use) if code.loaded else resident
        # Each such core may hold 2,048 paused threads, so fewer run at once.
        if code.has_threads and not code.polls and not settings.resident:
            resident = slots = min(resident, settings.chip.vector_cores or _CORES_WITH_THREADS)
        shared = np.zeros(abi.SHARED.size, UINT8)
        regions = np.frombuffer(packing.pack_regions(launch.regions), UINT64).copy()
        arguments = np.frombuffer(packing.pack_arguments(launch), UINT64).copy()
        tracer = Tracer(launch.trace, launch, self._compiler) if launch.trace else None
        addresses = 0, shared.ctypes.data, regions.ctypes.data
        packed = packing.pack_launch(
            launch, code, settings, resident, addresses, tracer.address if tracer else 0
        )
        options = abi.NATIVE_OPTIONS.pack(
            seed=self._take_seed(),
            threads=min(settings.threads, resident),
            slots=slots,
            stack_bytes=_stack_size(code),
            state_bytes=stack_in_use,
            memory_bytes=RESIDENT_BYTES,
        )
        run = engine.gpuasc_start(packed, options, body, arguments.ctypes.data)
        if not run:
            raise UsageError(f"the system refused the memory or threads for {slots:,} cores; lower resident=")
        try:
            self._run_to_end(engine, run, shared, tracer)
            waiters = list_waiters(engine, run, slots, launch, code, shared) if is_deadlocked(shared) else []
            if tracer:  # last, because its rehearsals disturb the parked cores
                tracer.finish(code)
        finally:
            places = engine.gpuasc_finish(run)
        try:
            return packing.outcome(shared, code, places)
        except Stop as stop:
            queued_since = int(shared.view(abi.SHARED.dtype)["queue"][0])
            stop.waiters, stop.started = waiters, min(launch.cores, resident + queued_since)
            raise

    def _run_to_end(self, engine: ctypes.CDLL, run: int, shared: Array, tracer: Tracer | None) -> None:
        """Runs the launch in slices of time, between which Ctrl-C can arrive."""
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
