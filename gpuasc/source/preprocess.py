"""The compiler's preprocessor, run first, so that macros, includes and comments are gone before we read."""

from __future__ import annotations

import bisect
import codecs
import functools
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuasc.errors import CompileError, Location, UsageError
from gpuasc.source.diagnostics import compile_error
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import (
    Compiler,
)
from gpuasc.toolchain.workspace import MOST_OUTPUT, workspace

MOST_BYTES = 4 << 20  # of the user's own text, after preprocessing

_PARTS = "gpuasc-parts"
_MISSING_PART = re.compile(
    r"error: '?((?:(?:basic_api|adv_api|simt_api|lib/ma(?:th|trix))/[\w/]{1,99}"
    r"|(?:lib/\w{1,99}/)?kernel_(?:operator_\w{1,99}|tpipe_impl|cube_intf))\.h)(?:' file not found|: No such file)"
)
_UNDEFINED_TYPE = re.compile(
    r"^(.+?):(\d+):(?:\d+:)? warning: ['\"]ORIG_(DTYPE_\w+)['\"] is not defined", re.M
)
_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_SYSTEM = re.compile(r"^#system_headers_gpuasc (\d+)\n", re.MULTILINE)


def _unescaped(name: str) -> str:
    raw = re.sub(r"\\([0-7]{3}|.)", lambda m: chr(int(m[1], 8)) if len(m[1]) == 3 else m[1], name)
    return os.fsdecode(raw.encode("latin-1"))


@dataclass(frozen=True)
class Preprocessed:
    """Texts are bytes held as Latin-1, so that a character's index is the parser's byte offset."""

    text: str  # the user's files with their line markers, and a _SYSTEM line for each run of other headers
    system: list[str]
    files: list[str]

    def with_system_headers(self, text: str) -> bytes:
        return _SYSTEM.sub(lambda m: self.system[int(m[1])], text).encode("latin-1")

    @staticmethod
    def alone(text: str) -> str:
        """An edited `text` as ordinary source."""
        text = _MARKER.sub(lambda m: f'#line {max(1, int(m[1]))} "{m[2]}"\n', _SYSTEM.sub("", text))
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
    is_users: dict[str, bool] = {}
    mine: list[str] = []
    system: list[list[str]] = []
    markers = list(_MARKER.finditer(output))
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        name = marker[2]
        if name not in is_users:  # later markers say "system" also for a system macro in the user's file
            ours = _unescaped(name).startswith(f"{runtime.FOLDER}{os.sep}")
            is_users[name] = not (ours or "3" in marker[3] or name.startswith("<") or name.endswith("/"))
        body = output[marker.end() : following.start() if following else None]
        # Without their flags, markers need not nest, so any part of the text can be dropped.
        piece = f'# {marker[1]} "{name}"{" 3" * (not is_users[name])}\n{body}'
        if is_users[name]:
            mine.append(piece)
        elif mine and mine[-1].startswith("#system"):
            system[-1].append(piece)
        else:
            mine.append(f"#system_headers_gpuasc {len(system)}\n")
            system.append([piece])
    files = [_unescaped(name) for name, user in is_users.items() if user]
    return Preprocessed("".join(mine), ["".join(pieces) for pieces in system], files)


def _as_utf8(path: str) -> bytes | None:
    """The file recoded, or None if it is UTF-8 already. In GBK, a character can end in a backslash."""
    try:
        data = Path(path).read_bytes()
        data.decode("utf-8")
    except OSError:
        return None
    except UnicodeDecodeError:
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if wide else "gb18030", errors="replace").encode()
    return None


def _supply_part(folder: Path, done: subprocess.CompletedProcess[bytes]) -> bool:
    """If a part of the vendor's C++ API was not found, make it lead to all of ours. Its calls are judged later."""
    missing = _MISSING_PART.search(os.fsdecode(done.stderr))
    if not missing or (header := folder / missing[1]).exists():
        return False
    if missing[1].startswith("simt_api") and b"kernel_operator.h" not in done.stdout:
        return False  # only an operator can have a tiling key that does without it
    header.parent.mkdir(parents=True, exist_ok=True)
    header.write_text('#include "kernel_operator.h"\n')
    return True


def _require_types(complaints: str) -> None:
    """An undefined ORIG_DTYPE_X would count as 0, which is DT_FLOAT, and pick that branch without a word."""
    if tests := list(_UNDEFINED_TYPE.finditer(complaints)):
        names = ", ".join(dict.fromkeys(test[3] for test in tests))
        raise CompileError(
            f"this line needs {names}; give an argument's type as with -D DTYPE_X=float, or in defines=, "
            "and for a type that NumPy lacks, its ORIG_DTYPE_X too",
            Location(tests[0][1], int(tests[0][2])),
        )


class Preprocessor:
    def __init__(
        self,
        compiler: Compiler,
        path: str | os.PathLike[str],
        defines: Mapping[str, object],
        include_dirs: Sequence[str | os.PathLike[str]],
    ) -> None:
        self._compiler = compiler
        self.path = os.path.abspath(path)
        if not os.path.isfile(self.path):
            raise UsageError(f"{os.fspath(path)} is not a file")
        if os.path.getsize(self.path) > 4 * MOST_BYTES:
            raise UsageError(f"{os.fspath(path)} is larger than {4 * MOST_BYTES >> 20} MiB")
        self._folders = [os.path.abspath(folder) for folder in include_dirs]
        self._defines = []
        for name, value in defines.items():
            text = "1" if value is None or value is True else "0" if value is False else str(value)
            if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", str(name)) or re.search(r"[\n\r\0]", text):
                raise UsageError(
                    f"{name!r} = {value!r} cannot be a macro: it needs a C name, and a value on one line"
                )
            self._defines.append(f"-D{name}={text}")

    def run(self, *options: str) -> Preprocessed:
        """Files that are not UTF-8 are recoded into a mirror of their folders, which takes further passes."""
        with workspace() as place:
            mirror = place.folder
            mirrored: set[str] = set()
            while True:
                prefix = mirror * bool(mirrored)
                folders = [prefix + folder for folder in self._folders if prefix] + self._folders
                arguments = [
                    "-E",
                    "-fmax-errors=20",
                    "-Wundef",
                    "-DGPUASC_HOST_PASS",
                    *options,
                    *self._defines,
                    f"-I{runtime.VENDOR_NAMES}",
                ]
                arguments += [
                    f"-I{folder}"
                    for folder in (*folders, runtime.VENDOR_NAMES / "other_names", runtime.FOLDER.parent)
                ]
                arguments += [f"-isystem{mirror}/{_PARTS}"]
                arguments += [f"-iquote{folder}" for folder in sorted({os.path.dirname(f) for f in mirrored})]
                done = self._compiler.run(
                    [
                        *arguments,
                        "-include",
                        "cuda_kernels/api/acl/host_program.h",
                        "-x",
                        "c++",
                        prefix + self.path,
                    ],
                    place,
                )
                if len(done.stdout) > MOST_OUTPUT:
                    raise CompileError(f"{self.path} expands to more than {MOST_OUTPUT >> 20} MiB")
                if done.returncode and _supply_part(Path(mirror, _PARTS), done):
                    continue
                result = _split(done.stdout.replace(os.fsencode(mirror), b"").decode("latin-1"))
                refused = re.findall(
                    r"byte order mark detected in '(.*)'", os.fsdecode(done.stderr)
                )  # by clang++
                new = {
                    os.path.normpath(file)
                    for file in (self.path, *result.files, *refused)
                    if os.path.isfile(file)
                } - mirrored
                if not new or not (mirrored or any(map(_as_utf8, new))):
                    break
                for file in new:
                    Path(mirror + file).parent.mkdir(parents=True, exist_ok=True)
                    Path(mirror + file).write_bytes(_as_utf8(file) or Path(file).read_bytes())
                mirrored |= new
        if done.returncode:
            raise compile_error(done.stderr.replace(os.fsencode(mirror), b""), [self.path, *result.files])
        _require_types(os.fsdecode(done.stderr).replace(mirror, ""))
        if len(result.text) > MOST_BYTES:
            raise CompileError(f"{self.path} and its own headers come to more than {MOST_BYTES >> 20} MiB")
        return result
