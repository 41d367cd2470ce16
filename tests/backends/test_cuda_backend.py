"""How the CUDA backend treats the device, seen from the stand-in; and that the stand-in is strict."""

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.cuda.gpu import current_gpu
from tests.standin.cupy import CUDARuntimeError, CuPy


def test_calls_do_not_wait_for_the_device(standin):
    dev = gpuasc.Device("cuda")
    gm, index = dev.zeros(8, np.int32), dev.array([1, 1, 2])
    dev.atomic("add", gm, index, 1)
    standin.count.clear()
    old = dev.atomic("add", gm, index, 1)
    dev.atomic("max", gm, [0, 1, 2], old, return_old=False)
    dev.store(gm, index, old, "add")
    assert standin.count == {"launches": 3, "uploads": 1}


def test_device_arrays_do_not_visit_the_host(standin):
    dev = gpuasc.Device("cuda")
    index, value = standin.asarray(np.arange(2000))[::2], standin.asarray(np.ones(1000, np.float32))
    standin.count.clear()
    gm = dev.array(standin.zeros(2000, np.float32))
    dev.atomic("add", gm, index, value)
    shared = standin.from_dlpack(gm)
    assert standin.count["uploads"] == 0 and standin.count["bytes downloaded"] == 16  # the range of the index
    assert shared.get().tolist() == [1, 0] * 1000


@pytest.mark.parametrize(
    ("status", "sm", "reason"),
    [
        (35, 90, "no NVIDIA driver"),
        (100, 90, "no NVIDIA GPU"),
        (999, 90, "CUDA error 999"),
        (0, 70, "cuda12"),
    ],
)
def test_it_says_why_a_gpu_cannot_be_used(monkeypatch, status, sm, reason):
    def count():
        if status:
            raise CUDARuntimeError(status)
        return 1

    cupy = CuPy(sm)
    cupy.cuda.runtime.getDeviceCount = count
    monkeypatch.setattr("gpuasc.backends.cuda.gpu.import_cupy", lambda: cupy)
    with pytest.raises(gpuasc.BackendUnavailable, match=reason):
        gpuasc.Device("cuda")


def test_the_standin_is_as_strict_as_a_device(standin):
    source = """
    extern "C" __global__ void add(char* p, long offset, float v) { atomicAdd((float*)(p + offset), v); }
    struct alignas(16) Four { float x[4]; };
    extern "C" __global__ void wide(char* p, long offset) { *(Four*)(p + offset) = {}; }
    """
    module = current_gpu().load(source, "strict.cu")

    def launch(name, *arguments):
        memory = standin.zeros(8, np.float32)
        module.get_function(name)((1,), (32,), (memory, *arguments))
        return memory.get()[0]

    assert launch("add", 0, np.float32(1)) == 32
    assert launch("add", 0, np.float32(1e-40)) == 0
    with pytest.raises(TypeError, match=r"takes \[8, 8, 4\] bytes, not \[8, 8, 8\]"):
        launch("add", 0, 1.0)
    for arguments, status in [(("add", 2, np.float32(1)), 716), (("wide", 4), 716), (("wide", 32), 700)]:
        with pytest.raises(CUDARuntimeError, match=str(status)):
            launch(*arguments)
