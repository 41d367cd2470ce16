"""One source file, and the things that are built from it."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuasc import toolchain
from gpuasc.errors import BackendUnavailable, Location
from gpuasc.source.device_text import clear_of_cuda, device_text
from gpuasc.source.diagnostics import compile_error
from gpuasc.source.host_text import host_text
from gpuasc.source.kernels import Definition, find_kernels, name_of
from gpuasc.source.preprocess import Preprocessor
from gpuasc.source.reach import Reach
from gpuasc.source.syntax import Syntax

# What device code may take from the standard library on the CPU, and the names that call for each header.
_HEADERS = {
    "cstdint": r"std",
    "cstring": r"mem(cpy|move|set|cmp)|strlen",
    "limits": r"numeric_limits",
    "algorithm": r"min|max|clamp|swap|fill|copy|sort",
    "array": r"array",
    "utility": r"move|forward|pair|declval|\w*_sequence",
    "math.h": r"(sqrt|exp2?|log2?|pow|sin|cos|tanh?|floor|ceil|round|rint|trunc|f?abs|fmod|fm(in|ax)"
    r"|is(nan|inf|finite))f?",
}
_INSTRUMENTED = (
    "-O0", "-gdwarf-4", "-g1", "-fPIC", "-fvisibility=hidden", "-fwrapv", "-fno-builtin", "-fno-exceptions",
    "-fsanitize=thread,integer-divide-by-zero", "-w", "-DGPUASC_INSTRUMENTED", "-DGPUASC_LOADED=1",
)  # fmt: skip
_WRAPPED = "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,-z,defs,-z,now"


@dataclass(frozen=True)
class DeviceText:
    text: str
    names: set[str]  # every identifier in it


class Unit:
    def __init__(
        self,
        path: str | os.PathLike[str],
        chip: int,
        defines: Mapping[str, object],
        include_dirs: Sequence[str | os.PathLike[str]],
    ) -> None:
        """`chip` is the number that the runtime knows it by."""
        if sys.platform != "linux":
            raise BackendUnavailable("Ascend C sources need Linux")
        self.chip = chip
        self.compiler = toolchain.find_compiler()
        preprocessor = Preprocessor(self.compiler, path, defines, include_dirs)
        host = preprocessor.run(f"-DGPUASC_CHIP={chip}")
        # Like the vendor's compiler, we define __NPU_ARCH__ for device code only. Few sources look at it.
        texts = [Path(file).read_bytes().replace(b"\0", b"") for file in host.files if os.path.isfile(file)]
        differs = "NPU_ARCH" in str(defines) or any(b"NPU_ARCH" in text for text in texts)
        self._host = Syntax(host)
        arch = f"-D__NPU_ARCH__={chip or 3510}"
        self._device = Syntax(preprocessor.run(f"-DGPUASC_CHIP={chip}", arch)) if differs else self._host
        self.path = preprocessor.path
        self.files = list(dict.fromkeys([self.path, *host.files, *self._device.source.files]))
        self.kernels = list(find_kernels(self._device))
        self._reach = Reach(self._device)
        # The kernels that a name alone picks out. They are built together, before anything runs.
        counts = Counter(kernel.name for kernel in self.kernels)
        self.plain = [k.name for k in self.kernels if not k.is_template and counts[k.name] == 1]

    def definition(self, entry: str) -> Definition | None:
        """The kernel that an expression such as `ns::k<float>` names."""
        return next(
            (k for k in self.kernels if re.search(rf"(^|&){re.escape(k.name)}(?![\w:])", entry)), None
        )

    def parameter_names(self, entry: str) -> list[str | None]:
        kernel = self.definition(entry)
        return [name_of(self._device, parameter) for parameter in kernel.parameters] if kernel else []

    def device(self, *entries: str) -> DeviceText:
        kept, names = self._reach.needed(" ".join(entries))
        return DeviceText(
            f'#include "gpuasc/loaded.h"\n{device_text(self._device, self._reach, kept)}\n', names
        )

    def explain(self, output: bytes | str) -> Exception:
        return compile_error(output, self.files, self._reach.host_names)

    def library(self, entries: Sequence[str]) -> bytes:
        """The entries for the native engine, as gpuasc_entry_0 and so on, with their signatures."""
        device = self.device(*entries)
        headers = [
            name for name, words in _HEADERS.items() if any(re.fullmatch(words, n) for n in device.names)
        ]
        lines = [*(f"#include <{name}>" for name in headers), '#include "native/signature.h"', device.text]
        for number, entry in enumerate(entries):
            lines.append(
                f"{self.at_definition(entry)}GPUASC_LOADED_ENTRY({number}, {clear_of_cuda(entry)})\n"
            )
        hooks = functools.partial(self.compiler.runtime_object, "native/hooks.cpp")
        options = (*_INSTRUMENTED, f"-DGPUASC_CHIP={self.chip}")
        return self.compiler.build(
            "\n".join(lines).encode(), "kernel.cpp", options, ("-shared", _WRAPPED), hooks, self.explain
        )

    def at_definition(self, entry: str) -> str:
        """A directive that blames the kernel's own line for an error in our call of it."""
        kernel = self.definition(entry)
        if kernel is None:
            return ""
        file = "".join(f"\\{byte:03o}" for byte in os.fsencode(kernel.location.file))
        return f'#line {kernel.location.line} "{file}"\n'

    def executable(self) -> bytes:
        text = host_text(self._host, list(find_kernels(self._host)))
        calls = functools.partial(self.compiler.runtime_object, "native/acl.cpp")
        return self.compiler.build(
            text, "program.ii", ("-O0", "-w"), (), calls, lambda output: compile_error(output, self.files)
        )

    def line_of(self, library: bytes, offset: int) -> Location | None:
        """The user's line for a return address in a library."""
        with tempfile.NamedTemporaryFile(prefix="gpuasc-") as file:
            file.write(library)
            file.flush()
            try:
                done = subprocess.run(
                    ["addr2line", "-i", "-e", file.name, hex(offset - 1)], capture_output=True
                )
            except OSError:
                return None
        places = re.findall(r"^(.*):(\d+)", os.fsdecode(done.stdout), re.MULTILINE)
        return next((Location(name, int(line)) for name, line in places if name in self.files), None)
