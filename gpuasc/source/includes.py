"""Finds the headers of a source before the compiler runs, and lays out what it needs to read them.

It needs a header for each alias (see aliases.py). It also needs UTF-8: it cannot read UTF-16, and in GBK a character
can end in a backslash, which joins the next line to a comment.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuasc.source.aliases import copied_header, vendor_header
from gpuasc.text import decode
from gpuasc.toolchain import runtime
from gpuasc.toolchain.flags import NO_FLAGS, Flags

ALIAS_FOLDER = "aliases"  # in the compiler's working folder
MOST_FILE_BYTES = 16 << 20
_MOST_FILES = 10_000  # links that lead in a circle give paths without end

# Further headers of the vendor's CPU-debug library.
_OF_CPU_DEBUG = {"securec.h", "kernel_log.h", "kernel_fp16.h", "stub_def.h", "stub_fun.h", "graph/c_types.h"}

TILING_STRUCT_MACRO = "BEGIN_TILING_DATA_DEF"

_INCLUDED = re.compile(
    r'include(?:_next)?[\s(\\]*(?:/\*[^\n]{0,200}?\*/\s*)?(?:"([^"\n\0]+)"|<([^<>\n\0]+)>)'
)
_BY_MACRO = re.compile(r"#[ \t]*include[ \t]+[A-Za-z_]")
# The headers of CPU-debug tests do this for the host compiler's sake, but we need the keywords to find device code.
_KEYWORD_DEFINED_AWAY = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+__(?:aicore|global|gm|ubuf)__(?=[ \t\r]*(?:$|/[/*]))", re.MULTILINE
)
_HEADER_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:h|hh|hpp|inc|inl|asc|cpp)\b")


@dataclass(frozen=True)
class _File:
    text: str
    is_as_saved: bool  # the compiler can read the file itself
    modified_ns: int


class Includes:
    """The search ignores `#if`, so it may find more than the compiler will read. That does no harm."""

    def __init__(
        self, path: str, folders: Sequence[str], definitions: Iterable[str], flags: Flags = NO_FLAGS
    ) -> None:
        """`definitions` are those of the command line, which may name a header for `#include MACRO`."""
        self._path, self._folders, self._flags = path, list(folders), flags
        self._files: dict[str, _File] = {}
        self._aliases: dict[str, str] = {}
        self._alias_folders: list[str] = []  # in which the aliases' real headers lie
        self.ours: set[str] = set()  # the headers of cuda_kernels/include/ that it reaches
        self.names: set[str] = set()  # of all the headers that it reaches, as they are written
        if flags.cpu_debug:
            self.ours.add("kernel_operator.h")

        waiting = [*flags.headers, path]
        self._by_macro: list[str] = []  # files whose include could be any header that is named anywhere
        named = {name for text in definitions for name in _HEADER_NAME.findall(text)}
        tried: set[tuple[str, str]] = set()
        while waiting:
            while waiting and len(self._files) < _MOST_FILES:
                file = waiting.pop()
                text = self._read(file)
                for quoted, angled in dict.fromkeys(_INCLUDED.findall(text)):
                    waiting += self._follow(quoted or angled, file, bool(quoted))
                for definition in re.findall(r"#[ \t]*(?:define|include[ \t]+\w)(?:\\\r?\n|.)*", text):
                    named.update(_HEADER_NAME.findall(definition))
                if _BY_MACRO.search(text):
                    self._by_macro.append(file)
            guesses = {(name, file) for file in self._by_macro for name in named} - tried
            tried |= guesses
            waiting = [found for name, file in sorted(guesses) for found in self._follow(name, file, True)]

    @property
    def texts(self) -> list[str]:
        return [file.text for file in self._files.values()]

    @property
    def files(self) -> list[str]:
        """The source, and then the user's headers."""
        return list(self._files)

    def _read(self, path: str) -> str:
        """The text of a new file. One that cannot be read is left for the compiler to complain of."""
        key = os.path.normpath(path)
        try:
            if key in self._files or (status := os.stat(path)).st_size > MOST_FILE_BYTES:
                return ""
            data = Path(path).read_bytes()
        except OSError:
            return ""
        text = decode(data)
        if self._flags.cpu_debug:
            text = _KEYWORD_DEFINED_AWAY.sub("", text)
            # Tests include such a header for the plain struct that is generated from it, and that comes separately.
            if "op_host" in Path(key).parts and TILING_STRUCT_MACRO in text:
                text = ""
        self._files[key] = _File(text, data in (text.encode(), text.encode("utf-8-sig")), status.st_mtime_ns)
        return text

    def _follow(self, name: str, includer: str, is_quoted: bool) -> Iterator[str]:
        """The user's file that the name leads to, in the compiler's order of search. Takes note of an alias."""
        self.names.add(name)
        beside = os.path.join(os.path.dirname(includer), name)
        ours = "tikicpulib.h" if self._flags.cpu_debug and name in _OF_CPU_DEBUG else vendor_header(name)
        # Users pass -I for their CANN install, whose headers we cannot read. It has the main header beside the alias.
        folders = (f for f in self._folders if not (ours and os.path.isfile(os.path.join(f, ours))))
        on_the_path = (os.path.join(folder, name) for folder in folders)
        if is_quoted and os.path.isfile(beside):
            yield beside
        elif os.path.isfile(os.path.join(runtime.VENDOR_NAMES, name)) and not name.startswith(("/", "..")):
            self.ours.add(name)
        elif found := next(filter(os.path.isfile, on_the_path), None):
            yield found
        elif ours:
            self._aliases[name] = ours
            self.ours.add(ours)
        elif copied := copied_header(name, includer):
            folder, self._aliases[os.path.normpath(name)] = copied
            self._alias_folders.append(folder)
            yield os.path.join(*copied)

    def lay_out(self, working_folder: str, mirror: str) -> list[str]:
        """Writes the aliases, and returns the compiler's arguments that find the source and its headers.

        Only if some file is not UTF-8, or had to be edited, are they all copied, each to its own path below `mirror`.
        """
        levels_up = max((name.count("../") for name in self._aliases), default=0)
        start = os.path.join(ALIAS_FOLDER, *["_"] * levels_up)  # deep enough that `../` stays inside
        os.makedirs(os.path.join(working_folder, start))
        for name, real in self._aliases.items():
            _write(os.path.join(working_folder, start, name), f"#include <{real}>\n")
        folders = [*self._folders, str(runtime.FOLDER.parent), *dict.fromkeys(self._alias_folders)]
        options = [f"-I{runtime.VENDOR_NAMES}", f"-I{start}"]
        if self._flags.cpu_debug:  # first, so that a test's own GET_TILING_DATA replaces ours
            options += "-include", "cstring", "-include", "kernel_operator.h"
        if all(file.is_as_saved for file in self._files.values()):
            return [*options, *(f"-I{folder}" for folder in folders), *self._inputs("")]
        for path, file in self._files.items():
            _write(mirror + path, file.text)
            os.utime(mirror + path, ns=(file.modified_ns,) * 2)  # `#pragma once` tells files apart by it
        for folder in folders:
            os.makedirs(mirror + folder, exist_ok=True)
            options += f"-I{mirror}{folder}", f"-I{folder}"
        # A header whose name is pasted together by macros has no copy, and must be found beside the original.
        options += [f"-I{folder}" for folder in dict.fromkeys(map(os.path.dirname, self._by_macro))]
        return [*options, *self._inputs(mirror)]

    def _inputs(self, root: str) -> list[str]:
        forced = (word for header in self._flags.headers for word in ("-include", root + header))
        return [*forced, root + self._path]


def _write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    Path(path).write_bytes(text.encode())
