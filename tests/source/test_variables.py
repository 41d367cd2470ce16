"""A mutable `__gm__` variable or a static is GM: shared, atomic, checked, and fresh on each Device."""

import numpy as np
import pytest

import gpuasc
from tests.support.findings import said
from tests.support.paths import PROGRAMS

SKIPPED_TARGETS = ("numpy",)


@pytest.fixture(scope="module")
def module():
    try:
        return gpuasc.load(PROGRAMS / "variables.asc")
    except gpuasc.BackendUnavailable as error:
        pytest.skip(str(error))


def test_a_variable_is_shared_and_each_device_has_its_own(device, module):
    for dev in (device(), device()):
        for first in (100, 148):
            module.tickets[48](out := dev.zeros(48, np.int32))
            assert sorted(out.numpy()) == list(range(first, first + 48))


def test_statics_namespaces_and_namesakes(device, module):
    for dev in (device(), device()):
        for call in range(2):
            module.spellings[1](out := dev.zeros(4, np.int32), 2)
            assert out.numpy().tolist() == [11 + call, 3 + call, 7 + 16, 102]


def test_templates_have_their_own_statics_and_share_the_globals(module):
    for dev in (gpuasc.Device("native"), gpuasc.Device("native")):
        module.tickets[3](out := dev.zeros(3, np.int32))
        for _ in range(3):
            module["instances<5>"][1](out)
        assert out.numpy().tolist() == [2, 10, 103]


def test_variables_are_checked(dev, module):
    for kernel, name in ((module.racing, "counter"), (module.racing_on_a_static, "calls")):
        with dev.check() as report:
            kernel[4](device=dev)
        assert (said(report), report.findings[0].buffer) == ("data-race", name)
    with dev.check() as report:
        module.tickets[48](dev.zeros(48, np.int32))
    assert said(report) == ""
    with dev.check() as report:
        module.spellings[1](dev.zeros(4, np.int32), 4)
    assert said(report) == "out-of-bounds"


def test_a_variable_that_is_not_in_gm_never_passes(module):
    dev = gpuasc.Device("native")
    with pytest.warns(UserWarning, match="could not place in GM"), dev.check() as report:
        module.on_a_member[4](device=dev)
    assert report.verdict == "incomplete"


def test_a_static_needs_a_constant_initialiser(compiler, tmp_path):
    (source := tmp_path / "k.asc").write_text(
        "__global__ __vector__ void k(int start) { static int n = start; ++n; }"
    )
    with pytest.raises(gpuasc.CompileError, match="a static that is initialised at run time is unsupported"):
        gpuasc.load(source)
