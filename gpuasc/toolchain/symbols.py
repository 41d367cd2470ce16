"""From addresses in a built library to the lines of its sources."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from gpuasc.errors import Location


def _addr2line() -> str | None:
    """It comes with the assembler that every compiler needs, so it may lie beside that without being on the PATH."""
    folders = [*os.get_exec_path(), *os.defpath.split(os.pathsep)]
    if assembler := shutil.which("as"):
        folders.append(os.path.dirname(os.path.realpath(assembler)))
    found = (shutil.which(name, path=os.pathsep.join(folders)) for name in ("addr2line", "llvm-addr2line"))
    return next(filter(None, found), None)


def source_lines(
    library: bytes, offsets: Sequence[int], files: Sequence[str]
) -> list[Location | None] | None:
    """For each offset, the innermost line in one of these files that it comes from. None if no tool can tell."""
    tool = _addr2line()
    if tool is None:
        return None
    with tempfile.NamedTemporaryFile(prefix="gpuasc-") as file:
        file.write(library)
        file.flush()
        asked = "".join(f"{offset:#x}\n" for offset in offsets).encode()
        done = subprocess.run([tool, "-ai", "-e", file.name], input=asked, capture_output=True)
    answers = re.split(r"(?m)^0x[0-9a-f]+$", os.fsdecode(done.stdout))[1:]
    if len(answers) != len(offsets):
        return None
    place = re.compile(rf"^({'|'.join(map(re.escape, files))}):(\d+)", re.MULTILINE)
    return [Location(found[1], int(found[2])) if (found := place.search(text)) else None for text in answers]
