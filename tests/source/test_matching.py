"""A record is held to the struct that the kernel reads it as."""

import numpy as np
import pytest

import gpuasc

pytestmark = pytest.mark.usefixtures("compiler")

SOURCE = """
#include "kernel_operator.h"
namespace ops {
constexpr int RANK = 2;
struct Base { uint8_t flag; };
typedef struct { int64_t sizes[RANK][1]; } Part;
struct Own : Base {
    static constexpr int UNUSED = 1;
    uint32_t rowCount = 0, width;
    Part part;
    float scale;
    __aicore__ int64_t last() const { return part.sizes[1][0]; }
};
}
struct Pair { int32_t first, second; };
struct Bits { uint32_t low : 4, high : 28; };
__aicore__ void helper(__gm__ int64_t* out, GM_ADDR address) {
    GET_TILING_DATA_WITH_STRUCT(ops::Own, t, address);
    out[0] = t.flag, out[1] = t.rowCount, out[2] = t.width, out[3] = t.last(), out[4] = t.scale;
}
__global__ void own(__gm__ int64_t* out, GM_ADDR tiling) { helper(out, tiling); }
__global__ void generated(__gm__ int64_t* out, GM_ADDR tiling) {
    GET_TILING_DATA(t, tiling);
    out[0] = t.first, out[1] = t.second;
}
__global__ void pairs(__gm__ int64_t* out, Pair one, __gm__ Pair* many, GM_ADDR raw, Bits bits) {
    out[0] = one.first, out[1] = many[1].first, out[2] = reinterpret_cast<__gm__ Pair*>(raw)->first, out[3] = bits.low;
}
"""
PART = [("sizes", "i8", 2)]
OWN = [("flag", "u1"), ("rowCount", "u4"), ("width", "u4"), ("part", PART), ("scale", "f4")]
VALUES = (1, 2, 3, ((9, 4),), 5)
PAIR = [("first", "i4"), ("second", "i4")]


def record(fields, values):
    return np.array(values, np.dtype(fields, align=True))


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    path, modules = tmp_path_factory.mktemp("matching") / "op.cpp", []
    path.write_text(SOURCE)

    def launch(kernel, *arguments):
        modules[:] = modules or [gpuasc.load(path, tiling={"Generated": np.dtype(PAIR)})]
        out = gpuasc.Device("native").zeros(5, np.int64)
        modules[0][kernel][1](out, *arguments)
        return out.numpy().tolist()

    return launch


@pytest.mark.parametrize(
    "tiling",
    [
        record(OWN, VALUES),
        record(OWN, VALUES).tobytes() + bytes(32),
        record(OWN[::-1], VALUES[::-1]),
        np.array(
            VALUES, [("flag", "?"), ("rowCount", ">i8"), ("width", "u1"), ("part", PART), ("scale", "f8")]
        ),
        record(
            [("a", "?"), ("row_count", "i4"), ("c", "u4"), ("d", "i8", 2), ("e", "f4")], (1, 2, 3, (9, 4), 5)
        ),
        record([*OWN, ("more", "i8")], (*VALUES, 7)),
    ],
    ids=["exact", "padded bytes", "reversed", "other types", "other names", "more at the end"],
)
def test_the_kernel_gets_each_value_where_it_looks(launch, tiling):
    assert launch("own", tiling) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("tiling", "message"),
    [
        (
            record(OWN[:4], VALUES[:4]),
            r"does not match ops::Own: it lacks scale\n.*\n.*part: \{sizes: int64\[2\]\}",
        ),
        (record([("more", "i8"), *OWN], (7, *VALUES)), "it has an unknown more"),
        (
            record([OWN[0], OWN[2], ("row_count", "u4"), *OWN[3:]], VALUES),
            "lacks rowCount and has an unknown row_",
        ),
        (record([*OWN[:3], ("part", [("sizes", "i8", 3)]), OWN[4]], 0), "another type or length"),
        (
            record([OWN[0], ("rowCount", "i8"), *OWN[2:]], (1, 2**32, *VALUES[2:])),
            r"tiling.rowCount = 4294967296 do",
        ),
        (np.int64([1, 2, 3, 9, 4, 5]).tobytes(), "given 48 bytes, but ops::Own has 40"),
    ],
    ids=["short", "shifted", "renamed and swapped", "longer array", "overflow", "long bytes"],
)
def test_what_cannot_be_matched_is_refused(launch, tiling, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        launch("own", tiling)


def test_generated_structs_values_pointers_and_casts(launch):
    swapped = record(PAIR[::-1], [(2, 1), (4, 3)])
    assert launch("generated", swapped[0])[:2] == [1, 2]
    with pytest.warns(UserWarning, match="argument 5 of pairs is passed unchecked"):
        assert launch("pairs", swapped[0], swapped, swapped[1], record([("all", "u4")], 0x17))[:4] == [
            1,
            3,
            3,
            7,
        ]
