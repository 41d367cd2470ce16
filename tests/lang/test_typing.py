"""What an editor and a type checker see of the calls that kernels import."""

import importlib.util
import inspect
import re
import runpy
import subprocess
import sys

import gpuasc
from gpuasc.spec.calls import MODE_SETTERS
from gpuasc.spec.ops import OPS
from tests.conftest import missing
from tests.support.paths import ROOT

KERNEL = """
import numpy as np
import gpuasc
from gpuasc import PIPE_MTE3, Pointer, asc_atomic_add, asc_copy_ub2gm, asc_get_block_idx, asc_sync_pipe

@gpuasc.kernel
def count(total: Pointer[np.int32]) -> None:
    tile = gpuasc.ub(8, np.int32)
    old: np.int32 = asc_atomic_add(total + asc_get_block_idx(), 1)
    tile[0] = old
    asc_copy_ub2gm(total, tile, 32)
    asc_copy_ub2gm(total, tile, 1, 32, dst_stride=32, src_stride=32)
    asc_sync_pipe(PIPE_MTE3)
"""
MISTAKES = """
def wrong(total: Pointer[np.int32]) -> None:
    asc_atomic_add(total)  # call-arg
    asc_atomic_add(total[0], 1)  # arg-type
    asc_copy_ub2gm(total, total, 1, 32)  # call-overload
    text: str = asc_atomic_add(total, 1)  # assignment
    gpuasc.asc_atomic_mul(total, 1)  # attr-defined
"""


def test_every_call_has_a_signature_and_a_docstring():
    calls = {name: getattr(gpuasc, name) for name in dir(gpuasc) if name.startswith("asc_")}
    assert {*MODE_SETTERS, *(f"asc_atomic_{op}" for op in OPS)} <= set(calls)
    assert len({inspect.getdoc(call) for call in calls.values()}) > 55  # each its own, but for synonyms
    assert list(inspect.signature(gpuasc.asc_atomic_cas).parameters) == ["address", "compare", "val"]


def test_an_annotated_kernel_runs(tmp_path):
    (tmp_path / "user.py").write_text(f"{KERNEL}\ncount[1](gpuasc.Device('numpy').zeros(8, np.int32))")
    assert runpy.run_path(str(tmp_path / "user.py"))["count"].__name__ == "count"


def test_mypy_accepts_a_kernel_and_finds_each_mistake(tmp_path):
    if not importlib.util.find_spec("mypy"):
        missing("mypy")
    (tmp_path / "user.py").write_text(text := KERNEL + MISTAKES)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "user.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = {
        int(line): code for line, code in re.findall(r"user.py:(\d+): error: .*\[(\S+)\]$", output, re.M)
    }
    lines = enumerate(text.splitlines(), 1)
    assert found == {number: line.partition("# ")[2] for number, line in lines if "# " in line}, output
