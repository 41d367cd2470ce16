"""A launch as compiled code sees it. cuda_kernels/gpuasc/launch.h has the same layouts."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence

import numpy as np

from gpuasc.backends.faults import FAULTS, Stop, kernel_fault
from gpuasc.backends.protocol import Launch, Memory, Settings
from gpuasc.dtypes import Array
from gpuasc.lang import ir

SHARED = np.dtype(
    [
        ("state", "u4"), ("fault", "u4"), ("core", "i8"), ("line", "i8"), ("details", "i8", 4), ("subject", "S32"),
        ("file", "S168"), ("queue", "u8"), ("progress", "u8"), ("barriers", "u4", 17 * 16),
    ]
)  # fmt: skip
FAULTED, CANCELLED = 1, 2


def pack_launch(
    launch: Launch, settings: Settings, resident: int, ub: int, shared: int, regions: int
) -> bytes:
    """`ub`, `shared` and `regions` are addresses."""
    timeout = int(min(settings.timeout, 1e9) * 1e9)
    count = max(1, len(launch.regions))
    fields = (
        launch.cores,
        resident,
        launch.program.ub_bytes,
        ub,
        shared,
        regions,
        count,
        timeout,
        settings.saturate,
    )
    return struct.pack("9Q", *fields)


def pack_regions(regions: Sequence[Memory]) -> bytes:
    pairs = sorted((memory.address, memory.bits.nbytes) for memory in regions) or [(0, 0)]
    return b"".join(struct.pack("2Q", *pair) for pair in pairs)


def pack_arguments(launch: Launch) -> bytes:
    parts = (struct.pack("Q", a.address) if isinstance(a, Memory) else a.tobytes() for a in launch.arguments)
    return b"".join(part + bytes(-len(part) % 8) for part in parts) or bytes(8)


def raise_fault(shared: Array, launch: Launch, resident: int) -> None:
    """Raise what the bytes of a Shared record, if anything."""
    record = shared.view(SHARED)[0]
    if record["state"] != FAULTED:
        return
    kind, core, program = list(FAULTS)[record["fault"]], int(record["core"]), launch.program
    site = program.source.sites.get(int(record["line"]))
    if isinstance(site, ir.Require) and kind == "requirement":
        raise kernel_fault(site.rule, site.message, core, site.location)
    location = site.location if site else program.location
    raise Stop(kind, core, location, os.fsdecode(record["subject"]), record["details"].tolist(), resident)
