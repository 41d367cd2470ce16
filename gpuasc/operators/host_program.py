"""Asks an operator's compiled host code a question, in a process of its own. The other end is api/op_host/main.cpp."""

from __future__ import annotations

import json
import os
import signal
import struct
import subprocess
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

from gpuasc.errors import BackendUnavailable, Location
from gpuasc.operators.errors import HostFailed, TilingRefused
from gpuasc.operators.host_build import HostImage
from gpuasc.spec.platforms import Platform
from gpuasc.toolchain.symbols import source_lines

CPU_SECONDS = 5  # for one question; a tiling takes well under a millisecond
SECONDS = 30  # for one that waits instead of computing
_SHOWN_LINES = 10
_CAUSES = {
    signal.SIGFPE: "divided an integer by zero",
    signal.SIGSEGV: "used a null or stray pointer",
    signal.SIGBUS: "used a stray pointer",
    signal.SIGABRT: "aborted",
}


@dataclass(frozen=True)
class HostTensor:
    type: int
    format: int
    shape: tuple[int, ...]
    data: bytes | None = None


@dataclass(frozen=True)
class Call:
    """What host code can see. Each declared port has a list of the tensors that are present."""

    platform: Platform
    cores: int
    deterministic: bool
    inputs: Sequence[Sequence[HostTensor]]
    outputs: Sequence[Sequence[HostTensor]]
    attributes: Sequence[bytes]
    summary: str  # of the arguments, for errors

    def packed(self) -> bytes:
        facts = (*self.platform.facts(self.cores), self.deterministic)
        items: list[int | bytes] = [fact.encode() if isinstance(fact, str) else fact for fact in facts]
        for side in (self.inputs, self.outputs):
            items.append(len(side))
            for tensors in side:
                items.append(len(tensors))
                for tensor in tensors:
                    items += tensor.type, tensor.format, len(tensor.shape), *tensor.shape
                    items += [0] if tensor.data is None else [1, tensor.data]
        return _packed([*items, len(self.attributes), *self.attributes])


def _packed(items: Iterable[int | bytes]) -> bytes:
    return b"".join(
        struct.pack("q", len(item)) + item if isinstance(item, bytes) else struct.pack("q", item)
        for item in items
    )


def text_of(reply: str) -> str:
    """A reply's strings have a character for each byte."""
    return reply.encode("latin-1").decode(errors="replace")


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


class HostProgram:
    def __init__(self, name: str, image: HostImage) -> None:
        self._name, self.image = name, image
        self._descriptor = os.memfd_create("gpuasc-operator")  # so that no file is left, however we end
        weakref.finalize(self, os.close, self._descriptor)
        with open(self._descriptor, "wb", closefd=False) as file:
            file.write(image.program)

    def ask(self, task: str, call: Call | None = None) -> dict[str, Any]:
        """The lines of the reply as one, and under "printed" what the operator's code printed."""
        with tempfile.TemporaryFile() as replies, tempfile.TemporaryFile() as output:
            limits = map(str, (replies.fileno(), CPU_SECONDS, SECONDS))
            try:
                status = subprocess.run(
                    [f"/proc/self/fd/{self._descriptor}", *limits, self._name, task],
                    input=call.packed() if call else b"",
                    stdout=output,
                    stderr=output,
                    pass_fds=(self._descriptor, replies.fileno()),
                    timeout=SECONDS + 5,  # for a hang before main, which has yet to set its own limits
                ).returncode
            except subprocess.TimeoutExpired:
                status = -signal.SIGALRM
            except OSError as error:
                raise BackendUnavailable(
                    f"the host code of {self._name} cannot be started ({error})"
                ) from None
            reply: dict[str, Any] = {"printed": _contents(output).decode(errors="replace")}
            for line in _contents(replies).splitlines():
                reply |= json.loads(line)
        culprit = f"the {reply.get('step', 'host code')} of {self._name}"
        arguments = f" for {call.summary}" if call else ""
        printed = [f"    {line[:300]}" for line in reply["printed"].splitlines()[-_SHOWN_LINES:]]
        if "done" not in reply or status:
            cause, location = self._death(reply, status)
            lines = [f"{culprit} {cause}{arguments}", *printed, *self._advice(reply)]
            raise HostFailed("\n".join(lines), location)
        if reply.get("status"):
            logged = self.logged(reply) + printed or ["    (it logged no reason)"]
            raise TilingRefused("\n".join([f"{culprit} returned a failure{arguments}", *logged]))
        return reply

    @staticmethod
    def logged(reply: dict[str, Any]) -> list[str]:
        """The vendor's macros report most errors twice, from one line."""
        lines: dict[object, str] = {}
        for entry in reply.get("log", ()):
            place = f"{os.path.basename(text_of(entry['file']))}:{entry['line']}: " if entry["line"] else ""
            text = text_of(entry["text"]).strip()
            lines.setdefault(place or text, f"    {place}{text}")
        return list(lines.values())[-_SHOWN_LINES:]

    def _death(self, reply: dict[str, Any], status: int) -> tuple[str, Location | None]:
        number = reply.get("signal", -status)
        if number <= 0:
            return f"ended its process with status {status}", None
        # A frame is the address after its call, except for the one that the signal came from, which follows the
        # handler's own two.
        frames = reply.get("frames", [])
        addresses = [frame - (depth > 3) for depth, frame in enumerate(frames) if depth >= 3]
        lines = source_lines(self.image.program, addresses, self.image.files) if addresses else None
        location = next(filter(None, lines or ()), None)
        if number == signal.SIGPROF:
            return f"did not return within {CPU_SECONDS} s of computing", location
        if number == signal.SIGALRM:
            return f"did not return within {SECONDS} s", location
        return _CAUSES.get(number, f"crashed ({signal.strsignal(number)})"), location

    def _advice(self, reply: dict[str, Any]) -> list[str]:
        advice = []
        if reply.get("signal") == signal.SIGSEGV:
            advice.append(
                "The shape of an absent input is null, and so is GetData of an input that is not declared "
                "ValueDepend or in InputsDataDependency."
            )
        if self.image.missing and (reply.get("signal") == signal.SIGSEGV or "signal" not in reply):
            advice.append(f"It may have called {self.image.missing[0]}, which none of its files defines.")
        return advice
