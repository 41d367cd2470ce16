"""A build says what it is doing, and leaves nothing behind however it ends."""

import os
import pty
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


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_a_build_leaves_no_compiler_and_no_folder(tmp_path, number):
    compiler, started, temporary = tmp_path / "cxx", tmp_path / "started", tmp_path / "tmp"
    compiler.write_text(SLOW_COMPILER)
    compiler.chmod(0o700)
    started.touch(), temporary.mkdir()
    paths = {"CXX": compiler, "STARTED": started, "TMPDIR": temporary, "GPUASC_CACHE_DIR": tmp_path / "cache"}
    environment = os.environ | paths | {"PYTHONPATH": ROOT, "TERM": "xterm", "COLUMNS": "80"}
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as stderr:
        child = subprocess.Popen([sys.executable, "-c", BUILD], env=environment, stderr=stderr)
        eventually(lambda: len(started.read_text().split()) == 4)  # both compilers run at once
        assert b"gpuasc: compiling mine.asc, its runtime" in shown.read(4096) and os.listdir(temporary)
        child.send_signal(number)
        eventually(lambda: child.poll() is not None)
    eventually(lambda: not any(map(is_running, started.read_text().split())) and not os.listdir(temporary))
