"""Lends a Trace's buffers to the native engine."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from ctypes import c_uint64, c_void_p

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.native.rehearsals import Outcome, with_behaviour
from gpuasc.backends.protocol import Launch
from gpuasc.backends.trace import THREAD_BYTES_PER_EVENT, ThreadClashes, Trace
from gpuasc.spec import abi
from gpuasc.spec.events import Site
from gpuasc.spec.threads import THREAD_REPORT
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler


@functools.cache
def recorder_library(compiler: Compiler) -> ctypes.CDLL:
    return compiler.library(runtime.source("engines/cpu/recorder.cpp"), "recorder.cpp")


@functools.cache
def _thread_judge(compiler: Compiler) -> ctypes.CDLL:
    return compiler.library(runtime.source("engines/cpu/thread_check/judge.cpp"), "judge.cpp")


class Tracer:
    def __init__(self, trace: Trace, launch: Launch, compiler: Compiler) -> None:
        self._trace, self._library = trace, recorder_library(compiler)
        self._log_bytes = launch.log.bits.nbytes if launch.log else 0
        self._shared = shared = np.zeros((), abi.TRACE.dtype)
        shared["events"], shared["most_events"] = trace.buffer.ctypes.data, trace.buffer.size
        shared["data"], shared["most_data"] = trace.data.ctypes.data, trace.data.size - 8
        self.address = shared.ctypes.data
        self._library.gpuasc_open_trace(shared.ctypes)
        weakref.finalize(self, self._library.gpuasc_close_trace, shared.ctypes)
        self._judge = _thread_judge(compiler) if launch.program.code(True).has_threads else None
        if self._judge:
            self._of_threads = np.zeros((), THREAD_REPORT.dtype)
            self._of_threads["most_bytes"] = trace.limit * THREAD_BYTES_PER_EVENT
            self._judge.gpuasc_open_judge(shared.ctypes, self._of_threads.ctypes)
            self._close_judge = weakref.finalize(self, self._judge.gpuasc_close_judge, shared.ctypes)

    def collect(self) -> None:
        """Takes in what the engine has traced so far. Call it between two slices of the launch."""
        trace, shared = self._trace, self._shared
        trace.count, trace.data_bytes = int(shared["event_count"]), int(shared["data_bytes"])
        trace.full, trace.merged = bool(shared["full"]), int(shared["merged"])
        trace.make_room()
        shared["event_count"], shared["full"] = trace.count, trace.full

    def finish(self, code: Code) -> None:
        """Completes the trace. Call it after the launch's last slice, while the engine still has the cores' stacks."""
        self._library.gpuasc_flush_trace(self._shared.ctypes)
        self.collect()
        if self._judge:
            self._close_judge()
            seen = self._of_threads
            clashes = seen["clashes"][: int(seen["clash_count"])]
            self._trace.thread_clashes = ThreadClashes(clashes, seen["habits"], int(seen["needed_bytes"]))
        self._trace.lost_events += int(self._shared["lost_events"])
        self._trace.lost_bytes += int(self._shared["lost_bytes"])
        self._trace.engine_lines = self._shared["sites"]["site"]["line"][
            : int(self._shared["site_count"])
        ].copy()
        saved = self._shared["saved"][: int(self._shared["saved_count"])]
        self._trace.sites = with_behaviour(self._sites(code), self._trace, saved, self._rehearse)

    def _sites(self, code: Code) -> list[Site]:
        """A negative line marks an address in the code."""
        sites = self._shared["sites"][: int(self._shared["site_count"])]
        chains = []
        for file, line, callers in zip(
            sites["site"]["file"].tolist(),
            sites["site"]["line"].tolist(),
            sites["callers"].tolist(),
            strict=True,
        ):
            place = ("", file) if line < 0 else (os.fsdecode(ctypes.string_at(file)), line)
            chains.append([place, *(("", address) for address in callers if address)])
        return code.describe(chains)

    def _rehearse(self, saved: int, value: int | None, budget: int) -> Outcome:
        report = np.zeros((), abi.REHEARSAL_REPORT.dtype)
        report["substitutes"], report["value"] = value is not None, value or 0
        report["budget"], report["log_bytes"] = budget, self._log_bytes
        self._library.gpuasc_rehearse(c_void_p(self.address), c_uint64(saved), report.ctypes)
        return Outcome(*(int(report[field]) for field in Outcome._fields))
