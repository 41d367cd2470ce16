"""Recognises a CPU-debug test, and finds what the vendor's CMake files would build it with."""

from __future__ import annotations

import dataclasses
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from gpuasc.errors import Error
from gpuasc.program.sources import Sources
from gpuasc.source.cpu_debug import CpuDebugUnit
from gpuasc.source.includes import TILING_STRUCT_MACRO, Includes
from gpuasc.source.tiling import Structs
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import Chip
from gpuasc.text import decode
from gpuasc.toolchain.flags import Flags

_LIBRARY = "tikicpulib.h"
_MACROS = ("ASCENDC_CPU_DEBUG", "__CCE_KT_TEST__")
_TESTS = Path("tests/ut/op_kernel")  # in an operator's folder
_SHARED_HELPERS = (_TESTS, Path("tests/ut/framework_normal/op_kernel"))  # in its repository
_TEST_CASE = re.compile(r"^[ \t]*AddOpTestCase\s*\(([^()]*)\)", re.MULTILINE)

_StructsFor = Callable[[int | None], Structs | None]  # by tiling key


class _Scan(NamedTuple):
    headers: set[str]  # the names that a source includes, directly or not, and under any `#if`
    files: list[str]  # of the user's


def _scan(file: str, sources: Sources) -> _Scan:
    includes = Includes(os.path.abspath(file), [os.path.abspath(f) for f in sources.include_dirs], [])
    return _Scan(includes.names, includes.files)


def is_cpu_debug_test(sources: Sources) -> bool:
    """A program that can also be built for ACL is, unless the user defines a macro of the CPU-debug build."""
    headers = {name for file in sources.files for name in _scan(file, sources).headers}
    chosen = any(macro in sources.defines for macro in _MACROS)
    return _LIBRARY in headers and (chosen or "acl/acl.h" not in headers or _operator_of(sources) is not None)


def _operator_of(sources: Sources) -> Path | None:
    """The operator's folder, if the first file is in its tests."""
    test = Path(os.path.abspath(sources.files[0]))
    return next((f.parents[2] for f in test.parents[:2] if f.parts[-3:] == _TESTS.parts), None)


class CpuDebugTest:
    def __init__(self, sources: Sources, flags: Flags, chip: Chip) -> None:
        self.sources, self.flags, self._chip = sources, flags, chip
        self._structs_for: _StructsFor = _no_structs
        self._helpers: list[str] = []  # plain C++ that the tests of a repository share
        if operator := _operator_of(sources):
            self._complete(operator)
            if not self.flags.headers:
                self._structs_for = _generated_structs(operator, sources, chip)
        self.files = [*self.sources.files, *self._helpers]

    def _complete(self, operator: Path) -> None:
        """Adds what the command line leaves out."""
        given, test = self.sources, Path(os.path.abspath(self.sources.files[0]))
        places = (root / folder for root in operator.parents for folder in _SHARED_HELPERS)
        shared = next(filter(Path.is_dir, places), None)
        folders = [str(f) for f in (operator / _TESTS, operator / "op_kernel", shared) if f]
        self.sources = sources = given._replace(
            defines={**dict(_macros_in_cmake(operator / _TESTS / "CMakeLists.txt")), **given.defines},
            include_dirs=[*given.include_dirs, *folders],
        )
        if not self.flags.headers:
            names = (f"{operator.name}_tiling_def.h", f"{operator.name}_tiling.h")
            found = _first_file(operator / _TESTS / name for name in names)
            self.flags = dataclasses.replace(self.flags, headers=tuple(found))
        included = [Path(file) for file in _scan(str(test), sources).files[1:]]
        if len(given.files) == 1 and not any(file.suffix == ".cpp" for file in included):
            names = (test.name.removeprefix("test_"), f"{operator.name}.cpp")
            kernel = _first_file(operator / "op_kernel" / name for name in names)
            self.sources = sources._replace(files=[*given.files, *kernel])
        named = {Path(file).name for file in given.files}
        bodies = (file.with_suffix(".cpp") for file in included if file.parent == shared)
        self._helpers = [str(body) for body in bodies if body.is_file() and body.name not in named]

    def read(self, file: str) -> Unit:
        """Only a file that includes the library gets its macros. So a kernel in a file of its own is built as for
        the chip, with the barriers and clears that kernels leave out under `#ifndef __CCE_KT_TEST__`."""
        sources, chip = self.sources, self._chip
        if file in self._helpers:
            return Unit(file, chip, {}, sources.include_dirs)
        headers = _scan(file, sources).headers
        macros: list[str] = []
        if _LIBRARY in headers:
            macros += _MACROS
        if "gtest/gtest.h" in headers:
            macros.append("GPUASC_GOOGLETEST")
        defines = {**dict.fromkeys(macros), **sources.defines}
        flags = dataclasses.replace(self.flags, cpu_debug=True)
        return CpuDebugUnit(file, chip, defines, sources.include_dirs, flags, self._structs_for)


def _no_structs(key: int | None) -> None:
    return None


def _generated_structs(folder: Path, sources: Sources, chip: Chip) -> _StructsFor:
    """The plain structs that the vendor generates from the host code, for a test that has no tiling header."""
    headers = (path for path in folder.glob("op_host/**/*.h") if path.is_file())
    if not any(TILING_STRUCT_MACRO.encode() in path.read_bytes() for path in headers):
        return _no_structs
    from gpuasc.operators.operator import operator  # not at the top: other programs should not wait for it

    try:
        op = operator(folder, include_dirs=sources.include_dirs, defines=sources.defines)
        return op.definition(chip.name).structs.for_kernel
    except Error as error:  # the test may define the struct itself, and then it still runs
        warnings.warn(f"no tiling struct is generated for this test: {error}", stacklevel=1)
        return _no_structs


def _first_file(paths: Iterator[Path]) -> list[str]:
    return [str(path) for path in paths if path.is_file()][:1]


def _macros_in_cmake(path: Path) -> Iterator[tuple[str, str | None]]:
    """The macros that the first AddOpTestCase of a CMakeLists.txt defines."""
    if path.is_file() and (case := _TEST_CASE.search(decode(path.read_bytes()))):
        for name, value in re.findall(r'(?<![\w-])-D(\w+)(?:=([^\s"]+))?', case[1]):
            if not name.endswith("_t"):  # that stands in for a type which the vendor's CPU library lacks
                yield name, value or None
