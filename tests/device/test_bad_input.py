"""Bad input: a clear error at the user's line, GM unchanged, the device still usable."""

import pickle
import sys

import numpy as np
import pytest

import gpuasc

BAD_CALLS = [
    (lambda d, g: d.atomic("add", g, [0, 4], 1), r"index\[1\] = 4 is out of range.* 0 to 3"),
    (lambda d, g: d.atomic("add", g, [0, -1], 1), r"index\[1\] = -1 is out of range"),
    (lambda d, g: d.atomic("add", g, np.int8([-1]), 1), r"index\[0\] = -1 is out of range"),
    (lambda d, g: d.atomic("add", g, d.array([1, -1]), 1), r"index\[1\] = -1 is out of range"),
    (lambda d, g: d.atomic("add", g, np.uint64([2**63]), 1), "out of range"),
    (lambda d, g: d.atomic("add", g, [0, 2**70], 1), "out of range"),
    (lambda d, g: d.atomic("add", g, 10**5000, 1), "out of range"),
    (lambda d, g: d.atomic("add", g, [0.5], 1), "index must hold integers"),
    (lambda d, g: d.atomic("add", g, np.ones(2), 1), "index must hold integers"),
    (lambda d, g: d.atomic("add", g, [True], 1), "index must hold integers"),
    (lambda d, g: d.atomic("add", g, np.ma.masked_less([1, -1], 0), 1), "masked array"),
    (lambda d, g: d.atomic("mul", g, 0, 1), "no scalar atomic 'mul'; use add, sub"),
    (lambda d, g: d.atomic(["add"], g, 0, 1), "no scalar atomic"),
    (lambda d, g: d.atomic("inc", g, 0, 1), "inc does not exist for int32; use uint32 or uint64"),
    (lambda d, g: d.atomic("add", d.zeros(1, np.float16), 0, 1), "an atomic copy can add float16"),
    (lambda d, g: d.atomic("cas", g, 0, 1), "needs compare"),
    (lambda d, g: d.atomic("add", g, 0, 1, compare=1), 'compare= is for "cas"'),
    (lambda d, g: d.atomic("cas", g, 0, 1, compare=2**31), "compare = 2147483648 does not fit int32"),
    (lambda d, g: d.atomic("add", g, [0, 1], [1, 2**31]), r"value\[1\] = 2147483648 does not fit int32"),
    (lambda d, g: d.atomic("add", g, 0, 1.5), "value = 1.5 does not fit int32, which holds whole numbers"),
    (lambda d, g: d.atomic("add", g, 0, np.float32([2**31])), "does not fit int32"),
    (lambda d, g: d.atomic("add", g, 0, [np.nan]), "does not fit int32"),
    (lambda d, g: d.atomic("add", g, 0, np.inf), "does not fit int32"),
    (lambda d, g: d.atomic("add", d.zeros(1, np.uint64), 0, -1), "-1 does not fit uint64"),
    (lambda d, g: d.atomic("add", d.zeros(1, np.uint64), 0, 2**64), "does not fit uint64"),
    (lambda d, g: d.atomic("add", d.zeros(1, np.int64), 0, np.float64(2**63)), "does not fit int64"),
    (lambda d, g: d.atomic("add", d.zeros(1), 0, 1e39), "does not fit float32"),
    (lambda d, g: d.atomic("add", d.zeros(1), 0, 10**400), "does not fit float32"),
    (lambda d, g: d.store(d.zeros(1, np.float16), 0, 70000), "finite values up to 65504"),
    (lambda d, g: d.atomic("add", g, 0, "1"), "must hold real numbers"),
    (lambda d, g: d.atomic("add", g, 0, None), "must hold real numbers"),
    (lambda d, g: d.atomic("add", g, 0, 1j), "must hold real numbers"),
    (
        lambda d, g: d.atomic("add", g, [0, 1, 2], [1, 2]),
        r"index has shape \(3,\) but value has shape \(2,\)",
    ),
    (lambda d, g: d.atomic("add", np.zeros(4, np.int32), 0, 1), r"not ndarray; make one with dev.array"),
    (lambda d, g: gpuasc.Device(d.backend).atomic("add", g, 0, 1), "buffer of another device"),
    (
        lambda d, g: d.atomic("add", g, gpuasc.Device("numpy").array([0]), 1),
        "index is a buffer of another device",
    ),
    (lambda d, g: d.atomic("add", g, np.broadcast_to(0, 2**31), 1), "2,147,483,648 cores are more than"),
    (lambda d, g: d.store(g, [0, 3], [[1, 2], [3, 4]]), r"offsets\[1\] = 3 .* a tile of 2 can be at 0 to 2"),
    (lambda d, g: d.store(g, -1, [1]), "offsets = -1 is out of range"),
    (lambda d, g: d.store(g, 0, [1] * 5), "a tile of 5 does not fit"),
    (lambda d, g: d.store(g, [0, 1], [[1, 2]]), r"one tile per offset, with shape \(2, length\)"),
    (lambda d, g: d.store(g, [0, 1], [[1, 2], [3]]), "rows differ in length"),
    (lambda d, g: d.store(g, 0, [1], "xor"), "no atomic copy 'xor'; use add, max or min"),
    (lambda d, g: d.store(d.zeros(1, np.uint32), 0, [1], "add"), "do not exist for uint32; use float32"),
    (lambda d, g: g.write([1, 2]), "data has 2 elements but the buffer has 4"),
    (lambda d, g: d.zeros(2**42, np.int32), "17,592,186,044,416 bytes do not fit"),
    (lambda d, g: d.empty((2**60, 2**60)), "do not fit"),
    (lambda d, g: d.zeros((0, 2**70)), "can be at most"),
    (lambda d, g: g[0], r"use buffer.numpy"),
    (lambda d, g: d.array(np.broadcast_to(0, 2**42)), "do not fit"),
    (lambda d, g: d.zeros(-1), "integer of at least 0, not -1"),
    (lambda d, g: d.zeros(2.0), "integer of at least 0"),
    (lambda d, g: d.zeros(1, np.complex64), "GM cannot hold complex64; use int8"),
    (lambda d, g: d.zeros(1, "nonsense"), "GM cannot hold 'nonsense'"),
]


@pytest.mark.parametrize(("call", "message"), BAD_CALLS)
def test_a_bad_call(dev, call, message):
    gm = dev.array([1, 2, 3, 4], np.int32)
    with pytest.raises(gpuasc.UsageError, match=message) as caught:
        call(dev, gm)
    assert str(caught.value).startswith(f"{__file__}:{call.__code__.co_firstlineno}: ")
    assert dev.atomic("add", gm, [0, 1, 2, 3], 1).numpy().tolist() == [1, 2, 3, 4]


def test_named_chips_refuse_what_they_lack(device):
    dev = device(arch="dav-2201")
    gm = dev.zeros(1, np.int32)
    with pytest.raises(gpuasc.UsageError, match=r"dav-2201 has no scalar atomics.*dav-3510"):
        dev.atomic("add", gm, 0, 1)
    with pytest.raises(gpuasc.UsageError, match=r"65,536 cores are more than the 65,535.*generic"):
        dev.store(gm, np.zeros(65536, int), 1, "add")
    dev.store(gm, np.zeros(65535, int), 1, "add")
    assert gm.numpy().tolist() == [65535]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "tpu"}, "unknown backend 'tpu'; use auto, cuda"),
        ({"arch": "910"}, "unknown arch '910'; use generic, dav-2201 or dav-3510"),
        ({"seed": -1}, "seed must be an integer"),
        ({"saturate": "no"}, "saturate must be True or False"),
    ],
)
def test_bad_device_options(options, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        gpuasc.Device(**options)


def test_only_auto_falls_back(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert gpuasc.Device().backend == "numpy"
    with pytest.raises(gpuasc.BackendUnavailable, match=r"CuPy cannot be imported.*cuda13"):
        gpuasc.Device("cuda")
    monkeypatch.setenv("GPUASC_BACKEND", "cuda")
    assert gpuasc.Device("numpy").backend == "numpy"
    with pytest.raises(gpuasc.BackendUnavailable):
        gpuasc.Device()
    monkeypatch.setenv("GPUASC_BACKEND", "gpu")
    with pytest.raises(gpuasc.UsageError, match="'gpu' in GPUASC_BACKEND"):
        gpuasc.Device()


def test_errors_cross_process_boundaries():
    for error in (gpuasc.UsageError("no"), gpuasc.KernelFault("no", rule="timeout", core=3)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
