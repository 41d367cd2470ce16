"""Lets a command learn that a process which its script started has opened a Device of its own."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

# The listening process's id, and the file that any other creates. The listener creates nothing, so that it leaves
# nothing behind if it is killed.
_VARIABLE = "GPUASC_CHECKED_BY"


def announce_device() -> None:
    listener, _, mark = os.environ.get(_VARIABLE, "").partition(":")
    if mark and listener != str(os.getpid()):
        with contextlib.suppress(OSError):
            os.kill(int(listener), 0)  # which fails if the listener has ended
            Path(mark).touch()


@contextlib.contextmanager
def listening(heard: Callable[[], None]) -> Iterator[None]:
    """Calls `heard` at the end of the block, if another process opened a Device."""
    announce_device()  # to a command that started this one
    outer, listener = os.environ.get(_VARIABLE), os.getpid()
    mark = Path(tempfile.gettempdir(), f"gpuasc-{os.urandom(16).hex()}")
    os.environ[_VARIABLE] = f"{listener}:{mark}"
    try:
        yield
    finally:
        os.environ.pop(_VARIABLE, None)
        if outer:
            os.environ[_VARIABLE] = outer
        if os.getpid() == listener and mark.exists():  # a child that the script forked comes this way too
            mark.unlink()
            heard()
