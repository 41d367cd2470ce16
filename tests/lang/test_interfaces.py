"""The vendor's 17 interfaces and the calls around them, from a kernel."""

import itertools

import numpy as np
import pytest

import gpuasc
from tests.support import model
from tests.support.kernels import define
from tests.support.model import raw, typed

SUFFIXES = {"float": "float32", "float16": "float16", "bfloat": "bfloat16", "int8": "int8", "int16": "int16"}
SUFFIXES |= {"int32": "int32", "int": "int32"}


@pytest.mark.parametrize("dtype", [*model.INTS, "float32"])
def test_scalar_atomics(dev, dtype):
    ops = [op for op, its_type in model.SCALAR_PAIRS if its_type == dtype]
    lines = ["i, n = asc_get_block_idx(), asc_get_block_num()"]
    for row, op in enumerate(ops):
        operands = "values[i ^ 1], " * (op == "cas") + "values[i]"
        lines.append(f"old[{row} * n + i] = asc_atomic_{op}(gm + {row} * n + i, {operands})")
    starts, values = zip(*itertools.product(model.edges(dtype), repeat=2), strict=True)
    gm, old = dev.array(typed([starts] * len(ops), dtype)), dev.empty((len(ops), len(starts)), dtype)
    define("gm, old, values", "\n".join(lines))[len(starts)](gm, old, dev.array(typed(values, dtype)))
    assert raw(old) == [list(starts)] * len(ops)
    assert raw(gm) == [
        [model.step(op, dtype, a, values[i], values[i ^ 1]) for i, a in enumerate(starts)] for op in ops
    ]


IN_EACH_MODE = """
if which == {number}:
    tile, size = ub(2000, gm_{suffix}.dtype), count * gm_{suffix}.dtype.itemsize
    asc_copy_gm2ub(tile, values_{suffix}, size)
    asc_set_atomic_min(gm_{suffix}.dtype)
    if me == 0: asc_set_atomic_add_{suffix}()
    if me == 1: asc_set_atomic_max_{suffix}()
    if me == 2: asc_set_atomic_min_{suffix}()
    if me == 3: asc_disable_dma_atomic()
    if me == 4: asc_set_atomic_none()
    if me == 5: asc_init()
    asc_copy_ub2gm(gm_{suffix} + me * (count + 1), tile, size)
"""


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_core_has_its_own_mode(device, suffix):
    dtype = SUFFIXES[suffix]
    starts, values = zip(*itertools.product(model.edges(dtype), repeat=2), strict=True)
    k = define(  # one build for all the suffixes
        "which, count, " + ", ".join(f"gm_{name}, values_{name}" for name in SUFFIXES),
        "me = asc_get_block_idx()"
        + "".join(IN_EACH_MODE.format(number=n, suffix=s) for n, s in enumerate(SUFFIXES)),
    )
    modes = ["add", "max", "min", None, None, None, "min"]
    for saturate in (False, True):
        dev = device(saturate=saturate)
        gm = dev.array(typed([[*starts, 5]] * len(modes), dtype))
        buffers = {name: [dev.zeros(0, its_type)] * 2 for name, its_type in SUFFIXES.items()}
        buffers[suffix] = gm, dev.array(typed(values, dtype))
        k[len(modes)](list(SUFFIXES).index(suffix), len(values), *itertools.chain(*buffers.values()))
        pairs = list(zip(starts, values, strict=True))
        assert raw(gm) == [
            [*(model.step(op, dtype, a, b, None, saturate) for a, b in pairs), 5] for op in modes
        ]


def test_scalar_accesses_neither_read_nor_change_the_mode(dev):
    k = define(
        "gm",
        """
        tile = ub(1, np.int32)
        tile[0] = 3
        asc_set_atomic_max_int32()
        asc_atomic_add(gm, 3)
        asc_store_dev(gm + 1, 3)
        gm[2] = 3
        asc_copy_ub2gm(gm + 3, tile, 4)
        """,
    )
    gm = dev.array([10] * 4, np.int32)
    k[1](gm)
    assert gm.numpy().tolist() == [13, 3, 3, 10]


def test_every_core_starts_with_the_mode_off_and_poison_in_ub(device):
    k = define(
        "gm",
        """
        tile = ub(2, np.float32)
        tile[0] = 1
        asc_copy_ub2gm(gm + asc_get_block_idx() * 2, tile, 8)
        tile[1] = 2
        asc_set_atomic_add_float()
        """,
    )
    gm = device(resident=2).array(np.full((9, 2), 5, np.float32))
    k[9](gm)
    k[9](gm)
    np.testing.assert_array_equal(gm.numpy(), [[1, np.nan]] * 9)


@pytest.mark.parametrize(
    ("arch", "setter", "expected"),
    [
        ("generic", "v1(4, 0)", [0, 4, 4, 0, 11, 1 | 1 << 3, 0]),
        ("dav-2201", "v1(4, 0)", [0, 4, 4, 0, 1, 4, 4]),
        ("dav-3510", "v2(9, 2)", [0, 0x21, 1, 0, 1, 0x21, 0x24]),
    ],
)
def test_the_store_atomic_configuration(device, arch, setter, expected):
    k = define(
        "out",
        f"""
        out[0] = np.int32(asc_get_store_atomic_config().config)
        asc_set_store_atomic_config_{setter}
        config = asc_get_store_atomic_config()
        out[1], out[2], out[3] = config.config, config.atomic_type, config.atomic_op
        tile = ub(1, np.int32)
        tile[0] = 1
        asc_copy_ub2gm_align(out + 4, tile, 4)
        asc_set_atomic_max_float()
        out[5] = asc_get_store_atomic_config().config
        asc_init()
        out[6] = asc_get_store_atomic_config().config
        """,
    )
    out = device(arch=arch).array([10] * 7, np.int32)
    k[1](out)
    assert out.numpy().tolist() == expected


def test_the_modes_type_decides_how_bytes_combine(dev):
    k = define(
        "gm", "t = ub(1, np.int32)\nt[0] = 0x01FF\nasc_set_atomic_add_int8()\nasc_copy_ub2gm(gm, t, 4)"
    )
    gm = dev.array([1], np.int32)
    k[1](gm)
    assert gm.numpy().tolist() == [0x0100]


def test_a_negative_mask_fits_an_unsigned_word(dev):
    gm = dev.array([15], np.uint32)
    define("gm", "asc_atomic_and(gm, ~(1 << 3))")[1](gm)
    assert gm.numpy().tolist() == [7]


def test_syncs_within_a_core(dev):
    k = define(
        "gm",
        """
        for i in range(4):
            asc_sync_notify(PIPE_MTE2, PIPE_V, i % 2)
            asc_sync_notify(PIPE_V, PIPE_MTE2, i % 2)
            asc_lock(PIPE_V, i)
            asc_sync_wait(PIPE_MTE2, PIPE_V, i % 2)
            asc_sync_wait(PIPE_V, PIPE_MTE2, id=i % 2)
            asc_unlock(PIPE_V, i)
        asc_sync(); asc_sync_pipe(PIPE_ALL); asc_sync_mte2(0); asc_sync_mte3(EVENT_ID1); asc_sync_vec()
        asc_dcci_single(gm); asc_dcci_entire_out(); asc_dcci_entire_all(); asc_dcci_entire_atomic()
        asc_sync_data_barrier(DSB_ALL)
        asc_atomic_add(gm, 1)
        """,
    )
    gm = dev.zeros(1, np.int32)
    k[5](gm)
    assert gm.numpy().tolist() == [5]


def test_a_barrier_can_be_used_again_and_again(dev):
    k = define(
        "counts",
        """
        for turn in range(40):
            for _ in range(asc_get_block_idx() % 3):
                asc_atomic_add(counts + 40, 0)
            asc_atomic_add(counts + turn, 1)
            asc_sync_inter_arrive(PIPE_MTE3, 3)
            asc_sync_inter_wait(PIPE_S, 3 + 16)
            assert asc_load_dev(counts + turn) == asc_get_block_num()
        """,
    )
    counts = dev.zeros(41, np.int32)
    k[200](counts)
    assert counts.numpy().tolist() == [200] * 40 + [0]


@pytest.mark.parametrize(
    ("arch", "call", "message"),
    [
        ("dav-2201", "asc_atomic_add(p, 1)", "unsupported on arch dav-2201; it needs generic or dav-3510"),
        ("dav-2201", "asc_load_dev(p)", "unsupported on arch dav-2201"),
        ("dav-2201", "ub(196_353, np.int8)", "dav-2201 has 196,352"),
        ("dav-3510", "asc_set_store_atomic_config_v1(1, 0)", "unsupported on arch dav-3510"),
        ("dav-3510", "asc_store_dev(p, 1)", "integers only"),
    ],
)
def test_a_call_that_the_chip_lacks(arch, call, message):
    with pytest.raises(gpuasc.CompileError, match=f":3: .*{message}"):
        define("p", call)[1](gpuasc.Device("numpy", arch).zeros(1))
