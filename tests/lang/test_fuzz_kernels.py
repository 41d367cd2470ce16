"""Whatever Python a kernel holds, it gives a result or a gpuasc.Error. GPUASC_TEST_FUZZ multiplies the trials."""

import os

import numpy as np
import pytest

import gpuasc
from gpuasc.errors import KernelNotForChip
from gpuasc.lang.scope import Scope
from tests.support.kernels import cell, define
from tests.support.wild_kernels import DEEP, OUTSIDE, tangled_function, wild_kernel

EFFORT = int(os.environ.get("GPUASC_TEST_FUZZ", "1"))
pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


def outcome(kernel, arch="generic"):
    dev = gpuasc.Device("numpy", arch, timeout=0.003)
    arguments = dev.zeros(64, np.int32), dev.zeros(64), 1
    try:
        kernel.source(*arguments)
        kernel[3](*arguments)
    except gpuasc.Error as error:
        assert error.location.file.startswith("<cell") and error.message
        return type(error)


def test_wild_kernels():
    seen = set()
    for seed in range(300 * EFFORT):
        try:
            kernel = cell(wild_kernel(seed), **OUTSIDE)["k"]
        except SyntaxError:
            continue
        try:
            seen.add(outcome(kernel, ["generic", "generic", "dav-2201", "dav-3510"][seed % 4]))
        except Exception as error:
            error.add_note(wild_kernel(seed))
            raise
    assert seen == {None, gpuasc.CompileError, KernelNotForChip, gpuasc.KernelFault}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"n @= {hex(10**5000)}", "not part of the kernel language"),
        ("hostile(1)", "RuntimeError: hostile"),
        ("p[0] = hostile == 1", "RuntimeError: hostile"),
        ("p[0] = arrays == others[0].shape == 1", "truth value of an array"),
        ("hostile[0] = 1", "only a pointer has elements"),
        ("np.dtype('a,(')", "Error: "),
        ("ub(1, 'i4,(')", "the type must be"),
        ("asc_set_copy_pad_val(table)", "needs the type of the copied elements"),
        ("p[0] = huge ** 4096", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_what_once_escaped_as_another_exception_or_hung(body, message):
    kernel = cell(f"@kernel\ndef k(p, n):\n    {body}", **OUTSIDE)["k"]
    with pytest.raises(gpuasc.CompileError, match=f":3: .*{message}"):
        kernel.source(gpuasc.Device("numpy").zeros(1), 1)


@pytest.mark.parametrize("shape", DEEP)
def test_deep_nesting(shape):
    def nested(depth):
        return outcome(define("p, f, n", DEEP[shape](depth)))

    if shape in ("if", "for"):  # Python's own limits come first
        assert nested(19) is None
    else:
        assert nested(150) is (gpuasc.CompileError if shape == "unsupported" else None)
        assert nested(520) is gpuasc.CompileError


def test_tangled_control_flow_is_pythons():
    launcher = "@kernel\ndef k(p):\n    p[asc_get_block_idx()] = tangled(asc_get_block_idx())"
    for seed in range(40 * EFFORT):
        names, p = cell(f"{tangled_function(seed)}\n{launcher}"), gpuasc.Device("numpy").zeros(12, np.int64)
        names["k"][12](p)
        assert p.numpy().tolist() == [names["tangled"](n) for n in range(12)], tangled_function(seed)


@pytest.mark.parametrize(
    "statement", ["if n > 1: {x} = 1", "while {x}: {x} -= 1", "for _ in range(n): {x} += 1"]
)
def test_a_branch_costs_the_same_however_many_names_there_are(statement, monkeypatch):
    looked_up, real = [], Scope.value_of
    monkeypatch.setattr(Scope, "value_of", lambda self, name: looked_up.append(name) or real(self, name))

    def work(count):
        looked_up.clear()
        lines = [text.format(x=f"x{i}") for text in ("{x} = n", statement) for i in range(count)]
        define("n", "\n".join(lines)).source(1)
        return len(looked_up)

    assert 0 < work(200) <= 10 * work(20)
