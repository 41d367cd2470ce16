"""The C++ API's vector calls and copies, against NumPy and exact fractions. All cases share one kernel."""

import functools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.chips import GENERIC
from tests.support import nvidia
from tests.support.model import bfloat16

pytestmark = pytest.mark.usefixtures("compiler")
SKIPPED_TARGETS = ["numpy", "threads"]

BYTES, UNTOUCHED = 2048, 77
TYPES = {
    "float": np.float32, "half": np.float16, "bfloat16_t": bfloat16, "int8_t": np.int8, "uint8_t": np.uint8,
    "int16_t": np.int16, "uint16_t": np.uint16, "int32_t": np.int32, "uint32_t": np.uint32, "int64_t": np.int64,
}  # fmt: skip

# `a`, `b` and `o` are in UB. `ga` and `go` are in GM; `o` is copied to `go` unless the case uses that itself.
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
#define CASE(number, T, U, ...) if (which == number) { \\
    auto a = A.ReinterpretCast<T>(), b = B.ReinterpretCast<T>(); auto o = O.ReinterpretCast<U>(); \\
    auto ga = gA.ReinterpretCast<T>(); auto go = gO.ReinterpretCast<U>(); __VA_ARGS__; }
namespace tables { const __gm__ int32_t squares[9] = {0, 1, 4, 9, 16, 25, 36, 49, 64}; }
constexpr BinaryConfig scalar_first = {0};
constexpr DivConfig precise = {DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr NdDmaConfig nearest = {true};
__global__ __vector__ void calls(int which, RoundMode mode, bool copies, GM_ADDR x, GM_ADDR y, GM_ADDR z) {
    LocalMemAllocator<> ub;
    auto A = ub.Alloc<uint8_t, 2048>(), B = ub.Alloc<uint8_t, 2048>(), O = ub.Alloc<uint8_t, 2048>();
    auto t = ub.Alloc<uint8_t, 2048>(); auto n = t.ReinterpretCast<int32_t>(); auto u = t.ReinterpretCast<uint32_t>();
    GlobalTensor<uint8_t> gA, gB, gO;
    gA.SetGlobalBuffer(x), gB.SetGlobalBuffer(y), gO.SetGlobalBuffer(z);
    DataCopy(A, gA, 2048), DataCopy(B, gB, 2048), DataCopy(O, gO, 2048);
    PipeBarrier<PIPE_ALL>();
    uint64_t odd[2] = {0xaaaaaaaaaaaaaaaa, 2}, kept;
    const uint32_t wide[2] = {3, 8}, column[2] = {3, 1}, row[2] = {1, 8}, ragged[2] = {3, 5};
    %s
    PipeBarrier<PIPE_ALL>();
    if (copies) DataCopy(gO, O, 2048);
}
"""


def at(*pairs):
    """The untouched output, but for these places and values."""
    return dict(enumerate(pairs))


def tree(values):
    """A sum of neighbours, rounded at each node."""
    values = np.pad(values, (0, -len(values) % 512))
    while len(values) > 1:
        values = values[::2] + values[1::2]
    return values[0]


def wide(function):
    return lambda a, b: function(a[:70].astype(np.float64))


def best(values, dtype):
    return [values.max(), np.array(values.argmax(), dtype).view(values.dtype)]


def by_score(scores, group):
    order = np.lexsort([-scores, np.arange(len(scores)) // group])
    return np.concatenate([scores[order], order])


ODD = np.r_[1:64:2]
SORT = "Floor(a, a, 64); CreateVecIndex(n, 0, 64); %s; Extract(o, u, b, 2); Cast(o[64], n, mode, 64)"
FIVE_HD = "uint64_t d[16], s[16]; for (int i = 0; i < 16; ++i) d[i] = o[%s].GetPhyAddr(), s[i] = a[%s].GetPhyAddr(); "

# The type of a and b, that of o if it differs, the calls, and how o must start.
CASES = [
    ("float", "Add(o, a, b, 70)", lambda a, b: (a + b)[:70]),
    ("float", "Sub(o, a, b, 70); Mul(o, o, b, 9); Duplicate(o[8], 3, 2)",
     lambda a, b: [*((a - b) * b)[:8], 3, 3, *(a - b)[10:70]]),
    ("half", "Duplicate(o, 0.5, 17)", lambda a, b: [0.5] * 17),
    ("half", "Sub(o, a, b, 130)", lambda a, b: (a - b)[:130]),
    ("int16_t", "Mul(o, a, b, 9)", lambda a, b: (a * b)[:9]),
    ("half", "Div(o, a, b, 300)", lambda a, b: a[:300] / b[:300]),
    ("int32_t", "Max(o, a, b, 9)", lambda a, b: np.maximum(a, b)[:9]),
    ("bfloat16_t", "Min(o, a, b, 9)", lambda a, b: np.minimum(a, b)[:9]),
    ("uint16_t", "And(o, a, b, 9); Not(o, o, 9); Or(o, o, b[16], 9)", lambda a, b: ~(a & b)[:9] | b[16:25]),
    ("int32_t", "ShiftRight(o, a, 3, 9); ShiftLeft(o, o, 1, 9)", lambda a, b: a[:9] >> 3 << 1),
    ("half", "Adds(o, a, 0.1, 9); Muls(o, o, 3, 9)", lambda a, b: (a[:9] + np.float16(0.1)) * 3),
    ("float", "Maxs(o, a, -1, 70); Mins(o, o, 2, 70)", lambda a, b: a[:70].clip(-1, 2)),
    ("float", "Subs(o, a, 1, 9); Divs(o, o, 3, 9); Neg(o, o, 9)", lambda a, b: -(a[:9] - 1) / 3),
    ("float", "Relu(o, a, 9); LeakyRelu(o[16], a, 0.5, 9)",
     lambda a, b: at((np.s_[:9], a[:9].clip(0)), (np.s_[16:25], np.maximum(a, a / 2)[:9]))),
    ("float", "Abs(o, a, 70); Sqrt(o, o, 70)", lambda a, b: np.sqrt(abs(a[:70]))),
    ("float", "Exp(o, a, 70)", wide(np.exp)),
    ("half", "Exp(o, a, 70)", wide(np.exp)),
    ("float", "Abs(o, a, 70); Ln(o, o, 70)", wide(lambda a: np.log(abs(a)))),
    ("float", "Abs(o, a, 70); Rsqrt(o, o, 70)", wide(lambda a: abs(a) ** -0.5)),
    ("float", "Reciprocal(o, a, 70)", wide(lambda a: 1 / a)),
    ("float", "Tanh(o, a, t, 70)", wide(np.tanh)),
    ("float", "Sigmoid(o, a, 70)", wide(lambda a: 1 / (1 + np.exp(-a)))),
    ("float", "Power(o, a, 3.0f, 70)", wide(lambda a: a**3)),
    ("float", "Sign(o, a, 70)", wide(np.sign)),
    ("float", "Ceil(o, a, 70)", wide(np.ceil)),
    ("half float", "Axpy(o, a, 2, 9)", lambda a, b: 2 * a[:9].astype(float) + UNTOUCHED),
    ("float", "MulAddDst(o, a, b, 9)", lambda a, b: a[:9].astype(float) * b[:9] + UNTOUCHED),
    ("float", "FusedMulAdd(o, a, b, 9)", lambda a, b: a[:9].astype(float) * UNTOUCHED + b[:9]),
    ("int32_t", "CreateVecIndex(o, -3, 70); ArithProgression(o[72], 5, 2, 3)",
     lambda a, b: [*range(-3, 67), 77, 77, 5, 7, 9]),
    ("int32_t half", "SetDeqScale(half(0.25)); Cast(o, a, mode, 9)", lambda a, b: a[:9] / 4),
    ("float", "o.SetSize(9); o = a / b", lambda a, b: a[:9] / b[:9]),
    ("half uint8_t", "a.SetSize(128); o = a >= b", lambda a, b: np.packbits(a >= b, bitorder="little")[:16]),
    ("float", "Silu(o, a, 70)", wide(lambda a: a / (1 + np.exp(-a)))),
    ("float", "Sin(o, a, t, 70)", wide(np.sin)),
    ("float", "Muls(a, a, 0x1p100f, 70); Cos(o, a, 70)", wide(lambda a: np.cos(a * 2.0**100))),
    ("float", "Div<float, precise>(o, a, b, 9); Sqrt<float, true, DEFAULT_SQRT_CONFIG>(o[16], o[16], 2, 1, {})",
     lambda a, b: at((np.s_[:9], a[:9] / b[:9]), (np.s_[16:18], np.sqrt(np.float32(77))))),
    ("float", "Subs(o, 1, a, 9); Muls(o, o, b[3], 9)", lambda a, b: (1 - a[:9]) * b[3]),
    ("float", "Divs<BinaryDefaultType, true, scalar_first>(o, a[1], b, 9, 1, {1, 2, 8, 8}); Duplicate(o[16], a[5], 2)",
     lambda a, b: at((np.s_[:9], a[1] / b[np.r_[:8, 16]]), (np.s_[16:18], a[5]))),
    ("int32_t", "Ands(n, b, 7, 9); ShiftLeft(o, a, n, 9)", lambda a, b: a[:9] << (b[:9] & 7)),
    # Masks and strides.
    ("float", "Add(o, a, b, 10, 2, {2, 1, 0, 4, 8, 1})",
     lambda a, b: at((np.r_[:8, 16:18], a[:10] + b[np.r_[:8, :2]]),
                     (np.r_[32:40, 48:50], a[64:74] + b[np.r_[8:16, 8:10]]))),
    ("half", "Duplicate(o, 5, odd, 2, 1, 16)", lambda a, b: at((np.r_[ODD, 65, 256 + ODD, 321], 5))),
    ("half float", "Cast(o, a, mode, 64, 2, {1, 1, 8, 4})", lambda a, b: a[:128]),
    ("float", "SetVectorMask<float>(3); Abs<float, false>(o, a, MASK_PLACEHOLDER, 1, {})", lambda a, b: abs(a[:3])),
    ("float", "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(70); "
     "Muls<float, false>(o, a, 2, MASK_PLACEHOLDER, 1, {})",
     lambda a, b: 2 * a[:70]),
    ("float", "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(72); "
     "Copy<float, false>(o, a, 0, 2, {1, 2, 9, 1})", lambda a, b: a[:144].reshape(9, 2, 8).swapaxes(0, 1).ravel()),
    ("float", "Sub(a, a, a, 64, 1, {1, 1, 0, 8, 8, 8}); Copy(o, a, 64, 1, {1, 1, 8, 8})",
     lambda a, b: a[:64] - np.tile(a[:8], 8)),
    ("float", "void (*f)(const LocalTensor<float>&, const LocalTensor<float>&, const LocalTensor<float>&, "
     "const int32_t&) = Mul; f(o, a, b, 9)",
     lambda a, b: (a * b)[:9]),
    ("float uint8_t", "Compare(o, a, b, CMPMODE::LT, 128)", lambda a, b: np.packbits(a < b, bitorder="little")[:16]),
    ("half", "CompareScalar(t, a, 1, CMPMODE::GE, 256); Select(o, t, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 200)",
     lambda a, b: np.where(a >= 1, a, b)[:200]),
    ("float", "Compares(t, a, 0, CMPMODE::GT, 64); Select(o, t, b, 0, SELMODE::VSEL_CMPMASK_SPR, 128)",
     lambda a, b: np.where(np.tile(a[:64] > 0, 2), b[:128], 0)),
    # Reductions.
    ("float", "ReduceSum(o[1], a, b, 450)", lambda a, b: [77, tree(a[:450])]),
    ("half", "ReduceSum(o, a, b, 128, 3, 8); o(1) = GetAccVal<half>()", lambda a, b: [tree(a[:384])] * 2),
    ("float", "WholeReduceSum(o, a, 50, 2, 2, 1, 8)", lambda a, b: [tree(a[:50]), 77, tree(a[64:114])]),
    ("half", "BlockReduceSum(o, a, 1, 20, 1, 1, 8)", lambda a, b: [tree(a[:16]), tree(a[16:20])]),
    ("float", "BlockReduceMin(o, a, 2, 64, 1, 1, 8)", lambda a, b: a[:128].reshape(16, 8).min(1)),
    ("float", "PairReduceSum(o, a, 2, 64, 1, 1, 8)", lambda a, b: a[:128:2] + a[1:128:2]),
    ("float", "ReduceMax(o, a, b, 300, true)", lambda a, b: best(a[:300], np.uint32)),
    ("half", "WholeReduceMax(o, a, 128, 2, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE)",
     lambda a, b: best(a[:128], np.uint16)[::-1] + best(a[128:256], np.uint16)[::-1]),
    ("float", "Sum(o, a, SumParams{2, 16, 11})", lambda a, b: [tree(a[:11]), tree(a[16:27])]),
    ("float", "ReduceMax<float, Pattern::Reduce::RA>(o, a, ragged, true)",
     lambda a, b: a[:24].reshape(3, 8).max(0)[:5]),
    ("float", "ReduceMin<float, Pattern::Reduce::AR>(o, a, t, ragged, true)",
     lambda a, b: a[:24].reshape(3, 8)[:, :5].min(1)),
    # Moves.
    ("float", "Brcb(o, a, 2, {1, 8})", lambda a, b: a[:16].repeat(8)),
    ("float", "Broadcast<float, 2, 1>(o, a, wide, column); BroadCast<float, 2, 0>(o[24], a, wide, row, t)",
     lambda a, b: np.r_[a[:3].repeat(8), np.tile(a[:8], 3)]),
    ("half", "Arange(n, 400, -2, 150); Gather(o, a, u, 4, 150)", lambda a, b: a[202:52:-1]),
    ("float", "GatherMask(o, a, 4, false, 0, {1, 2, 8, 0}, kept); o(kept) = 0", lambda a, b: [*a[1:128:4], 0]),
    ("float", "u(0) = 0x8005; GatherMask(o, a, u, true, 10, {1, 2, 2, 0}, kept)", lambda a, b: a[[0, 2, 16, 18]]),
    ("half", "Transpose(a, a); DataCopy(o, a, 256)", lambda a, b: a[:256].reshape(16, 16).T.ravel()),
    ("float", FIVE_HD % ("8 * i", "16 * i") + "TransDataTo5HD<float>(d, s, {false, false, 2, 16, 1})",
     lambda a, b: a[:256].reshape(16, 16).T.ravel()),
    ("int8_t", FIVE_HD % ("32 * i", "32 * i") + "TransDataTo5HD<int8_t>(d, s, {true, false, 1, 0, 0})",
     lambda a, b: np.c_[np.full((16, 16), 77), a[:512].reshape(16, 32).T[:16]].ravel()),
    ("float", SORT % "Sort<float, true>(b, a, u, b[256], 2)", lambda a, b: by_score(np.floor(a[:64]), 64)),
    ("float", SORT % "Sort32(b, a, u, 2)", lambda a, b: by_score(np.floor(a[:64]), 32)),
    ("float", SORT % "Sort32(b[256], a, u, 2); uint16_t sizes[4] = {32, 32}; "
     "MrgSort(b, {b[256], b[320], b, b}, {sizes, false, 3, 1})", lambda a, b: by_score(np.floor(a[:64]), 64)),
    ("float", "a(0) = 9, a(2) = 5, a(4) = 7, a(6) = 1, a(8) = 8, a(10) = 2; uint16_t sizes[4] = {2, 2, 2}; "
     "uint32_t used[4]; MrgSort<float, true>(o, {a, a[4], a[8], a}, sizes, used, 7, 1); o(8) = used[0], o(9) = used[2]",
     lambda a, b: [9, a[1], 8, a[9], 7, a[5], 5, a[3], 2, 1]),
    ("float", "Arange(n, 448, -64, 8); Gatherb(o, a, u, 1, {1, 8})",
     lambda a, b: a[:128].reshape(16, 8)[14::-2].ravel()),
    ("float", "GatherMask(b, a, 3, true, 10, {1, 1, 8, 0}, kept); o(0) = AscendCUtils::GetRsvdCnt(); "
     "o(1) = sbitset0(GetScalarBitcodeValue(half(1)), 10)", lambda a, b: [3, 0x3800]),
    # Copies.
    ("int32_t", "ga.SetGlobalBuffer((__gm__ int32_t*)tables::squares); DataCopy(o, ga[1], 8); o(8) = ga.GetValue(3)",
     lambda a, b: [*np.arange(1, 9) ** 2, 9]),
    ("float", "SetLoopModePara({2, 2, 12, 64, 100, 32}, DataCopyMVType::OUT_TO_UB); DataCopy(o, ga, 8); "
     "ResetLoopModePara(DataCopyMVType::OUT_TO_UB); DataCopy(o[32], ga, 8)",
     lambda a, b: a[np.r_[:8, 25:33, 3:11, 28:36, :8]]),
    ("float", "SliceInfo from[] = {{1, 19, 3, 1, 21}, {1, 3, 1, 1, 4}}, to[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}}; "
     "DataCopy(o, ga, to, from, 2)", lambda a, b: a[:84].reshape(4, 21)[1::2, np.r_[1:9, 12:20]].ravel()),
    ("float", "SliceInfo from = {8, 23, 0, 1}, to = {1, 18, 2, 1}; DataCopy(go, a, &to, &from)",
     lambda a, b: at((np.r_[1:9, 11:19], a[8:24]))),
    ("float", "DataCopy(o, ga, Nd2NzParams(2, 2, 11, 40, 13, 2, 1, 32))",
     lambda a, b: np.pad(a[:80].reshape(2, 40)[:, :26].reshape(4, 13)[:, :11], [(0, 0), (0, 5)])
     .reshape(2, 2, 2, 8).swapaxes(1, 2).ravel()),
    ("half", "DataCopy(go, a, Nz2NdParamsFull(2, 3, 32, 1, 3, 32, 96))",
     lambda a, b: a[:512].reshape(2, 256)[:, :96].reshape(2, 2, 3, 16).swapaxes(1, 2).ravel()),
    ("half", "DataCopy(o, ga, NdDmaParams<half, 2>{{{1, 5}, {1, 6}, {3, 2}, {1, 1}, {2, 0}}, 9})",
     lambda a, b: np.pad(a[:10].reshape(2, 5)[:, :3], [(1, 0), (1, 2)], constant_values=9).ravel()),
    ("float", "DataCopy<float, 2, nearest>(o, ga, {{{5, 1}, {1, 3}, {2, 3}, {1, 0}, {0, 1}}, 9})",
     lambda a, b: np.pad(a[:10].reshape(2, 5)[:, :3].T, [(0, 1), (1, 0)], "edge").ravel()),
    ("float", "DataCopy(o, ga[1], {2, 1, 2, 1})", lambda a, b: at((np.r_[:8, 16:24], a[np.r_[1:9, 25:33]]))),
    ("float", "DataCopy(go[1], a, {2, 1, 2, 1})", lambda a, b: at((np.r_[1:9, 17:25], a[np.r_[:8, 24:32]]))),
    ("float", "DataCopy(o, a, {2, 1, 2, 1})", lambda a, b: at((np.r_[:8, 16:24], a[np.r_[:8, 24:32]]))),
    ("float", "DataCopy(go, a, 15)", lambda a, b: a[:8]),
    ("float", "DataCopyPad(o, ga, DataCopyExtParams{2, 12, 4, 1, 0}, {true, 1, 2, 9})",
     lambda a, b: [9, *a[:3], *[9] * 4, *[77] * 8, 9, *a[4:7], *[9] * 4]),
    ("int16_t", "DataCopyPad(o, ga[3], DataCopyParams{1, 6, 0, 0}, DataCopyPadParams())",
     lambda a, b: [*a[3:6], *[a[3]] * 13]),
    ("int64_t", "DataCopyPad(go[1], a, DataCopyExtParams{2, 24, 1, 8, 0})", lambda a, b: [77, *a[:3], 77, *a[8:11]]),
    ("float", "DataCopyPad<float, PaddingMode::Compact>(o, ga, DataCopyExtParams{2, 12, -12, 0, 0}, {true, 0, 0, 9})",
     lambda a, b: [*a[:3], *a[:3], 9, 9]),
]  # fmt: skip
CASTS = [
    "float half", "float bfloat16_t", "float int32_t", "float int16_t", "float float", "half uint8_t", "half float",
    "bfloat16_t half", "int32_t float", "int64_t float", "int16_t half", "int64_t int32_t", "int8_t half",
]  # fmt: skip


def types_of(names):
    return names.split()[0], names.split()[-1]


@functools.cache
def kernels(folder):
    cases = [(names, text) for names, text, _ in CASES] + [
        (names, "Cast(o, a, mode, 256)") for names in CASTS
    ]
    lines = (f"CASE({i}, {', '.join(types_of(names))}, {text})" for i, (names, text) in enumerate(cases))
    (folder / "calls.asc").write_text(KERNEL % "\n".join(lines))
    return gpuasc.load(folder / "calls.asc")


@pytest.fixture
def module(tmp_path_factory):
    return kernels(tmp_path_factory.getbasetemp())


def run(module, dev, number, a, b, dtype, mode=0, copies=True):
    out = dev.array(np.full(BYTES // np.dtype(dtype).itemsize, UNTOUCHED, dtype))
    a, b = (np.resize(x, BYTES // x.itemsize) for x in (a, b))
    module.calls[1](number, mode, copies, dev.array(a), dev.array(b), out)
    return out.numpy()


def test_each_call(module, dev):
    for number, (names, text, oracle) in enumerate(CASES):
        source, target = (TYPES[name] for name in types_of(names))
        random = np.random.default_rng(number)
        scale = 40 if np.issubdtype(source, np.integer) else 2
        a, b = (
            (scale * random.standard_normal((2, BYTES)))
            .astype(np.int64 if scale == 40 else float)
            .astype(source)
        )
        found = run(module, dev, number, a, b, target, copies="(go" not in text)
        expected, given = np.full_like(found, UNTOUCHED), oracle(a, b)
        for place, values in given.values() if isinstance(given, dict) else [(np.s_[: len(given)], given)]:
            expected[place] = values
        assert found.tolist() == expected.tolist(), text


# By RoundMode: a whole number near a fraction.
ROUNDINGS = [
    round,
    round,
    math.floor,
    math.ceil,
    lambda x: int(x + Fraction(1 if x > 0 else -1, 2)),
    math.trunc,
    lambda x: x if x.denominator == 1 else math.floor(x) | 1,
]
FORMATS = {np.float32: (24, -149, 127), np.float16: (11, -24, 15), bfloat16: (8, -133, 127)}


def cast(value, source, target, mode):
    if target not in FORMATS:
        limits = np.iinfo(target)
        near = 0 if value != value else value if math.isinf(value) else ROUNDINGS[mode](Fraction(value))
        return int(min(max(near, limits.min), limits.max))
    if not math.isfinite(value) or value == 0:
        return value
    digits, finest, top = FORMATS[target]
    exact = Fraction(value)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length() + 1 - digits
    unit = Fraction(2) ** (0 if source is target else max(exponent, finest))
    near, largest = ROUNDINGS[mode](exact / unit) * unit, 2.0**top * (2 - 2.0 ** (1 - digits))
    stays_finite = mode in (5, 6, 2 if value > 0 else 3)
    return math.copysign(near if abs(near) <= largest else largest if stays_finite else math.inf, value)


def test_casts_in_every_rounding_mode(module, dev):
    random = np.random.default_rng(1)
    for number, names in enumerate(CASTS, len(CASES)):
        source, target = (TYPES[name] for name in types_of(names))
        size = np.dtype(source).itemsize
        # Few set bits make ties; the rest are any bits at all.
        a = random.integers(0, 256, (256, size), np.uint8)
        a[:128, : size // 2] &= 0x90
        a = a.view(source).ravel()
        if source in FORMATS:
            a[:46] = [*np.arange(-10, 10, 0.5), np.inf, -np.inf, np.nan, 65504, 2.0**-24, -0.0]
        if source is np.float32:
            a[46:100] = np.ldexp(random.integers(-4096, 4096, 54), random.integers(-36, 6, 54))
        with np.errstate(invalid="ignore"):
            values = a.astype(float if source in FORMATS else np.int64).tolist()
        for mode in range(7):
            found = run(module, dev, number, a, a, target, mode)[:256].astype(float).tolist()
            assert list(map(str, found)) == [str(float(cast(v, source, target, mode))) for v in values], (
                names,
                mode,
            )


def test_a_check_stops_at_a_copy_that_drops_part_of_a_block(module):
    dev, number = gpuasc.Device("native"), [text for _, text, _ in CASES].index("DataCopy(go, a, 15)")
    with dev.check() as report:
        run(module, dev, number, np.zeros(1), np.zeros(1), np.float32)
    assert [finding.rule for finding in report.findings] == ["misaligned"]


def test_nvrtc_builds_them(module):
    built = nvidia.build_kernel(module._for(GENERIC)["calls"].code, 90, sloppy=True)
    # A call through a pointer and an operator are the two that cannot know their line.
    assert {Path(file).name for file in nvidia.files_named(built)} == {
        "calls.asc",
        "elementwise.h",
        "tensor.h",
    }
