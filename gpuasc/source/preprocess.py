"""The compiler's preprocessor, run first, so that macros, includes and comments are gone before we read."""

from __future__ import annotations

import bisect
import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuasc.errors import CompileError, Location, UsageError, require_file
from gpuasc.source import constants
from gpuasc.source.diagnostics import compile_error, warnings_in
from gpuasc.source.includes import ALIAS_FOLDER, MOST_FILE_BYTES, Includes
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler
from gpuasc.toolchain.flags import NO_FLAGS, Flags
from gpuasc.toolchain.workspace import MOST_OUTPUT, workspace

MOST_BYTES = 4 << 20  # of the user's own text, after preprocessing

_OPTIONS = (
    "-E", "-fmax-errors=20", "-Wundef", "-DGPUASC_HOST_PASS", "-include", "cuda_kernels/api/acl/host_program.h",
    "-x", "c++",
)  # fmt: skip
_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_SYSTEM = re.compile(r"^#system_headers_gpuasc (\d+)\n", re.MULTILINE)


def _unescaped(name: str) -> str:
    """The path that a line marker names."""

    def character(escape: re.Match[str]) -> str:
        return (
            chr(int(escape[1], 8))
            if len(escape[1]) == 3
            else {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
        )

    return os.fsdecode(re.sub(r"\\([0-7]{3}|.)", character, name).encode("latin-1"))


def _line_directive(marker: re.Match[str]) -> str:
    """Bytes of the path that are not UTF-8, as in a GBK name, become escapes, so that they survive as text."""
    name = marker[2].encode("latin-1").decode(errors="surrogateescape")
    name = re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 0xFF:03o}", name)
    return f'#line {max(1, int(marker[1]))} "{name.encode().decode("latin-1")}"\n'


@dataclass(frozen=True)
class Preprocessed:
    """Texts are bytes held as Latin-1, so that a character's index is the parser's byte offset."""

    text: str  # the user's files with their line markers, and a _SYSTEM line for each run of other headers
    system: list[str]
    files: list[str]

    def with_system_headers(self, text: str) -> bytes:
        return _SYSTEM.sub(lambda m: self.system[int(m[1])], text).encode("latin-1")

    def with_prelude(self, name: str, code: str) -> Preprocessed:
        """A copy with one more line before the user's code.

        The line follows our own first headers, so it can use their types.
        """
        at = first.end() if (first := _SYSTEM.search(self.text)) else 0
        return replace(self, text=f'{self.text[:at]}# 1 "{name}"\n{code}\n{self.text[at:]}')

    @staticmethod
    def alone(text: str) -> str:
        """An edited `text` as ordinary source."""
        text = _MARKER.sub(_line_directive, _SYSTEM.sub("", text))
        return text.encode("latin-1").decode(errors="replace")

    def locate(self, offset: int) -> Location:
        markers, breaks = self._index
        marker = markers[max(0, bisect.bisect(markers, offset, key=lambda m: m.start()) - 1)]
        below = bisect.bisect_left(breaks, offset) - bisect.bisect_left(breaks, marker.end())
        return Location(_unescaped(marker[2]), int(marker[1]) + max(0, below))

    @functools.cached_property
    def _index(self) -> tuple[list[re.Match[str]], list[int]]:
        """The line markers, and where the lines end."""
        return list(_MARKER.finditer(self.text)), [m.start() for m in re.finditer("\n", self.text)]


def _split(output: str) -> Preprocessed:
    """Tells the user's files from the rest: the system's, the runtime's, and the aliases."""
    is_users: dict[str, bool] = {}
    mine: list[str] = []
    system: list[list[str]] = []
    markers = list(_MARKER.finditer(output))
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        name = marker[2]
        if name.endswith("/"):  # with -g in CXX, g++ names its working folder, and has no text for it
            continue
        if name not in is_users:  # later markers say "system" also for a system macro in the user's file
            ours = _unescaped(name).startswith((f"{runtime.FOLDER}/", f"{ALIAS_FOLDER}/"))
            is_users[name] = not (ours or "3" in marker[3] or name.startswith("<"))
        body = output[marker.end() : following.start() if following else None]
        # Without their flags, markers need not nest, so any part of the text can be dropped.
        piece = f'# {marker[1]} "{name}"{"" if is_users[name] else " 3"}\n{body}'
        if is_users[name]:
            mine.append(piece)
        elif mine and mine[-1].startswith("#system"):
            system[-1].append(piece)
        else:
            mine.append(f"#system_headers_gpuasc {len(system)}\n")
            system.append([piece])
    files = [_unescaped(name) for name, user in is_users.items() if user]
    return Preprocessed("".join(mine), ["".join(pieces) for pieces in system], files)


def define_options(macros: Mapping[str, object]) -> list[str]:
    """For the compiler."""
    options = []
    for name, value in macros.items():
        text = "1" if value is None or value is True else "0" if value is False else str(value)
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", str(name)) or re.search(r"[\n\r\0]", text):
            raise UsageError(
                f"{name!r} = {value!r} cannot be a macro: it needs a C name, and a value on one line"
            )
        options.append(f"-D{name}={text}")
    return options


class Preprocessor:
    def __init__(
        self,
        compiler: Compiler,
        path: str | os.PathLike[str],
        defines: Mapping[str, object],
        include_dirs: Sequence[str | os.PathLike[str]],
        flags: Flags = NO_FLAGS,
    ) -> None:
        self._compiler, self._is_cpu_debug = compiler, flags.cpu_debug
        self.path = os.path.abspath(path)
        require_file(path)
        if os.path.getsize(self.path) > MOST_FILE_BYTES:
            raise UsageError(f"{os.fspath(path)} is larger than {MOST_FILE_BYTES >> 20} MiB")
        self._defines = define_options(defines)
        self._includes = Includes(self.path, [os.path.abspath(f) for f in include_dirs], self._defines, flags)
        if "kernel_operator.h" in self._includes.ours or any(
            str(n).startswith("ORIG_DTYPE_") for n in defines
        ):
            self._defines[:0] = constants.definitions(self._includes.texts)

    def run(self, *options: str) -> Preprocessed:
        with workspace() as place:
            mirror = os.path.join(place.folder, "mirror")
            files = self._includes.lay_out(place.folder, mirror)
            done = self._compiler.run([*_OPTIONS, *options, *self._defines, *files], place)
        if len(done.stdout) > MOST_OUTPUT:
            raise CompileError(f"{self.path} expands to more than {MOST_OUTPUT >> 20} MiB")
        output, complaints = (text.replace(os.fsencode(mirror), b"") for text in (done.stdout, done.stderr))
        result = _split(output.decode("latin-1"))
        if done.returncode:
            raise compile_error(complaints, [self.path, *result.files])
        if not self._is_cpu_debug:  # such tests leave types out, and rely on the branch that 0 picks
            constants.refuse_undefined(warnings_in(complaints, result.files))
        if len(result.text) > MOST_BYTES:
            raise CompileError(f"{self.path} and its own headers come to more than {MOST_BYTES >> 20} MiB")
        return result
