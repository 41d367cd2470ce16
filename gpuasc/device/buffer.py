"""An allocation in global memory."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NoReturn

from gpuasc.backends.protocol import Memory
from gpuasc.errors import UsageError
from gpuasc.spec import dlpack
from gpuasc.spec.dtypes import Array, DType

if TYPE_CHECKING:
    from gpuasc.device.device import Device


class Buffer:
    """Elements in the GM of one device. Indices and offsets count through them in C order, whatever the shape.

    `numpy()` and `np.asarray` give a copy on the host. DLPack shares the memory itself.
    """

    __slots__ = ("__weakref__", "_device", "_exported", "_known_extent", "_memory", "_shape")

    def __init__(self, device: Device, memory: Memory, shape: tuple[int, ...]) -> None:
        self._device = device
        self._memory = memory
        self._shape = shape
        # Remembering the range of an index buffer spares a GPU the synchronisation of checking it again.
        self._known_extent: tuple[int, int] | None = None
        self._exported = False

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> DType:
        return self._memory.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def __len__(self) -> int:
        return self._shape[0]

    def __getitem__(self, _: object) -> NoReturn:
        raise UsageError(
            "the host cannot index GM; use buffer.numpy() to read it, or dev.store to write a part"
        )

    def __repr__(self) -> str:
        return f"<gpuasc.Buffer {self.dtype}{list(self._shape)} on {self._device.backend}>"

    def numpy(self) -> Array:
        """A copy on the host, taken after all earlier work."""
        return self._device._backend.read(self._memory).reshape(self._shape)

    def write(self, data: Any) -> None:
        """Replace the contents with `data`: as many elements as the buffer has, or one scalar for all."""
        self._device._write(self, data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("reading GM makes a copy; use from_dlpack to share the memory")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __dlpack__(self, **options: Any) -> object:
        self._exported = True
        return dlpack.export(self._for_writing().bits, self.dtype, self._shape, options)

    def __dlpack_device__(self) -> Any:
        return self._memory.bits.__dlpack_device__()

    def _for_writing(self) -> Memory:
        self._known_extent = None
        return self._memory

    def _extent(self) -> tuple[int, int]:
        if self._known_extent is None or self._exported:
            self._known_extent = self._device._backend.extent(self._memory)
        return self._known_extent


def memory_for_writing(buffer: Buffer) -> Memory:
    """The buffer's memory, for a kernel that may change it."""
    return buffer._for_writing()
