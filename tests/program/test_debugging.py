"""The session of docs/debugging.md, under gdb."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

SOURCE = """#include "c_api/asc_simd.h"
__global__ __vector__ void scale(__gm__ int* x) {
    int factors[2] = {10, 20};
    int mine = x[asc_get_block_idx()];
    x[asc_get_block_idx()] = mine * factors[1];
}
"""
SCRIPT = """import sys, numpy as np, gpuasc
dev = gpuasc.Device("native")
x = dev.array(np.arange(8) + 100, np.int32)
gpuasc.load("scale.asc", debug=True).scale[8](x)
print("result", x.numpy()[5])
"""


@pytest.mark.usefixtures("compiler")
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_shows_locals_and_the_core(tmp_path):
    (tmp_path / "scale.asc").write_text(SOURCE)
    (tmp_path / "script.py").write_text(SCRIPT)
    commands = re.findall(r"^\(gdb\) (.+)", (ROOT / "docs/debugging.md").read_text(), re.MULTILINE)
    options = [f"--eval-command={command}" for command in commands]
    done = subprocess.run(
        ["gdb", "-nx", "-batch", *options, "--args", sys.executable, "script.py"],
        cwd=tmp_path, capture_output=True, text=True, timeout=300,
    )  # fmt: skip
    if "ptrace" in done.stderr:
        pytest.skip("needs a system that lets gdb trace a process")
    for expected in ("factors = {10, 20}", "mine = 105", "$1 = 5", "$2 = 105", "result 2100"):
        assert expected in done.stdout, done.stdout + done.stderr
