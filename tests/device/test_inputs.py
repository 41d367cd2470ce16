"""The forms in which data goes in and comes out."""

import numpy as np
import pytest

import gpuasc
from tests.conftest import missing
from tests.support.model import bfloat16, raw

FORMS = {
    "list": lambda a: a.tolist(),
    "tuple": lambda a: tuple(a.tolist()),
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "uint8": lambda a: a.astype(np.uint8),
    "int16": lambda a: a.astype(np.int16),
    "uint32": lambda a: a.astype(np.uint32),
    "uint64": lambda a: a.astype(np.uint64),
    "object": lambda a: a.astype(object),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_any_layout_gives_the_same_answer(dev, form, dtype):
    index, value = np.array([[5, 0, 2], [1, 4, 3]]), np.array([[10, 20, 30], [40, 50, 60]], dtype)
    gm = dev.array(form(np.arange(6, dtype=dtype).reshape(2, 3)), dtype)
    old = dev.atomic("add", gm, form(index), form(value))
    assert old.numpy().tolist() == index.tolist()
    assert gm.numpy().tolist() == [[20, 41, 32], [63, 54, 15]]
    dev.store(gm, form(np.array([3, 0])), form(value))
    assert gm.numpy().tolist() == [[40, 50, 60], [10, 20, 30]]
    long = np.arange(400, dtype=dtype).reshape(2, 200) % 251
    gm = dev.zeros(400, dtype)
    dev.store(gm, form(np.array([0, 200])), form(long), "add")
    assert np.array_equal(gm, long.ravel())


def test_empty_inputs_do_nothing(dev):
    gm = dev.array([1, 2], np.int32)
    old = dev.atomic("add", gm, [], [])
    dev.store(gm, [], np.zeros((0, 5)), "add")
    dev.store(gm, [], [])
    dev.store(gm, [2, 0], np.zeros((2, 0)), "max")
    assert (old.numpy().shape, old.dtype, gm.numpy().tolist()) == ((0,), np.int32, [1, 2])
    assert dev.atomic("add", dev.zeros(0, np.int32), old, 1).size == 0
    assert dev.array(np.zeros((0, 3), np.int8)).numpy().shape == (0, 3)


@pytest.mark.parametrize(
    ("offsets", "tiles", "expected"),
    [
        (1, [1, 2], [0, 1, 2, 0]),
        (1, [[1, 2], [3, 4]], [0, 4, 6, 0]),
        ([0, 3], [5, 6], [5, 0, 0, 6]),
        ([0, 3, 3], 2, [2, 0, 0, 4]),
        ([0], [[[1, 2], [3, 4]]], [1, 2, 3, 4]),
        ([[0], [2]], [[[1, 2]], [[3, 4]]], [1, 2, 3, 4]),
    ],
)
def test_tile_shapes(dev, offsets, tiles, expected):
    gm = dev.zeros(4, np.int16)
    dev.store(gm, offsets, tiles, "add")
    assert gm.numpy().tolist() == expected


def test_large_python_integers_stay_exact(dev):
    numbers = [2**64 - 1, 2**63 + 1, 3, 4.0]
    assert dev.array(numbers, np.uint64).numpy().tolist() == numbers
    assert dev.array([2**70], np.float32).numpy().tolist() == [2.0**70]


def test_a_conversion_to_bfloat16_rounds_once(dev):
    values = [1 + 2**-8 + 2**-40, 1 + 2**-8, -(1 + 3 * 2**-8 - 2**-40), 2**30 + 2**22 + 1]
    assert dev.array(values, bfloat16).numpy().astype(float).tolist() == [
        1 + 2**-7,
        1,
        -1 - 2**-7,
        2**30 + 2**23,
    ]


def test_a_buffer_is_a_copy_both_ways(dev):
    source = np.arange(3)
    gm = dev.array(source)
    twin = dev.array(gm)
    source[0] = gm.numpy()[1] = np.asarray(gm)[2] = 9
    twin.write(7)
    assert (gm.numpy().tolist(), twin.numpy().tolist()) == ([0, 1, 2], [7, 7, 7])
    twin.write([4, 5, 6])
    assert (twin.numpy().tolist(), len(twin), twin.shape, twin.device) == ([4, 5, 6], 3, (3,), dev)


def test_fresh_memory_is_poison(dev):
    for dtype in (np.float16, bfloat16, np.float32, np.float64):
        assert np.isnan(dev.empty(5, dtype).numpy()).all()
    assert dev.empty(3, np.int8).numpy().all()


def test_an_index_buffer_is_checked_again_after_it_changes(dev):
    gm, index = dev.zeros(4, np.int32), dev.zeros(2, np.int32)
    changes = [lambda: index.write(4), lambda: dev.store(index, 0, 4), lambda: dev.atomic("add", index, 0, 4)]
    for change in changes:
        index.write(0)
        dev.atomic("add", gm, index, 1)
        change()
        with pytest.raises(gpuasc.UsageError, match=r"index\[0\] = 4"):
            dev.atomic("add", gm, index, 1)


def test_dlpack_shares_host_memory():
    dev = gpuasc.Device("numpy")
    gm, index = dev.zeros(4, np.int32), dev.zeros(2, np.int32)
    view = np.from_dlpack(index)
    dev.atomic("add", gm, index, 1)
    view[1] = -1
    with pytest.raises(gpuasc.UsageError, match=r"index\[1\] = -1"):
        dev.atomic("add", gm, index, 1)


class Foreign:
    """An array of some other library, known only by DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("dtype", [bfloat16, np.float16, np.uint16, np.int64])
def test_dlpack_keeps_the_type(device, dtype):
    data = np.arange(6).astype(dtype).reshape(2, 3)
    for taker in (device(), gpuasc.Device("numpy")):
        copy = taker.array(Foreign(device().array(data)))
        assert (copy.dtype, raw(copy)) == (dtype, raw(data))


def test_torch_tensors(dev):
    try:
        import torch
    except ImportError:
        missing("torch")
    gm = dev.array(torch.ones(3, 2, dtype=torch.bfloat16, requires_grad=True).T)
    dev.store(gm, torch.tensor([1]), torch.tensor([[2.0, 3.0]]), "add")
    assert gm.numpy().astype(float).tolist() == [[1, 3, 4], [1, 1, 1]]
    if dev.backend != "cuda":
        assert torch.from_dlpack(gm).dtype == torch.bfloat16


@pytest.mark.gpu
def test_torch_tensors_on_the_gpu():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch sees no GPU")
    dev = gpuasc.Device("cuda")
    gm = dev.array(torch.ones(4, dtype=torch.bfloat16, device="cuda"))
    dev.store(
        gm, torch.tensor([1], device="cuda"), torch.ones(1, 2, dtype=torch.bfloat16, device="cuda"), "add"
    )
    shared = torch.from_dlpack(gm)
    assert shared.is_cuda and shared.tolist() == [1, 2, 2, 1]


def test_cupy_arrays(cupy):
    dev = gpuasc.Device("cuda")
    gm = dev.array(cupy.asarray(np.arange(8, dtype=np.int32))[::2])
    shared = cupy.from_dlpack(gm)
    dev.atomic("add", gm, cupy.asarray(np.int16([3, 3, 0])), cupy.asarray(np.int64([1, 2, 3])))
    assert shared.get().tolist() == [3, 2, 4, 9]
    with pytest.raises(gpuasc.UsageError, match=r"value\[0\] = 1099511627776 does not fit int32"):
        dev.atomic("add", gm, 0, cupy.asarray(np.int64([2**40])))
    assert raw(dev.array(cupy.asarray(np.float64([2.0**-149])), np.float32)) == [1]
