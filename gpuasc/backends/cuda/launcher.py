"""Launching a kernel on the GPU: how many cores fit, and waiting for them."""

from __future__ import annotations

import time
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuasc.backends import abi, runtime
from gpuasc.backends.cuda.gpu import Gpu
from gpuasc.backends.cuda.memory import DeviceMemory
from gpuasc.backends.protocol import Launch, Settings
from gpuasc.dtypes import UINT8, UINT32
from gpuasc.errors import UsageError
from gpuasc.lang.program import Program

_THREADS = 128  # threads_per_block in engine_cuda.h
_BUSY_WAIT = 0.002  # seconds before the host starts to sleep between looks at the stream

_entries: weakref.WeakKeyDictionary[Program, dict[Gpu, tuple[Any, int]]] = weakref.WeakKeyDictionary()


def cuda_unit(program: Program) -> tuple[str, Sequence[str]]:
    """The text and options that NVRTC gets."""
    source, options = runtime.kernel_unit(program)
    sizes = {
        "REGIONS": max(1, program.pointer_count),
        "ARGUMENT_BYTES": max(8, program.argument_bytes),
        "LOOPS": int(program.traits.loops),
    }
    return source, [*options, *(f"-DGPUASC_{name}={value}" for name, value in sizes.items())]


class Launcher:
    def __init__(self, gpu: Gpu, memory: DeviceMemory, settings: Settings) -> None:
        self._gpu, self._memory, self._settings = gpu, memory, settings
        self._clean_shared: Any = None  # a zeroed Shared, kept from a launch that did not write to it

    def launch(self, launch: Launch) -> None:
        program, traits = launch.program, launch.program.traits
        with self._gpu.device:
            function, capacity = self._entry(program)
            resident = self._resident(launch, capacity)
            ub = self._memory.allocate(resident * program.ub_bytes, UINT8, None) if program.ub_bytes else None
            shared, self._clean_shared = self._clean_shared, None
            if shared is None:
                shared = self._memory.allocate(abi.SHARED.itemsize // 4, UINT32, 0).bits
            header = abi.pack_launch(
                launch, self._settings, resident, ub.address if ub else 0, shared.data.ptr, 0
            )
            packed = header + abi.pack_regions(launch.regions) + abi.pack_arguments(launch)
            parameters = np.frombuffer(packed, f"V{len(packed)}")
            try:
                grid = (-(-resident // _THREADS),)
                function(grid, (_THREADS,), (parameters,), enable_cooperative_groups=traits.may_wait)
                if traits.loops:
                    self._wait()
            except KeyboardInterrupt:
                self._cancel(shared)
                raise
            outcome = shared.get()
        if not outcome.any():
            self._clean_shared = shared
        abi.raise_fault(outcome, launch, resident)

    def _entry(self, program: Program) -> tuple[Any, int]:
        """The kernel, and how many of its threads the GPU holds at once."""
        gpu, built = self._gpu, _entries.setdefault(program, {})
        if gpu not in built:
            source, options = cuda_unit(program)
            function = gpu.load(source, "kernel.cu", options).get_function("gpuasc_entry")
            blocks = gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(function.ptr, _THREADS, 0)
            built[gpu] = function, blocks * gpu.multiprocessors * _THREADS
        return built[gpu]

    def _resident(self, launch: Launch, capacity: int) -> int:
        program, settings = launch.program, self._settings
        wanted = settings.resident_cores(launch.cores, program.ub_bytes)
        if not program.traits.may_wait:  # the hardware queues the blocks; it is only UB that has to be shared
            return min(wanted, capacity) if program.ub_bytes else wanted
        resident = min(wanted, capacity)
        if program.traits.polls and resident < min(launch.cores, settings.resident or launch.cores):
            raise UsageError(
                f"this kernel waits for other cores, and the GPU can run only {resident:,} of them at once, not "
                f"{launch.cores:,}; launch fewer, or if cores wait only for earlier ones, "
                f"set Device(resident={resident})"
            )
        return resident

    def _wait(self) -> None:
        """Poll, because Ctrl-C cannot interrupt a blocking wait."""
        stream, start = self._gpu.cupy.cuda.get_current_stream(), time.perf_counter()
        while not stream.done:
            if time.perf_counter() - start > _BUSY_WAIT:
                time.sleep(0.0005)

    def _cancel(self, shared: Any) -> None:
        cuda = self._gpu.cupy.cuda
        side = cuda.Stream(non_blocking=True)
        shared[:1].set(np.array([abi.CANCELLED], UINT32), stream=side)
        side.synchronize()
        cuda.get_current_stream().synchronize()
