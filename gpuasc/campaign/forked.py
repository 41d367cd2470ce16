"""One run in a copy of this process: it starts with everything imported and built, and leaves nothing behind."""

from __future__ import annotations

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from gpuasc.errors import Error

_GRACE = 2.0  # seconds for a run to end its own children
_PR_SET_PDEATHSIG = 1
_MOST_OUTPUT = 256 << 20


class Ended(NamedTuple):
    status: int  # 128 + n after signal n, as a shell has it
    stdout: bytes
    stderr: bytes
    notes: list[Any]


def run_forked(work: Callable[[Callable[[Any], None]], int], full_exit: bool) -> Ended:
    """`work` returns an exit status, and is given a function that sends notes back. We must have no threads.

    A full exit is slow, but runs a script's atexit handlers and flushes the files that it left open.
    """
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, tempfile.TemporaryFile() as notes:
        if (child := os.fork()) == 0:
            os.setpgid(0, 0)
            # A killed runner takes its run with it.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            with open(os.devnull) as nothing:
                for number, file in enumerate((nothing, out, err)):
                    os.dup2(file.fileno(), number)
            channel = open(os.dup(notes.fileno()), "wb", buffering=0)  # noqa: SIM115 (open until the exit)
            status = work(lambda note: pickle.dump(note, channel))
            sys.stdout.flush()
            (sys.exit if full_exit else os._exit)(status)
        status = _wait(child)
        stdout, stderr = _contents(out), _contents(err)
        if status < 0:
            stderr += f"error: {signal.strsignal(-status)} (signal {-status})\n".encode()
        notes.seek(0)
        received = []
        while notes.peek(1):
            received.append(pickle.load(notes))
    return Ended(status if status >= 0 else 128 - status, stdout, stderr, received)


def _wait(child: int) -> int:
    # The child is not reaped, so that its process group is still its own when we end that.
    exited = os.WEXITED | os.WNOWAIT
    try:
        os.waitid(os.P_PID, child, exited)
    finally:
        os.kill(child, signal.SIGTERM)
        limit = time.monotonic() + _GRACE
        while not os.waitid(os.P_PID, child, exited | os.WNOHANG) and time.monotonic() < limit:
            time.sleep(0.01)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
    return os.waitstatus_to_exitcode(status)


def _contents(file: IO[bytes]) -> bytes:
    if file.seek(0, os.SEEK_END) > _MOST_OUTPUT:
        raise Error(f"a run printed more than {_MOST_OUTPUT >> 20} MiB; have it print less")
    file.seek(0)
    return file.read()
