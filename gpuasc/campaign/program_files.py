"""The local files that a program is made of. They are found by reading its text, and finding too many does no harm."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuasc.errors import UsageError, require_file
from gpuasc.program.script import is_script

_MOST_BYTES = 64 << 20
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')
_QUOTED_SOURCE = re.compile(r"""["']([^"'\n]{1,250}\.(?:asc|cce|cpp|cc|cxx|h|hpp))(?=["'])""")
_QUOTED = re.compile(r"""["']([^"'\n]{1,250})(?=["'])""")


def gather(file: str, include_dirs: Sequence[str], macros: str, extra: Sequence[str]) -> dict[str, bytes]:
    """Contents by absolute path: `file`, what it includes, imports or names in quotes, and all of `extra`."""
    require_file(file)
    home = os.path.dirname(file)
    waiting = [file, *_existing(_QUOTED_SOURCE.findall(macros), [home, *include_dirs])]
    for name in extra:
        if not os.path.exists(name):
            raise UsageError(f"--send: {name} does not exist")
        inside = [str(p) for p in Path(name).rglob("*") if p.is_file() and "__pycache__" not in p.parts]
        waiting += inside if os.path.isdir(name) else [name]
    found: dict[str, bytes] = {}
    folders = [home, ".", *include_dirs]
    room = _MOST_BYTES
    while waiting:
        path = os.path.abspath(waiting.pop())
        if path in found:
            continue
        try:
            with open(path, "rb") as stream:
                found[path] = data = stream.read(room + 1)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        if (room := room - len(data)) < 0:
            raise UsageError(f"with {path}, the program's files come to more than {_MOST_BYTES >> 20} MiB")
        text = os.fsdecode(data.replace(b"\0", b""))  # UTF-16 has a zero beside each ASCII character
        names = [*_INCLUDE.findall(text), *_QUOTED_SOURCE.findall(text)]
        waiting += _existing(names, [os.path.dirname(path), *folders])
        if is_script(path):
            if "include_dirs" in text:  # then any folder that it names in quotes may be one
                named = (
                    os.path.join(at, name)
                    for name in set(_QUOTED.findall(text))
                    for at in (os.path.dirname(path), ".")
                )
                folders += filter(os.path.isdir, named)
            waiting += _existing(list(_imports(path, data)), [home])
    return found


def _existing(names: Sequence[str], folders: Sequence[str]) -> list[str]:
    return [
        path for name in names for folder in folders if os.path.isfile(path := os.path.join(folder, name))
    ]


def _imports(path: str, data: bytes) -> Iterator[str]:
    """The files that a module's import statements could mean."""
    try:
        tree = ast.parse(data)
    except (SyntaxError, ValueError):
        return  # running it will say so
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base, package = "", []
            if isinstance(node, ast.ImportFrom):
                base = os.path.join(path, *[".."] * node.level) if node.level else ""
                package = node.module.split(".") if node.module else []
            for alias in node.names:
                parts = [*package, *alias.name.split(".")]
                for count in range(len(parts) + 1):
                    stem = os.path.normpath(os.path.join(base, *parts[:count]))
                    yield from (f"{stem}.py", os.path.join(stem, "__init__.py"))


def unpack(files: dict[str, bytes], root: str) -> None:
    """Write each file at its own path below `root`, so that relative paths between them still hold."""
    for path, data in files.items():
        Path(root + path).parent.mkdir(parents=True, exist_ok=True)
        Path(root + path).write_bytes(data)
