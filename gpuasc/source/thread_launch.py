"""The grid and the block of a pure SIMT kernel's launch."""

from __future__ import annotations

import math

from gpuasc.backends.protocol import Dim3, Launch
from gpuasc.device.device import whole_number
from gpuasc.errors import UsageError
from gpuasc.spec.chips import Chip


def dim3(name: str, shape: object) -> Dim3:
    """The three sizes of a shape that is given as a number, or as a tuple of up to three."""
    sizes = shape if isinstance(shape, tuple | list) else (shape,)
    if not 1 <= len(sizes) <= 3:
        raise UsageError(f"{name} must be a number or a tuple of up to three, not {shape!r}")
    x, y, z = (whole_number(f"each size of {name}", size, 1) for size in (*sizes, 1, 1)[:3])
    return x, y, z


def with_threads(launch: Launch, chip: Chip, grid: Dim3, block: Dim3) -> Launch:
    if not 1 <= math.prod(block) <= chip.most_threads:
        raise UsageError(f"a block takes 1 to {chip.most_threads:,} threads, not {math.prod(block):,}")
    if launch.dynamic_ub > chip.ub_bytes_with_threads:
        raise UsageError(
            f"a kernel with threads can have {chip.ub_bytes_with_threads:,} bytes of UB, not {launch.dynamic_ub:,}; "
            "their cache needs the rest"
        )
    return launch._replace(grid=grid, threads=block)
