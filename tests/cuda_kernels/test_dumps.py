"""DumpTensor with a shape, and DumpAccChkPoint. The layouts are those of the vendor's manual."""

import functools

import numpy as np
import pytest

import gpuasc
from tests.support.paths import PROGRAMS

SKIPPED_TARGETS = ("numpy", "threads")
load = functools.cache(gpuasc.load)


def dumped(dev, capsys, shape, count):
    lengths = dev.array([*shape, 0], np.uint32)
    load(PROGRAMS / "dumps.asc").shaped[1](dev.array(range(16), np.int32), lengths, len(shape), count)
    return capsys.readouterr().out.replace("[AIV Block 0/1] ", "").splitlines()


@pytest.mark.parametrize(
    ("shape", "count", "lines"),
    [
        ([3], 3, ["[0,1,2]"]),
        ([2, 3], 6, ["[[0,1,2],", "[3,4,5]]"]),
        ([2, 2, 2], 8, ["[[[0,1],", "[2,3]],", "[[4,5],", "[6,7]]]"]),
        ([1, 2], 4, ["shape is [1, 2], dumpSize is 4, dumpSize is greater than shapeSize.", "[[0,1]]"]),
        ([2, 2], 3, ["shape is [2, 2], dumpSize is 3, data is not enough.", "[[0,1],", "[2,-]]"]),
    ],
)
def test_a_dump_follows_its_shape(dev, capsys, shape, count, lines):
    assert dumped(dev, capsys, shape, count) == [
        f"DumpTensor: desc=1, position=GM, dump_size={count}",
        *lines,
    ]


@pytest.mark.parametrize(
    ("shape", "count", "message"),
    [
        ([], 1, "number of axes is 0"),
        ([1] * 9, 1, "number of axes is 9"),
        ([2, 0], 1, "elements in this shape is 0"),
        ([65536, 65536], 1, "elements in this shape is 4,294,967,296"),
        ([17], 17, "out-of-bounds"),
    ],
)
def test_a_dump_that_cannot_be_made_is_a_fault(dev, capsys, shape, count, message):
    with pytest.raises(gpuasc.KernelFault, match=message):
        dumped(dev, capsys, shape, count)


def test_a_checkpoint_starts_at_its_offset(dev, capsys):
    load(PROGRAMS / "dumps.asc").checkpoints[1](dev.array(np.arange(16) / 2, np.float32))
    assert capsys.readouterr().out.replace("[AIV Block 0/1] ", "").splitlines() == [
        "DumpTensor: desc=5, position=GM, dump_size=2",
        "[4.000000, 4.500000]",
        "DumpTensor: desc=6, position=UB, dump_size=1",
        "[4.000000]",
    ]
