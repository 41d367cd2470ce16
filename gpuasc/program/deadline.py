"""Stopping a user's program from outside."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Iterator
from types import FrameType

from gpuasc.backends.stopwatch import LONGEST_IDLE_GAP, Stopwatch
from gpuasc.errors import Error
from gpuasc.toolchain.workspace import Interruption

TIMED_OUT = 124  # as timeout(1) has it


class ProgramEnded(Error):
    """The program did not reach its own end."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Signalled(ProgramEnded, Interruption):
    pass


@contextlib.contextmanager
def ended_by_signals(timeout: float | None) -> Iterator[None]:
    """An exception from a handler also stops a kernel, which takes signals between its slices."""

    stopwatch = Stopwatch()

    def end(number: int, _: FrameType | None) -> None:
        if number != signal.SIGALRM or not timeout:
            raise _Signalled(f"stopped by {signal.Signals(number).name}", 128 + number)
        if stopwatch.seconds() >= timeout:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise ProgramEnded(
                f"the program did not finish within --timeout {timeout:g} s, and was stopped", TIMED_OUT
            )

    # nohup, for one, starts us with a signal ignored.
    heeded = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) != signal.SIG_IGN
    ]
    earlier = {number: signal.signal(number, end) for number in (signal.SIGALRM, *heeded)}
    # In short steps, because one long timer would run on while the program is stopped by Ctrl-Z.
    step = min(timeout or 0, LONGEST_IDLE_GAP / 2)
    signal.setitimer(signal.ITIMER_REAL, step, step)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in earlier.items():
            signal.signal(number, handler)
