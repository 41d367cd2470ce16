"""How the CUDA backend treats the device, as gpusim counts it."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpuasc


def test_calls_do_not_wait_for_the_device(gpusim):
    dev = gpuasc.Device("cuda")
    gm, index = dev.zeros(8, np.int32), dev.array([1, 1, 2])
    dev.atomic("add", gm, index, 1)
    before = gpusim.traffic()
    old = dev.atomic("add", gm, index, 1)
    dev.atomic("max", gm, [0, 1, 2], old, return_old=False)
    dev.store(gm, index, old, "add")
    assert gpusim.traffic() - before == {"launches": 3, "uploads": 1}


def test_device_arrays_do_not_visit_the_host(gpusim, cupy):
    dev = gpuasc.Device("cuda")
    index, value = cupy.asarray(np.arange(2000))[::2], cupy.asarray(np.ones(1000, np.float32))
    before = gpusim.traffic()
    gm = dev.array(cupy.zeros(2000, np.float32))
    dev.atomic("add", gm, index, value)
    shared = cupy.from_dlpack(gm)
    traffic = gpusim.traffic() - before
    assert traffic["uploads"] == 0 and traffic["downloaded_bytes"] == 16  # the range of the index
    assert shared.get().tolist() == [1, 0] * 1000


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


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

    class CuPy:
        device = SimpleNamespace(compute_capability=str(sm), attributes={"MultiProcessorCount": 80})
        cuda = SimpleNamespace(
            Device=lambda number: CuPy.device,
            nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)),
            runtime=SimpleNamespace(
                getDeviceCount=count, getDevice=lambda: 0, getDeviceProperties=lambda number: {"name": b"old"}
            ),
        )

    monkeypatch.setattr("gpuasc.backends.cuda.gpu.import_cupy", CuPy)
    with pytest.raises(gpuasc.BackendUnavailable, match=reason):
        gpuasc.Device("cuda")
