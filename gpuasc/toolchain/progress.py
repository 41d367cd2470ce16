"""On a terminal, one line that says what is being compiled. It is erased when the last build ends."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator

_running: list[str] = []


def _draw() -> None:
    # Where sys.stderr has been replaced, as by a progress bar, the line belongs to someone else.
    if sys.stderr is not sys.__stderr__ or not os.isatty(2) or os.environ.get("TERM") == "dumb":
        return
    names = ", ".join(dict.fromkeys(_running.copy()))
    text = f"gpuasc: compiling {names} (cached for next time)" if names else ""
    line = "".join(filter(str.isprintable, text))[: shutil.get_terminal_size().columns - 1]
    with contextlib.suppress(OSError):
        os.write(2, f"\r{line}\x1b[K".encode())


@contextlib.contextmanager
def compiling(what: str) -> Iterator[None]:
    _running.append(what)
    _draw()
    try:
        yield
    finally:
        _running.remove(what)
        _draw()
