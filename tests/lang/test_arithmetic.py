"""The typing rules, against Python's integers and the exact float model."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from tests.support import model
from tests.support.kernels import define
from tests.support.model import raw, typed

SKIPPED_TARGETS = ["threads"]
INTEGERS = [f"{sign}int{size}" for size in (8, 16, 32, 64) for sign in ("", "u")]


def table(dev, expressions, out_type, among=(), **columns):
    """Core i evaluates each expression on row i of the columns. Returns bit patterns.

    Each build takes time, so one kernel serves all of `among`: the types of the output and the columns in each case.
    """
    rows = len(next(iter(columns.values())))
    out = dev.zeros((rows, len(expressions)), out_type)
    given = [out, *map(dev.array, columns.values())]
    cases = list(among) or [tuple(str(buffer.dtype) for buffer in given)]
    chosen = cases.index(tuple(str(buffer.dtype) for buffer in given))
    lines, parameters, buffers = ["i = asc_get_block_idx()"], [], []
    for number, case in enumerate(cases):
        lines += [f"if which == {number}:", *(f"    {name} = {name}{number}[i]" for name in columns)]
        lines += [
            f"    out{number}[i * {len(expressions)} + {n}] = {text}" for n, text in enumerate(expressions)
        ]
        parameters += [f"{name}{number}" for name in ("out", *columns)]
        buffers += given if number == chosen else [dev.zeros(0, dtype) for dtype in case]
    define(", ".join(["which", *parameters]), "\n".join(lines))[rows](chosen, *buffers)
    return raw(out)


def wrapped(number, dtype):
    return model.decode(number % 2 ** model.width(dtype), dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_at_their_own_width(dev, dtype):
    size = model.width(dtype)
    operations = {
        "a + b": operator.add, "a - b": operator.sub, "a * b": operator.mul, "a & b": operator.and_,
        "a | b": operator.or_, "a ^ b": operator.xor, "min(a, b)": min, "max(a, b)": max, "a < b": operator.lt,
        "a // b if b else 0": lambda a, b: b and a // b, "a % b if b else 0": lambda a, b: b and a % b,
        "a << b": lambda a, b: a << b if 0 <= b < size else 0, "-a": lambda a, b: -a, "~a": lambda a, b: ~a,
        "a >> b": lambda a, b: a >> (b if 0 <= b < size else size), "abs(a)": lambda a, b: abs(a),
        "a * 3 + 1": lambda a, b: a * 3 + 1,
        "a + 1 > a": lambda a, b: wrapped(a + 1, dtype) > a,
    }  # fmt: skip
    pairs = list(itertools.product([*model.edges(dtype), 7, size - 1, size, 2**size - 7], repeat=2))
    a, b = (typed(column, dtype) for column in zip(*pairs, strict=True))
    numbers = zip(a.tolist(), b.tolist(), strict=True)
    expected = [[wrapped(f(x, y), dtype) % 2**64 for f in operations.values()] for x, y in numbers]
    assert table(dev, operations, np.int64, [("int64", t, t) for t in INTEGERS], a=a, b=b) == expected


MIXED = [
    ("int8", "uint8", "int16"),
    ("int32", "uint32", "int64"),
    ("uint16", "int32", "int32"),
    ("int64", "uint64", "uint64"),
]


@pytest.mark.parametrize(("left", "right", "sum_type"), MIXED)
def test_mixed_integers_promote_and_compare_by_value(dev, left, right, sum_type):
    expressions = ["a + b", "a < b", "b <= a", "a == b", "b != a", "b > -1", "a < 2**63", "b == 2**64 - 1"]
    pairs = list(itertools.product(model.edges(left), model.edges(right)))
    a, b = typed([x for x, _ in pairs], left), typed([y for _, y in pairs], right)
    rows = [
        [eval(text, {"a": x, "b": y}) for text in expressions]
        for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    among = [("int64", *case[:2]) for case in MIXED]
    assert table(dev, expressions, np.int64, among, a=a, b=b) == [
        [wrapped(x, sum_type) % 2**64 for x in row] for row in rows
    ]


@pytest.mark.parametrize("dtype", model.FLOATS)
def test_floats_round_to_their_own_type(dev, dtype):
    def rounded(operation, x, y):
        with np.errstate(all="ignore"):
            near = float(operation(np.float64(x), np.float64(y)))
        return model.encode(
            operation(Fraction(x), Fraction(y)) if near and math.isfinite(near) else near, dtype
        )

    values = [*model.edges(dtype), model.encode(0.1, dtype), model.encode(-3.0, dtype)]
    pairs, sign = list(itertools.product(values, repeat=2)), 1 << model.width(dtype) - 1
    expected = []
    for p, q in pairs:
        x, y = model.decode(p, dtype), model.decode(q, dtype)
        row = [model.step(op, dtype, p, q) for op in ("add", "sub", "min", "max")]
        row += [rounded(operator.mul, x, y), rounded(operator.truediv, x, y), p ^ sign, p & ~sign]
        expected.append([*row, *(model.encode(float(test), dtype) for test in (x < y, x == y, x != y))])
    expressions = [
        "a + b",
        "a - b",
        "min(a, b)",
        "max(a, b)",
        "a * b",
        "a / b",
        "-a",
        "abs(a)",
        "a < b",
        "a == b",
        "a != b",
    ]
    a, b = (typed(column, dtype) for column in zip(*pairs, strict=True))
    assert table(dev, expressions, dtype, [(t, t, t) for t in model.FLOATS], a=a, b=b) == expected


def test_a_float_becomes_an_integer_by_truncating_and_saturating(dev):
    floats = np.float32(
        [0.9, -0.9, -1.5, 127.5, 300, -300, 2**31, -(2**31), 2**63, 2**64, np.inf, -np.inf, np.nan]
    )

    def expected(x, dtype):
        return 0 if x != x else int(min(max(x, np.iinfo(dtype).min), np.iinfo(dtype).max)) % 2**64

    result = table(dev, [f"np.{dtype}(a)" for dtype in INTEGERS], np.int64, a=floats)
    assert result == [[expected(x, dtype) for dtype in INTEGERS] for x in floats.tolist()]


def test_narrowing_a_float_rounds_to_nearest_even(dev):
    rng = np.random.default_rng(0)
    patterns = [
        *model.edges("float32"),
        *(rng.integers(0x330, 0x480, 3000) << 20 | rng.integers(0, 256, 3000) << 12).tolist(),
    ]
    result = table(
        dev,
        ["np.float16(a).view(np.uint16)", "bfloat16(a).view(np.uint16)"],
        np.uint16,
        a=typed(patterns, "float32"),
    )
    assert result == [
        [model.encode(model.decode(p, "float32"), t) for t in ("float16", "bfloat16")] for p in patterns
    ]


def test_a_wide_integer_is_not_squeezed_into_a_half(dev):
    expressions = ["a / b", "a * np.int8(2)", "min(1.0, np.nan)"]
    expected = [np.float32(60000) / np.float32(70000), np.inf, np.nan]
    result = table(dev, expressions, np.float32, a=np.float16([60000]), b=np.int64([70000]))
    np.testing.assert_array_equal(typed(result[0], "float32"), np.float32(expected))


def test_literals_follow_the_typed_operand_if_they_fit(dev):
    cases = {
        "a + 200": 44, "a + 256": 356, "a + -1": 99, "1 << a // 2": 2**50, "np.uint8(-1)": 255, "np.int8(1e9)": 127,
        "(a > 0) + (a > 0)": 2, "int(a / 8 * 2)": 25, "-7 // 2": -4, "np.int64(-2**63)": -(2**63),
    }  # fmt: skip
    assert table(dev, cases, np.int64, a=np.uint8([100])) == [[value % 2**64 for value in cases.values()]]
