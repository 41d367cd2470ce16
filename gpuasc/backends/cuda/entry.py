"""A kernel built for one GPU, and what its launches have shown about it."""

from __future__ import annotations

import dataclasses
import weakref
from typing import Any

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.cuda.gpu import Gpu
from gpuasc.backends.cuda.nvrtc import QUICK_ASSEMBLY
from gpuasc.backends.cuda.shape import CORES_PER_BLOCK, MOST_THREADS, Shape
from gpuasc.errors import CompileError
from gpuasc.spec.dtypes import UINT32

# On the chip, a thread that has seen a flag needs no fence before a plain load of a line that is new to its core.
# A GPU's L1 cache could hold that line, stale, from another core on the same multiprocessor.
_LOADS_AROUND_L1 = "--ptxas-options=--def-load-cache=cg"
_ALLOW_DEPRECATED = "--diag-suppress=1444"  # NVRTC takes our long4 and its like for uses of its own


def gpu_code(code: Code) -> Code:
    """The code as a GPU needs it.

    It is always a new object, so that an Entry does not keep its own key in `_entries` alive.
    """
    return code.for_gpu(code) if code.for_gpu else dataclasses.replace(code)


def cuda_options(code: Code, recurses: bool = False) -> list[str]:
    may_be_block = code.ub_bytes != 0 or code.has_threads
    options = code.options(
        REGIONS=max(1, code.pointers),
        ARGUMENT_BYTES=max(8, code.argument_bytes),
        LOOPS=code.loops,
        TILES=may_be_block,
        MOST_THREADS=MOST_THREADS if may_be_block else CORES_PER_BLOCK,
        CORES_PER_BLOCK=CORES_PER_BLOCK,
        RECURSES=recurses,
    )
    if code.has_threads:
        options += [f"-DGPUASC_THREADS_POLL={int(code.threads_poll)}", _ALLOW_DEPRECATED]
        if code.communicates:
            options.append(_LOADS_AROUND_L1)
    return [*options, QUICK_ASSEMBLY] if code.loaded and code.ub_bytes else options


class Entry:
    def __init__(self, gpu: Gpu, code: Code) -> None:
        self._gpu, self.code = gpu, code
        try:
            module, self.stack = gpu.load(code.text, "kernel.cu", cuda_options(code))
            if self.stack.recurses:  # only the compiler can tell, and watching the stack has a cost
                module, self.stack = gpu.load(code.text, "kernel.cu", cuda_options(code, recurses=True))
        except CompileError as error:
            if code.explain is None:
                raise
            raise code.explain(error.message) from error
        self._function = module.get_function("gpuasc_entry")
        self._core_bytes = self._read_word(module, "gpuasc_core_bytes")
        self._capacities: dict[Shape, int] = {}
        # The most UB that a core used in the last launch. A user's C++ decides that as it runs.
        self.ub_used: int | None = None if code.loaded and code.ub_bytes else code.ub_bytes
        self.threads_used = 0  # in its largest vf call that has outgrown a block

    def _read_word(self, module: Any, name: str) -> int:
        runtime, word = self._gpu.cupy.cuda.runtime, np.empty(1, UINT32)
        runtime.memcpy(word.ctypes.data, module.get_global_var(name), 4, runtime.memcpyDeviceToHost)
        return int(word[0])

    def capacity(self, shape: Shape) -> int:
        """How many cores the GPU holds at once, in blocks of this shape."""
        if shape not in self._capacities:
            blocks = self._gpu.cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                self._function.ptr, shape.cores * shape.threads_per_core, shape.cores * self._core_bytes
            )
            self._capacities[shape] = blocks * self._gpu.multiprocessors * shape.cores
        return self._capacities[shape]

    def start(self, shape: Shape, resident: int, parameters: bytes, together: bool) -> None:
        """`together` has CUDA promise that all the blocks run at once."""
        # CuPy would shrink such a grid with only a warning, and cores would vanish.
        assert not together or resident <= self.capacity(shape)
        self._function(
            (-(-resident // shape.cores),),
            tuple(shape),
            (np.frombuffer(parameters, f"V{len(parameters)}"),),
            shared_mem=shape.cores * self._core_bytes,
            enable_cooperative_groups=together,
        )


_entries: weakref.WeakKeyDictionary[Code, dict[Gpu, Entry]] = weakref.WeakKeyDictionary()


def entry_for(gpu: Gpu, code: Code) -> Entry:
    built = _entries.setdefault(code, {})
    if gpu not in built:
        built[gpu] = Entry(gpu, gpu_code(code))
    return built[gpu]
