"""A check's memory follows what a launch touches, and what it saves must not change what it finds."""

import numpy as np
import pytest

import gpuasc
from gpuasc import (
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_S,
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_get_block_idx,
    asc_store_dev,
    asc_sync,
    asc_sync_notify,
    asc_sync_wait,
)
from gpuasc.bench.checked_operators import CHECKED_OPERATORS, checked_operator_trial
from gpuasc.bench.operator_cells import scalar_histogram
from gpuasc.check.order import in_ub
from tests.support.findings import said

SKIPPED_TARGETS = ("threads",)


@gpuasc.kernel
def scalar_work(gm, out, count, copied, stored):
    """Scalar writes to every third word of a tile, while one word is copied out; and a scan of GM by every core."""
    tile, total = gpuasc.ub(512, np.int32), 0
    for i in range(512):
        tile[i] = 0
    asc_sync()
    asc_copy_ub2gm(out + 8 * asc_get_block_idx(), tile + copied, 4)
    for i in range(count):
        tile[i * 39 % 510] = 1
        total += gm[i % 200]
    if stored >= 0 and asc_get_block_idx() == 1:
        asc_store_dev(gm + stored, total)


def check_scalar_work(dev, count, copied, stored, **options):
    with dev.check(**options) as report:
        scalar_work[2](dev.zeros(256, np.int32), dev.zeros(16, np.int32), count, copied, stored)
    return report


@pytest.mark.parametrize(
    ("copied", "stored", "expected"),
    [(8, -1, ""), (504, -1, "pipe-race"), (24, -1, "pipe-race"), (8, 199, "data-race"), (8, 200, "")],
)
def test_merged_accesses_cover_exactly_their_bytes(dev, copied, stored, expected):
    report = check_scalar_work(dev, 200, copied, stored)
    assert said(report) == expected and report.accesses == 2 * (512 + 1 + 2 * 200) + (stored >= 0)


def test_scalar_accesses_do_not_count_against_the_limit(compiler):
    dev = gpuasc.Device("native")
    assert check_scalar_work(dev, 50_000, 8, -1, limit=1000).verdict == "pass"
    work = scalar_histogram(dev, 1 << 17)
    with dev.check(limit=10_000) as report:
        work.run()
    assert report.verdict == "pass" and report.accesses > 3 << 17 and work.problem() is None


@gpuasc.kernel
def early_refill(gm, out, rounds):
    """The first tile is copied out at the start, and only the scalar pipe ever works on the second."""
    first, second = gpuasc.ub(8, np.int32), gpuasc.ub(8, np.int32)
    asc_copy_gm2ub(first, gm, 32)
    asc_sync_notify(PIPE_MTE2, PIPE_MTE3, 0)
    asc_sync_wait(PIPE_MTE2, PIPE_MTE3, 0)
    asc_copy_ub2gm(out + 8 * asc_get_block_idx(), first, 32)
    for i in range(rounds):
        second[i % 8] = i
        asc_sync_notify(PIPE_S, PIPE_MTE2, 0)
        asc_sync_wait(PIPE_S, PIPE_MTE2, 0)
    asc_copy_gm2ub(first, gm + 8, 32)


@pytest.mark.parametrize("piece", [1, 7, in_ub.PIECE])
def test_a_race_is_found_across_the_pieces_of_a_launch(monkeypatch, piece):
    monkeypatch.setattr(in_ub, "PIECE", piece)
    dev = gpuasc.Device("numpy")
    with dev.check() as report:
        early_refill[3](dev.zeros(16, np.int32), dev.zeros(24, np.int32), 20)
    assert [(finding.rule, finding.count) for finding in report.findings] == [("pipe-race", 3)]


@pytest.mark.parametrize("name", CHECKED_OPERATORS)
def test_the_benchmarks_operators_pass(compiler, monkeypatch, name):
    monkeypatch.setattr("gpuasc.bench.checked_operators.in_new_process", lambda *_: None)
    trial = checked_operator_trial(gpuasc.Device("native"), name, 1 << 14)
    assert trial.problem is None and {baseline.target for baseline in trial.baselines} == {None}
