"""dev.store against the model, on every backend."""

import csv
import functools
import itertools

import numpy as np
import pytest

from tests.support import model
from tests.support.model import raw, typed
from tests.support.paths import DATA

MODES = [(op, dtype, False) for op in (None, "add", "max", "min") for dtype in model.DMA_TYPES]
MODES += [(op, "float16", True) for op in (None, "add", "max", "min")]
every_mode = pytest.mark.parametrize(("op", "dtype", "saturate"), MODES)

with (DATA / "half-boundaries.csv").open() as file:
    HALF_BOUNDARIES = list(csv.DictReader(file))


@every_mode
@pytest.mark.parametrize("one_tile", [True, False])
def test_every_pair_of_edge_values(device, op, dtype, saturate, one_tile):
    dev = device(saturate=saturate)
    starts, values = zip(*itertools.product(model.edges(dtype), repeat=2), strict=True)
    gm = dev.array(typed(starts, dtype))
    dev.store(gm, 0 if one_tile else np.arange(len(starts)), typed(values, dtype), op)
    assert raw(gm) == [
        model.step(op, dtype, a, b, None, saturate) for a, b in zip(starts, values, strict=True)
    ]


@functools.cache
def overlapping_cases(op, dtype, saturate):
    """Up to three tiles, short or long, and every value that each element of GM may end with."""

    @functools.cache
    def finals(start, *values):
        return {last for _, last in model.outcomes(op, dtype, start, values, None, saturate)}

    cases = []
    for rng in model.trials(op, dtype, saturate):
        length = rng.choice([rng.randint(1, 20), rng.randint(126, 131)])
        offsets = [rng.randint(0, 17) for _ in range(rng.randint(1, 3))]
        pool = model.pool(rng, dtype, rng.randint(2, 5))
        starts = rng.choices(pool, k=max(offsets) + length + rng.randint(0, 5))
        tiles = [rng.choices(pool, k=length) for _ in offsets]
        legal = [
            finals(
                start, *(tile[at - o] for o, tile in zip(offsets, tiles, strict=True) if o <= at < o + length)
            )
            for at, start in enumerate(starts)
        ]
        cases.append((starts, offsets, tiles, legal))
    return cases


@pytest.mark.parametrize(
    ("op", "dtype", "saturate"), [*MODES, (None, "uint64", False), (None, "uint8", False)]
)
def test_overlapping_tiles_at_any_offset(device, op, dtype, saturate):
    dev = device(saturate=saturate)
    for starts, offsets, tiles, legal in overlapping_cases(op, dtype, saturate):
        gm = dev.array(typed(starts, dtype))
        dev.store(gm, offsets, typed(tiles, dtype), atomic=op)
        wrong = [at for at, final in enumerate(raw(gm)) if final not in legal[at]]
        assert wrong == [], (starts, offsets, tiles)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
@pytest.mark.parametrize("length", [1, 8, 200])
def test_the_vendors_half_table(device, saturate, first, second, length):
    assert len(HALF_BOUNDARIES) == 84
    dev = device(saturate=saturate)
    for op in {row["op"] for row in HALF_BOUNDARIES}:
        rows = [row for row in HALF_BOUNDARIES if row["op"] == op]
        starts, tiles = ([[float(row[operand])] * length for row in rows] for operand in (first, second))
        gm = dev.array(starts, np.float16)
        dev.store(gm, np.arange(len(rows)) * length, tiles, op)
        for row, result in zip(rows, gm.numpy().tolist(), strict=True):
            assert set(map(str, result)) == {row["saturating" if saturate else "ieee"]}, row


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("single", [True, False])
def test_16_bit_sums_round_to_nearest_even(dev, dtype, single):
    a = np.arange(0, 2**16, 5)
    b = (a + np.random.default_rng(0).integers(-4000, 4000, a.size)) % 2**16 ^ (a & 1) << 15
    gm = dev.array(typed(a, dtype))
    dev.store(gm, np.arange(a.size) if single else 0, typed(b, dtype), "add")
    assert raw(gm) == [model.step("add", dtype, x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]


@pytest.mark.parametrize(("dtype", "stall"), [("float16", 2048), ("bfloat16", 256)])
@pytest.mark.parametrize("length", [1, 130])
def test_counting_stalls_where_the_type_runs_out(dev, dtype, stall, length):
    gm = dev.zeros(length, dtype)
    dev.store(gm, 0, np.ones((2100, length), dtype), "add")
    assert gm.numpy().astype(float).tolist() == [stall] * length


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("add", [3000.0] * 300, 65504.0),
        ("add", [np.nan] * 300, 0.0),
        ("max", [-np.inf, -5.0, -0.0] * 100, -0.0),
        ("max", [-np.inf, 0.0, -0.0] * 100, 0.0),
        ("min", [np.inf, -np.inf, 7.0] * 100, -65504.0),
        ("min", [np.nan] * 300, 0.0),
    ],
)
def test_saturation_holds_under_contention(device, op, values, expected):
    dev = device(saturate=True)
    gm = dev.array([-9.0], np.float16)
    dev.store(gm, np.zeros(300, int), values, op)
    assert raw(gm) == raw(np.float16([expected]))


def test_saturation_leaves_other_floats_alone(device):
    dev = device(saturate=True)
    for dtype in ("float32", "bfloat16"):
        gm = dev.array([1], dtype)
        dev.store(gm, 0, np.inf, "add")
        assert float(gm.numpy()[0]) == np.inf


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_neighbours_in_one_word_wrap_without_carry(dev, dtype):
    gm = dev.zeros(6, dtype)
    dev.store(gm, np.tile([1, 2, 4], 1000), np.tile([127, -1, 100], 1000), "add")
    assert gm.numpy().tolist() == np.array([0, 127000, -1000, 0, 100000, 0]).astype(dtype).tolist()


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize(
    ("cores", "length", "reach"), [(1, 300_001, 9), (700, 129, 40), (300, 1024, 10**5), (900, 200, 3)]
)
def test_many_or_long_tiles_add_up(dev, dtype, cores, length, reach):
    rng = np.random.default_rng(1)
    offsets, tiles = rng.integers(0, reach, cores), rng.integers(-9, 9, (cores, length))
    gm, expected = dev.zeros(reach + length, dtype), np.zeros(reach + length, int)
    dev.store(gm, offsets, tiles, "add")
    for offset, tile in zip(offsets, tiles, strict=True):
        expected[offset : offset + length] += tile
    assert np.array_equal(gm, expected)


def test_a_buffer_can_be_added_to_itself(dev):
    gm = dev.array(np.arange(4000, dtype=np.int32).reshape(2, 2000))
    dev.store(gm, [2000, 0], gm, "add")
    assert gm.numpy().tolist() == [list(range(2000, 6000, 2))] * 2
