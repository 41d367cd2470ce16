"""The CUDA backend."""

from __future__ import annotations

from typing import Any

from gpuasc.backends import packing
from gpuasc.backends.cuda.gpu import current_gpu
from gpuasc.backends.cuda.launcher import Launcher
from gpuasc.backends.cuda.memory import DeviceMemory
from gpuasc.backends.protocol import Launch, Memory, Operand, Settings
from gpuasc.spec.dtypes import FLOAT32, INT32, UINT64, bits
from gpuasc.spec.faults import Stop

_THREADS = 256
# Blocks per multiprocessor; threads loop over the work beyond that. A CAS loop on one address costs more
# with each thread that is resident, so those kernels get just enough to hide the latency of memory.
_BLOCKS, _BLOCKS_WITH_CAS_LOOP = 32, 3


class CudaBackend(DeviceMemory):
    name = "cuda"

    def __init__(self, settings: Settings) -> None:
        super().__init__(current_gpu())
        self.hardware = self._gpu.description
        self.settings = settings
        self._launcher = Launcher(self._gpu, DeviceMemory(self._gpu), settings)

    def guards(self, gm: Memory, index: Memory) -> bool:
        return False

    def atomic(
        self,
        op: str,
        gm: Memory,
        cores: int,
        index: Operand,
        value: Operand,
        compare: Operand | None,
        old: Memory | None,
    ) -> None:
        loops = op in ("min", "max") if gm.dtype == FLOAT32 else op in ("inc", "dec") and gm.dtype == UINT64
        compares = (None, 0) if compare is None else self._per_core(gm, compare)
        arguments = (gm.bits, cores, *self._per_core(gm, index), *self._per_core(gm, value), *compares)
        entry = packing.scalar_entry(op, gm.dtype, old is not None)
        self._run(entry, cores, loops, (*arguments, old and old.bits))

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        entry = packing.store_entry(op, gm.dtype, self.settings.saturate)
        packed = entry == "store_add_float16" or (entry == "store_add_bfloat16" and self._gpu.sm >= 90)
        loops = not (op is None or gm.dtype == INT32 or entry == "store_add_float32" or packed)
        source = self._apart_from(gm, tiles)
        pitch = 0 if source.size == length else length
        words = cores * (length * gm.dtype.itemsize // 4 + 1)
        self._run(entry, words, loops, (gm.bits, cores, *self._per_core(gm, offsets), source, pitch, length))

    def launch(self, launch: Launch) -> Stop | None:
        return self._launcher.launch(launch)

    def _per_core(self, gm: Memory, operand: Operand) -> tuple[Any, int]:
        """A Positions or Values of bulk.h: an array and its element size, or no array and a scalar."""
        if not isinstance(operand, Memory) and operand.ndim == 0:
            return None, int(bits(operand))
        return self._apart_from(gm, operand), operand.dtype.itemsize

    def _run(self, entry: str, threads: int, loops: bool, arguments: tuple[Any, ...]) -> None:
        gpu = self._gpu
        blocks = min(
            -(-threads // _THREADS), gpu.multiprocessors * (_BLOCKS_WITH_CAS_LOOP if loops else _BLOCKS)
        )
        with gpu.active:
            gpu.function("bulk.cu", entry)((blocks,), (_THREADS,), arguments)
