"""The stack that a kernel needs, and getting it from CUDA, whose default is 1 KB for each thread."""

from __future__ import annotations

import contextlib
import graphlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gpuasc.errors import UsageError

if TYPE_CHECKING:
    from gpuasc.backends.cuda.gpu import Gpu

_DEFAULT_BYTES, _MOST_BYTES = 1 << 10, 511 << 10  # CUDA's, for one thread
_SPILL_BYTES = 256  # for the registers that a function saves, which its PTX does not show
_KEPT_SHARE = 1 / 16  # of the GPU's memory; a larger reservation is given back after the launch

_FUNCTION = re.compile(r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)\s*\([^)]*\)[^;{]*\{")
_FRAME = re.compile(r"__local_depot\d+\[(\d+)\]")
_CALL = re.compile(r"\bcall(?:\.uni)?\s+(?:\([^)]*\)\s*,\s*)?([%\w$]+)")
_ADDRESS = re.compile(r"\bmov\.[ub]64\s+%\w+,\s*([\w$]+);")
_TABLE = re.compile(r"^\.(?:weak \.|visible \.)?(?:global|const) [^=;]*=([^;]*);", re.MULTILINE)


class StackNeed(NamedTuple):
    frames: int  # bytes, for the deepest chain of calls; with recursion, for every function once
    recurses: bool


def stack_need(ptx: str) -> StackNeed:
    parts = _FUNCTION.split(ptx)
    bodies = dict(zip(parts[1::2], parts[2::2], strict=True))
    tables = re.findall(r"[\w$]+", " ".join(_TABLE.findall(ptx)))
    pointed_at = bodies.keys() & {*_ADDRESS.findall(ptx), *tables}
    frames, callees = {}, {}
    for name, body in bodies.items():
        frames[name] = _SPILL_BYTES + sum(map(int, _FRAME.findall(body)))
        called = set(_CALL.findall(body))
        callees[name] = called & bodies.keys()
        if any(callee.startswith("%") for callee in called):  # through a pointer in a register
            callees[name] |= pointed_at
    deepest: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(callees).static_order():
            deepest[name] = frames[name] + max((deepest[callee] for callee in callees[name]), default=0)
    except graphlib.CycleError:
        return StackNeed(sum(frames.values()), recurses=True)
    return StackNeed(max(deepest.values(), default=0), recurses=False)


@contextlib.contextmanager
def stack_for(gpu: Gpu, need: StackNeed, most_for_recursion: int) -> Iterator[int]:
    """Raises CUDA's limit for a launch if need be, and gives the bytes that recursion may use."""
    if need.frames <= _DEFAULT_BYTES and not need.recurses:
        yield 0
        return
    runtime = gpu.cupy.cuda.runtime
    before = runtime.deviceGetLimit(runtime.cudaLimitStackSize)
    if need.frames <= before and not need.recurses:
        yield 0
        return
    # CUDA reserves the stack for every thread that the GPU can hold, however few are launched.
    free, total = runtime.memGetInfo()
    affordable = min(_MOST_BYTES, before + free * 9 // 10 // gpu.most_threads)
    if need.frames > affordable:
        raise UsageError(
            f"this kernel needs {need.frames:,} bytes of stack, and the GPU can give {affordable:,} to each of its "
            f"{gpu.most_threads:,} threads; keep large arrays in UB, or use the native backend"
        )
    recursion = min(most_for_recursion, (affordable - need.frames) // 4) if need.recurses else 0
    limit = need.frames + recursion
    runtime.deviceSetLimit(runtime.cudaLimitStackSize, limit)
    try:
        yield recursion
    finally:
        if limit * gpu.most_threads > _KEPT_SHARE * total:
            runtime.deviceSetLimit(runtime.cudaLimitStackSize, before)
