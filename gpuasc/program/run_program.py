"""From a source file to its exit status."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gpuasc.device.device import settings_of
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import chip_named


def build_and_run(
    file: str,
    arguments: Sequence[str],
    defines: Mapping[str, object],
    include_dirs: Sequence[str],
    timeout: float | None,
    device_options: dict[str, Any],
) -> int:
    """The two halves compile side by side, and meanwhile we import NumPy and open the device."""
    with ThreadPoolExecutor(2) as pool:
        unit = Unit(file, chip_named(device_options["arch"]), defines, include_dirs)
        executable = pool.submit(unit.executable)
        library = pool.submit(unit.library, unit.plain) if unit.plain else None

        from gpuasc.program.acl_server import Server
        from gpuasc.program.child import device_for, run_program
        from gpuasc.source.entries import Entries

        dev = device_for(device_options, timeout)
        entries = Entries(unit, settings_of(dev).chip, library.result() if library else None)
        image = executable.result()
    return run_program(image, file, arguments, Server(dev, entries), timeout)
