"""An emulated NPU: its global memory, and operations that many cores do at once."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import operator
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import numpy as np

from gpuasc.backends import BACKENDS, open_backend
from gpuasc.backends.protocol import SCHEDULES, Backend, Operand, Settings
from gpuasc.backends.trace import LARGEST_LIMIT, MOST_EVENTS
from gpuasc.device import overrides
from gpuasc.device.buffer import Buffer
from gpuasc.device.operands import Argument, atomic_operands, check_owner, plain_index, tile_layout
from gpuasc.device.other_processes import announce_device
from gpuasc.errors import OperationNotForChip, UsageError, either
from gpuasc.spec.atomics import SCALAR_OPS, why_not_dma, why_not_scalar
from gpuasc.spec.chips import chip_named
from gpuasc.spec.dtypes import FLOAT32, POISON, is_float, storable
from gpuasc.spec.ops import DMA_OPS

if TYPE_CHECKING:
    from gpuasc.check.report import Report

MOST_THREADS = 1024

Wrapper = TypeVar("Wrapper", bound=Backend)


def whole_number(name: str, given: Any, least: int, most: float = math.inf) -> int:
    try:
        number = operator.index(given)
    except TypeError:
        number = None
    if number is None or number < least or isinstance(given, bool):
        raise UsageError(f"{name} must be an integer of at least {least}, not {given!r}")
    if number > most:
        raise UsageError(f"{name} can be at most {most:,}, not {number:,}")
    return number


def true_or_false(name: str, given: object) -> bool:
    try:
        return bool(given)
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be True or False, not {given!r}") from None


class Device:
    """An emulated Ascend NPU.

    backend: "cuda", "numpy", "native", or "auto" for $GPUASC_BACKEND, else cuda if it works, else numpy.
    arch: "generic", "dav-2201" or "dav-3510". A named chip refuses what it lacks.
    seed: on the CPU, fixes the order in which cores arrive.
    saturate: float16 atomics turn infinities into ±65504 and NaN into 0.
    resident: how many cores of a kernel run at once, the rest queueing. By default, as many as 2 GiB holds.
    timeout: a kernel faults after this many seconds in which no core finishes.
    threads: for "native", run cores freely on this many real threads instead of in a seeded order.
    schedule: for "native", "pct" runs cores by priority, which finds bugs that need one to get far ahead.
    """

    def __init__(
        self,
        backend: str = "auto",
        arch: str = "generic",
        seed: int = 0,
        *,
        saturate: bool = False,
        resident: int | None = None,
        timeout: float = 30.0,
        threads: int | None = None,
        schedule: str = "random",
    ) -> None:
        over = overrides.current()
        backend, arch = over.choose("backend", backend), over.choose("arch", arch)
        resident, threads = over.choose("resident", resident), over.choose("threads", threads)
        if over.schedule != "random":
            schedule, threads, backend = over.schedule, over.threads, over.choose("backend", "native")
        if not isinstance(backend, str):
            raise UsageError(f"unknown backend {backend!r}; use {either(['auto', *BACKENDS])}")
        if not isinstance(schedule, str) or schedule not in SCHEDULES:
            raise UsageError(f"unknown schedule {schedule!r}; use {either(SCHEDULES)}")
        if not isinstance(saturate, bool | np.bool_):
            raise UsageError(f"saturate must be True or False, not {saturate!r}")
        if not isinstance(timeout, numbers.Real) or timeout <= 0 or timeout != timeout:
            raise UsageError(f"timeout must be a positive number of seconds, or math.inf, not {timeout!r}")
        settings = Settings(
            chip_named(arch),
            whole_number("seed", seed, 0) + over.seed,
            bool(saturate),
            None if resident is None else whole_number("resident", resident, 1),
            math.inf if timeout > 1e9 else float(timeout),
            0 if threads is None else whole_number("threads", threads, 1, MOST_THREADS),
            schedule,
        )
        self._backend: Backend = open_backend(backend, settings)
        announce_device()
        if over.opened:
            over.opened(self)

    @property
    def backend(self) -> str:
        return self._backend.name

    @property
    def arch(self) -> str:
        return self._backend.settings.chip.name

    @property
    def seed(self) -> int:
        return self._backend.settings.seed

    @property
    def saturate(self) -> bool:
        return self._backend.settings.saturate

    def __repr__(self) -> str:
        return f"Device(backend={self.backend!r}, arch={self.arch!r}, seed={self.seed})"

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = FLOAT32) -> Buffer:
        """A new buffer of zeros."""
        return self._allocate(shape, dtype, 0)

    def empty(self, shape: int | tuple[int, ...], dtype: Any = FLOAT32) -> Buffer:
        """A new buffer of poison, so that a missing initialisation shows."""
        buffer = self._allocate(shape, dtype, POISON)
        buffer._memory.blank = True
        return buffer

    def array(self, data: Any, dtype: Any = None) -> Buffer:
        """A new buffer with a copy of `data`: a list, a buffer, or a NumPy, CuPy or torch array."""
        integers = dtype is not None and not is_float(storable(dtype))
        source = Argument(self._backend, "data", data, integers=integers)
        dtype = storable(source.dtype if dtype is None else dtype)
        buffer = self._allocate(source.shape or 1, dtype, None)
        self._backend.write(buffer._memory, source.values(dtype))
        return buffer

    @overload
    def atomic(
        self, op: str, buffer: Buffer, index: Any, value: Any, *, compare: Any = None,
        return_old: Literal[True] = True,
    ) -> Buffer: ...  # fmt: skip

    @overload
    def atomic(
        self, op: str, buffer: Buffer, index: Any, value: Any, *, compare: Any = None, return_old: bool
    ) -> Buffer | None: ...

    def atomic(
        self, op: str, buffer: Buffer, index: Any, value: Any, *, compare: Any = None, return_old: bool = True
    ) -> Buffer | None:
        """Core i does the scalar atomic `op` on `buffer[index[i]]` with `value[i]`. Scalars broadcast.

        Returns the value that each core found, unless `return_old` is false. "cas" needs `compare`.
        """
        backend, chip = self._backend, self._backend.settings.chip
        dtype = self._own(buffer).dtype
        if not isinstance(op, str) or op not in SCALAR_OPS:
            raise UsageError(f"there is no scalar atomic {op!r}; use {either(SCALAR_OPS)}")
        if reason := why_not_scalar(chip, op, dtype):
            raise OperationNotForChip(reason)
        if (compare is None) == (op == "cas"):
            raise UsageError('"cas" needs compare=' if op == "cas" else f'compare= is for "cas", not "{op}"')
        positions: Operand | None = plain_index(backend, buffer._memory, index, value)
        if positions is not None and compare is None:
            shape, values, compares = index.shape, value, None
            chip.check_cores(index.size)
        else:
            shape, positions, values, compares = atomic_operands(
                backend, buffer._memory, index, value, compare
            )
        cores = math.prod(shape)
        old = backend.allocate(cores, dtype, None) if true_or_false("return_old", return_old) else None
        try:
            if cores:
                backend.atomic(op, buffer._for_writing(), cores, positions, values, compares, old)
        except IndexError:
            Argument(backend, "index", index, integers=True).positions(buffer.size, 1)  # names the culprit
            raise
        return None if old is None else Buffer(self, old, shape)

    def store(self, buffer: Buffer, offsets: Any, tiles: Any, atomic: str | None = None) -> None:
        """Core i copies `tiles[i]` to `buffer[offsets[i]:]`: over it, or by atomic "add", "max" or "min"."""
        backend, chip = self._backend, self._backend.settings.chip
        dtype = self._own(buffer).dtype
        if atomic is not None and (not isinstance(atomic, str) or atomic not in DMA_OPS):
            raise UsageError(f"there is no atomic copy {atomic!r}; use {either(DMA_OPS)}")
        if atomic is not None and (reason := why_not_dma(dtype)):
            raise OperationNotForChip(reason)
        where = Argument(backend, "offsets", offsets, integers=True)
        source = Argument(backend, "tiles", tiles, integers=not is_float(dtype))
        cores, length = tile_layout(where, source)
        chip.check_cores(cores)
        positions, values = where.positions(buffer.size, length), source.values(dtype)
        if cores and length:
            backend.store(atomic, buffer._for_writing(), cores, positions, values, length)

    def check(
        self, *, ignore: Collection[str] = (), auto_sync: bool = True, limit: int = MOST_EVENTS
    ) -> AbstractContextManager[Report]:
        """`with dev.check() as report:` checks the work in the block. A fault ends it, and becomes a finding.

        ignore: rules to leave out.
        auto_sync: whether the vendor's compiler would add its own syncs between calls on tensors.
        limit: the most events in one launch's trace.
        """
        from gpuasc.check.checker import check  # not at the top: most programs never need it

        limit = whole_number("limit", limit, 1, LARGEST_LIMIT)
        return check(
            functools.partial(wrapped, self), repr(self), ignore, true_or_false("auto_sync", auto_sync), limit
        )

    def synchronize(self) -> None:
        """Wait for all earlier work. Reading a buffer does so by itself; this is for timing."""
        self._backend.synchronize()

    def _own(self, buffer: object) -> Buffer:
        if not isinstance(buffer, Buffer):
            raise UsageError(
                f"the target must be a buffer in GM, not {type(buffer).__name__}; make one with dev.array(...)"
            )
        check_owner(self._backend, "the target", buffer)
        return buffer

    def _allocate(self, shape: Any, dtype: Any, fill: int | None) -> Buffer:
        lengths = shape if isinstance(shape, tuple | list) and shape else (shape,)
        shape = tuple(whole_number("a buffer's length", length, 0, 2**60) for length in lengths)
        return Buffer(self, self._backend.allocate(math.prod(shape), storable(dtype), fill), shape)

    def _write(self, buffer: Buffer, data: Any) -> None:
        source = Argument(self._backend, "data", data, integers=not is_float(buffer.dtype))
        if source.shape and source.size != buffer.size:
            raise UsageError(
                f"data has {source.size:,} elements but the buffer has {buffer.size:,}; "
                "use dev.store to write a part"
            )
        values = source.values(buffer.dtype)
        self._backend.write(buffer._for_writing(), values)
        buffer._memory.blank = False


# The rest of gpuasc reaches a device's insides through these functions, which as methods would be public API.


def backend_of(dev: Device) -> Backend:
    """What runs the device's work now. During a check that is the checker's wrapper."""
    return dev._backend


def settings_of(dev: Device) -> Settings:
    return dev._backend.settings


@contextlib.contextmanager
def wrapped(dev: Device, wrap: Callable[[Backend], Wrapper]) -> Iterator[Wrapper]:
    """Within the block, the device's work goes to a wrapper of its backend."""
    inner = dev._backend
    dev._backend = wrapper = wrap(inner)
    try:
        yield wrapper
    finally:
        dev._backend = inner


def device_of(arguments: dict[str, Any], dev: Device | None = None) -> Device | None:
    """The one device that the buffers among a kernel's arguments are on."""
    if not isinstance(dev, Device | None):
        example = f"gpuasc.Device({dev!r})" if isinstance(dev, str) else "gpuasc.Device()"
        raise UsageError(f"device must be a Device, such as {example}, not {type(dev).__name__}")
    for name, given in arguments.items():
        if isinstance(given, Buffer):
            dev = dev or given.device
            check_owner(dev._backend, name, given)
    return dev
