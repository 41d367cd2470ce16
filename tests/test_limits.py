"""Each refusal of docs/limits.md, with the number that it gives. test_load.py has the stack and printf."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuasc
from tests.support.commands import cli
from tests.support.kernels import cell, define

PAGE = (Path(__file__).parent.parent / "docs/limits.md").read_text("utf-8")
KERNEL = '#include "c_api/asc_simd.h"\n__global__ __vector__ void k(__gm__ int32_t* p) {\n%s\n}'


def refused(error, limit):
    assert re.search(rf"\| .*(?<![\d,]){limit}\b.*\| .*`{error.__name__}`", PAGE)
    return pytest.raises(error, match=rf"(?<![\d,]){limit}\b")


@pytest.mark.parametrize(
    ("arch", "most"), [("generic", 2**31 - 1), ("dav-2201", 65_535), ("dav-3510", 65_535)]
)
def test_cores(arch, most):
    dev = gpuasc.Device("numpy", arch)
    p, k = dev.zeros(1, np.int32), define("p", "p[0] = 1")
    with refused(gpuasc.UsageError, f"{most:,}"):
        k[most + 1](p)
    with refused(gpuasc.UsageError, f"{most:,}"):
        dev.store(p, np.broadcast_to(0, most + 1), 1, "add")
    k[65_535](p)
    assert p.numpy().tolist() == [1]


def test_threads():
    with refused(gpuasc.UsageError, "1,024"):
        gpuasc.Device("native", threads=1025)


@pytest.mark.parametrize("command", ["stress", "bench"])
def test_cores_of_a_command(command):
    result = cli(command, "--backend=numpy", "--cores", 2**24 + 1)
    assert result.exit_code == 2 and "16,777,216" in result.stderr and "16,777,216" in PAGE


def test_elements_of_a_timed_operator(compiler):
    result = cli("bench", "--backend=native", "--workload=norm", "--cores", 2**26 + 1)
    assert result.exit_code == 2 and "67,108,864 elements" in result.stderr and "67,108,864" in PAGE


def test_gm(dev):
    with pytest.raises(gpuasc.UsageError, match=f"{2**50:,} bytes do not fit"):
        dev.zeros(2**50, np.int8)
    assert dev.array([1]).numpy().tolist() == [1]


@pytest.mark.parametrize(
    ("arch", "most"), [("generic", 253_952), ("dav-2201", 196_352), ("dav-3510", 253_952)]
)
def test_ub(arch, most):
    p = gpuasc.Device("numpy", arch).zeros(1, np.int8)
    define("p", f"t = ub({most}, np.int8)\nt[{most - 1}] = 7\np[0] = t[{most - 1}]")[1](p)
    assert p.numpy().tolist() == [7]
    with refused(gpuasc.CompileError, f"{most:,}"):
        define("p", f"ub({most + 1}, np.int8)")[1](p)


def test_arguments():
    def source(count):
        return define(", ".join(f"a{i}" for i in range(count)), "pass").source(*range(count))

    assert "a127" in source(128)
    with refused(gpuasc.CompileError, "128"):
        source(129)


def test_the_size_of_a_python_kernel():
    def source(calls):
        return cell(f"def f():\n{'    pass;' * 997}\n@kernel\ndef k():\n{'    f();' * calls}")["k"].source()

    assert source(199)
    with refused(gpuasc.CompileError, "200,000"):
        source(200)


def test_the_size_of_a_constant():
    assert "= 2;" in define("n", "n = np.int8(2**4095 >> 4094)").source(1)
    with refused(gpuasc.CompileError, "4,096"):
        define("n", "n = 2**4096 >> 4095").source(1)


def doubling(times):
    macros = "".join(f"#define A{i + 1} A{i} A{i}\n" for i in range(times))
    return f"#define A0 {'x' * 1023}\n{macros}A{times}"


@pytest.mark.parametrize(
    ("text", "error", "limit"),
    [
        (lambda: " " * (2**24 + 1), gpuasc.UsageError, "16 MiB"),
        (lambda: doubling(12), gpuasc.CompileError, "4 MiB"),
        (lambda: doubling(30), gpuasc.CompileError, "32 MiB"),
        (lambda: "namespace a {" * 257 + "}" * 257, gpuasc.CompileError, "256"),
    ],
)
def test_the_size_of_a_source(compiler, tmp_path, text, error, limit):
    (tmp_path / "a.asc").write_text(text())
    with refused(error, limit):
        gpuasc.load(tmp_path / "a.asc")


def test_headers_that_include_each_other_without_end(compiler, tmp_path):
    (tmp_path / "a.asc").write_text("#include __FILE__\n" * 2)
    with pytest.raises(gpuasc.CompileError, match=r"a.asc:\d: .*nested"):
        gpuasc.load(tmp_path / "a.asc")


def test_ub_arrays(compiler, tmp_path):
    arrays = "\n".join(f"__ubuf__ int32_t u{i}[1]; ++p[0];" for i in range(129))
    (tmp_path / "a.asc").write_text(KERNEL % arrays)
    p = gpuasc.Device("native").zeros(1, np.int32)
    with refused(gpuasc.KernelFault, "128"):
        gpuasc.load(tmp_path / "a.asc").k[1](p)
    assert p.numpy().tolist() == [128]
