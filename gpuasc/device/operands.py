"""One argument of a bulk operation, checked and made ready for a backend."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuasc.backends.protocol import Backend, Memory, Operand
from gpuasc.device.buffer import Buffer
from gpuasc.errors import UsageError
from gpuasc.spec.casting import cast, element_name, host_array
from gpuasc.spec.dtypes import INT64, LIMITS, Array, DType, bits, is_float


class Argument:
    """A scalar, list, array or buffer. What is on the accelerator already stays there where it can."""

    __slots__ = ("_backend", "_buffer", "_data", "name", "shape")

    def __init__(self, backend: Backend, name: str, given: Any, *, integers: bool) -> None:
        self.name = name
        self._backend = backend
        self._buffer: Buffer | None = None
        self._data: Operand
        self.shape: tuple[int, ...]
        if isinstance(given, Buffer):
            check_owner(backend, name, given)
            self._buffer, self._data, self.shape = given, given._memory, given.shape
        elif borrowed := backend.borrow(given):
            self._data, self.shape = borrowed
        else:
            self._data = host_array(given, name, integers=integers)
            self.shape = self._data.shape

    @property
    def dtype(self) -> DType:
        return self._data.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def values(self, dtype: DType) -> Operand:
        """The elements as `dtype`, which they must fit."""
        data = self._data
        if isinstance(data, Memory) and self.shape and self.size:
            if data.dtype == dtype:
                return data
            if data.dtype in LIMITS and dtype in LIMITS and self._within(data, *LIMITS[dtype]):
                return self._backend.convert(data, dtype)
        # Floats are converted on the host, because CuPy's conversions flush subnormals.
        return _flat(cast(self._on_host(), dtype, self.name))

    def guarded(self, gm: Memory) -> Memory | None:
        """The elements as an index into `gm`, unchecked, if the backend checks them as it goes."""
        data = self._data
        return data if isinstance(data, Memory) and self.shape and self._backend.guards(gm, data) else None

    def positions(self, size: int, length: int) -> Operand:
        """The elements as 32- or 64-bit starts of runs of `length` within a buffer of `size`."""
        data, last = self._data, size - length
        if self.size == 0:
            return np.empty(0, INT64)
        if data.dtype.kind == "b" or is_float(data.dtype):
            raise UsageError(f"{self.name} must hold integers, not {data.dtype}")
        if isinstance(data, Memory) and self.shape and self._within(data, 0, last):
            return data if data.dtype.itemsize >= 4 else self._backend.convert(data, INT64)
        array = self._on_host()
        if array.dtype.kind == "O" and not all(isinstance(item, int | np.integer) for item in array.flat):
            raise UsageError(f"{self.name} must hold integers, not floats")
        wide = array if array.dtype.kind == "O" or array.itemsize >= 4 else array.astype(INT64)
        if wide.dtype.kind == "O":
            fits = wide.min() >= 0 and wide.max() <= last
        else:  # in one pass: seen as unsigned, a negative number is greater than any of its type
            fits = int(bits(wide).max()) <= min(last, LIMITS[wide.dtype][1])
        if not fits:
            raise self._out_of_range(wide, size, length)
        return _flat(wide.astype(INT64) if wide.dtype.kind == "O" else wide)

    def _out_of_range(self, array: Array, size: int, length: int) -> UsageError:
        last = size - length
        culprit = element_name(self.name, array, int(np.argmax((array < 0) | (array > last))))
        subject = "an element" if length == 1 else f"a tile of {length:,}"
        allowed = f"can be at 0 to {last:,}" if last >= 0 else "does not fit"
        return UsageError(f"{culprit} is out of range: in a buffer of {size:,} elements, {subject} {allowed}")

    def _within(self, data: Memory, low: int, high: int) -> bool:
        least, greatest = self._backend.extent(data) if self._buffer is None else self._buffer._extent()
        return low <= least and greatest <= high

    def _on_host(self) -> Array:
        data = self._data
        return self._backend.read(data).reshape(self.shape) if isinstance(data, Memory) else data


def plain_index(backend: Backend, gm: Memory, index: Any, value: Any) -> Memory | None:
    """The index, if it and the values are flat host arrays that the backend can take as they are.

    That is the usual call, and for a few thousand cores two Arguments would take longer than the work.
    """
    if type(index) is not np.ndarray or type(value) is not np.ndarray:
        return None
    if index.ndim != 1 or index.shape != value.shape or value.dtype != gm.dtype:
        return None
    borrowed = backend.borrow(index)
    return borrowed[0] if borrowed and backend.guards(gm, borrowed[0]) else None


def atomic_operands(
    backend: Backend, gm: Memory, index: Any, value: Any, compare: Any
) -> tuple[tuple[int, ...], Operand, Operand, Operand | None]:
    """The shape of the cores, and then the arguments of dev.atomic as the backend takes them."""
    integers = not is_float(gm.dtype)
    where = Argument(backend, "index", index, integers=True)
    operands = [Argument(backend, "value", value, integers=integers)]
    if compare is not None:
        operands.append(Argument(backend, "compare", compare, integers=integers))
    shape = common_shape(where, *operands)
    backend.settings.chip.check_cores(math.prod(shape))
    positions = where.guarded(gm) or where.positions(gm.bits.size, 1)
    values = operands[0].values(gm.dtype)
    return shape, positions, values, None if compare is None else operands[1].values(gm.dtype)


def _flat(array: Array) -> Array:
    return array.reshape(-1) if array.ndim > 1 else array


def check_owner(backend: Backend, name: str, buffer: Buffer) -> None:
    if buffer.device._backend is not backend:
        raise UsageError(
            f"{name} is a buffer of another device, {buffer.device!r}; "
            "copy it to this one with dev.array(buffer.numpy())"
        )


def common_shape(*arguments: Argument) -> tuple[int, ...]:
    """The shape that all but the scalars have. Scalars alone are one core."""
    arrays = [argument for argument in arguments if argument.shape]
    for other in arrays[1:]:
        if other.shape != arrays[0].shape:
            raise UsageError(
                f"{arrays[0].name} has shape {arrays[0].shape} but {other.name} has shape {other.shape}; "
                "give each one element per core, or a scalar for all cores"
            )
    return arrays[0].shape if arrays else (1,)


def tile_layout(offsets: Argument, tiles: Argument) -> tuple[int, int]:
    """How many cores copy, and how many elements each."""
    if not offsets.shape:
        return (tiles.shape[0], math.prod(tiles.shape[1:])) if len(tiles.shape) > 1 else (1, tiles.size)
    rank = len(offsets.shape)
    if tiles.shape and tiles.shape[:rank] != offsets.shape:
        raise UsageError(
            f"offsets has shape {offsets.shape} but tiles has shape {tiles.shape}; "
            f"give one tile per offset, with shape ({', '.join(map(str, offsets.shape))}, length)"
        )
    return offsets.size, math.prod(tiles.shape[rank:])
