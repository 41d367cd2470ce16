"""One source file, and the things that are built from it."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from gpuasc.errors import BackendUnavailable, CompileError, Location, UsageError, either
from gpuasc.source import constants, native_build, registers, threads, tiling
from gpuasc.source.device_text import clear_of_cuda, device_text
from gpuasc.source.diagnostics import compile_error
from gpuasc.source.hardware import group_of, refusal
from gpuasc.source.host_text import host_text
from gpuasc.source.kernels import Definition, find_kernels, name_of
from gpuasc.source.plain_polls import plain_polls
from gpuasc.source.preprocess import Preprocessor
from gpuasc.source.reach import Reach, is_host_function
from gpuasc.source.syntax import Syntax
from gpuasc.spec.calls import Effect, calls_that, effects_of
from gpuasc.spec.chips import Chip
from gpuasc.toolchain.compiler import find_compiler
from gpuasc.toolchain.flags import NO_FLAGS, Flags

_ARCH_TEST = re.compile(rb"NPU_ARCH|CCE_AICORE|__DAV_")
_HOST_HANDLES = {"aclrtStream", "aclrtContext"}
_STEM = re.compile(r"(?:^|&)([\w:]*)")  # a kernel's name, up to its template arguments


@dataclass(frozen=True)
class DeviceText:
    text: str
    names: set[str]  # every identifier in it
    macros: str  # its first lines, which must come before any header
    includes: str  # its next lines
    has_threads: bool
    has_registers: bool


class Unit:
    def __init__(
        self,
        path: str | os.PathLike[str],
        chip: Chip,
        defines: Mapping[str, object],
        include_dirs: Sequence[str | os.PathLike[str]],
        structs: tiling.Structs | None = None,
        flags: Flags = NO_FLAGS,
    ) -> None:
        if sys.platform != "linux":
            raise BackendUnavailable("Ascend C sources need Linux")
        self.chip, self.flags, self.structs = chip, flags, structs
        self._key = tiling.value_of(str(defines.get(tiling.KEY)))
        self.compiler = find_compiler()
        self._preprocessor = Preprocessor(
            self.compiler, path, tiling.with_original_types(defines), include_dirs, flags
        )
        self.path = self._preprocessor.path
        # Like the vendor's compiler, we define the chip's macros for device code only.
        self.syntax = self._read(*(f"-D{macro}" for macro in chip.macros))
        source = self.syntax.source
        self.files = list(dict.fromkeys([self.path, *source.files]))
        texts = [Path(file).read_bytes().replace(b"\0", b"") for file in self.files if os.path.isfile(file)]
        self.tests_arch = any(_ARCH_TEST.search(text) for text in (*texts, ascii(defines).encode()))
        self._has_tensors = any("kernel_operator.h" in text for text in source.system) or bool(
            re.search(r"\bAscendC\b(?!::AI[CV])", self.syntax.code)
        )
        self.kernels = list(find_kernels(self.syntax))
        self._by_stem: dict[str, list[Definition]] = {}
        for kernel in self.kernels:
            self._by_stem.setdefault(_STEM.findall(kernel.name)[0], []).append(kernel)
        self._has_keys = tiling.KEY in self.syntax.code
        self._reach = Reach(self.syntax)
        named = [(kernel.name, kernel.item) for kernel in self.kernels]
        self._pure = threads.pure_kernels(self.syntax, self._reach, named, flags.pure_simt)
        # The kernels that a name alone picks out. Those that can be are built together, before anything runs.
        counts = Counter(kernel.name for kernel in self.kernels)
        self.unique = [k.name for k in self.kernels if not k.is_template and counts[k.name] == 1]
        ready = [name for name in self.unique if not self.needed_keys(name)]
        able = [name for name in ready if not self._refusal(name)]
        self.plain = able if able or len(ready) < len(self.kernels) else ready
        # Warp calls change how the threads of a whole build take turns, so they are kept from kernels that have none.
        if self._pure or "__simt_vf__" in self.syntax.code:
            without = [n for n in self.plain if Effect.WARP_CALL not in effects_of(*self._reach.needed(n)[1])]
            self.plain = without or self.plain

    def _read(self, *options: str) -> Syntax:
        source = self._preprocessor.run(f"-DGPUASC_CHIP={self.chip.number}", *self.flags.language, *options)
        return Syntax(tiling.specialised(source, self._key, self.structs))

    def needed_keys(self, entry: str) -> list[int | None]:
        """The tiling keys that the kernel chooses between, if none has been given."""
        if not self._has_keys or tiling.KEY not in self._reach.needed(entry)[1]:
            return []
        return tiling.keys_of(self.syntax.code) or [None]

    def vector_cores(self, entry: str) -> int:
        """How many vector cores each block of the kernel has."""
        kernel = self.definition(entry)
        return group_of(self.syntax, kernel.item, self._key)[1] if kernel else 1

    def is_pure(self, entry: str) -> bool:
        """Whether every SIMT thread runs the kernel."""
        kernel = self.definition(entry)
        return kernel is not None and kernel.name in self._pure

    def function(self, entry: str) -> str:
        """C++ for the function that each core runs."""
        kernel = clear_of_cuda(entry)
        return f"&::gpuasc::PureKernel<{kernel}>::run" if self.is_pure(entry) else kernel

    def _refusal(self, entry: str) -> CompileError | None:
        kernel, items = self.definition(entry), self.syntax.items
        needed = (items[number] for number in sorted(self._reach.needed(entry)[0]))
        return refusal(self.syntax, kernel.item, self._key, needed) if kernel else None

    def definition(self, entry: str) -> Definition | None:
        """The kernel that an expression such as `ns::k<float>` names."""
        alike = (k for stem in _STEM.findall(entry) for k in self._by_stem.get(stem, ()))
        return next((k for k in alike if f"&{k.name}" in f"&{entry}"), None)

    def parameter_names(self, entry: str) -> list[str | None]:
        kernel = self.definition(entry)
        return [name_of(self.syntax, parameter) for parameter in kernel.parameters] if kernel else []

    def device(self, *entries: str) -> DeviceText:
        for entry in entries:
            if keys := self.needed_keys(entry):
                choice = "" if None in keys else f", which is {either(map(str, keys))}"
                raise UsageError(
                    f"{entry} needs a tiling key{choice}; launch it with tiling_key=, or define {tiling.KEY}"
                )
            if error := self._refusal(entry):
                raise error
        kept, names = self._reach.needed(" ".join(entries))
        pure = [kernel.item for kernel in self.kernels if kernel.name in self._pure]
        has_threads = Effect.THREADS in effects_of(*names) or any(map(self.is_pure, entries))
        files = ["cuda_kernels/api/cpp/api.h" if self._has_tensors else "cuda_kernels/api/loaded.h"]
        # A host class comes along if device code uses a type that is nested in it.
        declarations = "".join(f"using {name} = void*;\n" for name in sorted(names & _HOST_HANDLES))
        if has_threads:
            files.append(threads.header(self._has_tensors))
            # Code outside a namespace that has its own int4 still means the built-in one.
            in_namespaces = threads.own_vector_names(self.syntax.code) - self._reach.declared_globally
            for name, declaration in threads.type_names(names, self._reach.declared - in_namespaces).items():
                declarations += declaration.format(clear_of_cuda(name)) + "\n"
        # The vendor's compiler finds `Add<T>(...)` by its arguments' namespace, which C++17 does not.
        templates = names & set(re.findall(r"(?<![\w:.>])(\w+) ?<", self.syntax.code)) - self._reach.declared
        if self._has_tensors:
            found = templates & calls_that(Effect.TAKES_TENSORS)
            declarations += "".join(f"using AscendC::{name};\n" for name in sorted(found))
        register_header = registers.header(names, self._reach.declared, self._has_tensors)
        has_registers = register_header is not None
        if register_header:
            files.append(register_header)
            declarations += registers.using_declarations(templates) + registers.c_casts(
                names - self._reach.declared
            )
        if self._has_tensors and (has_threads or has_registers):
            declarations += constants.leaked_numbers(names - self._reach.declared_globally)
        macros = threads.macros(names) if has_threads else ""
        includes = "".join(f'#include "{file}"\n' for file in files)
        single_rounds = self._plain_polls(kept) if self.flags.finite_loops else []
        body = device_text(self.syntax, self._reach, kept, self._key, has_threads, pure, single_rounds)
        return DeviceText(
            f"{macros}{includes}{declarations}{body}\n", names, macros, includes, has_threads, has_registers
        )

    def _plain_polls(self, kept: set[int]) -> list[Node]:
        items = [self.syntax.items[number] for number in sorted(kept)]
        functions = (f for f in self.syntax.functions(items) if not is_host_function(self.syntax, f))
        return list(plain_polls(self.syntax, items, functions))

    def first_plain_poll(self, entry: str) -> Location | None:
        """A loop that the kernel may wait in here, although an optimising compiler would remove it."""
        loops = [] if self.flags.finite_loops else self._plain_polls(self._reach.needed(entry)[0])
        return self.syntax.source.locate(loops[0].start_byte) if loops else None

    def explain(self, output: bytes | str) -> Exception:
        return compile_error(output, self.files, self._reach.host_names, tensors=self._has_tensors)

    def library(self, entries: Sequence[str]) -> bytes:
        """The entries for the native engine, as gpuasc_entry_0 and so on, with their signatures."""
        device = self.device(*entries)
        lines = [device.macros, *native_build.preamble(device.names, device.includes), device.text]
        for number, entry in enumerate(entries):
            lines.append(
                f"{self.at_definition(entry)}GPUASC_LOADED_ENTRY({number}, {self.function(entry)})\n"
            )
        objects = [functools.partial(native_build.hooks_object, self.compiler)]
        if device.has_registers:
            objects.append(functools.partial(native_build.registers_object, self.compiler))
        options = native_build.compile_options(self.compiler, self.chip, self.flags)
        if device.has_threads:
            options += native_build.thread_options(self.compiler, threads.has_vectors(device.names))
        text, what = "\n".join(lines).encode(), os.path.basename(self.path)
        return self.compiler.build(
            text, "kernel.cpp", options, native_build.LINK_OPTIONS, objects, self.explain, what
        )

    def at_definition(self, entry: str) -> str:
        """A directive that blames the kernel's own line for an error in our call of it."""
        kernel = self.definition(entry)
        if kernel is None:
            return ""
        file = "".join(f"\\{byte:03o}" for byte in os.fsencode(kernel.location.file))
        return f'#line {kernel.location.line} "{file}"\n'

    def host_object(self, number: int = 0) -> bytes:
        """The host's half, compiled. `number` tells its kernels from those of the program's other files."""
        host = self._read() if self.tests_arch else self.syntax
        own_names = self._reach.declared_globally | self._reach.host_names
        text, files = (
            host_text(host, list(find_kernels(host)), number, self._pure, own_names),
            [*self.files, *host.source.files],
        )
        options = ["-O0", "-w", *self.flags.language, "-g" if self.flags.debug else "-g0"]
        explain = functools.partial(compile_error, files=files)
        return self.compiler.build(
            text, "program.ii", options, None, (), explain, os.path.basename(self.path)
        )
