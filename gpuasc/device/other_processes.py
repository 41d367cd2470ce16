"""Lets a command learn that a process which its script started has opened a Device of its own."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

# The listening process's id, and the folder in which any other leaves a file.
_VARIABLE = "GPUASC_CHECKED_BY"


def announce_device() -> None:
    listener, _, folder = os.environ.get(_VARIABLE, "").partition(":")
    if folder and listener != str(os.getpid()):
        with contextlib.suppress(OSError):  # the listener has ended
            Path(folder, "opened").touch()


@contextlib.contextmanager
def listening(heard: Callable[[], None]) -> Iterator[None]:
    """Calls `heard` at the end of the block, if another process opened a Device."""
    announce_device()  # to a command that started this one
    outer = os.environ.get(_VARIABLE)
    with tempfile.TemporaryDirectory(prefix="gpuasc-") as folder:
        os.environ[_VARIABLE] = f"{os.getpid()}:{folder}"
        try:
            yield
        finally:
            os.environ.pop(_VARIABLE, None)
            if outer:
                os.environ[_VARIABLE] = outer
            if os.listdir(folder):
                heard()
