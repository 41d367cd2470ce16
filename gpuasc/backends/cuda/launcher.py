"""Launching a kernel on the GPU: its UB, how many cores run at once, and waiting for them."""

from __future__ import annotations

import math
import os
import time
from typing import Any, NamedTuple

import numpy as np

from gpuasc.backends import packing
from gpuasc.backends.cuda.entry import Entry, entry_for
from gpuasc.backends.cuda.gpu import Gpu
from gpuasc.backends.cuda.memory import DeviceMemory
from gpuasc.backends.cuda.shape import (
    MOST_THREADS,
    THREAD_PER_CORE,
    Shape,
    choose_shape,
    shape_for_threads,
    shape_for_vf_calls,
)
from gpuasc.backends.cuda.stack import stack_for
from gpuasc.backends.protocol import RESIDENT_BYTES, Launch, Memory, Settings
from gpuasc.errors import Error, UsageError
from gpuasc.spec import abi
from gpuasc.spec.dtypes import UINT8, UINT32, Array
from gpuasc.spec.faults import FAULTS, Stop

_BUSY_WAIT = 0.002  # seconds before the host starts to sleep between looks at the stream
_NOT_READY = 600  # cudaErrorNotReady
_SMALL_UB = 64 << 20  # bytes; if the chip's whole UB for every core is no more, nothing is guessed
_FIRST_GUESS = abi.UB_TABLE_BYTES + 2048
_UB_ALIGNMENT = 128  # a cache line
_BLOCK_TOO_SMALL = list(FAULTS).index("block_too_small")


class Plan(NamedTuple):
    shape: Shape
    resident: int
    ub_bytes: int  # reserved for each resident core
    block_on_trial: bool = False  # it may prove too small for a vf call


class Launcher:
    def __init__(self, gpu: Gpu, memory: DeviceMemory, settings: Settings) -> None:
        self._gpu, self._memory, self._settings = gpu, memory, settings
        self._clean_shared: Any = None  # a zeroed Shared, kept from a launch that did not write to it
        self._prefer = os.environ.get("GPUASC_CUDA_CORE") or None
        if self._prefer not in (None, "thread", "block"):
            raise UsageError(f"GPUASC_CUDA_CORE must be thread or block, not {self._prefer!r}")

    def launch(self, launch: Launch) -> Stop | None:
        """A user's C++ shows only by running how much UB it uses, and many cores cannot each have all of the chip's.

        They get what the last launch used, and GM is saved. If a core needs more, GM is put back and they start again.
        The same goes for the threads of its vf calls, where the cores fit on the GPU only as small blocks.
        """
        with self._gpu.active:
            entry = entry_for(self._gpu, launch.program.code())
            code, guess, saved = entry.code, entry.ub_used or _FIRST_GUESS, None
            while True:
                plan = self._plan(launch, entry, guess)
                if saved is None and (plan.ub_bytes < code.ub_bytes or plan.block_on_trial):
                    saved = [(memory, self._copy_of(memory)) for memory in _writable(launch)]
                outcome = self._run(launch, entry, plan)
                if not code.loaded:
                    break
                shared = outcome.view(abi.SHARED.dtype)[0]
                used = int(shared["ub_used"])
                entry.ub_used = used or entry.ub_used  # cores that fault report nothing
                if plan.block_on_trial and shared["fault"]["fault"] == _BLOCK_TOO_SMALL:
                    entry.threads_used = int(shared["fault"]["details"][0])
                elif used > plan.ub_bytes:
                    # The core stopped at its first excess, so it may well need more than that.
                    guess = max(used * 5 // 4, min(used * 2, RESIDENT_BYTES // plan.resident))
                else:
                    break
                assert saved is not None, "a core used more UB than the chip has"
                for memory, copy in saved:
                    self._memory.write(memory, copy)
        return packing.outcome(outcome, code, plan.resident)

    def _copy_of(self, memory: Memory) -> Memory:
        copy = self._memory.allocate(memory.bits.size, memory.dtype, None)
        self._memory.write(copy, memory)
        return copy

    def _plan(self, launch: Launch, entry: Entry, guess: int) -> Plan:
        code = entry.code
        wanted = min(launch.cores, self._settings.resident or launch.cores)
        shape, waits, on_trial = THREAD_PER_CORE, code.may_wait and code.communicates, False
        if code.has_threads and launch.grid:
            shape = shape_for_threads(math.prod(launch.threads))
        elif code.has_threads and code.polls:  # they must all fit, even if their threads then take turns
            shape = shape_for_vf_calls(wanted, 0, entry.capacity)
        elif code.has_threads and waits:
            shape = shape_for_vf_calls(wanted, entry.threads_used, entry.capacity)
            on_trial = shape.threads_per_core < MOST_THREADS
        elif code.has_threads:
            shape = Shape(1, MOST_THREADS)
        elif code.ub_bytes:
            tiles = entry.ub_used
            if tiles and code.loaded:
                tiles -= abi.UB_TABLE_BYTES
            shape = choose_shape(
                wanted, tiles, entry.capacity, may_grow=code.loaded, waits=waits, prefer=self._prefer
            )
        if not code.ub_bytes and not code.may_wait:  # the hardware queues the blocks
            return Plan(shape, wanted, 0)
        resident = min(wanted, entry.capacity(shape))
        if code.polls and resident < wanted:
            raise UsageError(
                f"this kernel waits for other cores, and the GPU can run only {resident:,} of them at once, not "
                f"{launch.cores:,}; launch fewer, or if cores wait only for earlier ones, "
                f"set Device(resident={resident})"
            )
        ub_bytes, whole = code.ub_bytes, resident * code.ub_bytes
        if code.loaded and whole > _SMALL_UB:
            to_save = sum(memory.bits.nbytes for memory in _writable(launch))
            if to_save + resident * guess < whole and (waits or to_save < RESIDENT_BYTES):
                ub_bytes = min(ub_bytes, guess + -guess % _UB_ALIGNMENT)
        if not code.polls:
            resident = self._settings.resident_cores(resident, ub_bytes)
        return Plan(shape, resident, ub_bytes, on_trial)

    def _allocate_ub(self, plan: Plan) -> Memory:
        try:
            return self._memory.allocate(plan.resident * plan.ub_bytes, UINT8, None)
        except UsageError as error:
            raise UsageError(
                f"the {plan.resident:,} cores that run at once need {plan.ub_bytes:,} bytes of UB each, and "
                f"{error.message.partition(';')[0]}; launch fewer cores, or use smaller tiles"
            ) from None

    def _run(self, launch: Launch, entry: Entry, plan: Plan) -> Array:
        """Returns the bytes of the launch's Shared."""
        code = entry.code
        ub = self._allocate_ub(plan) if plan.ub_bytes else None
        shared, self._clean_shared = self._clean_shared, None
        if shared is None:
            shared = self._memory.allocate(abi.SHARED.size // 4, UINT32, 0).bits
        # A fixed number of regions travels with the parameters, which saves an upload.
        regions, table = packing.pack_regions(launch.regions), None
        if not code.pointers:
            table = self._memory.allocate(len(regions), UINT8, None)
            self._memory.write(table, np.frombuffer(regions, UINT8))
        addresses = ub.address if ub else 0, shared.data.ptr, table.address if table else 0
        with stack_for(self._gpu, entry.stack, code.stack_bytes) as recursion:
            header = packing.pack_launch(
                launch,
                code,
                self._settings,
                plan.resident,
                addresses,
                ub_bytes=plan.ub_bytes,
                stack_bytes=recursion,
                block_on_trial=plan.block_on_trial,
            )
            parameters = (
                header + (bytes(abi.REGION.size) if table else regions) + packing.pack_arguments(launch)
            )
            entry.start(plan.shape, plan.resident, parameters, together=code.may_wait)
            if code.loops:
                self._wait(shared)
            outcome: Array = shared.get()
        if not outcome.any():
            self._clean_shared = shared
        return outcome

    def _wait(self, shared: Any) -> None:
        """Poll, because Ctrl-C cannot interrupt a blocking wait. If it comes, tell the cores to stop."""
        cuda = self._gpu.cupy.cuda
        stream, start = cuda.get_current_stream(), time.perf_counter()
        try:
            # Not `stream.done`, which stays false for ever after a device error.
            while cuda.runtime.streamQuery(stream.ptr) == _NOT_READY:
                if time.perf_counter() - start > _BUSY_WAIT:
                    time.sleep(0.0005)
        except (KeyboardInterrupt, Error):
            side = cuda.Stream(non_blocking=True)
            shared[:1].set(np.array([abi.ReportState.REPORT_CANCELLED], UINT32), stream=side)
            side.synchronize()
            stream.synchronize()
            raise


def _writable(launch: Launch) -> list[Memory]:
    return [*launch.regions, launch.log] if launch.log else list(launch.regions)
