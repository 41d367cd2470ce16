"""Tests written for the vendor's CPU-debug library."""

import json
import shutil
import signal
import socket
import threading
import time

import pytest

from gpuasc.program import acl_server
from gpuasc.program.cpu_debug_tests import CpuDebugTest, is_cpu_debug_test
from gpuasc.program.sources import Sources
from gpuasc.source.diagnostics import compile_error
from gpuasc.spec.chips import chip_named
from gpuasc.toolchain.flags import read_flags
from tests.support.commands import cli, threads
from tests.support.paths import PROGRAMS, ROOT

pytestmark = pytest.mark.usefixtures("compiler")

PROGRAM = PROGRAMS / "cpu_debug.cpp"
OPERATOR = ROOT / "examples/scatter_sum"
TEST = "tests/ut/op_kernel/test_scatter_sum.cpp"


def test_the_host_shares_gm_with_kernels(dev, capfd):
    result = cli("run", PROGRAM, "--arch=dav-2201", f"--backend={dev.backend}", *threads(dev), "?+K?+vL?")
    assert (result.exit_code, result.stderr, capfd.readouterr().out) == (0, "", "0 0\n21 3\n41 3\n")


def test_a_mode_and_a_key_hold_until_the_next(capfd):
    result = cli("run", PROGRAM, "--arch=dav-2201", "--backend=native", "mK?+K?v7+K?0K?")
    assert (result.exit_code, capfd.readouterr().out) == (0, "1 6\n21 6\n21 6\n41 3\n")
    assert "warning" in result.stderr and "no branch for tiling key 7" in result.stderr


def test_a_launch_that_cannot_be_built_is_never_a_pass(capfd):
    result = cli("check", PROGRAM, "--arch=dav-2201", "1K0cKvK?")
    assert (result.exit_code, capfd.readouterr().out) == (1, "1 3\n")
    assert "cpu_debug.cpp:27: NoSuchCall" in result.stderr and "the Cube core alone" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("incomplete")


def test_undefined_data_left_in_gm_is_a_warning():
    report = json.loads(cli("check", PROGRAM, "--arch=dav-2201", "--json", "2K").stdout)
    assert [(f["rule"], f["severity"]) for f in report["findings"]] == [("uninitialized-output", "warning")]


def test_a_second_free_is_named(capfd):
    assert cli("run", PROGRAM, "--arch=dav-2201", "--backend=native", "ff").exit_code == 1
    assert "GmFree was given a pointer" in capfd.readouterr().err


def test_a_fault_fails_its_own_test_only(googletest, capfd):
    result = cli("check", OPERATOR / TEST, "--arch=dav-2201", "-DIDLE_CORES_LEAVE")
    output = capfd.readouterr().out
    assert result.exit_code == 1 and "error[deadlock]" in result.stdout
    assert "[  FAILED  ] ScatterSumTest.last_core_is_idle" in output and "did not run to its end" in output
    assert "[       OK ] ScatterSumTest.one_core" in output


def test_a_test_without_a_tiling_header_gets_the_hosts_struct(tmp_path):
    test = shutil.copytree(OPERATOR, tmp_path / "scatter_sum") / TEST
    test.with_name("scatter_sum_tiling_def.h").unlink()
    test.write_text("""
        #include "tikicpulib.h"
        #include "../../../op_host/scatter_sum_tiling.h"
        extern "C" __global__ __aicore__ void scatter_sum(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR);
        int main() {
            auto bytes = [] { return (uint8_t*)AscendC::GmAlloc(256); };
            uint8_t *x = bytes(), *index = bytes(), *y = bytes(), *tiling = bytes();
            std::fill_n((float*)x, 3 * 8, 2.0f);
            auto& data = *(ScatterSumTilingData*)tiling;
            data.inputRows = data.rowsPerCore = 3, data.outputRows = 1, data.width = 8;
            ICPU_SET_TILING_KEY(1);
            ICPU_RUN_KF(scatter_sum, 1, x, index, y, nullptr, tiling);
        #if ORIG_DTYPE_LEFT_OUT == DT_FLOAT
            return ((float*)y)[7];
        #endif
        }
    """)
    assert cli("run", test, "--arch=dav-2201", "--backend=native").exit_code == 6

    (test.parents[3] / "op_host/scatter_sum_def.cpp").write_text("")
    with pytest.warns(UserWarning, match="no tiling struct is generated.*defines an operator"):
        CpuDebugTest(Sources([str(test)], {}, [], []), read_flags([]), chip_named("dav-2201"))


@pytest.mark.parametrize("helpers", ["tests/ut/op_kernel", "tests/ut/framework_normal/op_kernel"])
def test_the_parts_of_a_repositorys_test_are_found(tmp_path, helpers):
    operator, shared = tmp_path / "index/scatter_sum", tmp_path / helpers
    shutil.copytree(OPERATOR, operator)
    shared.mkdir(parents=True)
    for name in "data_utils.h", "data_utils.cpp", "main.cpp", "other.h":
        (shared / name).write_text("")
    test, kernel = operator / TEST, operator / "op_kernel/scatter_sum.cpp"
    test.write_text('#include "data_utils.h"\n' + test.read_text())
    test.with_name("CMakeLists.txt").write_text(
        '# AddOpTestCase(old "" "-DOLD")\n'
        'AddOpTestCase(scatter_sum "ascend910B1"\n "-DA=half -DB -DC=1 -Dfloat16_t=uint16_t")'
    )

    def parts(*files, flags=()):
        sources = Sources([str(test), *files], {"C": "2"}, [], flags)
        return CpuDebugTest(sources, read_flags(flags), chip_named("dav-2201"))

    assert parts().files == [str(test), str(kernel), str(shared / "data_utils.cpp")]
    assert parts().sources.defines == {"A": "half", "B": None, "C": "2"}
    assert parts().flags.headers == (str(test.with_name("scatter_sum_tiling_def.h")),)
    assert parts(flags=[f"-include{shared}/other.h"]).flags.headers == (str(shared / "other.h"),)
    assert parts("mine.cpp").files[1:] == ["mine.cpp", str(shared / "data_utils.cpp")]
    test.write_text('#include "../../../op_kernel/scatter_sum.cpp"')
    assert parts().files == [str(test)]


def test_a_program_for_both_builds_runs_on_acl_unless_asked(tmp_path):
    both = tmp_path / "main.cpp"
    both.write_text('#ifdef ASCENDC_CPU_DEBUG\n#include "tikicpulib.h"\n#else\n#include "acl/acl.h"\n#endif')
    assert not is_cpu_debug_test(Sources([str(both)], {}, [], []))
    assert is_cpu_debug_test(Sources([str(both)], {"ASCENDC_CPU_DEBUG": None}, [], []))


def test_a_forced_header_is_read_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first.h").write_text("#define STATUS 7  // 状态", "utf-16")
    (tmp_path / "main.cpp").write_text("int main() { return STATUS; }")
    assert cli("run", "main.cpp", "-include", "first.h", "--backend=native").exit_code == 7
    assert "-include none.h: there is no such file" in cli("run", "main.cpp", "-include", "none.h").stderr


@pytest.mark.parametrize(
    "complaint",
    [
        "t.cpp:1:10: fatal error: gtest/gtest.h: No such file or directory",
        "t.cpp:1:10: fatal error: 'gtest/gtest.h' file not found",
        "/usr/bin/ld: cannot find -lgtest_main: No such file or directory\ncollect2: error: ld returned 1 exit status",
    ],
)
def test_a_missing_googletest_says_how_to_get_it(complaint):
    assert "apt install libgtest-dev" in str(compile_error(complaint, ["t.cpp"]))


def test_a_signal_does_not_cut_a_request_short():
    ours, theirs = socket.socketpair()

    def send():
        theirs.sendall(b"first ")
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        time.sleep(0.1)
        theirs.sendall(b"second")

    before = signal.signal(signal.SIGUSR1, lambda *_: None)
    with ours, theirs:
        (sender := threading.Thread(target=send)).start()
        received = acl_server._receive(ours, 12)
        sender.join()
    signal.signal(signal.SIGUSR1, before)
    assert received == b"first second"
