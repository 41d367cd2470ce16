"""A build says what it is doing, and leaves nothing behind however it ends."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.paths import ROOT

# Like g++, it leaves the work to a child process, which has a temporary file.
SLOW_COMPILER = """#!/bin/sh
[ "$1" = --version ] && exit
touch "$TMPDIR/cc.s"
sleep 60 &
echo $$ $! >> "$STARTED"
wait
"""
BUILD = """
import signal
from gpuasc.toolchain.compiler import find_compiler
signal.signal(signal.SIGINT, signal.default_int_handler)
cxx = find_compiler()
cxx.build(b"", "a.cpp", [], [], [lambda: cxx.runtime_object("api/acl/acl.cpp")], what="mine.asc")
"""
SLOW_OBJECTS = """#!/bin/sh
case " $* " in *" -c "*) ;; *) exec $REAL_CXX "$@" ;; esac
""" + SLOW_COMPILER.partition("\n")[2]
PROGRAM = str(ROOT / "examples/column_sums.asc")
SWEEP = "--input=x=float32[n,8]", "--input=index=int32[n]", "--attr=rows=2", "--size=n=1..9"
SCRIPT = f"import gpuasc; gpuasc.operator({str(ROOT / 'examples/scatter_sum')!r}).plan([[1]], [0], rows=1)"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


class SlowBuilds:
    def __init__(self, folder, script):
        compiler, self.started, self.temporary = folder / "cxx", folder / "started", folder / "tmp"
        compiler.write_text(script)
        compiler.chmod(0o700)
        self.started.touch(), self.temporary.mkdir()
        self.environment = os.environ | {
            "CXX": compiler,
            "REAL_CXX": os.environ.get("CXX") or shutil.which("g++") or "clang++",
            "STARTED": self.started,
            "TMPDIR": self.temporary,
            "GPUASC_CACHE_DIR": folder / "cache",
            "PYTHONPATH": ROOT,
        }

    def processes(self):
        return self.started.read_text().split()

    def are_gone(self):
        return not any(map(is_running, self.processes())) and not os.listdir(self.temporary)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_build_leaves_no_compiler_and_no_folder(tmp_path, number):
    builds = SlowBuilds(tmp_path, SLOW_COMPILER)
    environment = builds.environment | {"TERM": "xterm", "COLUMNS": "80"}
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as stderr:
        child = subprocess.Popen([sys.executable, "-c", BUILD], env=environment, stderr=stderr)
        eventually(lambda: len(builds.processes()) == 4)  # both compilers run at once
        assert b"gpuasc: compiling mine.asc, its runtime" in shown.read(4096) and os.listdir(builds.temporary)
        child.send_signal(number)
        eventually(lambda: child.poll() is not None)
    eventually(builds.are_gone)


@pytest.mark.parametrize(
    "command",
    [
        *((name, file) for name in ("run", "check", "stress") for file in (PROGRAM, "script.py")),
        ("check", str(ROOT / "examples/scatter_sum"), *SWEEP, "--jobs=2"),
    ],
    ids=lambda command: f"{command[0]}-{Path(command[1]).name}",
)
def test_sigterm_stops_the_builds_of_every_command(compiler, tmp_path, command):
    builds = SlowBuilds(tmp_path, SLOW_OBJECTS)
    (tmp_path / "script.py").write_text(SCRIPT)
    child = subprocess.Popen([sys.executable, "-m", "gpuasc", *command], env=builds.environment, cwd=tmp_path)
    eventually(builds.processes)
    time.sleep(0.5)  # until a script waits for them; Python can miss a signal just before a wait
    child.terminate()
    eventually(lambda: child.poll() is not None and builds.are_gone())
    assert child.returncode != 0
