"""Launching a kernel on the GPU: how many cores fit, and waiting for them."""

from __future__ import annotations

import time
import weakref
from typing import Any

import numpy as np

from gpuasc.backends import packing
from gpuasc.backends.code import Code
from gpuasc.backends.cuda.gpu import Gpu
from gpuasc.backends.cuda.memory import DeviceMemory
from gpuasc.backends.protocol import Launch, Settings
from gpuasc.errors import CompileError, Error, UsageError
from gpuasc.spec import abi
from gpuasc.spec.dtypes import UINT8, UINT32
from gpuasc.spec.faults import Stop

_THREADS = 128  # threads_per_block in engines/cuda/engine.h
_BUSY_WAIT = 0.002  # seconds before the host starts to sleep between looks at the stream

_entries: weakref.WeakKeyDictionary[Code, dict[Gpu, tuple[Any, int]]] = weakref.WeakKeyDictionary()


def cuda_options(code: Code) -> list[str]:
    return code.options(
        REGIONS=max(1, code.pointers), ARGUMENT_BYTES=max(8, code.argument_bytes), LOOPS=code.loops
    )


class Launcher:
    def __init__(self, gpu: Gpu, memory: DeviceMemory, settings: Settings) -> None:
        self._gpu, self._memory, self._settings = gpu, memory, settings
        self._clean_shared: Any = None  # a zeroed Shared, kept from a launch that did not write to it

    def launch(self, launch: Launch) -> Stop | None:
        code = launch.program.code()
        with self._gpu.device:
            function, capacity = self._entry(code)
            resident = self._resident(launch, code, capacity)
            ub = self._memory.allocate(resident * code.ub_bytes, UINT8, None) if code.ub_bytes else None
            shared, self._clean_shared = self._clean_shared, None
            if shared is None:
                shared = self._memory.allocate(abi.SHARED.size // 4, UINT32, 0).bits
            # A fixed number of regions travels with the parameters, which saves an upload.
            regions, table = packing.pack_regions(launch.regions), None
            if not code.pointers:
                table = self._memory.allocate(len(regions), UINT8, None)
                self._memory.write(table, np.frombuffer(regions, UINT8))
            addresses = ub.address if ub else 0, shared.data.ptr, table.address if table else 0
            header = packing.pack_launch(launch, code, self._settings, resident, addresses)
            packed = header + (bytes(16) if table else regions) + packing.pack_arguments(launch)
            parameters = np.frombuffer(packed, f"V{len(packed)}")
            function(
                (-(-resident // _THREADS),),
                (_THREADS,),
                (parameters,),
                enable_cooperative_groups=code.may_wait,
            )
            if code.loops:
                self._wait(shared)
            outcome = shared.get()
        if not outcome.any():
            self._clean_shared = shared
        return packing.outcome(outcome, code, resident)

    def _entry(self, code: Code) -> tuple[Any, int]:
        """The kernel, and how many of its threads the GPU holds at once."""
        gpu, built = self._gpu, _entries.setdefault(code, {})
        if gpu not in built:
            try:
                function = gpu.load(code.text, "kernel.cu", cuda_options(code)).get_function("gpuasc_entry")
            except CompileError as error:
                if code.explain is None:
                    raise
                raise code.explain(error.message) from error
            blocks = gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(function.ptr, _THREADS, 0)
            built[gpu] = function, blocks * gpu.multiprocessors * _THREADS
        return built[gpu]

    def _resident(self, launch: Launch, code: Code, capacity: int) -> int:
        settings = self._settings
        wanted = settings.resident_cores(launch.cores, code.ub_bytes)
        if not code.may_wait:  # the hardware queues the blocks; it is only UB that has to be shared
            return min(wanted, capacity) if code.ub_bytes else wanted
        resident = min(wanted, capacity)
        if code.polls and resident < min(launch.cores, settings.resident or launch.cores):
            raise UsageError(
                f"this kernel waits for other cores, and the GPU can run only {resident:,} of them at once, not "
                f"{launch.cores:,}; launch fewer, or if cores wait only for earlier ones, "
                f"set Device(resident={resident})"
            )
        return resident

    def _wait(self, shared: Any) -> None:
        """Poll, because Ctrl-C cannot interrupt a blocking wait. If it comes, tell the cores to stop."""
        cuda = self._gpu.cupy.cuda
        stream, start = cuda.get_current_stream(), time.perf_counter()
        try:
            while not stream.done:
                if time.perf_counter() - start > _BUSY_WAIT:
                    time.sleep(0.0005)
        except (KeyboardInterrupt, Error):
            side = cuda.Stream(non_blocking=True)
            shared[:1].set(np.array([abi.ReportState.REPORT_CANCELLED], UINT32), stream=side)
            side.synchronize()
            stream.synchronize()
            raise
