"""GM in device memory. CuPy only ever sees integers, so none of its float kernels can flush a subnormal."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuasc.backends.cuda.gpu import Gpu
from gpuasc.backends.protocol import Memory, Operand, reserved_bytes
from gpuasc.errors import UsageError
from gpuasc.spec import dlpack
from gpuasc.spec.dtypes import STORABLE, UINT16, UNSIGNED, Array, DType, bits

_OUT_OF_MEMORY = 2  # CUDA's status, which CuPy raises in place of MemoryError when its pool is off


class DeviceMemory:
    """The memory half of the Backend protocol. Work goes to CuPy's current stream."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._cupy = gpu.cupy

    def allocate(self, count: int, dtype: DType, fill: int | None) -> Memory:
        size = count * dtype.itemsize
        padded = reserved_bytes(size)
        with self._gpu.active:
            try:
                if size >= 2**48:
                    raise MemoryError
                block = self._cupy.empty(padded // dtype.itemsize, UNSIGNED[dtype.itemsize])
            except (MemoryError, self._cupy.cuda.runtime.CUDARuntimeError) as error:
                if getattr(error, "status", _OUT_OF_MEMORY) != _OUT_OF_MEMORY:
                    raise
                free = self._cupy.cuda.runtime.memGetInfo()[0]
                raise UsageError(
                    f"{size:,} bytes do not fit in GPU memory, which has {free:,} free; allocate less"
                ) from None
            if fill is not None:
                block.view(UINT16).fill(fill)
        return Memory(block[:count], dtype)

    def write(self, memory: Memory, source: Operand) -> None:
        if memory.bits.size == 0:
            return
        with self._gpu.active:
            if isinstance(source, Memory):
                self._cupy.copyto(memory.bits, source.bits)
            elif source.ndim == 0:
                memory.bits.fill(bits(source)[()])
            else:
                # The upload reads pinned memory after this returns, and the caller's array could be pinned.
                memory.bits.set(np.array(bits(source)))

    def read(self, memory: Memory) -> Array:
        with self._gpu.active:
            array: Array = memory.bits.get().view(memory.dtype)
        return array

    def borrow(self, foreign: Any) -> tuple[Memory, tuple[int, ...]] | None:
        if not hasattr(foreign, "__dlpack_device__") or isinstance(foreign, np.ndarray):
            return None
        kind, number = foreign.__dlpack_device__()
        if kind not in (dlpack.CUDA, dlpack.CUDA_MANAGED):
            return None
        if number != self._gpu.device.id:
            raise UsageError(
                f"an array is on GPU {number}, and this device on GPU {self._gpu.device.id}; move it"
            )
        with self._gpu.active:
            try:
                array, dtype = dlpack.receive(foreign, self._cupy.from_dlpack)
            except (TypeError, ValueError, RuntimeError, BufferError) as error:
                raise UsageError(f"a {type(foreign).__name__} cannot be read by DLPack: {error}") from error
            if dtype not in STORABLE:
                return None  # bool, say: the host knows what to make of it
            flat = self._cupy.ascontiguousarray(array.view(UNSIGNED[dtype.itemsize])).reshape(-1)
        return Memory(flat, dtype), tuple(array.shape)

    def extent(self, integers: Memory) -> tuple[int, int]:
        with self._gpu.active:
            array = integers.bits.view(integers.dtype)
            least, greatest = array.min(), array.max()
            return int(least.get()), int(greatest.get())

    def convert(self, integers: Memory, dtype: DType) -> Memory:
        result = self.allocate(integers.bits.size, dtype, None)
        with self._gpu.active:
            self._cupy.copyto(result.bits.view(dtype), integers.bits.view(integers.dtype), casting="unsafe")
        return result

    def synchronize(self) -> None:
        with self._gpu.active:
            self._cupy.cuda.get_current_stream().synchronize()

    def _apart_from(self, gm: Memory, operand: Operand) -> Any:
        """The operand's bits on the device, where no update of `gm` can change them."""
        if isinstance(operand, Memory):
            mine, theirs = operand.bits, gm.bits
            if not -mine.nbytes < mine.data.ptr - theirs.data.ptr < theirs.nbytes:
                return mine
        copy = self.allocate(
            operand.bits.size if isinstance(operand, Memory) else operand.size, operand.dtype, None
        )
        self.write(copy, operand)
        return copy.bits
