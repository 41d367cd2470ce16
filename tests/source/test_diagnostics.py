"""A compiler's complaint becomes a message that names the real cause."""

import numpy as np
import pytest

import gpuasc
from gpuasc.source.diagnostics import compile_error

SOURCE = """#include "kernel_operator.h"
using namespace AscendC;
template <class T> struct Op {
    static constexpr DivConfig exact = {DivAlgo::PRECISION_0ULP_FTZ_TRUE};
    __aicore__ float Run() {
        LocalTensor<float> x(TPosition::VECCALC, 0, 8);
        Duplicate(x, 2.0f, 8);
        Div<float, exact>(x, x, x, 8);
        return x.GetValue(0);
    }
};
template <int> __global__ void divide(__gm__ float* p) { *p = Op<float>().Run(); }
template <int> __global__ void select(__gm__ float*) {
    LocalTensor<float> x;
    Select(x, LocalTensor<uint8_t>(), x);
}
template <int> __global__ void scoped(__gm__ float*) { AscendC::AscendCUtils::NoSuchCall(1); }
"""


def test_what_crashed_gcc_runs_and_no_hint_misleads(compiler, tmp_path):
    (tmp_path / "k.asc").write_text(SOURCE)
    module, out = gpuasc.load(tmp_path / "k.asc"), gpuasc.Device("native", "dav-3510").zeros(1, np.float32)
    module["divide<0>"][1](out)
    assert out.numpy()[0] == 1
    with pytest.raises(
        gpuasc.CompileError, match="this form of Select is unsupported; `gpuasc docs cpp-api`"
    ):
        module["select<0>"][1](out)
    with pytest.raises(gpuasc.CompileError, match="AscendC::AscendCUtils::NoSuchCall is unsupported"):
        module["scoped<0>"][1](out)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (
            "k.asc:9:1:   required from here\napi.h:1:2: internal compiler error: Segmentation fault",
            "itself crashed",
        ),
        ("clang: error: unable to execute command: Segmentation fault (core dumped)", "itself crashed"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "memory ran out"),
        (
            "ld: 1.o: multiple definition of `f()'; 0.o: first\ncollect2: error: ld returned 1",
            "f() is defined in sev",
        ),
    ],
)
def test_a_failure_of_the_tools_is_not_blamed_on_a_line(output, message):
    error = compile_error(output, ["k.asc"])
    assert message in error.message and error.location is None
