"""The memory and registers of one launch, and a group of cores making a call."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

import numpy as np

from gpuasc.backends.host import aligned_bytes, elements
from gpuasc.backends.numpy.arithmetic import BLOCK, SLOT, Address, Frame
from gpuasc.backends.numpy.traced_updates import Serial
from gpuasc.backends.protocol import Launch, Memory, Settings
from gpuasc.lang import ir
from gpuasc.lang.program import Program
from gpuasc.spec.dtypes import POISON, UINT16, UINT64, Array
from gpuasc.spec.events import Kind, Site
from gpuasc.spec.faults import Stop

# Name: elements and type, for each core.
_REGISTERS = {
    "mode": (1, "u1"), "config": (1, "u1"), "pad_value": (1, "u8"), "has_pad_value": (1, "?"),
    "flags": (6 * 6 * 8, "?"), "locks": (32, "?"), "arrived": (16, "i8"), "waited": (16, "i8"),
}  # fmt: skip


class Machine:
    def __init__(self, launch: Launch, settings: Settings, resident: int, rng: np.random.Generator) -> None:
        self.launch, self.settings, self.resident, self.rng = launch, settings, resident, rng
        self.gm = {i: elements(a) for i, a in enumerate(launch.arguments) if isinstance(a, Memory)}
        self.ub_bytes = launch.program.ub_bytes
        self.ub = aligned_bytes(resident * self.ub_bytes, POISON)[: resident * self.ub_bytes]
        self.registers: dict[str, Array] = {}
        self.arrivals = np.zeros((16, 32), np.int64)  # at each barrier flag, by turn modulo 32
        self.quiet = False  # set by the engine, and cleared by any write that changes memory

    @functools.cached_property
    def polls(self) -> tuple[Array, Array]:
        """For each slot, its last traced read past the DCache, and whether that is still the last thing it did."""
        return np.zeros((self.resident, 4), UINT64), np.zeros(self.resident, bool)

    def register(self, name: str) -> Array:
        """A row for each slot."""
        if name not in self.registers:
            width, dtype = _REGISTERS[name]
            self.registers[name] = np.zeros((self.resident, width), dtype)
        return self.registers[name]

    def reset(self, slots: Array) -> None:
        """For the next blocks in the queue."""
        for register in self.registers.values():
            register[slots] = 0
        self.ub.view(UINT16).reshape(self.resident, self.ub_bytes // 2)[slots] = POISON


class Cores:
    """The cores of one frame, at one call."""

    __slots__ = ("call", "frame", "machine", "slots")

    def __init__(self, machine: Machine, frame: Frame, call: ir.Call) -> None:
        self.machine, self.frame, self.call = machine, frame, call
        self.slots: Array = frame[SLOT]

    def each(self, value: Any) -> Array:
        """The value with one element for each core."""
        array: Array = value if value.ndim else value.repeat(self.slots.size)
        return array

    @property
    def site(self) -> Site:
        program = self.machine.launch.program
        assert isinstance(program, Program)
        # The calls that we add ourselves, such as a barrier's wait, have no site in the program.
        return program.sites.get(id(self.call)) or Site(self.call.location)

    def record(self, kind: Kind, pipe: int, lanes: Any = None, **fields: Any) -> None:
        """Trace an event for these lanes, or for all. A field has one value, or one for each lane of the frame."""
        assert self.machine.launch.trace is not None
        lanes = slice(None) if lanes is None else lanes
        if kind != Kind.LOAD_DEV:
            self.machine.polls[1][self.slots[lanes]] = False
        picked = {name: value[lanes] if np.ndim(value) else value for name, value in fields.items()}
        self.machine.launch.trace.add(self.site, self.frame[BLOCK][lanes], kind, pipe, **picked)

    def serial(self, lanes: Any = slice(None)) -> Serial:
        assert self.machine.launch.trace is not None
        return Serial(self.machine.launch.trace, self.site, self.frame[BLOCK][lanes], self.machine.rng)

    def refuse(self, wrong: Any, kind: str, subject: str, *details: Any) -> None:
        """Fault on the first core for which `wrong` holds, if any."""
        if np.any(wrong):
            self.fail(wrong, kind, subject, *details)

    def fail(self, wrong: Any, kind: str, subject: str, *details: Any) -> NoReturn:
        lane = first_core(self.frame, wrong)
        numbers = [int(detail[lane] if np.ndim(detail) else detail) for detail in details]
        raise Stop(
            kind,
            int(self.frame[BLOCK][lane]),
            self.call.location,
            subject,
            numbers,
            callers=self.site.callers,
        )

    def require_range(self, subject: str, value: Any, low: Any, high: int) -> None:
        self.refuse((value < low) | (value > high), "out_of_range", subject, value, low, high)

    def require_multiple(self, subject: str, value: Any, unit: int) -> None:
        self.refuse(value % unit != 0, "misaligned", subject, value, unit)

    def array_size(self, pointer: Address) -> tuple[int, int]:
        """Elements, and the bytes of one."""
        if isinstance(pointer.array, ir.Ub):
            return pointer.array.count, pointer.array.type.element.itemsize
        array = self.machine.gm[pointer.array]
        return array.size, array.itemsize

    def overrun(self, wrong: Any, pointer: Address, count: Any) -> NoReturn:
        array = pointer.array
        space, start = (
            ("UB", array.offset) if isinstance(array, ir.Ub) else ("GM", self.machine.gm[array].ctypes.data)
        )
        size, itemsize = self.array_size(pointer)
        self.fail(wrong, "out_of_bounds", space, start, pointer.at, itemsize, count, size * itemsize)

    def element(self, pointer: Address) -> tuple[Array, Any]:
        """A flat array, and the checked position in it of what each core points to."""
        size, itemsize = self.array_size(pointer)
        at, machine = pointer.at, self.machine
        if not (at.view(UINT64).max() < size if at.ndim else 0 <= at < size):
            self.overrun(at.view(UINT64) >= size, pointer, itemsize)
        if isinstance(pointer.array, ir.Ub):
            first = self.slots * (machine.ub_bytes // itemsize) + pointer.array.offset // itemsize
            return machine.ub.view(pointer.array.type.element), first + at
        return machine.gm[pointer.array], at


def first_core(frame: Frame, among: Any) -> int:
    """The lane of the lowest-numbered core among those marked."""
    return int(np.where(among, frame[BLOCK], 2**62).argmin())
