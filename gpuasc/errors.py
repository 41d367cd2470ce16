"""The exceptions that gpuasc raises, each pointing at the user's line."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any, NamedTuple

from gpuasc.text import source_line


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Error(Exception):
    """Base of every gpuasc error. `message` is the cause alone; `str()` adds `location` and its text."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        if self.location is None:
            return self.message
        first, _, rest = self.message.partition("\n")
        text = source_line(self.location)[:200]
        return "\n".join(filter(None, [f"{self.location}: {first}", text and f"    {text}", rest]))


class UsageError(Error):
    """An argument that cannot be used. GM is unchanged."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location or caller())


class BackendUnavailable(Error):
    """The backend cannot run on this machine."""


class CompileError(Error):
    """A kernel that cannot be built."""


class ChipLacks(Error):
    """The chip itself has no such call, op or type, so a check makes a finding of it. What only gpuasc lacks is not."""


class KernelNotForChip(ChipLacks, CompileError):
    """A kernel makes a call that the chip lacks."""


class OperationNotForChip(ChipLacks, UsageError):
    """`dev.atomic` or `dev.store` is asked for an op or type that the chip lacks."""


class KernelFault(Error):
    """A core did something illegal. `rule` says what, and `core` is its block index."""

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        *,
        rule: str,
        core: int | None = None,
        callers: tuple[Location, ...] = (),
        thread: int | None = None,
    ) -> None:
        super().__init__(message, location)
        self.rule = rule
        self.thread = thread  # of that core, if a SIMT thread did it
        self.core = core
        self.callers = callers  # the calls that led to `location`, innermost first

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *(f"Called from {caller}." for caller in self.callers)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), self.__dict__


# Modules that only pass a call on. A line of theirs is never the user's.
_GO_BETWEENS = ("gpuasc", "contextlib", "functools", "concurrent", "threading")


def caller() -> Location | None:
    """The innermost line on the stack outside gpuasc, or None if our command line or our own thread made the call."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("gpuasc.cli"):
            return None
        if module.partition(".")[0] not in _GO_BETWEENS:
            return Location(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return None


def require_file(path: str | os.PathLike[str]) -> None:
    if not os.path.isfile(path):
        is_operator = os.path.isdir(os.path.join(path, "op_kernel"))
        hint = "; give an operator's folder to `gpuasc check` or gpuasc.operator" if is_operator else ""
        raise UsageError(f"{os.fspath(path)} is not a file{hint}")


def counted(number: int, noun: str, plural: str = "s") -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}{plural}"


def either(names: Iterable[object]) -> str:
    """'a, b or c'."""
    *most, last = map(str, names)
    return f"{', '.join(most)} or {last}" if most else last
