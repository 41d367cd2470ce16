"""What the vendor's operator build provides: tiling keys and structs, DTYPE macros, task types; and what is refused."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import gpuasc
from gpuasc.examples import test_embedding_grad as example
from gpuasc.spec.chips import GENERIC
from gpuasc.toolchain import runtime
from tests.support import nvidia
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("compiler")

PART = np.dtype([("flag", "?"), ("sizes", "i8", 2)], align=True)
WHOLE = np.dtype([("small", "u2"), ("part", PART), ("scale", "f4")], align=True)
OPERATOR = """
#include "basic_api/kernel_operator_data_copy_intf.h"
struct Own { int32_t first, second; };
template <class A, class B> constexpr A max(A a, B b) { return 1; }
__aicore__ int64_t last(const optiling::Part& part) { return part.sizes[1]; }
extern "C" __global__ __aicore__ void op(__gm__ int64_t* out, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR > 10 && TILING_KEY_VAR != 40", Own);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(20, KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(data, tiling);
    if (TILING_KEY_IS(10)) {
        GET_TILING_DATA_MEMBER(Whole, part, part, tiling);
        out[0] = data.small, out[1] = last(data.part), out[2] = data.scale, out[3] = min(part.flag, 2) * max(5, 6);
        out[4] = sizeof(DTYPE_X) + 100 * (ORIG_DTYPE_X == DT_FLOAT16), out[5] = __CCE_AICORE__;
    } else if (TILING_KEY_IS(20) || TILING_KEY_IS(21)) {
        out[AscendC::GetBlockIdx()] = data.second + AscendC::GetSubBlockIdx();
        if (data.first == 0) AscendC::SetAtomicAdd<int64_t>();
    } else if (TILING_KEY_IS(40)) {
        AscendC::Mmad(out);
    } else {
        return;
    }
}
#include "simt_api/asc_simt.h"
__simt_vf__ __aicore__ LAUNCH_BOUND(32) inline void each(GM_ADDR p) { p[threadIdx.x] = 1; }
template <int> __global__ void threads(GM_ADDR p) { asc_vf_call<each>(dim3(32), p); }
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "op.cpp").write_text(text)
        return gpuasc.load(tmp_path / "op.cpp", **options)

    return load


@pytest.fixture
def module(load):
    return load(OPERATOR, defines={"DTYPE_X": np.float16}, tiling={"optiling::Part": PART, "Whole": WHOLE})


@pytest.fixture
def op(module):
    return module.op


@pytest.fixture
def out():
    return gpuasc.Device("native", "dav-2201").zeros(6, np.int64)


def test_a_record_dtype_stands_for_the_generated_struct(op, out):
    op[1](out, None, np.array((7, (True, (8, 9)), 2.0), WHOLE), tiling_key=10)
    assert out.numpy().tolist() == [7, 9, 2, 1, 102, 220]


def test_the_key_picks_the_struct_and_the_cores(op, out):
    op[2](out, None, np.int32([1, 50]).tobytes(), tiling_key=20)
    assert out.numpy().tolist() == [50, 51, 50, 51, 0, 0]


def test_mistakes_in_a_launch(op, out):
    whole, packed = np.zeros((), WHOLE), np.zeros((), [("a", "u2"), ("b", "i8")])
    for tiling, key, error, message in [
        (whole, None, gpuasc.UsageError, "needs a tiling key, which is 10, 20, 21 or 40"),
        (whole, 11, gpuasc.UsageError, "no branch for tiling key 11; use 10, 20, 21 or 40"),
        (whole, "10", gpuasc.UsageError, "tiling_key"),
        (packed, 10, gpuasc.UsageError, "align=True"),
        (bytes(8), 10, gpuasc.KernelFault, r"op.cpp:10: .*40 bytes from byte 0 is outside tiling"),
        (bytes(8), 20, gpuasc.KernelFault, "op.cpp:17: unsupported .* atomic copies take"),
        (whole, 40, gpuasc.CompileError, r"op.cpp:19: Mmad \(the Cube core\) is unsupported"),
    ]:
        with pytest.raises(error, match=message):
            op[1](out, None, tiling, tiling_key=key)


def test_a_last_else_takes_the_other_keys(load, out):
    k = load("""#include "kernel_operator.h"
        __global__ void k(__gm__ int64_t* p) {
            if (TILING_KEY_IS(1)) { p[0] = 1; } else if (TILING_KEY_IS(2)) { p[0] = 2; }
            else { AscendC::Mmad(p); }
        }""").k
    k[1](out, tiling_key=1)
    assert out.numpy()[0] == 1
    with pytest.raises(gpuasc.CompileError, match=r"op.cpp:4: Mmad"):
        k[1](out, tiling_key=3)


def test_an_operator_starts_threads(module):
    marks = gpuasc.Device("native").zeros(40, np.uint8)
    module["threads<0>"][1](marks)
    assert marks.numpy().tolist() == [1] * 32 + [0] * 8


def test_a_source_that_no_chip_can_build_says_why_for_each(load):
    with pytest.raises(
        gpuasc.CompileError, match=r"(?s)op.cpp:4: .?new.h.*For dav-2201: .*op.cpp:2: .?old.h"
    ):
        load('#if __CCE_AICORE__ == 220\n#include "old.h"\n#else\n#include "new.h"\n#endif\n')


@pytest.mark.parametrize(
    ("tiling", "message"),
    [
        (np.float32, "takes a record dtype"),
        ({"A {}; int x": PART}, r"needs a C\+\+ name"),
        (np.dtype([("a; int b", "i4")]), "needs a C name"),
        (np.dtype([("a", "u1"), ("b", "i8")]), "align=True"),
        (np.dtype([("a", "U4")]), "no type for <U4"),
    ],
)
def test_a_bad_tiling_struct_is_refused(load, tiling, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        load(OPERATOR, tiling=tiling)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("GET_TILING_DATA(data, p);", "GET_TILING_DATA needs the struct .* tiling="),
        ("DTYPE_Y y;", "DTYPE_Y is not defined; give"),
        ("matmul::Matmul<int> mm;", r"matmul \(the Cube core\) is unsupported"),
        ("TBuf<TPosition::A1> l1; TPipe().InitBuffer(l1, 32);", "unsupported: a TBuf on the Cube core"),
        (
            "LocalTensor<float> t; CumSum(t, t);",
            "CumSum is not declared; if it is the vendor's, it is unsupported",
        ),
        ("LocalTensor<float> t; DataCopy(t, t, t, t);", "this form of DataCopy is unsupported"),
        ("LocalTensor<float> t; t.GetShapeInfo();", "::GetShapeInfo is unsupported"),
        (
            "DataCopy(LocalTensor<float>(), GlobalTensor<half>(), 8);",
            "(tensors are of float and half|this form of DataCopy)",
        ),
        ("#if ORIG_DTYPE_X == DT_FLOAT\n#endif", "this line needs DTYPE_X"),
    ],
)
def test_what_is_missing_gets_one_message(load, out, body, message):
    head = (
        '#include "lib/matmul_intf.h"\nusing namespace AscendC;\ntemplate <int> __global__ void k(GM_ADDR p)'
    )
    with pytest.raises(gpuasc.CompileError, match=f"op.cpp:4: .*{message}") as caught:
        load(f"{head} {{\n{body}\n}}")["k<0>"][1](out)
    assert len(str(caught.value).splitlines()) == 2


def test_a_whole_program_with_tensors_in_its_classes(tmp_path):
    (tmp_path / "main.asc").write_text("""
        #include <cstdio>
        #include "acl/acl.h"
        #include "kernel_operator.h"
        struct Op { AscendC::TPipe pipe; AscendC::GlobalTensor<int> sum; int me = AscendC::GetBlockIdx(); };
        __global__ __mix__(1, 2) void k(__gm__ int* p) {
            Op op;
            op.sum.SetGlobalBuffer(p);
            if (op.me == 0) InitOutput<int>(op.sum[1], 1, 100);
            AscendC::SyncAll();
            AscendC::AtomicAdd(p, op.me + p[1] / 4);
        }
        int main() {
            int *p, sum;
            aclrtSetDevice(0);
            aclrtMalloc((void**)&p, 8, ACL_MEM_MALLOC_HUGE_FIRST);
            k<<<2>>>(p);
            aclrtMemcpy(&sum, 4, p, 4, ACL_MEMCPY_DEVICE_TO_HOST);
            return sum;
        }""")
    command = [sys.executable, "-m", "gpuasc", "run", tmp_path / "main.asc", "--backend=native"]
    environment = {**os.environ, "GPUASC_ZERO_MALLOC": "1"}  # nothing else clears p[0]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (106, "")


def test_the_example_passes_its_own_tests_under_the_checker():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "gpuasc.pytest_plugin",
        ROOT / "examples/test_embedding_grad.py",
        "--asc-check",
    ]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "6 passed in" in done.stdout, done.stdout


def test_nvrtc_optimises_the_example():
    module = gpuasc.load(
        ROOT / "examples/embedding_grad.cpp",
        {"DTYPE_GRAD": "half"},
        tiling={"EmbeddingGradTilingData": example.TILING},
    )
    nvidia.build_kernel(module._for(GENERIC, 1)["embedding_grad"].code, 75)


def test_the_documented_calls_are_those_of_the_headers():
    headers = "".join(
        text
        for name, text in runtime.headers().items()
        if name.startswith(("cuda_kernels/api/cpp/", "cuda_kernels/core/vector/"))
    )
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/cpp-api.md").read_text("utf-8")))
    defined = re.findall(
        r"GPUASC_INLINE \S+ ([A-Z][a-z]\w+)\(|^GPUASC_\w+\(([A-Z][a-z]\w+)[,)]", headers, re.M
    )
    ours = {"Name", "PadValue", "Runs", "Conversion"}  # a parameter of the macros, and helpers of the runtime
    assert {a or b for a, b in defined} - documented == ours
