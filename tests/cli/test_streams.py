"""A command whose stdout is closed, full or no longer read."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full")

PRINTS = """#include "acl/acl.h"
__global__ void k() { printf("hello\\n"); }
int main() { aclrtSetDevice(0); k<<<1>>>(); }"""


@pytest.mark.parametrize("command", ["run k.asc", "check script.py --json"])
def test_no_traceback_and_no_hang(compiler, tmp_path, command):
    (tmp_path / "k.asc").write_text(PRINTS)
    (tmp_path / "script.py").write_text(
        "import gpuasc\nd = gpuasc.Device()\nd.atomic('add', d.zeros(1), 0, 1)"
    )

    def run(redirection, stdout=None):
        line = ["sh", "-c", f'"$0" -m gpuasc {command} --backend=numpy {redirection}', sys.executable]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            line, cwd=tmp_path, env=environment, stdout=stdout, stderr=subprocess.PIPE, timeout=200
        )
        return done.returncode, done.stderr.decode()

    assert run(">&-") == (0, "")
    assert run(">/dev/full") == (2, "error: cannot write the output: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as unread:
        assert run("", unread) == (1, "")
