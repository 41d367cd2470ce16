"""The cache of compiled code."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

import gpuasc
from gpuasc.toolchain import cache
from gpuasc.toolchain.cache import cached
from tests.support.kernels import cell


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUASC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_only_the_same_inputs_hit(folder):
    assert cached(["ab", "c"], lambda: b"1") == cached(["ab", "c"], lambda: b"2") == b"1"
    assert cached(["a", "bc"], lambda: b"3") == b"3"


@pytest.mark.parametrize("keep", [0, 3, -1])
def test_a_truncated_entry_is_rebuilt(folder, keep):
    cached(["key"], lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:keep])
    assert cached(["key"], lambda: b"second") == cached(["key"], lambda: b"third") == b"second"


def test_a_cache_that_cannot_be_written_is_only_slow(folder):
    folder.write_text("a file is in the way")
    assert (cached(["key"], lambda: b"1"), cached(["key"], lambda: b"2")) == (b"1", b"2")


def test_a_build_that_never_ends_holds_nobody_up_for_good(folder, monkeypatch):
    monkeypatch.setattr(cache, "_PATIENCE", 0.05)
    assert cached(["key"], lambda: cached(["key"], lambda: b"inner")) == b"inner"
    assert len(list(folder.iterdir())) == 1


def build_and_launch():
    p = gpuasc.Device("native").zeros(1, np.int32)
    cell("@kernel\ndef k(p):\n    asc_atomic_add(p, 3)")["k"][5](p)
    return p.numpy().tolist()


@pytest.fixture
def engine(compiler):
    """Loaded already, so that only the kernel is built."""
    build_and_launch()


def test_a_truncated_kernel_is_rebuilt(engine, folder):
    build_and_launch()
    (entry,) = folder.iterdir()
    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    assert build_and_launch() == [15] and entry.stat().st_size == size


def test_a_read_only_home(engine, tmp_path, monkeypatch):
    home = tmp_path / "home"
    if os.geteuid():
        home.mkdir(0o500)
    else:
        home.touch()  # permissions do not stop root
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("GPUASC_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert build_and_launch() == [15]
    assert cache.folder().is_relative_to(home) and not cache.folder().exists()


EIGHT_AT_ONCE = """
import os, sys, gpuasc
from gpuasc import asc_atomic_add
from gpuasc.toolchain.compiler import Compiler

NUMBER, run = int(sys.argv[1]), Compiler.run
Compiler.run = lambda self, options, folder: (
    "kernel.cpp" in options and os.write(1, b"built "), run(self, options, folder)
)[1]

@gpuasc.kernel
def k(p):
    asc_atomic_add(p, NUMBER)

p = gpuasc.Device("native").zeros(1, "int64")
for _ in range(3):
    os.fork()
k[2](p)
os.write(1, b"%d " % p.numpy()[0])
"""


def test_eight_processes_build_one_kernel_once(engine, tmp_path):
    (tmp_path / "eight.py").write_text(EIGHT_AT_ONCE)
    number = random.SystemRandom().getrandbits(60)  # so that no earlier run has built it
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, tmp_path / "eight.py", str(number)], env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["built", *[str(2 * number)] * 8], done.stderr


def test_past_its_size_the_cache_drops_what_was_used_longest_ago(folder, monkeypatch):
    monkeypatch.setenv("GPUASC_CACHE_MIB", "1")
    third = bytes(300 << 10)
    for age, key in enumerate("abc"):
        cached([key], lambda: third)
        os.utime(max(folder.iterdir(), key=os.path.getmtime), (age, age))
    (folder / "notes.txt").write_bytes(bytes(2 << 20))
    cached(["a"], lambda: b"rebuilt"), cached(["d"], lambda: third)
    assert [cached([key], lambda: b"rebuilt") for key in "abcd"] == [third, b"rebuilt", third, third]
    assert (folder / "notes.txt").exists()
    monkeypatch.setenv("GPUASC_CACHE_MIB", "1G")
    with pytest.raises(gpuasc.UsageError, match="GPUASC_CACHE_MIB must be a whole number"):
        cached(["e"], lambda: b"")
