"""The device's side of a running program: it owns GM, and answers the requests of api/acl/acl.cpp.

A request is a REQUEST_HEADER and its payload. An answer is one 64-bit word, and for a read the data.
"""

from __future__ import annotations

import bisect
import contextlib
import math
import os
import re
import socket
import struct
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gpuasc.backends.protocol import Launch, Memory, Stream
from gpuasc.device.device import Device, backend_of, settings_of
from gpuasc.errors import CompileError, Error, KernelFault, Location, UsageError
from gpuasc.program.poison_hint import poison_hint
from gpuasc.program.variants import Variants
from gpuasc.source.entries import Entries
from gpuasc.source.thread_launch import with_threads
from gpuasc.source.tiling import NoSuchKey
from gpuasc.spec.abi import REQUEST_HEADER, Request
from gpuasc.spec.dtypes import POISON, UINT8, Array
from gpuasc.spec.faults import Extent

if TYPE_CHECKING:
    from gpuasc.check.checker import Checker

_INVALID_PARAM, _CORE_TIMEOUT, _CORE_EXCEPTION = 107000, 507034, 507035


def _expression(entries: Entries, name: str, tags: str, signature: str) -> str:
    """C++ for the very function that the host called, from the names of its types."""
    if name in entries.unit.plain:
        return name
    tags, signature = (text.replace("(anonymous namespace)::", "") for text in (tags, signature))
    arguments, depth, start = [], 0, 0
    for bracket in re.finditer(r"[<>]", tags):  # Types<Types<float>, Values<8>>
        depth += 1 if bracket[0] == "<" else -1
        if (depth, bracket[0]) == (2, "<"):
            start = bracket.end()
        elif (depth, bracket[0]) == (1, ">") and tags[start : bracket.start()].strip():
            arguments.append(tags[start : bracket.start()].strip())
    given = f"<{', '.join(arguments)}>" if arguments else ""
    return f"static_cast<::gpuasc::FunctionPointer<{signature}>>(&{name}{given})"


def _receive(channel: socket.socket, size: int) -> bytes:
    """Reads `size` bytes, or fewer if the program has gone."""
    parts = []
    with contextlib.suppress(ConnectionError):
        # Even with MSG_WAITALL, a signal or a suspension ends the call early.
        while size and (part := channel.recv(size, socket.MSG_WAITALL)):
            parts.append(part)
            size -= len(part)
    return b"".join(parts)


def _stream(text: str, location: Location) -> Stream:
    """Parses the text that join_stream in acl.cpp sends with a launch."""
    number, handle, *pairs = map(int, text.split())
    return Stream(number, location, handle, dict(zip(pairs[::2], pairs[1::2], strict=True)))


class Server:
    def __init__(self, dev: Device, entries: Sequence[Entries]) -> None:
        """`entries` has the kernels of each source file."""
        self._dev, self._entries = dev, entries
        self._starts: list[int] = []
        # By address: the whole allocation, the part of it that was asked for, and a serial number.
        self._allocations: dict[int, tuple[Memory, Memory, int]] = {}
        self._allocated = 0
        self._hinted: set[int] = set()  # the serial numbers of the allocations whose poison the host has read
        self._said: set[tuple[str, Location | str]] = set()
        # A check reports faults itself.
        self._checker: Checker | None = getattr(backend_of(dev), "checker", None)
        self._choice: tuple[int, int] | None = None  # a CPU-debug test's tiling key and kernel mode
        self.chip = settings_of(dev).chip
        self.failed = False

    def serve(self, channel: socket.socket) -> bool:
        """Answer one request. False once the program has closed its end."""
        header = _receive(channel, REQUEST_HEADER.size)
        if len(header) < REQUEST_HEADER.size:
            return False
        kind, a, b, size = REQUEST_HEADER.unpack(header)
        payload = _receive(channel, size)
        if len(payload) < size:
            return False
        backend, data = backend_of(self._dev), b""
        match Request(kind):
            case Request.ALLOCATE:
                answer = self._allocate(a)
            case Request.RELEASE:
                self._starts.pop(bisect.bisect_left(self._starts, a))
                answer = self._allocations.pop(a)[1].bits.size
            case Request.WRITE_GM:
                backend.write(self._part(a, size), np.frombuffer(payload, UINT8))
                if a in self._allocations and size >= self._allocations[a][1].bits.size:
                    self._allocations[a][1].blank = False
                answer = size
            case Request.READ_GM:
                answer, data = b, self._read(a, b)
            case Request.COPY_GM:
                source = self._part(int.from_bytes(payload, sys.byteorder), b)
                backend.write(self._part(a, b), source)
                self._allocations[self._start_of(a)][1].blank |= source.blank
                answer = b
            case Request.LAUNCH:
                answer = (
                    self._launch(a, b, payload) if self._choice is None else self._launch_test(a, payload)
                )
            case Request.ALLOCATE_PAGES:
                answer = self._allocate_pages(a, b)
            case Request.UPDATE_GM:  # a write would make the checker forget which bytes are undefined
                if self._peek(a, size) != payload:
                    backend.write(self._part(a, size), np.frombuffer(payload, UINT8))
                answer = size
            case Request.PEEK_GM:
                answer, data = b, self._peek(a, b)
            case Request.CHOOSE_BUILD:
                answer, self._choice = 0, (a, b)
        with contextlib.suppress(ConnectionError):  # the next request finds that it has gone
            channel.sendall(struct.pack("Q", answer))
            channel.sendall(data)
        return True

    def _allocate(self, size: int) -> int:
        fill = 0 if os.environ.get("GPUASC_ZERO_MALLOC") == "1" else POISON
        try:  # the vendor's runtime reserves this much; the rest keeps a small overrun out of the next allocation
            memory = backend_of(self._dev).allocate(-(-size // 32) * 32 + 32 + 256, UINT8, fill)
        except UsageError:
            return 0
        return self._register(memory, size, blank=True)

    def _allocate_pages(self, size: int, page: int) -> int:
        try:  # a page each to align the start, to round up the end, and for the host's guard
            memory = backend_of(self._dev).allocate(size + 3 * page, UINT8, 0)
        except UsageError:
            return 0
        return self._register(Memory(memory.bits[-memory.address % page :], UINT8), size, blank=False)

    def _register(self, memory: Memory, size: int, blank: bool) -> int:
        self._allocated += 1
        bisect.insort(self._starts, memory.address)
        self._allocations[memory.address] = memory, Memory(memory.bits[:size], UINT8, blank), self._allocated
        return memory.address

    def _start_of(self, address: int) -> int:
        return self._starts[bisect.bisect_right(self._starts, address) - 1]

    def _part(self, address: int, size: int) -> Memory:
        start = self._start_of(address)
        whole, asked, _ = self._allocations[start]
        return Memory(whole.bits[address - start : address - start + size], UINT8, asked.blank)

    def _read(self, address: int, size: int) -> bytes:
        data, start = backend_of(self._dev).read(self._part(address, size)), self._start_of(address)
        number = self._allocations[start][2]
        if not self._checker and number not in self._hinted:
            hint = poison_hint(data, address - start, f"allocation {number}")
            if hint:
                self._hinted.add(number)
                print(hint, file=sys.stderr, flush=True)
        return data.tobytes()

    def _peek(self, address: int, size: int) -> bytes:
        backend = backend_of(self._dev)
        data: Array = getattr(backend, "peek", backend.read)(self._part(address, size))
        return data.tobytes()

    def _launch_test(self, cores: int, payload: bytes) -> int:
        """For ICPU_RUN_KF. A tiling key that cannot be built fails its own test, and the other tests go on."""
        try:
            return self._launch(cores, 0, payload)
        except NoSuchKey as error:  # on the chip too, the kernel would return at once
            self._say("warning", error, "The launch did nothing.")
            if self._checker:
                self._checker.report.note(f"a launch did nothing: {error.message}")
            return 0
        except (CompileError, UsageError) as error:
            self._refuse(error)
            return _INVALID_PARAM
        finally:
            self._choice = None
            if check := getattr(backend_of(self._dev), "check_unread_results", None):
                check()

    def _refuse(self, error: Error) -> None:
        self._say("error", error, "")
        if self._checker:
            self._checker.report.note(
                f"a launch was refused, and so not checked: {error.message}", incomplete=True
            )

    def _launch(self, cores: int, dynamic_ub: int, payload: bytes) -> int:
        *texts, arguments = payload.split(b"\0", 8)
        place, shapes, streams, saturate, name, source, tags, signature = map(os.fsdecode, texts)
        file, _, line = place.rpartition(":")
        chip, entries = settings_of(self._dev).chip, self._entries[int(source)]
        expression = _expression(entries, name, tags, signature)
        if self._choice and isinstance(entries, Variants):
            entries = entries.chosen(expression, *self._choice)
        entry, kernel = entries[expression], entries.unit.definition(expression)
        stream = None if kernel and kernel.starts_together else _stream(streams, Location(file, int(line)))
        cores -= 2**64 * (cores >= 2**63)  # it was signed
        sizes = tuple(map(int, shapes.split()))  # of the grid and the block, for a pure SIMT kernel
        cores = math.prod(sizes[:3]) if sizes else cores
        try:
            if bool(sizes) != entries.unit.is_pure(expression):
                raise UsageError(
                    f"{name} is not a pure SIMT kernel, so its launch is <<<blocks, ub_bytes, stream>>>"
                    if sizes
                    else f"every thread runs {name}, so its launch is <<<grid, block, ub_bytes, stream>>>"
                )
            if not 1 <= cores <= chip.max_cores or dynamic_ub > chip.ub_bytes:
                raise UsageError(
                    f"a launch on {chip.name} takes 1 to {chip.max_cores:,} blocks and up to {chip.ub_bytes:,} bytes "
                    f"of dynamic UB, not {cores:,} and {dynamic_ub:,}"
                )
            regions = [asked for _, asked, _ in self._allocations.values()]
            names = [Extent("GM", start, f"allocation {n}") for start, (_, _, n) in self._allocations.items()]
            launch = Launch(
                entry.code,
                cores,
                [np.frombuffer(arguments, UINT8)],
                regions,
                dynamic_ub=dynamic_ub,
                slack=True,
                stream=stream,
            )
            launch = launch._replace(saturate={"0": False, "1": True}.get(saturate))
            if sizes:
                launch = with_threads(
                    launch, chip, (sizes[0], sizes[1], sizes[2]), (sizes[3], sizes[4], sizes[5])
                )
            if warning := entry.run(self._dev, launch, names):
                self._say(
                    "warning",
                    warning,
                    "It is within the spare bytes that aclrtMalloc adds, so the run goes on.",
                )
        except KernelFault as fault:
            if not (self._checker and self._checker.absorb(fault, self._dev.seed)):
                self._say("error", fault, f"In the launch at {place}.")
            return _CORE_TIMEOUT if fault.rule in ("deadlock", "timeout") else _CORE_EXCEPTION
        except UsageError as error:
            self._refuse(Error(error.message, Location(file, int(line))))
            return _INVALID_PARAM
        return 0

    def _say(self, severity: str, error: Error, note: str) -> None:
        """Prints a fault or a warning, once for each line however often it is launched."""
        self.failed |= severity == "error"
        if (said := (severity, error.location or error.message)) not in self._said:
            self._said.add(said)
            print(f"{severity}: {error}\n{note}".rstrip(), file=sys.stderr, flush=True)
