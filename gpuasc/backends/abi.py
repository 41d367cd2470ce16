"""A launch as compiled code sees it. cuda_kernels/core/launch.h has the same layouts."""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.faults import FAULTS, Stop, kernel_fault
from gpuasc.backends.protocol import SCHEDULES, Launch, Memory, Settings
from gpuasc.spec.dtypes import FLOAT16, UNSIGNED, Array, DType

_REPORT = np.dtype(
    [
        ("state", "u4"), ("fault", "u4"), ("core", "i8"), ("line", "i8"), ("details", "i8", 5), ("subject", "S128"),
        ("file", "S512"),
    ]
)  # fmt: skip
SHARED = np.dtype([("reports", _REPORT, 2), ("queue", "u8"), ("progress", "u8"), ("barriers", "u4", 17 * 16)])
FILED, CANCELLED = 1, 2
UB_TABLE_BYTES = 128 * 32  # with which the UB of a user's C++ starts; see core/ub.h


@functools.cache
def scalar_entry(op: str, dtype: DType, returns: bool) -> str:
    prefix = "bit_" if op in ("and", "or", "xor") else ""
    return f"{'fetch' if returns else 'reduce'}_{prefix}{op}_{dtype}"


@functools.cache
def store_entry(op: str | None, dtype: DType, saturate: bool) -> str:
    if op is None:
        return f"store_plain_{UNSIGNED[dtype.itemsize]}"
    return f"store_{op}_{dtype}{'_sat' if saturate and dtype == FLOAT16 else ''}"


def pack_launch(
    launch: Launch,
    code: Code,
    settings: Settings,
    resident: int,
    addresses: tuple[int, int, int],
    trace: int = 0,
) -> bytes:
    """`addresses` are those of the UB, the Shared and the regions, and `trace` is that of the Trace."""
    timeout = int(min(settings.timeout, 1e9) * 1e9)
    saturate = settings.saturate if launch.saturate is None else launch.saturate
    fields = launch.cores, resident, code.ub_bytes, *addresses, max(1, len(launch.regions)), timeout, saturate
    more = (
        code.argument_bytes,
        code.loaded,
        launch.dynamic_ub,
        launch.slack,
        launch.log.address if launch.log else 0,
        SCHEDULES.index(settings.schedule),
        trace,
    )
    return struct.pack("16Q", *fields, *more)


def pack_regions(regions: Sequence[Memory]) -> bytes:
    pairs = sorted((memory.address, memory.bits.nbytes) for memory in regions) or [(0, 0)]
    return b"".join(struct.pack("2Q", *pair) for pair in pairs)


def pack_arguments(launch: Launch) -> bytes:
    parts = (struct.pack("Q", a.address) if isinstance(a, Memory) else a.tobytes() for a in launch.arguments)
    return b"".join(part + bytes(-len(part) % 8) for part in parts) or bytes(8)


def _stop(report: Any, code: Code, resident: int) -> Stop:
    kind, core, line = list(FAULTS)[report["fault"]], int(report["core"]), int(report["line"])
    if kind == "requirement":
        failed = code.requirements[line]
        raise kernel_fault(failed.rule, failed.message, core, failed.location)
    location = code.locate(os.fsdecode(report["file"]), line)
    return Stop(
        kind, core, location, report["subject"].decode(errors="replace"), report["details"].tolist(), resident
    )


def outcome(shared: Array, code: Code, resident: int) -> Stop | None:
    """Raise the fault that the bytes of a Shared hold, if any; else return its warning."""
    fault, warning = shared.view(SHARED)[0]["reports"]
    if fault["state"] == FILED:
        raise _stop(fault, code, resident)
    return _stop(warning, code, resident) if warning["state"] == FILED else None
