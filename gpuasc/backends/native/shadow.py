"""The shadow memory that follows undefined bytes through native launches. It lives in engines/cpu/shadow/."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from collections.abc import Sequence
from ctypes import c_uint64
from typing import Any, NamedTuple

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.native.tracer import recorder_library
from gpuasc.spec.dtypes import UINT32, Array
from gpuasc.spec.events import Site
from gpuasc.spec.layouts import Struct
from gpuasc.spec.shadow import FOLLOWED_BUFFER, SIGHTING, STEP, TAGGED_RUN, StepKind
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler, find_compiler
from gpuasc.toolchain.workspace import builders


class Step(NamedTuple):
    kind: StepKind
    detail: int
    site: Site | None


class FollowedBuffer(NamedTuple):
    address: int  # on the device
    host: int
    bytes: int
    poison_bytes: int


@functools.cache
def shadow_library(compiler: Compiler) -> ctypes.CDLL:
    """A checked launch will need the recorder too, so that is built meanwhile."""
    with builders() as pool:
        pool.submit(recorder_library, compiler)
        return compiler.library(runtime.source("engines/cpu/shadow/shadow.cpp"), "shadow.cpp")


class Shadow:
    """One device's. A launch is `begin`, its run, any reruns, `end`, any probes, and `release`.

    Each run is given the address that the call which began it returned.
    """

    def __init__(self) -> None:
        self._library = shadow_library(find_compiler())
        self._library.shadow_new.restype = c_uint64
        self._handle = self._library.shadow_new()
        weakref.finalize(self, self._library.shadow_delete, c_uint64(self._handle))
        self._codes: list[Code | None] = []  # for each step, the kernel that has its line
        self._code: Code | None = None

    def _call(self, name: str, *arguments: int) -> int:
        function = getattr(self._library, f"shadow_{name}")
        function.restype = c_uint64
        return int(function(*map(c_uint64, (self._handle, *arguments))))

    def _list(self, name: str, struct: Struct, *arguments: int) -> Array:
        """A view, which the next call may change."""
        first = ctypes.c_void_p()
        count = self._call(name, ctypes.addressof(first), *arguments)
        if count == 0:
            return np.empty(0, struct.dtype)
        items = (ctypes.c_char * (count * struct.size)).from_address(first.value or 0)
        return np.frombuffer(memoryview(items), struct.dtype)

    def begin(self, code: Code, buffers: Sequence[FollowedBuffer]) -> int:
        self._code = code
        packed = np.array([tuple(buffer) for buffer in buffers], FOLLOWED_BUFFER.dtype)
        return self._call("begin", packed.ctypes.data, packed.size)

    def begin_rerun(self, reads: Sequence[int] = (), garbage: int = 0) -> int:
        """Puts GM back as it was at `begin`. The scalar reads with these steps will find that byte in undefined
        memory. A rerun with no such reads is the baseline, which the others are compared with."""
        steps = np.array(reads, UINT32)
        return self._call("begin_rerun", steps.ctypes.data, steps.size, garbage)

    def path_differs(self) -> bool:
        """Whether the last rerun made other accesses than the baseline."""
        return bool(self._call("path_differs"))

    def result_differs(self) -> bool:
        return bool(self._call("result_differs"))

    def blame(self, read: int) -> None:
        """Makes the bytes that `result_differs` found undefined, through this scalar read."""
        self._call("blame", read)

    def end(self) -> None:
        """Leaves GM as the real run did."""
        self._call("end")
        self._codes += [self._code] * (self._list("steps", STEP).size - len(self._codes))

    def begin_probe(self, reads: Array) -> int:
        """After `end`: puts GM back as it was at `begin`, for a run that follows these PROBED_READ records."""
        return self._call("begin_probe", reads.ctypes.data, reads.size)

    def end_probe(self) -> bool:
        """Whether none of their bytes reached GM or scalar code. Leaves GM as the real run did."""
        return bool(self._call("end_probe"))

    def begin_value_probe(self, reads: Array, garbage: int = 0) -> int:
        """Like `begin_rerun`, but after `end`, and for the scalar reads of UB in these PROBED_READ records."""
        return self._call("begin_value_probe", reads.ctypes.data, reads.size, garbage)

    def end_value_probes(self) -> None:
        """Leaves GM as the real run did."""
        self._call("end_value_probes")

    def release(self) -> None:
        """After `end` and any probes: frees the saved pages."""
        self._call("release")

    def sightings(self) -> list[Any]:
        """What the shadow saw in the last launch, as SIGHTING records."""
        return list(self._list("sightings", SIGHTING).copy())

    def forget(self, address: int, size: int) -> None:
        """Drops what is known of these bytes, which the host has written or freed."""
        self._call("forget", address, size)

    def keeps(self, address: int, size: int) -> bool:
        """Whether `runs` could give anything for these bytes."""
        return bool(self._call("keeps", address, size))

    def runs(self, address: int, data: Array) -> Array:
        """TAGGED_RUN records for the parts of `data`, a copy of the GM there, that poison alone does not describe."""
        return self._list("runs", TAGGED_RUN, address, data.ctypes.data, data.nbytes).copy()

    def origin(self, step: int) -> StepKind:
        steps = self._list("steps", STEP)
        while steps[step]["parent"]:
            step = int(steps[step]["parent"])
        return StepKind(steps[step]["kind"])

    def histories(self, last_steps: Sequence[int]) -> list[list[Step]]:
        """The chain of steps that ends in each of these, newest first.

        Their lines are looked up in one go, because that is slow.
        """
        steps, chains = self._list("steps", STEP), []
        for number in last_steps:
            chain = []
            while number:
                chain.append(number)
                number = int(steps[number]["parent"])
            chains.append(chain)
        by_code: dict[Code, list[int]] = {}
        for number in {number for chain in chains for number in chain}:
            if steps[number]["site"]["file"] and (code := self._codes[number]):
                by_code.setdefault(code, []).append(number)
        sites: dict[int, Site] = {}
        for code, numbers in by_code.items():
            sites.update(zip(numbers, code.describe([_places(steps[n]) for n in numbers]), strict=True))
        return [
            [Step(StepKind(steps[n]["kind"]), int(steps[n]["detail"]), sites.get(n)) for n in chain]
            for chain in chains
        ]


def _places(step: Any) -> list[tuple[str, int]]:
    """A step's line and its callers, as Code.describe takes them. A negative line marks an address in the code."""
    file, line = int(step["site"]["file"]), int(step["site"]["line"])
    place = ("", file) if line < 0 else (os.fsdecode(ctypes.string_at(file)), line)
    return [place, *(("", address) for address in step["callers"].tolist() if address)]
