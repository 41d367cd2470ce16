"""Tensors written as text, and results compared with a reference."""

import numpy as np
import pytest

import gpuasc
from gpuasc.sweeps.recipes import Recipe
from gpuasc.sweeps.reference import Reference


def made(text, name="x", seed=0):
    return Recipe.parse(text, {"n": 1000, "m": 3}).make(name, seed)


@pytest.mark.parametrize(
    ("text", "shape", "values"),
    [
        ("int32[n]:0..m", (1000,), {0, 1, 2}),
        (" int8 [ 2*n, (m+7)//8 ] : -2 .. 0", (2000, 1), {-2, -1}),
        ("uint8[n]:254..256", (1000,), {254, 255}),
        ("int64[n]", (1000,), {0, 1}),
        ("bool[n]", (1000,), {False, True}),
        ("float16[]:m/2", (), {1.5}),
        ("bfloat16[n]:256..260", (1000,), {256, 258}),
        ("int32[0]:0..0", (0,), set()),
    ],
)
def test_shapes_and_values(text, shape, values):
    array = made(text)
    assert array.dtype.name == text.partition("[")[0].strip()
    assert array.shape == shape and set(array.ravel().tolist()) == values


def test_values_follow_the_name_and_the_seed():
    x = made("float32[n]")
    assert -1 <= x.min() < -0.9 and 0.9 < x.max() < 1 and (x == made("float32[n]")).all()
    assert (x != made("float32[n]", name="y")).any() and (x != made("float32[n]", seed=1)).any()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("float32", "DTYPE"),
        ("float[n]", "no type float; use"),
        ("half[n]", "no type half; use float16\n"),
        ("DT_FLOAT[n]", "use float32\n"),
        ("int32_t[n]", "use int32\n"),
        ("complex[n]", "use int8, uint8"),
        ("input_x.bin", "numpy.save"),
        ("float32[k]", "--size k="),
        ("float32[m-n]", r"shape is \[-997\] at n=1000, m=3"),
        ("float32[n/2]", "integers from 0 up, so divide with //"),
        ("float32[n//0]", "fails at"),
        ("float32[n**n]", "not arithmetic"),
        ("float32[print(1)]", "not arithmetic"),
        ("float32[n,n,n,n]", "limit of 1 GiB"),
        ("int8[n]:0..n", "int8 cannot hold 0..1000"),
        ("int32[n]:0.5", "cannot hold"),
        ("float16[n]:1e9", "cannot hold"),
        ("int32[n]:m..m", "empty"),
    ],
)
def test_a_bad_text_is_refused(text, cause):
    with pytest.raises(gpuasc.UsageError, match=cause):
        made(text)


def difference(got, function, rtol=None, atol=None):
    finding = Reference(function, rtol, atol).judge({"n": 2, "x": got}, {"y": got, "z": got})
    return finding and finding.message


def test_a_difference_names_its_first_element():
    got = np.array([[1, np.nan], [3, 4]], np.float32)
    assert difference(got, lambda x: (x * 1.00001, None)) is None
    assert difference(got, lambda x: {"z": x * 1.01}, rtol=0.02) is None
    message = "z[0, 1] is nan, and the reference gives 2; wrong in 2 of 4 elements"
    assert difference(got, lambda x, n: (x, [[1, n], [3, 5]])) == message
    assert "shape [2, 2]" in difference(got, lambda x: {"y": x[0]})
    assert difference(np.array([2**60]), lambda x: {"y": x + 1})


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda w: 0, "asks for w; its parameters can be n or x"),
        (lambda x: x, "1 result for the outputs y, z"),
        (lambda x: {"w": x}, "no output"),
        (lambda: (None, None), "nothing to compare"),
    ],
)
def test_a_reference_that_compares_nothing_is_refused(function, cause):
    with pytest.raises(gpuasc.UsageError, match=cause):
        difference(np.ones(2), function)
