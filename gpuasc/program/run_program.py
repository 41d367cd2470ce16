"""From a program's source files to its exit status."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from gpuasc.program.cpu_debug_tests import CpuDebugTest, is_cpu_debug_test
from gpuasc.program.sources import Sources
from gpuasc.source.cpu_debug import CpuDebugUnit
from gpuasc.source.diagnostics import compile_error
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import Chip, chip_named
from gpuasc.toolchain.compiler import find_compiler
from gpuasc.toolchain.flags import read_flags
from gpuasc.toolchain.workspace import builders

if TYPE_CHECKING:
    from gpuasc.source.entries import Entries


class Build:
    """Starts to compile both halves of each file, side by side."""

    def __init__(self, sources: Sources, chip: Chip, pool: Executor) -> None:
        self._flags = read_flags(sources.flags)
        if is_cpu_debug_test(sources):
            test, calls = CpuDebugTest(sources, self._flags, chip), "api/acl/cpu_debug.cpp"
            units = list(pool.map(test.read, test.files))
        else:
            read = functools.partial(
                Unit, chip=chip, defines=sources.defines, include_dirs=sources.include_dirs, flags=self._flags
            )
            units, calls = list(pool.map(read, sources.files)), "api/acl/acl.cpp"
        self._units = units
        self._libraries = [pool.submit(unit.library, unit.plain) if unit.plain else None for unit in units]
        self._objects = [pool.submit(unit.host_object, number) for number, unit in enumerate(units)]
        self._objects.append(pool.submit(units[0].compiler.runtime_object, calls))

    def result(self) -> tuple[bytes, list[Entries]]:
        """The executable, and the kernels of each file."""
        from gpuasc.program.variants import Variants
        from gpuasc.source.entries import Entries

        entries: list[Entries] = []
        for unit, job in zip(self._units, self._libraries, strict=True):
            library = job.result() if job else None
            entries.append(
                Variants(unit, library)
                if isinstance(unit, CpuDebugUnit)
                else Entries(unit, unit.chip, library)
            )
        explain = functools.partial(compile_error, files=[unit.path for unit in self._units])
        objects = [job.result() for job in self._objects]
        link = list(self._flags.link)
        if any("/gtest/gtest.h" in text for unit in self._units for text in unit.syntax.source.system):
            link += "-lgtest_main", "-lgtest"  # the linker takes that `main` only if the program has none
        return self._units[0].compiler.program(objects, link, explain), entries


def build_and_run(
    sources: Sources, arguments: Sequence[str], timeout: float | None, device_options: dict[str, Any]
) -> int:
    """While the compilers work, we import the rest of gpuasc and open the device."""
    with builders() as pool:
        build = Build(sources, chip_named(device_options["arch"]), pool)

        from gpuasc.backends.native.shadow import shadow_library
        from gpuasc.device.device import backend_of
        from gpuasc.program.acl_server import Server
        from gpuasc.program.child import device_for, run_program

        dev = device_for(device_options, timeout)
        if hasattr(backend_of(dev), "checker"):  # a check needs more of the runtime
            pool.submit(shadow_library, find_compiler())
        image, entries = build.result()
    return run_program(image, sources.files[0], arguments, Server(dev, entries), timeout)
