"""Launches leave nothing behind, whether they end well or in a fault."""

import contextlib
import gc
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import gpuasc
from tests.support.kernels import define

LAUNCHES = 10_000


def holdings(folder):
    gc.collect()
    mapped, resident = (
        int(n) * os.sysconf("SC_PAGESIZE") for n in Path("/proc/self/statm").read_text().split()[:2]
    )
    return {
        "threads": len(os.listdir("/proc/self/task")),
        "open files": len(os.listdir("/proc/self/fd")),
        "temporary files": len(os.listdir(folder)),
        "objects": sys.getallocatedblocks(),
        "mapped bytes": mapped,
        "resident bytes": resident,
    }


# Less than a leak of one object, one stack or 100 bytes a launch. A thread may get a malloc arena of 64 MiB late.
NOISE = {"threads": 3, "objects": 1000, "mapped bytes": 200 << 20, "resident bytes": 1 << 20}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_thousand_launches(dev, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    k = define("p, at", "tile = ub(8, np.int32)\ntile[0] = 1\nasc_atomic_add(p + at, tile[0])")
    p = dev.zeros(1, np.int32)

    def launch(count):
        for number in range(count):
            with contextlib.suppress(gpuasc.KernelFault):
                k[2](p, int(number % 10 == 0))

    launch(500)
    before = holdings(tmp_path)
    launch(LAUNCHES)
    growth = {what: amount - before[what] for what, amount in holdings(tmp_path).items()}
    assert {what: amount for what, amount in growth.items() if amount > NOISE.get(what, 0)} == {}
    assert p.numpy()[0] == (LAUNCHES + 500) // 10 * 9 * 2
