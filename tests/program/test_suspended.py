"""Time for which the process is stopped, as by Ctrl-Z, counts towards no timeout."""

import signal
import subprocess
import sys
import time

import pytest

# The kernel waits for a flag. Another thread sets it a little after the process has been resumed.
SCRIPT = """
import signal, sys, threading, time
import numpy as np, gpuasc
from gpuasc import asc_atomic_add, asc_load_dev
from gpuasc.program.deadline import ended_by_signals

@gpuasc.kernel
def wait(flags):
    while asc_load_dev(flags) == 0:
        asc_atomic_add(flags + 1, 1)

def release():
    while shared[1] == 0:
        time.sleep(0.001)
    print("running", flush=True)
    sys.stdin.readline()
    time.sleep(0.2)
    shared[0] = 1

dev = gpuasc.Device(sys.argv[1], timeout=2)
wait[1](dev.array([1, 0], np.int64))  # builds it
flags = dev.zeros(2, np.int64)
shared = gpuasc.device.buffer.memory_for_writing(flags).bits
threading.Thread(target=release, daemon=True).start()
with ended_by_signals(2):
    wait[1](flags)
print("done")
"""


@pytest.mark.usefixtures("compiler")
def test_a_stopped_kernel_goes_on(tmp_path):
    (tmp_path / "wait.py").write_text(SCRIPT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = []
    for backend in ("numpy", "native"):
        children.append(child := subprocess.Popen([sys.executable, tmp_path / "wait.py", backend], **pipes))
        assert child.stdout.readline() == "running\n"
        child.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    for child in children:
        child.send_signal(signal.SIGCONT)
    assert [child.communicate("\n", timeout=30)[0] for child in children] == ["done\n", "done\n"]
