"""A launch as the bytes that compiled code reads, and its outcome from the bytes that it wrote."""

from __future__ import annotations

import functools
import os
import struct
from collections.abc import Sequence
from typing import Any

from gpuasc.backends.code import Code
from gpuasc.backends.protocol import Launch, Memory, Settings
from gpuasc.spec import abi
from gpuasc.spec.dtypes import FLOAT16, UNSIGNED, Array, DType
from gpuasc.spec.faults import FAULTS, Stop, kernel_fault
from gpuasc.spec.ops import CPP_NAMES


@functools.cache
def scalar_entry(op: str, dtype: DType, returns: bool) -> str:
    return f"{'fetch' if returns else 'reduce'}_{CPP_NAMES[op]}_{dtype}"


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
    *,
    ub_bytes: int | None = None,
    stack_bytes: int = 0,
    block_on_trial: bool = False,
) -> bytes:
    """`addresses` are those of the UB, the Shared and the regions, and `trace` is that of the Trace."""
    ub, shared, regions = addresses
    grid = launch.grid or (launch.cores, 1, 1)
    return abi.LAUNCH.pack(
        cores=launch.cores,
        resident=resident,
        ub_bytes=code.ub_bytes if ub_bytes is None else ub_bytes,
        stack_bytes=stack_bytes,
        ub=ub,
        shared=shared,
        regions=regions,
        region_count=max(1, len(launch.regions)),
        timeout_ns=int(min(settings.timeout, 1e9) * 1e9),
        saturate=settings.saturate if launch.saturate is None else launch.saturate,
        argument_bytes=code.argument_bytes,
        loaded=code.loaded,
        dynamic_ub=launch.dynamic_ub,
        grid_x=grid[0],
        grid_y=grid[1],
        grid_z=grid[2],
        threads_x=launch.threads[0],
        threads_y=launch.threads[1],
        threads_z=launch.threads[2],
        block_on_trial=block_on_trial,
        slack=launch.slack,
        slack_only_copied_in=launch.slack and launch.shadow != 0 and not launch.poisoned_slack,
        log=launch.log.address if launch.log else 0,
        schedule=abi.Schedule[settings.schedule.upper()],
        trace=trace,
        shadow=launch.shadow,
    )


def pack_regions(regions: Sequence[Memory]) -> bytes:
    rows = sorted((memory.address, memory.bits.nbytes, memory.variable) for memory in regions) or [(0, 0, 0)]
    return b"".join(abi.REGION.pack(base=base, bytes=size, variable=key) for base, size, key in rows)


def pack_arguments(launch: Launch) -> bytes:
    parts = (struct.pack("Q", a.address) if isinstance(a, Memory) else a.tobytes() for a in launch.arguments)
    return b"".join(part + bytes(-len(part) % 8) for part in parts) or bytes(8)


def _stop(report: Any, code: Code, resident: int) -> Stop:
    kind, core, line = list(FAULTS)[report["fault"]], int(report["core"]), int(report["line"])
    place = os.fsdecode(report["file"]), line
    (site,) = code.describe([[place, *(("", address) for address in report["callers"].tolist() if address)]])
    if kind == "requirement":
        failed = code.requirements[line]
        raise kernel_fault(failed.rule, failed.message, core, failed.location, site.callers)
    location = code.locate(*place)
    return Stop(
        kind,
        core,
        location,
        report["subject"].decode(errors="replace"),
        report["details"].tolist(),
        resident,
        site.callers,
        thread=int(report["thread"]) - 1 if report["thread"] else None,
    )


def outcome(shared: Array, code: Code, resident: int) -> Stop | None:
    """Raise the fault that the bytes of a Shared hold, if any; else return its warning."""
    fault, warning = (shared.view(abi.SHARED.dtype)[0][name] for name in ("fault", "warning"))
    if fault["state"] == abi.ReportState.REPORT_FILED:
        raise _stop(fault, code, resident)
    return _stop(warning, code, resident) if warning["state"] == abi.ReportState.REPORT_FILED else None
