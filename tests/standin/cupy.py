"""The part of CuPy that gpuasc uses. Anything else is an AttributeError, so new uses get modelled."""

import contextlib
import ctypes
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np

from tests.standin import nvrtc

MULTIPROCESSORS = 4
THREADS_PER_MULTIPROCESSOR = 1024
MEMORY = 2**32
GUARD, GUARD_BYTE, GARBAGE = 512, 0xA5, 0xCD


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class ndarray:
    """An array in "device memory": NumPy cannot read it except through get()."""

    def __init__(self, cupy, host):
        self._cupy, self._host = cupy, host
        self.dtype, self.shape, self.size, self.nbytes = host.dtype, host.shape, host.size, host.nbytes
        self.data = SimpleNamespace(ptr=host.ctypes.data if host.size else 0)

    def _like(self, host):
        return ndarray(self._cupy, np.asarray(host))

    def _ready(self):
        self._cupy.drain()
        return self._host

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __getitem__(self, key):
        return self._like(self._host[key])

    def view(self, dtype):
        return self._like(self._host.view(dtype))

    def reshape(self, shape):
        return self._like(self._host.reshape(shape))

    def min(self):
        return self._like(self._ready().min())

    def max(self):
        return self._like(self._ready().max())

    def fill(self, value):
        self._ready().fill(value)

    def set(self, array, stream=None):
        if type(array) is not np.ndarray or (array.dtype, array.shape) != (self.dtype, self.shape):
            raise TypeError("set() needs a NumPy array of the same type and shape")
        self._cupy.count["uploads"] += 1
        (self._host if stream else self._ready())[...] = array

    def get(self):
        self._cupy.synchronize()
        self._cupy.count["bytes downloaded"] += self.nbytes
        return self._host.copy()

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        host = self.get() if dl_device == (1, 0) else self._ready()
        return host.__dlpack__(max_version=max_version)


class Function:
    def __init__(self, cupy, library, name):
        self._cupy, self._call = cupy, getattr(library, f"call_{name}")
        self.ptr = ctypes.cast(self._call, ctypes.c_void_p).value
        sizes = getattr(library, f"sizes_{name}")
        sizes.restype = ctypes.POINTER(ctypes.c_long)
        self._sizes = list(iter(iter(sizes()).__next__, 0))

    def __call__(self, grid, block, args, shared_mem=0, stream=None, enable_cooperative_groups=False):
        (blocks,), (threads,) = grid, block
        assert type(args) is tuple and 0 < blocks < 2**31 and 0 < threads <= 1024 and threads % 32 == 0
        values = [_by_value(argument) for argument in args]
        if [value.nbytes for value in values] != self._sizes:
            raise TypeError(f"the kernel takes {self._sizes} bytes, not {[value.nbytes for value in values]}")
        resident = 3
        if enable_cooperative_groups:
            resident = MULTIPROCESSORS * (THREADS_PER_MULTIPROCESSOR // threads)
            assert blocks <= resident, "CuPy would shrink this grid with only a warning"

        def run(keep_alive):
            pointers = (ctypes.c_void_p * len(values))(*[value.ctypes.data for value in values])
            return nvrtc.grid_library().run_grid(self._call, pointers, blocks, threads, resident)

        self._cupy.count["launches"] += 1
        self._cupy.pending.append(self._cupy.stream.submit(run, args))


def _by_value(argument):
    if argument is None or isinstance(argument, ndarray):
        return np.array(argument.data.ptr if argument else 0, np.uint64)
    if type(argument) is int:
        return np.array(argument, np.int64 if argument < 2**63 else np.uint64)
    if np.size(argument) != 1:
        raise TypeError("Only numpy.ndarrays of size one can be passed by value")
    return np.array(argument)  # a Python float is a double


class Module:
    def __init__(self, cupy):
        self._cupy = cupy

    def load(self, cubin):
        if not cubin.endswith(nvrtc.END):
            raise CUDARuntimeError(200)
        nvrtc.grid_library()
        self._library = nvrtc.load_library(cubin)

    def get_function(self, name):
        return Function(self._cupy, self._library, name)


class Device(contextlib.nullcontext):
    def __init__(self, sm):
        super().__init__(self)
        self.id, self.compute_capability = 0, str(sm)
        self.attributes = {"MultiProcessorCount": MULTIPROCESSORS}


class CuPy:
    """Takes the place of the module `cupy`. `count` tallies what crossed between host and device."""

    __version__ = "stand-in"
    ndarray = ndarray

    def __init__(self, sm):
        self.count = Counter()
        self.stream = ThreadPoolExecutor(1)
        self.pending = []
        self._guards = {}
        self.add = SimpleNamespace(at=lambda *arrays: np.add.at(*[array._ready() for array in arrays]))
        self.cuda = SimpleNamespace(
            nvrtc=nvrtc,
            Device=lambda number: Device(sm),
            Module=lambda: Module(self),
            get_current_stream=lambda: self,
            Stream=lambda non_blocking: SimpleNamespace(synchronize=lambda: None),
            driver=SimpleNamespace(
                occupancyMaxActiveBlocksPerMultiprocessor=lambda ptr, threads, shared: (
                    THREADS_PER_MULTIPROCESSOR // threads
                )
            ),
            runtime=SimpleNamespace(
                getDeviceCount=lambda: 1,
                getDevice=lambda: 0,
                getDeviceProperties=lambda number: {"name": b"CPU stand-in for a GPU"},
                memGetInfo=lambda: (MEMORY, MEMORY),
            ),
        )

    @property
    def done(self):
        return all(launch.done() for launch in self.pending)

    def drain(self):
        while self.pending:
            if status := self.pending.pop(0).result():
                raise CUDARuntimeError(status)

    def synchronize(self):
        self.count["synchronisations"] += 1
        self.drain()
        for reference, start, size in list(self._guards.values()):
            if (raw := reference()) is not None:
                guards = raw[start - GUARD : start].tobytes() + raw[start + size :][:GUARD].tobytes()
                if guards != bytes([GUARD_BYTE]) * 2 * GUARD:
                    raw[:start] = raw[start + size :] = GUARD_BYTE
                    raise CUDARuntimeError(700)

    def empty(self, count, dtype):
        size = count * np.dtype(dtype).itemsize
        if size > MEMORY:
            raise MemoryError
        raw = np.full(size + 3 * GUARD, GUARD_BYTE, np.uint8)
        start = GUARD + -raw.ctypes.data % GUARD
        raw[start : start + size] = GARBAGE
        key = id(raw)
        self._guards[key] = weakref.ref(raw, lambda _: self._guards.pop(key)), start, size
        return ndarray(self, raw[start : start + size].view(dtype))

    def zeros(self, count, dtype):
        array = self.empty(count, dtype)
        array.fill(0)
        return array

    def asarray(self, host):
        array = self.empty(host.size, host.dtype).reshape(host.shape)
        array.set(host)
        return array

    def ascontiguousarray(self, array):
        if array._host.flags.c_contiguous:
            return array
        copy = self.empty(array.size, array.dtype).reshape(array.shape)
        self.copyto(copy, array)
        return copy

    def copyto(self, target, source, casting="same_kind"):
        assert target.dtype == source.dtype or {target.dtype.kind, source.dtype.kind} <= set("iu"), (
            "would flush"
        )
        np.copyto(target._ready(), source._host, casting=casting)

    def from_dlpack(self, producer):
        if producer.__dlpack_device__()[0] != 2:
            raise TypeError("CPU arrays cannot be directly imported to CuPy")
        return ndarray(self, np.from_dlpack(producer))
