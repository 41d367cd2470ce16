"""Whatever is given for a public argument, the call works or raises a gpuasc.Error."""

import contextlib

import numpy as np
import pytest

import gpuasc
from tests.support.kernels import cell

JUNK = [
    None,
    "native",
    "a\0b",
    b"x",
    -1,
    2.5,
    True,
    object(),
    [],
    [None],
    [[1], 2],
    {"a": []},
    {1: 2},
    (1, "a", 3),
    int,
]
JUNK += [np.arange(3), np.array(1), np.dtype("U3"), np.zeros(2, [("a", "O")])]


def calls(folder):
    """Each with arguments that work."""
    (folder / "k.asc").write_text("struct S { int a; }; __global__ void k(__gm__ int* p, int n, S s) {}")
    (folder / "empty.asc").touch()
    dev, module = gpuasc.Device("numpy"), gpuasc.load(folder / "k.asc")
    p, k = dev.zeros(4, np.int32), cell("@kernel\ndef k(p, n):\n    asc_atomic_add(p, 1)")["k"]

    def check(**options):
        with dev.check(**options):
            dev.atomic("add", p, 0, 1)

    def python(cores, p, n):
        k[cores](p, n)

    def loaded(name, shape, p, n, s, **options):
        module[name][shape](p, n, s, **options)

    settings = {"saturate": False, "resident": None, "timeout": 1, "threads": None, "schedule": "random"}
    build = {"defines": {}, "include_dirs": [], "tiling": None, "debug": False}
    yield gpuasc.Device, {"backend": "numpy", "arch": "generic", "seed": 0, **settings}
    yield gpuasc.load, {"path": folder / "empty.asc", **build}
    yield gpuasc.kernel, {"function": check}
    yield from ((make, {"shape": 1, "dtype": "i4"}) for make in (dev.zeros, dev.empty))
    yield dev.array, {"data": [1], "dtype": "i4"}
    yield dev.atomic, {"op": "cas", "buffer": p, "index": 0, "value": 1, "compare": 0, "return_old": True}
    yield dev.store, {"buffer": p, "offsets": [0], "tiles": [[1]], "atomic": "add"}
    yield p.write, {"data": 1}
    yield check, {"ignore": (), "auto_sync": True, "limit": 9}
    yield python, {"cores": 1, "p": p, "n": 1}
    yield loaded, {"name": "k", "shape": 1, "p": p, "n": 1, "s": bytes(4), "device": dev, "tiling_key": None}


def test_no_argument_gives_a_raw_exception(compiler, tmp_path):
    raw = []
    for call, good in calls(tmp_path):
        call(**good)
        for name in good:
            for junk in JUNK:
                try:
                    with contextlib.suppress(gpuasc.Error):
                        call(**{**good, name: junk})
                except Exception as error:
                    raw.append(f"{call.__name__}({name}={junk!r}): {error!r}")
    assert not raw, "\n".join(raw)


def test_the_usual_slips(compiler, tmp_path):
    (tmp_path / "k.asc").write_text("struct S { int a; }; __global__ void k(__gm__ int* p, int n, S s) {}")
    k = gpuasc.load(tmp_path / "k.asc", include_dirs=None).k
    with pytest.raises(
        gpuasc.UsageError, match=r"device must be a Device, such as gpuasc.Device\('native'\)"
    ):
        k[1](None, 1, bytes(4), device="native")
    with pytest.raises(gpuasc.UsageError, match="by position, and has no n="):
        k[1](None, n=1)
