"""The engines' typed loops against the lane interpreter, bit for bit, on seeded random instructions.

Each core runs one instruction on a copy of a slice of values, and returns all of its UB. The reference is always the
interpreter on the host. test_vector_calls.py holds the results themselves to NumPy.
"""

import functools
import itertools
import os
import random
import re

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.ops import ELEMENT_TYPES
from gpuasc.toolchain import runtime
from tests.support.model import bfloat16

pytestmark = pytest.mark.usefixtures("compiler")
SKIPPED_TARGETS = ["numpy", "threads"]
TRIALS = int(os.environ.get("GPUASC_TEST_FUZZ", "1"))

ARENA, POOL = 24 << 10, 48 << 10  # bytes
TYPES = {
    "float": np.float32, "half": np.float16, "bfloat16_t": bfloat16, "int8_t": np.int8, "uint8_t": np.uint8,
    "int16_t": np.int16, "uint16_t": np.uint16, "int32_t": np.int32, "uint32_t": np.uint32, "int64_t": np.int64,
    "uint64_t": np.uint64,
}  # fmt: skip
SIZES = {name: np.dtype(dtype).itemsize for name, dtype in TYPES.items()}
REALS, WHOLES = list(TYPES)[:3], list(TYPES)[3:]
CODES = {cpp: code or 0x21 for cpp, code in ELEMENT_TYPES.values()}  # as in gpuasc::Element
BITS = [name for name in WHOLES if name.startswith("u")]
# Read from the runtime, so that a new operation is tested as soon as it has a name.
OPS = re.findall(
    r"(\w+),", re.search(r"class Operation.*?}", runtime.source("core/vector/number.h"), re.S)[0]
)
MOVES = "copy", "select", "bit_and", "bit_or", "bit_xor", "bit_not"
SCALAR, CONTIGUOUS, STRIDED, SINGLE = range(4)


def instructions():
    """Each operation with the types of its result and its source. "less" stands for every comparison."""
    yield from (("less", "uint8_t", name) for name in TYPES)
    yield from (("convert", *pair) for pair in itertools.product(TYPES, TYPES))
    yield "mul_add", "float", "half"
    for op in OPS[OPS.index("copy") :]:
        names = BITS if op in MOVES else WHOLES if "shift" in op else TYPES
        if op != "convert":
            yield from ((op, name, name) for name in (REALS if OPS.index(op) >= OPS.index("sqrt") else names))


INSTRUCTIONS = list(instructions())
REDUCTIONS = list(itertools.product(("add", "max", "min"), TYPES))
KINDS = INSTRUCTIONS + REDUCTIONS
# A GPU builds each by itself, which takes time. Its loops are one template, so a few of each shape do.
ON_A_GPU = (
    [
        ("less", "uint8_t", "float"), ("select", "uint16_t", "uint16_t"), ("copy", "uint8_t", "uint8_t"),
        ("max", "half", "half"), ("mul_add", "float", "half"), ("index", "int64_t", "int64_t"),
        ("convert", "half", "float"), ("convert", "float", "int64_t"),
    ],
    [("add", "float"), ("max", "half")],
)  # fmt: skip

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
using gpuasc::Operation;
struct Place { int64_t form, type, block_stride, repeat_stride, at, raw; };
struct Case {
    int64_t kind, op, width, count, repeats, low, high, saturate, mode, output, dst_stride, values;
    Place x[4];
};

__aicore__ inline gpuasc::Operand operand(const Place& p, gpuasc::Span ub) {
    ub.at = p.at;
    return {gpuasc::Operand::Form(p.form), {uint8_t(p.type)}, uint16_t(p.block_stride), uint16_t(p.repeat_stride), ub,
            uint64_t(p.raw)};
}

__global__ __vector__ void run(__gm__ int64_t* cases, GM_ADDR values, GM_ADDR out, bool reduces, bool typed) {
    Case c;
    for (int i = 0; i < sizeof c / 8; ++i) ((int64_t*)&c)[i] = cases[GetBlockIdx() * (sizeof c / 8) + i];
    LocalTensor<uint8_t> ub(TPosition::VECCALC, 0, ARENA);
    GlobalTensor<uint8_t> from, to;
    from.SetGlobalBuffer(values + c.values), to.SetGlobalBuffer(out + GetBlockIdx() * ARENA);
    DataCopy(ub, from, ARENA);
    asc_set_ctrl(uint64_t(!c.saturate) << 48);
    const gpuasc::Site site = gpuasc::here();
    const gpuasc::Lanes lanes = {c.count, c.repeats, {uint64_t(c.low), uint64_t(c.high)}, int(c.width)};
    gpuasc::Instruction in = {Operation(c.op), operand(c.x[0], ub.span), {}, gpuasc::Rounding(c.mode)};
    for (int i = 0; i < 3; ++i) in.src[i] = operand(c.x[i + 1], ub.span);
    const gpuasc::Reduction r = {in.op, gpuasc::Reduction::Group(c.mode), gpuasc::Reduction::Output(c.output),
                                 in.dst.span, c.dst_stride, in.src[0]};
    %s
    ub.ReinterpretCast<uint64_t>().SetValue(ARENA / 8 - 1, GetAccVal<uint64_t>());
    DataCopy(to, ub, ARENA);
}
"""
ON_THE_HOST = """
    if (reduces) typed ? gpuasc::reduce(r, lanes, site) : gpuasc::interpret(r, lanes, site);
    else typed ? gpuasc::execute(in, lanes, site) : gpuasc::interpret(in, lanes, site);
"""


@pytest.fixture(scope="module")
def kernel_for(tmp_path_factory):
    @functools.cache
    def build(backend):
        calls = [
            f"if (c.kind == {KINDS.index((op, *types))}) "
            f"gpuasc::{name}<Operation::{op}, {', '.join(types)}>({given}, lanes, site);"
            for name, given, kinds in zip(("execute", "reduce"), ("in", "r"), ON_A_GPU, strict=True)
            for op, *types in kinds
        ]
        path = tmp_path_factory.mktemp("loops") / "loops.cpp"
        path.write_text(KERNEL % ("\n".join(calls) if backend == "cuda" else ON_THE_HOST))
        return gpuasc.load(path, {"ARENA": ARENA}).run

    return build


def values_of(name, rng):
    """Stretches of random bits, of modest numbers that tie and repeat, and of those mixed with special ones."""
    dtype, count = np.dtype(TYPES[name]), POOL // SIZES[name]
    raw = rng.integers(0, 256, POOL, np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        if name in REALS:
            edges = 2.0 ** np.array([-149, -126, -25, -24, -14, -13, 0, 7, 8, 15, 16, 23, 24, 31, 32, 63, 64])
            special = np.array([0, np.inf, np.nan, 0.5, 1.5, 2.5, 65504, 65519, 65520, 88.7, 200, *edges])
            special = np.concatenate([special, -special]).astype(dtype)
            modest = (rng.integers(-4096, 4096, count) / 2.0 ** rng.integers(0, 14, count)).astype(dtype)
        else:
            edges = [
                2**bit + step
                for bit in (0, 3, 4, 5, 6, 7, 8, 15, 16, 24, 25, 31, 32, 63)
                for step in (-1, 0, 1)
            ]
            special = np.array([sign * edge % 2**64 for edge in edges for sign in (1, -1)], np.uint64).astype(
                dtype
            )
            modest = rng.integers(-70, 70, count).astype(dtype)
    style, mixed = np.arange(count) * SIZES[name] // 3072 % 4, rng.random(count) < 0.5
    pool = np.where(style == 0, raw, np.where((style == 1) & mixed, rng.choice(special, count), modest))
    return pool.astype(dtype).view(np.uint8)


@functools.cache
def pools():
    rng = np.random.default_rng(0)
    return np.concatenate([values_of(name, rng) for name in TYPES])


def random_lanes(rng, width, most_repeats):
    """The count, the repeats and the mask's two words."""
    repeats = rng.choice([1, 2, 3, rng.randint(1, most_repeats)])
    if rng.random() < 0.5:
        return repeats * width - rng.choice([0, rng.randrange(width)]), 0, 0, 0
    mask = rng.choice(
        [2**128 - 1, 2 ** rng.randint(1, width) - 1, rng.getrandbits(128), 1 << rng.randrange(width)]
    )
    return -1, repeats, mask % 2**64, mask >> 64


def random_place(rng, lanes, name, width, home):
    """Mostly at home, in a quarter of UB of its own; at times on top of the destination, or overlapping it."""
    at = rng.choice([home, home, home, 0, 32 * rng.randrange(12)])
    if lanes[0] >= 0 and rng.random() < 0.8:
        return [CONTIGUOUS, CODES[name], 0, 0, at, 0]
    strides = (1, width * SIZES[name] // 32) if rng.random() < 0.5 else (rng.randint(0, 3), rng.randint(0, 9))
    return [STRIDED, CODES[name], *strides, at, 0]


def lanes_of(*names):
    return 256 // max(2, *(SIZES[name] for name in names))


def random_values(rng, name):
    return list(TYPES).index(name) * POOL + 32 * rng.randrange((POOL - ARENA) // 32)


def random_instruction(rng, op, to, source):
    width, values = lanes_of(to, source), random_values(rng, source)
    lanes = random_lanes(rng, width, 18)
    x = [random_place(rng, lanes, to, width, 0), *([SCALAR] + [0] * 5 for _ in range(3))]

    def scalar():
        at = values + SIZES[source] * rng.randrange(ARENA // 8)
        return [SCALAR, CODES[source], 0, 0, 0, int.from_bytes(pools()[at : at + SIZES[source]], "little")]

    for i in range(1, 2 if op == "convert" else 3):
        single = [
            SINGLE,
            CODES[source],
            0,
            0,
            rng.choice([0, i * ARENA // 4]) + SIZES[source] * rng.randrange(99),
            0,
        ]
        place = random_place(rng, lanes, source, width, i * ARENA // 4)
        x[i] = place if op == "convert" else rng.choice([place, place, place, place, scalar(), single])
    if op == "index":
        x[1:] = scalar(), x[3], scalar()
    elif op == "div" and source in WHOLES:  # zero would fault
        x[2] = [SCALAR, CODES[source], 0, 0, 0, rng.choice([3, 2 ** (8 * SIZES[source]) - 1])]
    elif op == "mul_add":
        x[3] = rng.choice([x[0], random_place(rng, lanes, to, width, 3 * ARENA // 4)])
    elif op == "select":
        x[3] = [rng.choice([CONTIGUOUS, STRIDED]), 0, 0, 0, rng.choice([0, 3 * ARENA // 4]), 0]
    elif op == "less":
        x[0] = [CONTIGUOUS, 0, 0, 0, 0, 0]
    elif (op, to, source) == ("convert", "half", "int32_t"):  # the scale of SetDeqScale
        x[2] = [SCALAR, CODES[to], 0, 0, 0, rng.getrandbits(16)]
    number = rng.randrange(6) if op == "less" else OPS.index(op)
    head = (
        KINDS.index((op, to, source)),
        number,
        width,
        *lanes,
        rng.random() < 0.3,
        rng.randrange(7),
        0,
        0,
        values,
    )
    return [*head, *itertools.chain(*x)]


def random_reduction(rng, op, name):
    width, group = lanes_of(name), rng.randrange(5 if op == "add" else 4)
    lanes = random_lanes(rng, width, 40 if group >= 2 else 18)
    src = random_place(rng, lanes, name, width, ARENA // 2)
    if group >= 3 and rng.random() < 0.1:  # more repeats than any engine takes at once
        lanes, src = (
            (-1, 300, *lanes[2:]) if lanes[0] < 0 else (300 * width - 5, 0, 0, 0),
            [STRIDED, CODES[name], 1, 1, 0, 0],
        )
    output = rng.randrange(4) if op != "add" and group >= 2 else 2
    head = KINDS.index((op, name)), OPS.index(op), width, *lanes, rng.random() < 0.2, group, output
    return [*head, rng.choice([1, 1, 0, 2]), random_values(rng, name), *[0] * 6, *src, *[0] * 12]


def results(dev, kernel, cases, reduces, typed):
    table, out = (
        (np.array(cases, object) % 2**64).astype(np.uint64).view(np.int64),
        dev.zeros(len(cases) * ARENA, np.uint8),
    )
    kernel[len(cases)](dev.array(table), dev.array(pools()), out, reduces, typed)
    return out.numpy().reshape(len(cases), ARENA)


@pytest.mark.parametrize("make", [random_instruction, random_reduction])
def test_typed_loops_give_the_interpreters_bits(dev, kernel_for, make):
    reduces, host, rng = make is random_reduction, gpuasc.Device("native"), random.Random(0)
    if dev.backend == "cuda":
        kinds = ON_A_GPU[reduces] * (40 if reduces else 12)
    else:
        kinds = REDUCTIONS * 100 if reduces else INSTRUCTIONS * 24
    kinds *= TRIALS
    for first in range(0, len(kinds), 1000):
        cases = [make(rng, *kind) for kind in kinds[first : first + 1000]]
        found = results(dev, kernel_for(dev.backend), cases, reduces, True)
        expected = results(host, kernel_for("native"), cases, reduces, False)
        for case, at in np.argwhere(found != expected)[:1]:
            window = slice(at // 8 * 8, at // 8 * 8 + 8)
            pytest.fail(
                f"{kinds[first + case]} {cases[case]}: byte {at} is in {found[case, window].tobytes().hex()}, "
                f"not {expected[case, window].tobytes().hex()}"
            )
