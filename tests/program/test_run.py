"""gpuasc run: whole programs."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpuasc
from gpuasc.backends.cuda.launcher import Launcher
from gpuasc.spec.chips import GENERIC
from tests.conftest import GPU, select
from tests.support import nvidia
from tests.support.commands import cli, threads
from tests.support.paths import PROGRAMS, ROOT

pytestmark = pytest.mark.usefixtures("compiler")
ENVIRONMENT = {"PYTHONPATH": str(ROOT)}


@pytest.fixture
def run(capfd, tmp_path):
    """Returns the status, stdout and stderr of a file, or of a text."""

    def run(source, *arguments):
        if not isinstance(source, Path):
            (tmp_path / "main.asc").write_bytes(source if isinstance(source, bytes) else source.encode())
            source = tmp_path / "main.asc"
        result = cli("run", source, *arguments)
        child = capfd.readouterr()
        return result.exit_code, child.out + result.stdout, child.err + result.stderr

    return run


def command(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "gpuasc", "run", *map(str, arguments)],
        env=os.environ | ENVIRONMENT,
        text=True,
        **options,
    )


def test_every_form_of_launch(dev, run, monkeypatch):
    launched, real = [], Launcher.launch
    monkeypatch.setattr(Launcher, "launch", lambda self, it: (launched.append(it.program), real(self, it))[1])
    source = PROGRAMS / "launches.asc"
    line = next(i for i, text in enumerate(source.read_text().splitlines(), 1) if "__LINE__" in text)
    status, out, err = run(
        source, "--backend", dev.backend, "--npu-arch=dav-3510", "-DAMOUNT=4", *threads(dev)
    )
    assert (status, err) == (0, "")
    assert out.splitlines() == [
        "count<<<1, 0>>>(out) 11111 -8 42",
        'overloaded<<<" -2 15 25',
        "scaled 9 9 8",
        "scaled 2.25 2.25 2",
        f"1 line {line}",
    ]
    assert len(launched) == 13 * (dev.backend == "cuda")
    for code in dict.fromkeys(launched):
        assert nvidia.files_named(nvidia.build_kernel(code, 90)) <= {str(source)}


def test_host_and_device_code_mixed_in_many_styles(dev, run):
    source = PROGRAMS / "styles.asc"
    status, out, err = run(source, "--backend", dev.backend, *threads(dev))
    assert (status, err) == (0, "")
    assert out.splitlines() == ["results 10 12 127 34", "halves 5 2", "[AIV Block 0/1]   7|"]
    if dev.backend == "cuda":
        nvidia.build_kernel(gpuasc.load(source)._for(GENERIC)["copy<Region>"].code, nvidia.ARCHES[0])


def test_an_error_that_only_nvrtc_finds_is_at_the_users_line(tmp_path):
    source = tmp_path / "k.asc"
    source.write_text(
        "#include <array>\n__global__ void k(__gm__ int* p) {\n*p = std::array<int, 1>{3}[0];\n}"
    )
    code = gpuasc.load(source)._for(GENERIC)["k"].code
    with pytest.raises(gpuasc.CompileError) as caught:
        nvidia.build_kernel(code, nvidia.ARCHES[0])
    assert str(code.explain(caught.value.message)).startswith(
        f'{source}:3: namespace "std" has no member "array"'
    )


def test_the_results_of_host_calls(run):
    source = PROGRAMS / "host_calls.asc"
    status, out, err = run(source, "--backend=native")
    assert out.split() == re.findall(r"  // (\d+)$", source.read_text(), re.MULTILINE)
    assert status == 1  # main returned 0, but kernels failed
    assert f"warning: {source}:8: out-of-bounds on core 0: byte 63 is outside allocation 1 (8 bytes)" in err
    assert f"error: {source}:8: out-of-bounds on core 0: byte 64" in err
    assert "takes 1 to 2,147,483,647 blocks" in err and "aclrtFree returned 107000" in err


def test_arguments_streams_folder_and_status_pass_through(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "word.h").write_text('#define WORD "word"')
    (tmp_path / "main.asc").write_text(
        """
        #include <fstream>
        #include <iostream>
        #include "acl/acl.h"
        #include "word.h"
        __global__ __vector__ void k() { printf("between\\n"); }
        int main(int argc, char** argv) {
            std::cout << std::cin.rdbuf() << std::ifstream("input.txt").rdbuf() << WORD << TEXT << FLAG << "\\n";
            k<<<1, 0>>>();
            for (int i = 1; i < argc; ++i) std::cout << argv[i] << "|";
            std::cerr << "to stderr";
            return 42;
        }
        """
    )
    (tmp_path / "input.txt").write_text("file ")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = "-Iinclude", '-DTEXT=" $x; "', "-D", "FLAG", "--backend=numpy", "--", "-D", "two words"
    child = command("main.asc", *options, cwd=tmp_path, **pipes)
    assert child.communicate("stdin ") == (
        "stdin file word $x; 1\n[AIV Block 0/1] between\n-D|two words|",
        "to stderr",
    )
    assert child.returncode == 42


SAVED = """#include "头 文件/计数.h"
#include "acl/acl.h"
#include <cstdio>
// 核函数 每个核加一 结束時功能正常 許
__global__ __vector__ void k(__gm__ int32_t* p) { /* 中文 <<< */ add_one(p); }
int main() {
    aclrtSetDevice(0);
    int32_t *p, n = 0;
    aclrtMalloc((void**)&p, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(p, 4, 0, 4);
    // 啟動 乗
    k<<<8, 0>>>(p);
    aclrtMemcpy(&n, 4, p, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("結果乗 %d\\n", n);
    k<<<1, 0>>>(p + 99);
}
"""
HEADER = "// 乗\n__aicore__ inline void add_one(__gm__ int32_t* p) {\n    asc_atomic_add(p, 1);\n}"


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\n"), ("gbk", "\r\n"), ("utf-16", "\r\n")],
)
@pytest.mark.parametrize("target", ["numpy", GPU])
def test_files_as_users_save_them(run, tmp_path, request, encoding, newline, target):
    assert "乗".encode("gbk").endswith(b"\\")
    folder = tmp_path / '我的 "算子"'
    (folder / "头 文件").mkdir(parents=True)
    (folder / "a b.asc").write_text(SAVED, encoding, newline=newline)
    (folder / "头 文件" / "计数.h").write_text(HEADER, encoding, newline=newline)
    status, out, err = run(folder / "a b.asc", "--backend", select(target, request)["backend"])
    assert (status, out) == (1, "結果乗 8\n")
    assert err.startswith(f"error: {folder}/头 文件/计数.h:3: out-of-bounds on core 0")


def test_an_edited_header_is_never_stale(run, tmp_path):
    shutil.copy(PROGRAMS / "gm.h", tmp_path)
    source = '#include "gm.h"\n#include "value.h"\n__global__ void k(__gm__ int* p) { *p = V; }\n'
    source += 'int main() { int* p = on_device<int>({0}); k<<<1>>>(p); show("", p, 1); }'
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"constexpr int V = {value};")
        os.utime(tmp_path / "value.h", (0, 0))
        assert run(source, "--backend=numpy") == (0, f" {value}\n", "")


KERNEL = "\n__global__ __vector__ void k(__gm__ float* p) {\n    %s\n}\nint main() {}"


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (KERNEL % "p[0] = nothing;", 3, "nothing"),
        (KERNEL % "p[0] = 1", 3, "expected ';'"),
        (KERNEL % "asc_exp(p, p, 8);", 3, "asc_exp is unsupported; `gpuasc docs ascend-c` lists"),
        (KERNEL % "AscendC::CumSum(p, p);", 3, "AscendC::CumSum is unsupported"),
        (KERNEL % "asc_copy_gm2ub(p, p, 1, 2);", 3, "this form of asc_copy_gm2ub"),
        (KERNEL % "asc_atomic_and(p, 1);", 3, "takes integers only"),
        (KERNEL % "__ubuf__ float a[100000];", 3, "larger than the chip's UB"),
        (KERNEL % "__ubuf__ float a[2] = {1, 2};", 3, "cannot have an initialiser"),
        (KERNEL % "__ubuf__ float a[2] = {};", 3, "cannot have an initialiser"),
        ("__ubuf__ float a[8];" + KERNEL % "a[0] = 1;", 1, "UB declared outside a function is unsupported"),
        ("struct S { __ubuf__ float a[8]; };" + KERNEL % "S s;", 1, "UB declared outside a function"),
        (KERNEL % "pipe_barrier(PIPE_ALL);", 3, "pipe_barrier is unsupported"),
        (KERNEL % "p[threadIdx.x] = 0;", 3, "threadIdx is unsupported"),
        (KERNEL % "__cbuf__ float a[2];", 3, "the Cube core"),
        ("void helper() {}" + KERNEL % "helper();", 3, "helper is a host function; mark it __aicore__"),
        ('\n#include "lib/hccl/hccl.h"', 2, "the header lib/hccl/hccl.h is unsupported"),
        ('\n#include "mine.h"', 2, "mine.h"),
        ("\n__global__ __mix__(1, 0) void k() {}\nint main() {}", 2, "the Cube core"),
        ("\n__global__ void k(int& n) {}\nint main() {}", 2, "cannot take a reference"),
        ("__global__ void k(int) {}\nint main() {\nk<<<1,\n0>>>(1);\nk<<<1, 0>>>();\n}", 5, "k"),
        ("__global__ void k() {}\nint main() {\nk<<<1, 0>>();\n}", 3, "a launch is written"),
        ('#include "acl/acl.h"\nint main() {\naclrtCreateEvent(0);\n}', 3, "aclrtCreateEvent is unsupported"),
        (
            "__global__ void k() {}",
            None,
            "main is not defined in this file; to launch its kernels from Python",
        ),
    ],
)
def test_a_compile_error_points_at_the_users_line(run, tmp_path, source, line, message):
    status, out, err = run(source, "--backend=numpy")
    assert err.startswith(f"error: {tmp_path}/main.asc:{line or ''}") and message in err.splitlines()[0], err
    assert (status, out) == (2, "") and len(err.splitlines()) < 6


def test_an_oversized_source_is_refused(run):
    status, _, err = run("int a;" * 800_000, "--backend=numpy")
    assert status == 2 and "more than 4 MiB" in err


def test_a_missing_compiler_says_how_to_get_one(run, monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    status, _, err = run("int main() {}")
    assert status == 2 and "apt install g++" in err


ENDINGS = """
#include <signal.h>
#include <stdlib.h>
#include <stdio.h>
#include <unistd.h>
#include "acl/acl.h"
__global__ __vector__ void forever(__gm__ int* p) { for (;;) asc_atomic_add(p, 1); }
int main(int, char** argv) {
    int* p;
    aclrtSetDevice(0);
    aclrtMalloc((void**)&p, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    if (const int child = fork()) printf("%d %d\\n", getpid(), child);
    else for (;;) pause();
    switch (*argv[1]) {
    case 'c': raise(SIGSEGV);
    case 'e': exit(3);
    case 'h': for (;;) pause();
    case 'k': forever<<<2, 0>>>(p);
    case 'p': forever(p);
    }
}
"""


def assert_gone(pids):
    for pid in pids:
        stat = Path(f"/proc/{pid}/stat")
        for _ in range(200):
            if not stat.exists() or ") Z " in stat.read_text():
                break
            time.sleep(0.05)
        else:
            pytest.fail(f"process {pid} was left behind")


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        ("crash", 139, "crashed in host code: Segmentation fault"),
        ("exit", 3, ""),
        ("hang", 124, "did not finish within --timeout 1 s"),
        ("kernel", 124, "did not finish within --timeout 1 s"),
        ("plain call", 1, "forever is a kernel, and was called without <<<...>>>"),
    ],
)
def test_a_bad_ending_is_reported_and_leaves_nothing(run, ending, status, message):
    limit = ["--timeout=1"] * (status == 124)
    result = run(ENDINGS, "--backend=numpy", *limit, "--", ending)
    assert result[0] == status and message in result[2] and len(result[2].splitlines()) <= 1
    pids = result[1].split()
    assert len(pids) == 2
    assert_gone(pids)


def test_a_hangup_is_ignored_under_nohup(tmp_path):
    (tmp_path / "main.py").write_text("import signal; signal.raise_signal(signal.SIGHUP)")
    assert command(tmp_path / "main.py").wait() == 128 + signal.SIGHUP
    ignoring = command(tmp_path / "main.py", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert ignoring.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_everything(tmp_path, number):
    (tmp_path / "main.asc").write_text(ENDINGS)
    child = command(tmp_path / "main.asc", "--backend=numpy", "--", "kernel", stdout=subprocess.PIPE)
    pids = child.stdout.readline().split()
    time.sleep(0.3)
    child.send_signal(number)
    assert child.wait() == 128 + number and len(pids) == 2
    assert_gone(pids)
