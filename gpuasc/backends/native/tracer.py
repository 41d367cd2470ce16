"""Lends a Trace's buffers to the native engine. cuda_kernels/engines/cpu/tracer.h has the same layout."""

from __future__ import annotations

import ctypes
import os

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.spec.trace import EVENT, MOST_SITES, Trace

_HEADER = ["events", "event_count", "most_events", "data", "data_bytes", "most_data", "full", "site_count"]
_SITE = np.dtype([("file", "u8"), ("line", "i4"), ("callers", "u8", 4)], align=True)
_TRACE = np.dtype(
    [
        *((name, "u8") for name in _HEADER),
        ("sites", _SITE, MOST_SITES),
        ("slots", "u2", 1 << 17),
        ("store", EVENT),
    ]
)


class Tracer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._shared = shared = np.zeros((), _TRACE)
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
            *(sites[name].tolist() for name in ("file", "line", "callers")), strict=True
        ):
            place = ("", file) if line < 0 else (os.fsdecode(ctypes.string_at(file)), line)
            chains.append([place, *(("", address) for address in callers if address)])
        self._trace.sites = code.describe(chains)
