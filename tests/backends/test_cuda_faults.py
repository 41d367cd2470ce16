"""Device errors, and kernels that need more stack than CUDA's 1 KB."""

import functools
import subprocess
import sys

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.cuda.gpu import current_gpu
from gpuasc.backends.cuda.stack import stack_need
from tests.support.paths import PROGRAMS

SOURCE = PROGRAMS / "gpu_faults.asc"
pytestmark = pytest.mark.usefixtures("compiler")

AFTER_A_STRAY_POINTER = """
import sys, gpuasc, numpy as np
dev = gpuasc.Device("cuda")
p, kernel = dev.zeros(4, np.int32), gpuasc.load(sys.argv[1])[sys.argv[2]]
calls = lambda: kernel[2](p, 1 << 40), p.numpy, lambda: dev.zeros(4096, np.int32), lambda: kernel[1](p, 0)
for call in (*calls, lambda: dev.atomic("add", p, 0, 1), dev.synchronize):
    try:
        call()
    except gpuasc.Error as error:
        print(error.location.line, "context is lost" in error.message)
"""


@functools.cache
def module():
    return gpuasc.load(SOURCE)


@pytest.mark.parametrize("kernel", ["stray_in_a_loop", "stray"])
def test_a_device_error_says_that_the_context_is_lost(cupy, kernel):
    module()  # so that the child finds it built
    command = [sys.executable, "-c", AFTER_A_STRAY_POINTER, SOURCE, kernel]
    child = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert child.stdout.splitlines() == ["5 True", "8 True", "5 True", "5 True", "6 True", "8 True"]


def test_recursion_gets_its_stack(cupy):
    p = gpuasc.Device("cuda").zeros(1, np.int32)
    module().recursion[1](p, 200)
    assert p.numpy()[0] == 200 * 201 // 2


def test_recursion_past_the_stack_is_a_fault_that_spares_the_context(cupy):
    p = gpuasc.Device("cuda").zeros(1, np.int32)
    with pytest.raises(gpuasc.KernelFault, match="its stack is full") as caught:
        module().recursion[2](p, 10**6)
    assert caught.value.location == (str(SOURCE), 10)
    module().recursion[1](p, 3)
    assert p.numpy()[0] == 6


def test_recursion_that_the_compiler_makes_a_loop_still_ends(cupy):
    with pytest.raises(gpuasc.KernelFault, match=r"timeout|its stack is full"):
        module().endless_tail_call[1](gpuasc.Device("cuda", timeout=0.05).zeros(1, np.int32))


def test_a_large_local_array_gets_its_stack(cupy):
    p = gpuasc.Device("cuda").array([7999], np.int32)
    module()["local_array<8000>"][1](p)
    assert p.numpy()[0] == 7999


def test_a_stack_that_the_gpu_cannot_reserve_is_refused(cupy, monkeypatch):
    p = gpuasc.Device("cuda").array([5], np.int32)
    monkeypatch.setattr(current_gpu(), "most_threads", 10**7)
    with pytest.raises(gpuasc.UsageError, match=r"needs 1\d\d,\d+ bytes of stack.*keep large arrays in UB"):
        module()["local_array<40000>"][1](p)


def function(name, frame, *statements):
    depot = f".local .align 8 .b8 __local_depot1[{frame}];"
    return f".func (.param .b32 func_retval0) {name}(\n.param .b64 a\n)\n{{\n{depot}\n{' '.join(statements)}\n}}\n"


@pytest.mark.parametrize(
    ("last", "frames", "recurses"),
    [
        ("ret;", range(5000, 6000), False),
        ("call.uni (retval0), \nb, \n(param0);", range(9000, 10000), False),
        ("call.uni \na, (param0);", range(9000, 10000), True),
        ("mov.u64 %rd1, b; call (retval0), %rd1, (param0), prototype_0;", range(9000, 10000), False),
        ("mov.u64 %rd1, a; call %rd1, (param0), prototype_0;", range(9000, 10000), True),
    ],
)
def test_the_need_is_that_of_the_deepest_chain_of_calls(last, frames, recurses):
    ptx = (
        function("a", 1000, "call.uni b, ();", "call.uni c, ();")
        + function("b", 4000)
        + function("c", 4000, last)
    )
    need = stack_need(".func c(\n.param .b64 a\n)\n;\n" + ptx)
    assert need.frames in frames and need.recurses == recurses
