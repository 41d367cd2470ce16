"""Register-level calls, each with its meaning in NumPy.

A case's code has registers `a` and `b` loaded from the arrays `x` and `y`, a mask `m`, and `r`, which starts as the
first register of `out`. All are of its type T. Unless the code names `out`, `r` is stored there at the end.
TRAIT stands for the registers' RegTrait.
"""

import re
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

AREA = 1024  # bytes in each of x, y, out and the mask's bits
C_TYPES = {
    "f4": "float", "f2": "half", "bf": "bfloat16_t", **{f"i{n}": f"int{8 * n}_t" for n in (1, 2, 4, 8)},
    **{f"u{n}": f"uint{8 * n}_t" for n in (1, 2, 4, 8)},
}  # fmt: skip


def dtype_of(code):
    return np.dtype(ml_dtypes.bfloat16 if code == "bf" else code)


@dataclass
class Case:
    name: str
    type: str
    code: str
    expected: Any  # from an Inputs: the start of `out`, as an array of any type
    parts: int = 1  # 2 for RegTraitNumTwo
    scale: float = 100  # of random floats
    rtol: float = 0


class Inputs:
    def __init__(self, case, seed):
        rng, self.dtype = np.random.default_rng(seed), dtype_of(case.type)
        count = AREA // self.dtype.itemsize
        if self.dtype.kind in "iu":
            arrays = rng.integers(0, 256, (3, AREA), np.uint8).view(self.dtype)
        else:
            arrays = (rng.standard_normal((3, count)) * case.scale).astype(self.dtype)
        self.x, self.y, self.out = arrays
        self.y[::5] = self.x[::5]
        self.mask_bytes = rng.integers(0, 256, AREA, np.uint8)
        self.n = 256 * case.parts // self.dtype.itemsize
        self.a, self.b, self.r = (array[: self.n] for array in arrays)
        self.bits = np.unpackbits(self.mask_bytes[:32], bitorder="little").astype(bool)
        self.m = self.bits[:: 256 // self.n]

    def tobytes(self):
        return b"".join(array.tobytes() for array in (self.x, self.y, self.out, self.mask_bytes))

    def zeroed(self, values):
        return np.where(self.m, np.asarray(values).astype(self.dtype), self.dtype.type(0))

    def written(self, values, where, start=0):
        """`out`, seen as the type of the values, once those that are chosen are stored."""
        out = self.out.view(values.dtype).copy()
        out[start : start + values.size][where] = values[where]
        return out


CASES = []


def case(name, types, code, expected, **options):
    """A type with an x after it is in two registers."""
    for kind in types.split():
        label = f"{name} {C_TYPES[kind[:2]]}{' in two' if kind[2:] else ''}"
        CASES.append(Case(label, kind[:2], code, expected, 2 if kind[2:] else 1, **options))


def lanewise(call, types, function, **options):
    case(call, types, f"{call};", lambda v: v.zeroed(function(v)), **options)


def double(values):
    return values.astype(np.float64)


def weave(*arrays):
    return np.stack(arrays, 1).ravel()


def padded(values, count):
    return np.concatenate([values, np.zeros(count - len(values), values.dtype)])


def packed(bits):
    return np.packbits(bits, bitorder="little")


def tree_sum(values, group):
    values = values.reshape(-1, group)
    while values.shape[1] > 1:
        values = values[:, ::2] + values[:, 1::2]
    return values.ravel()


def toward_zero(a, b):
    signs = np.sign(a) * np.sign(b)
    return [
        s * (abs(int(p)) // abs(int(q))) if q else -1 for p, q, s in zip(a, b, signs.tolist(), strict=True)
    ]


# Arithmetic
lanewise("Add(r, a, b, m)", "f4 f2 bf i1 u2 i4 i8 i8x", lambda v: v.a + v.b)
lanewise("Sub(r, a, b, m)", "f4 u8x", lambda v: v.a - v.b)
lanewise("Mul(r, a, b, m)", "f2 i4 i8x", lambda v: v.a * v.b, scale=10)
lanewise("Div(r, a, b, m)", "f4", lambda v: v.a / v.b)
lanewise("Div<T, &precise>(r, a, b, m)", "f4", lambda v: v.a / v.b)
lanewise("ShiftRights(b, b, 29, all); Div(r, a, b, m)", "i4", lambda v: toward_zero(v.a, v.b >> 29))
lanewise("Max(r, a, b, m)", "f4 u4", lambda v: np.maximum(v.a, v.b))
lanewise("Min(r, a, b, m)", "i2", lambda v: np.minimum(v.a, v.b))
lanewise("And(r, a, b, m)", "u1 u8x", lambda v: v.a & v.b)
lanewise("Or(r, a, b, m)", "u4", lambda v: v.a | v.b)
lanewise("Xor(r, a, b, m)", "u4", lambda v: v.a ^ v.b)
lanewise("Not(r, a, m)", "u4", lambda v: ~v.a)
lanewise("Abs(r, a, m)", "f4", lambda v: abs(v.a))
lanewise("Neg(r, a, m)", "i4", lambda v: -v.a)
lanewise("Relu(r, a, m)", "f4", lambda v: np.maximum(v.a, 0))
lanewise("Prelu(r, a, b, m)", "f4", lambda v: np.where(v.a < 0, v.a * v.b, v.a))
lanewise("LeakyRelu(r, a, 0.5f, m)", "f4", lambda v: np.where(v.a < 0, v.a / 2, v.a))
lanewise("Adds(r, a, 3, m)", "f4 i8x", lambda v: v.a + 3)
lanewise("Muls(r, a, 3, m)", "i4", lambda v: v.a * 3)
lanewise("Maxs(r, a, 3, m); Mins(r, r, 50, m)", "f4", lambda v: v.a.clip(3, 50))
lanewise("ShiftLefts(r, a, int16_t(5), m)", "u2", lambda v: v.a << 5)
lanewise(
    "ShiftRights(b, b, 27, all); ShiftRight(r, a, (RegTensor<int32_t>&)b, m)",
    "u4",
    lambda v: v.a >> (v.b >> 27),
)
lanewise("AbsSub(r, a, b, m)", "f4", lambda v: abs(v.a - v.b))
lanewise("Axpy(r, a, 3.0f, m)", "f4", lambda v: double(v.a) * 3 + v.r)
lanewise("MulAddDst(r, a, b, m)", "f4", lambda v: double(v.a) * v.b + v.r)
lanewise("FusedMulDstAdd(r, a, b, m)", "f4", lambda v: double(v.r) * v.a + v.b)
lanewise("Abs(a, a, all); Sqrt(r, a, m)", "f4", lambda v: np.sqrt(abs(v.a)))
lanewise("Exp(r, a, m)", "f4", lambda v: np.exp(double(v.a)), scale=3)
lanewise("ExpSub(r, a, b, m)", "f4", lambda v: np.exp(double(v.a - v.b)), scale=3)
for name, function in [("Ln", np.log), ("Log2", np.log2), ("Log10", np.log10)]:
    lanewise(f"Abs(a, a, all); {name}(r, a, m)", "f4", lambda v, f=function: f(double(abs(v.a))), rtol=3e-7)
lanewise("Truncate<T, RoundMode::CAST_FLOOR>(r, a, m)", "f4", lambda v: np.floor(v.a))
lanewise("Mull(b, r, a, b, m)", "i4", lambda v: v.a.astype("i8") * v.b >> 32)
lanewise(
    "MaskReg c; Add(c, r, a, b, all); AddC(c, r, a, a, c, m)", "u4", lambda v: 2 * v.a + (v.a + v.b < v.a)
)
lanewise(
    "MaskReg c; Sub(c, r, a, b, all); SubC(c, r, b, r, c, m)", "u4", lambda v: 2 * v.b - v.a - (v.a < v.b)
)
case(
    "merging",
    "f4 i8x",
    "Add<T, MaskMergeMode::MERGING>(r, a, b, m);",
    lambda v: np.where(v.m, v.a + v.b, v.r),
)
case("Arange", "f4 f2 i1 i4 i8x", "Arange(r, 5);", lambda v: (5 + np.arange(v.n)).astype(v.dtype))
case(
    "Arange down", "i4", "Arange<T, IndexOrder::DECREASE_ORDER>(r, 5);",
    lambda v: np.arange(68, 4, -1, dtype="i4"),
)  # fmt: skip

# Masks and comparisons. `c` is stored as packed bits.
STORE_MASK = "StoreAlign(out, c);"


def mask_case(name, types, code, function):
    case(name, types, f"MaskReg c, d, e; {code}; {STORE_MASK}", lambda v: packed(function(v)))


def spaced(lanes):
    bits = np.zeros(256, bool)
    bits[:: 256 // len(lanes)] = lanes
    return bits


def other_bits(v):
    return np.unpackbits(v.x.view("u1")[:64], bitorder="little").astype(bool)


for mode, function in [("LT", np.less), ("GE", np.greater_equal), ("EQ", np.equal), ("NE", np.not_equal)]:
    types = "f4 f2 u1 u4 i8 u8x" if mode == "LT" else "f4"
    code = f"Compare<T, CMPMODE::{mode}>(c, a, b, m)"
    mask_case(code, types, code, lambda v, f=function: spaced(f(v.a, v.b) & v.m))
mask_case("Compares", "f4", "Compares<T, CMPMODE::GT>(c, a, 7, m)", lambda v: spaced((v.a > 7) & v.m))
for pattern, function in [
    ("VL3", lambda i: i < 3), ("VL128", lambda i: i < 128), ("M3", lambda i: i % 3 == 0),
    ("H", lambda i: i < i.size / 2),
    ("Q", lambda i: i < i.size / 4), ("ALLF", lambda i: i < 0),
]:  # fmt: skip
    code = f"c = CreateMask<T, MaskPattern::{pattern}>()"
    mask_case(pattern, "u1 i8", code, lambda v, f=function: spaced(f(np.arange(v.n))))
mask_case(
    "UpdateMask", "f2 i8 i8x", "uint32_t n = 200; while (n != 0) c = UpdateMask<T, TRAIT>(n)",
    lambda v: spaced(np.arange(v.n) < 200 % v.n),
)  # fmt: skip
for call, function in [
    ("And(c, m, d, e)", lambda m, d: m & d), ("MaskOr(c, m, d, e)", lambda m, d: m | d),
    ("Xor(c, m, d, e)", lambda m, d: m ^ d), ("Not(c, m, d)", lambda m, d: ~m & d),
    ("Not(e, d, e); Select(c, d, e, m)", lambda m, d: m == d),
    ("Pack<HighLowPart::HIGHEST>(c, m)", lambda m, d: np.append(np.zeros(128, bool), m[::2])),
    ("MaskUnPack(c, m)", lambda m, d: spaced(m[:128])),
    ("Interleave<half>(e, c, m, d)", lambda m, d: np.hstack([m.reshape(-1, 2), d.reshape(-1, 2)]).ravel()[256:]),
    ("DeInterleave<float>(c, e, m, d)", lambda m, d: np.append(m, d).reshape(-1, 4)[::2].ravel()),
]:  # fmt: skip
    code = f"LoadAlign(d, x); e = all; {call}"
    mask_case(call, "u1", code, lambda v, f=function: f(v.bits, other_bits(v)[:256]))
mask_case(
    "mask DIST_US", "u1", "LoadAlign<T, MaskDist::DIST_US>(c, x)", lambda v: other_bits(v)[:128].repeat(2)
)
mask_case("mask DIST_DS", "u1", "LoadAlign<T, MaskDist::DIST_DS>(c, x)", lambda v: other_bits(v)[::2])
mask_case("MaskGen", "u4", "MaskGenWithRegTensor<T, 1>(c, a)", lambda v: other_bits(v)[64:128].repeat(4))
case("mask DIST_PACK", "u1", "StoreAlign<T, MaskDist::DIST_PACK>(out, m);", lambda v: packed(v.bits[::2]))
case(
    "mask unaligned", "f4",
    "UnalignReg u; StoreUnAlign(out, m, u); StoreUnAlign(out, m, u); StoreUnAlignPost(out, u, 0);",
    lambda v: packed(np.tile(v.m, 2)),
)  # fmt: skip

# Across lanes
case("Duplicate", "f2 i8x", "Duplicate(r, -7);", lambda v: np.full(v.n, -7, v.dtype))
lanewise("Duplicate(r, 7, m)", "u1", lambda v: 7)
lanewise("Duplicate(r, a, m)", "f4 i8x", lambda v: v.a[0])
case("Select", "f2 i8x", "Select(r, a, b, m);", lambda v: np.where(v.m, v.a, v.b))
case("Move", "f4", "Move(r, a, m);", lambda v: np.where(v.m, v.a, v.r))
case("Interleave", "u1 f4 i8x", "Interleave(a, r, a, b);", lambda v: weave(v.a, v.b)[v.n :])
case("DeInterleave", "f2 i8x", "DeInterleave(a, r, a, b);", lambda v: np.append(v.a, v.b)[1::2])
case(
    "Pack", "i4", "Pack<uint16_t, T, HighLowPart::HIGHEST>((RegTensor<uint16_t>&)r, a);",
    lambda v: np.append(np.zeros(64, "u2"), v.a.astype("u2")),
)  # fmt: skip
case(
    "Pack two",
    "i8x",
    "RegTensor<uint32_t> w; Pack(w, a); Store((uint32_t*)out, w);",
    lambda v: v.a.astype("u4"),
)
case(
    "UnPack", "i1", "UnPack<int16_t, T, HighLowPart::HIGHEST>((RegTensor<int16_t>&)r, a);",
    lambda v: v.a[128:].astype("i2"),
)  # fmt: skip
case("UnPack two", "i8x", "UnPack(r, (RegTensor<int32_t>&)a.reg[1]);", lambda v: v.a >> 32)
case("Gather lanes", "u2", "Gather(r, a, b);", lambda v: v.a[v.b % 128])
case("Squeeze", "u1 f4", "Squeeze(r, a, m);", lambda v: padded(v.a[v.m], v.n))
case("Unsqueeze", "u2", "Unsqueeze(r, m);", lambda v: (np.cumsum(v.m) - v.m).astype("u2"))
case(
    "Squeeze and store", "i4",
    "UnalignReg u; ClearSpr<SpecialPurposeReg::AR>(); R* both[] = {&a, &b}; for (R* p : both) {"
    "Squeeze<T, GatherMaskMode::STORE_REG>(r, *p, m); StoreUnAlign(out + 1, r, u); }"
    "StoreUnAlignPost(out + 1, u); out[0] = GetSpr<SpecialPurposeReg::AR>();",
    lambda v: np.concatenate([[8 * v.m.sum()], v.a[v.m], v.b[v.m]]).astype("i4"),
)  # fmt: skip
for kind, function in [("FREQUENCY", np.asarray), ("ACCUMULATE", np.cumsum)]:
    case(
        kind, "u1",
        f"Histograms<T, uint16_t, HistogramsBinType::BIN1, HistogramsType::{kind}>((RegTensor<uint16_t>&)r, a, m);",
        lambda v, f=function: v.r.view("u2") + f(np.bincount(v.a[v.m], minlength=256))[128:].astype("u2"),
    )  # fmt: skip
case("Reduce", "f4 f2 i4 i8x", "Reduce(r, a, m);", lambda v: padded(tree_sum(v.zeroed(v.a), v.n), v.n))
case(
    "Reduce wider", "i2", "ReduceSum((RegTensor<int32_t>&)r, a, m);",
    lambda v: padded(np.array([v.a[v.m].sum()], "i4"), 64),
)  # fmt: skip
case("ReduceDataBlock", "f4", "ReduceDataBlock(r, a, m);", lambda v: padded(tree_sum(v.zeroed(v.a), 8), 64))
case("PairReduceElem", "f2", "PairReduceElem(r, a, m);", lambda v: padded(tree_sum(v.zeroed(v.a), 2), 128))


def extreme(v, find):
    index = np.flatnonzero(v.m)[find(v.a[v.m])]
    unsigned = f"u{v.dtype.itemsize}"
    return padded(np.array([v.a.view(unsigned)[index], index], unsigned), v.n)


case("Reduce MAX", "f4 u2", "Reduce<ReduceType::MAX>(r, a, m);", lambda v: extreme(v, np.argmax))
case("Reduce MIN", "f4 f2 i8x", "Reduce<ReduceType::MIN>(r, a, m);", lambda v: extreme(v, np.argmin))
case(
    "Reduce MAX of no lanes", "f4", "ReduceMax(r, a, CreateMask<T, MaskPattern::ALLF>());",
    lambda v: padded(np.array([-np.inf], "f4"), 64),
)  # fmt: skip
case(
    "Reduce MIN with a NaN", "f4",
    "Arange<T, IndexOrder::DECREASE_ORDER>(a, -3); Sqrt(a, a, all); ReduceMin(r, a, all);",
    lambda v: padded(np.array([0x7FFFFFFF, 61], "u4"), 64),
)  # fmt: skip


def cast(source, target, slot, function, rounding="CAST_RINT", mode="UNKNOWN", before="", **options):
    """The narrower type takes place `slot` in each lane of the wider."""
    to = dtype_of(target[:2])
    trait = f"RegLayout({slot}), SatMode::{mode}, MaskMergeMode::ZEROING, RoundMode::{rounding}"
    code = (
        f"static constexpr CastTrait how = {{{trait}}}; using To = {C_TYPES[target[:2]]};"
        f"RegTensor<To, {'RegTraitNumTwo' if target[2:] else 'RegTraitNumOne'}> t; {before};"
        "Cast<To, T, how>(t, a, m); Store((To*)out, t); ResetCtrlSpr<59, 60>();"
    )

    def expected(v):
        lanes = 256 * (2 if target[2:] else 1) // to.itemsize
        taken = slice(slot, None, v.n // lanes) if v.n > lanes else slice(None)
        result = np.zeros(lanes, to)
        given = slice(slot, None, lanes // v.n) if lanes > v.n else slice(None)
        result[given] = np.where(v.m[taken], function(v.a[taken]).astype(to), to.type(0))
        return result

    case(f"Cast to {target} {slot} {rounding} {mode} {before}", source, code, expected, **options)


cast("f2 bf", "f4", 1, np.asarray, "UNKNOWN")
cast("f4", "f2", 0, np.asarray)
cast("f4", "bf", 1, np.asarray)
cast("f4", "i4", 0, np.floor, "CAST_FLOOR")
cast("f4", "i8", 1, np.ceil, "CAST_CEIL")
cast("f4", "i8x", 0, np.trunc, "CAST_TRUNC")
cast("f2", "i1", 1, lambda a: np.rint(a).clip(-128, 127), mode="NO_SAT")  # CTRL decides, and saturates
cast("f2", "i1", 1, lambda a: np.rint(a).astype("i4"), mode="NO_SAT", before="SetCtrlSpr<60, 60>(0)")
cast("f4", "f2", 0, lambda a: a.clip(-65504, 65504), mode="SAT", before="SetCtrlSpr<60, 60>(0)", scale=1e5)
cast("i4", "u1", 3, lambda a: a.clip(0, 255))
cast("i4", "i2", 0, np.asarray, before="SetSaturationFlag<SaturationMode::CAST>(false)")
cast("i1", "i4", 2, np.asarray)
cast("i4 i8x", "f4", 0, np.asarray)
cast("i8", "i4", 0, lambda a: a.clip(-(2**31), 2**31 - 1))
case(
    "ExpSub wider", "f2", "ExpSub<float, T, RegLayout::ONE>((RegTensor<float>&)r, a, b, m);",
    lambda v: np.where(v.m, np.exp(double(v.a) - v.b), 0)[1::2].astype("f4"), scale=2, rtol=1e-6,
)  # fmt: skip
case(
    "MulsCast", "f4", "MulsCast<half, T, T, RegLayout::ONE>((RegTensor<half>&)r, a, 2.0f, m);",
    lambda v: weave(np.zeros(64, "f2"), v.zeroed(v.a * 2).astype("f2")),
)  # fmt: skip

# Loads
for dist, kind, function in [
    ("BRC_B8", "u1", lambda x: x[:1].repeat(256)), ("BRC_B16", "u2", lambda x: x[:1].repeat(128)),
    ("BRC_B32", "u4", lambda x: x[:1].repeat(64)), ("US_B8", "u1", lambda x: x[:128].repeat(2)),
    ("US_B16", "u2", lambda x: x[:64].repeat(2)), ("DS_B8", "u1", lambda x: x[:512:2]),
    ("DS_B16", "u2", lambda x: x[:256:2]),
    ("UNPACK_B8", "u1", lambda x: x[:128].astype("u2")), ("UNPACK_B16", "u2", lambda x: x[:64].astype("u4")),
    ("UNPACK_B32", "u4", lambda x: x[:32].astype("u8")), ("UNPACK4_B8", "u1", lambda x: x[:64].astype("u4")),
    ("BLK", "u4", lambda x: np.tile(x[:8], 8)), ("E2B_B16", "u2", lambda x: x[:8].repeat(16)),
    ("E2B_B32", "u4", lambda x: x[:8].repeat(8)),
]:  # fmt: skip
    case(dist, kind, f"LoadAlign<T, LoadDist::DIST_{dist}>(r, x + 32);", lambda v, f=function: f(v.x[32:]))
case("DINTLV", "f2", "LoadAlign<T, LoadDist::DIST_DINTLV_B16>(a, r, x);", lambda v: v.x[1:256:2])
case(
    "load and move on", "f4 i8x", "for (int i = 0; i < 2; ++i) DataCopy<T, PostLiteral::POST_MODE_UPDATE>(r, x, 16);",
    lambda v: v.x[16 : 16 + v.n],
)  # fmt: skip
case("load at AddrReg", "f4", "LoadAlign(r, x, CreateAddrReg<T>(2, 32, 3, 8));", lambda v: v.x[88:152])
case(
    "LoadUnAlign", "f2 i8x",
    "UnalignReg u; x += 3; LoadUnAlignPre(u, x); LoadUnAlign(r, u, x, 7); DataCopyUnAlign(r, u, x);",
    lambda v: v.x[10 : 10 + v.n],
)  # fmt: skip
case(
    "load blocks", "i8", "LoadAlign<T, DataCopyMode::DATA_BLOCK_COPY>(r, x, 3, CreateMask<T, MaskPattern::H>());",
    lambda v: padded(v.x.reshape(-1, 4)[:12:3].ravel(), 32),
)  # fmt: skip
lanewise("ShiftRights(b, b, 24, all); Gather(r, x, b, m)", "u4", lambda v: v.x[v.b >> 24])
lanewise("ShiftRights(b, b, 57, all); Gather(r, x, b, m)", "u8x", lambda v: v.x[v.b >> 57])
lanewise(
    "ShiftRights(b, b, 6, all); DataCopyGather(r, (int8_t*)x, b, m)", "u2", lambda v: v.x.view("u1")[v.b >> 6]
)
case(
    "GatherB", "u4", "ShiftRights(b, b, 27, all); Muls(b, b, 32, all); GatherB(r, x, b, all);",
    lambda v: v.x.reshape(-1, 8)[v.b[:8] >> 27].ravel(),
)  # fmt: skip

# Stores
case("StoreAlign", "u1 f4 i8 i8x", "StoreAlign(out, a, m);", lambda v: v.written(v.a, v.m))
for dist, kind, part in [
    ("PACK_B16", "u2", "u1"),
    ("PACK_B32", "u4", "u2"),
    ("PACK_B64", "u8", "u4"),
    ("PACK4_B32", "u4", "u1"),
]:
    code = f"StoreAlign<T, StoreDist::DIST_{dist}>(out, a, m);"
    case(dist, kind, code, lambda v, part=part: v.written(v.a.astype(part), v.m))
case(
    "NORM_B32", "f2", "StoreAlign<T, StoreDist::DIST_NORM_B32>(out, a, m);",
    lambda v: v.written(v.a.view("u4"), v.bits[::4]),
)  # fmt: skip
case(
    "FIRST_ELEMENT", "f4", "StoreAlign<T, StoreDist::DIST_FIRST_ELEMENT_B32>(out + 1, a, MaskReg());",
    lambda v: np.array([v.out[0], v.a[0]]),
)  # fmt: skip
case("INTLV", "u1", "StoreAlign<T, StoreDist::DIST_INTLV_B8>(out, a, b, m);", lambda v: weave(v.a, v.b))
case(
    "store and move on", "f4",
    "StoreAlign<T, PostLiteral::POST_MODE_UPDATE>(out, a, 8, all); DataCopy(out, b, CreateAddrReg<T>(1, 8), all);",
    lambda v: np.append(v.a[:16], v.b),
)  # fmt: skip
case(
    "store blocks", "f4", "StoreAlign<T, DataCopyMode::DATA_BLOCK_COPY>(out, a, 2, m);",
    lambda v: v.written(v.a.reshape(8, 8).repeat(2, 0).ravel(), np.pad(v.m.reshape(8, 8), [(0, 0), (0, 8)]).ravel()),
)  # fmt: skip
UNALIGNED = "UnalignReg u; out += 1; StoreUnAlign(out, a, u, 2); StoreUnAlign(out, b, u, 40);"
case(
    "StoreUnAlign", "f2 i8x", f"{UNALIGNED} StoreUnAlignPost(out, u, 0);",
    lambda v: np.concatenate([v.out[:1], v.a[:2], v.b[:40]]),
)  # fmt: skip
case("StoreUnAlign with no Post", "f4", UNALIGNED, lambda v: np.concatenate([v.out[:1], v.a[:2], v.b[:37]]))
case(
    "Scatter", "u1",
    "RegTensor<int16_t> i; Arange<int16_t, IndexOrder::DECREASE_ORDER>(i, 0);"
    "Scatter(out, a, (RegTensor<uint16_t>&)i, m);",
    lambda v: v.written(v.a[-2::-2], v.m[-2::-2]),
)  # fmt: skip
case(
    "C names", "f4",
    "uint32_t n = 9; vector_bool c = asc_update_mask_b32(n); vector_float t; asc_load(t, x + 1); asc_add(t, t, b, c);"
    "asc_store(out + 1, t);",
    lambda v: np.append(v.out[:1], padded((v.x[1:65] + v.b)[:9], 64)),
)  # fmt: skip


def c_case(types, code, expected, **options):
    case(f"in C: {code}", types, f"{code};", expected, **options)


c_case(
    "f2",
    "asc_loadalign_brc(a, x, 3); asc_loadalign_upsample(b, y); asc_max(r, a, b, m)",
    lambda v: v.zeroed(np.maximum(v.x[3], v.y[:64].repeat(2))),
)
c_case(
    "f2",
    "vector_int32_t w; asc_loadalign_unpack(a, x); asc_half2int32_rd(w, a, asc_create_mask_b32(PAT_ALL));"
    "r = (vector_half)w",
    lambda v: np.floor(v.x[:64]).astype("i4"),
)
c_case(
    "f4",
    "vector_int16_t w; asc_float2int16_rz_sat_v2(w, a, all); r = (vector_float)w",
    lambda v: weave(np.zeros(64, "i2"), v.a.astype("i2")),
)
c_case("i4", "asc_storealign_pack(out, a, 8, m)", lambda v: v.written(v.a.astype("i2"), v.m, 16))
c_case(
    "u4",
    "for (int i = 0; i < 2; ++i) { asc_loadalign_postupdate(a, x, 8);"
    "asc_storealign_postupdate(out, a, 8, asc_create_mask_b32(PAT_VL8)); }",
    lambda v: v.x[:16],
)
c_case(
    "u4",
    "vector_bool c; asc_gt(c, a, b, m); asc_shiftright_scalar(b, b, 3, all); asc_select(r, a, b, c)",
    lambda v: np.where(v.m & (v.a > v.b), v.a, v.b >> 3),
)
c_case(
    "f4",
    "asc_floor(a, a, all); asc_reduce_sum(a, a, m); asc_duplicate(r, a, all)",
    lambda v: np.full(64, np.floor(v.a)[v.m].sum()),
)
c_case(
    "i2",
    "asc_arange(b, 3); asc_duplicate_scalar(r, 7); asc_copy(r, b, m)",
    lambda v: np.where(v.m, np.arange(3, 131), 7).astype("i2"),
)

c_case(
    "u1",
    "vector_bool c, d; asc_loadalign_postupdate(c, x, 32); asc_loadalign(d, x); asc_xor(c, c, d, all);"
    "asc_storealign(out, c)",
    lambda v: v.x[:32] ^ v.x[32:64],
)


def source():
    """A kernel in which core number i runs case i. Each CastTrait gets its own name, which NVRTC needs."""
    functions, calls = [], []
    for number, each in enumerate(CASES):
        trait = "RegTraitNumTwo" if each.parts == 2 else "RegTraitNumOne"
        ending = "" if re.search(r"\bout\b", each.code) else "StoreAlign(out, r, all);"
        functions.append(f"""
__simd_vf__ void case_{number}(__ubuf__ uint8_t* ub) {{
    using T = {C_TYPES[each.type]};
    using R = RegTensor<T, {trait}>;
    __ubuf__ T *x = (T*)ub, *y = (T*)(ub + {AREA}), *out = (T*)(ub + {2 * AREA});
    R a, b, r;
    MaskReg m, all = CreateMask<T, MaskPattern::ALL, {trait}>();
    LoadAlign(a, x), LoadAlign(b, y), LoadAlign(r, out), LoadAlign(m, ub + {3 * AREA});
    {each.code.replace("TRAIT", trait).replace("how", f"how_{number}")} {ending}
}}""")
        calls.append(f"case {number}: asc_vf_call<case_{number}>(ub); break;")
    return f"""#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::MicroAPI;
constexpr DivSpecificMode precise = {{MaskMergeMode::ZEROING, true}};
{"".join(functions)}
__global__ __vector__ void cases(__gm__ uint8_t* inputs, __gm__ uint8_t* outputs) {{
    __ubuf__ uint8_t ub[{4 * AREA}];
    asc_copy_gm2ub_sync(ub, inputs + GetBlockIdx() * {4 * AREA}, {4 * AREA});
    switch (GetBlockIdx()) {{ {" ".join(calls)} }}
    asc_sync();
    asc_copy_ub2gm_sync(outputs + GetBlockIdx() * {AREA}, ub + {2 * AREA}, {AREA});
}}
"""
