"""The atomics on bit patterns, in exact Python arithmetic. Shares nothing with gpuasc."""

import functools
import itertools
import math
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

FLOATS = {"float32": (8, 23), "float16": (5, 10), "bfloat16": (8, 7)}  # exponent and fraction bits
INTS = ["int32", "uint32", "int64", "uint64"]
SCALAR_PAIRS = [
    *itertools.product(["add", "sub", "min", "max", "exch", "cas"], [*INTS, "float32"]),
    *itertools.product(["and", "or", "xor"], INTS),
    *itertools.product(["inc", "dec"], ["uint32", "uint64"]),
]
DMA_TYPES = ["float32", "float16", "bfloat16", "int8", "int16", "int32"]
bfloat16 = ml_dtypes.bfloat16


@functools.cache
def width(dtype):
    return 8 * np.dtype(dtype).itemsize


def typed(patterns, dtype):
    return np.array(patterns, f"uint{width(dtype)}").view(dtype)


def raw(array):
    array = np.asarray(array)
    return array.view(f"u{array.itemsize}").tolist()


def decode(pattern, dtype):
    negative = pattern >> (width(dtype) - 1)
    if dtype not in FLOATS:
        return pattern - (1 << width(dtype)) if negative and dtype[0] == "i" else pattern
    exponent_bits, fraction_bits = FLOATS[dtype]
    exponent, fraction = divmod(pattern & ~(1 << (width(dtype) - 1)), 1 << fraction_bits)
    if exponent == (1 << exponent_bits) - 1:
        size = math.nan if fraction else math.inf
    else:
        scale = max(exponent, 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits
        size = math.ldexp(fraction + (bool(exponent) << fraction_bits), scale)
    return -size if negative else size


def encode(number, dtype):
    """The nearest float to a Fraction or a Python float, ties to even."""
    exponent_bits, fraction_bits = FLOATS[dtype]
    top, infinity = 1 << (width(dtype) - 1), ((1 << exponent_bits) - 1) << fraction_bits
    if number != number:
        return top - 1
    sign = top if math.copysign(1, number) < 0 else 0
    if number == 0 or math.isinf(number):
        return sign | (infinity if number else 0)
    lowest = 2 - (1 << (exponent_bits - 1))
    exponent = max(lowest, math.frexp(number)[1] - 1)
    digits = round(abs(Fraction(number)) / Fraction(2) ** (exponent - fraction_bits))
    return sign | min(infinity, ((exponent - lowest) << fraction_bits) + digits)


@functools.cache
def step(op, dtype, old, value, compare=None, saturate=False):
    if op in ("exch", None):
        return value
    if op == "cas":
        return value if old == compare else old
    a, b = decode(old, dtype), decode(value, dtype)
    if dtype not in FLOATS:
        results = {"add": a + b, "sub": a - b, "min": min(a, b), "max": max(a, b), "and": a & b, "or": a | b}
        results |= {"xor": a ^ b, "inc": 0 if a >= b else a + 1, "dec": b if a == 0 or a > b else a - 1}
        return results[op] % (1 << width(dtype))
    if op in ("add", "sub"):
        b = b if op == "add" else -b
        new = encode(Fraction(a) + Fraction(b) if math.isfinite(a + b) and a + b else a + b, dtype)
    elif a != a or b != b:
        new = encode(math.nan, dtype)
    else:
        new = encode({"min": min, "max": max}[op](a, b, key=lambda x: (x, math.copysign(1, x))), dtype)
    if saturate and dtype == "float16":
        return {0x7FFF: 0, 0x7C00: 0x7BFF, 0xFC00: 0xFBFF}.get(new, new)
    return new


def outcomes(op, dtype, start, values, compares=None, saturate=False):
    """Every (old values, final value) that some order of these lanes gives on one element."""
    found = set()
    for order in itertools.permutations(range(len(values))):
        state, olds = start, [None] * len(values)
        for lane in order:
            olds[lane] = state
            state = step(op, dtype, state, values[lane], compares and compares[lane], saturate)
        found.add((tuple(olds), state))
    return found


@functools.cache
def edges(dtype):
    """Bit patterns at which implementations go wrong."""
    top = 1 << (width(dtype) - 1)
    sizes = [0, 1, 2, 3, top - 2, top - 1]
    if dtype in FLOATS:
        unit, infinity = 1 << FLOATS[dtype][1], encode(math.inf, dtype)
        sizes += [unit - 1, unit, unit + 1, infinity - 1, infinity, infinity + 1, encode(1.0, dtype)]
        sizes += [encode(2.0**power, dtype) + ulps for power in (-103, -102, -101) for ulps in (0, 1)]
    return sorted({size | sign for size in sizes for sign in (0, top)})


def patterns(dtype):
    return st.sampled_from(edges(dtype)) | st.integers(0, 2 ** width(dtype) - 1)


def trials(*case, count=40):
    """A seeded source of random numbers for each trial of a case."""
    return [random.Random(repr((*case, number))) for number in range(count)]


def pool(rng, dtype, count):
    """Bit patterns: half of them edges, and the others of any magnitude."""
    sizes = [width(dtype), rng.randint(1, width(dtype))]
    return [
        rng.choice(edges(dtype)) if rng.random() < 0.5 else rng.getrandbits(rng.choice(sizes))
        for _ in range(count)
    ]
