"""Lends a Trace's buffers to the native engine."""

from __future__ import annotations

import ctypes
import os

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.trace import Trace
from gpuasc.spec import abi


class Tracer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._shared = shared = np.zeros((), abi.TRACE.dtype)
        shared["events"], shared["most_events"] = trace.buffer.ctypes.data, trace.buffer.size
        shared["data"], shared["most_data"] = trace.data.ctypes.data, trace.data.size - 8
        self.address = shared.ctypes.data

    def collect(self) -> None:
        """Between two slices of the launch."""
        trace, shared = self._trace, self._shared
        trace.count, trace.data_bytes = int(shared["event_count"]), int(shared["data_bytes"])
        trace.full = bool(shared["full"])
        trace.make_room()
        shared["event_count"], shared["full"] = trace.count, trace.full

    def name_sites(self, code: Code) -> None:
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
        self._trace.sites = code.describe(chains)
