"""Command lines as users give them to bisheng: several source files, and its flags."""

import json
import shlex
import subprocess

import pytest

from gpuasc.errors import UsageError
from gpuasc.program import check_file
from gpuasc.toolchain.flags import Flags, read_flags
from tests.support.commands import cli
from tests.support.paths import PROGRAMS

pytestmark = pytest.mark.usefixtures("compiler")

# Each file has a kernel of its own called `own`. The second's has a race.
FILES = {
    "main.cpp": """#include "gm.h"
        #include "shared.h"
        static __global__ void own(__gm__ int* p) { p[0] = __cplusplus / 100; }
        __global__ void declared(__gm__ int* p);
        void launch_own(int* p);
        extern "C" int from_library();
        int main(int count, char** words) {
            int* p = on_device<int>({0, 0, 0, 0, 0, 0});
            own<<<1>>>(p), declared<<<3>>>(p + 1), fill<7><<<1>>>(p + 2), launch_own(p + 3);
            show("got", p, 5);
            printf("%d", from_library());
            for (int i = 1; i < count; ++i) printf(" %s", words[i]);
        }""",
    "kernels.asc": """#include "shared.h"
        inline [aicore] int one() { return 1; }
        static __global__ [ aicore ] void own(__gm__ int* p) { p[0] = 40 + one(), p[2] = block_idx; }
        __global__ void declared(__gm__ int* p) { int aicore = 0, at[] = {0}; asc_atomic_add(p + at [aicore], 1); }
        void launch_own(int* p) { own<<<2>>>(p), fill<8><<<1>>>(p + 1); }""",
    "shared.h": "template <int value> __global__ void fill(__gm__ int* p) { *p = value; }",
    "library.c": "int from_library(void) { return 5; }",
}
FLAGS = (
    "-O2 -g -std=c++20 -Wall -Werror -o demo -L . -lmine -l ascendcl --npu-arch=dav-3510 --cce-auto-sync=off"
)
COMMAND = ["main.cpp", "kernels.asc", f"-I{PROGRAMS}", *FLAGS.split(), "--backend=native"]


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    subprocess.run(["cc", "-shared", "-fPIC", "library.c", "-o", "libmine.so"], check=True)


def test_run_check_and_stress_take_several_files_and_flags(program, capfd, tmp_path, monkeypatch):
    for words, arguments in (
        (["x", "kernels.asc"], "x kernels.asc"),
        (["--", "main.cpp", "-g"], "main.cpp -g"),
    ):
        result = cli("run", *COMMAND, *words)
        assert (result.exit_code, capfd.readouterr().out) == (0, f"got 2020 3 7 41 8\n5 {arguments}"), (
            result.output
        )
    assert not (tmp_path / "demo").exists()

    seen, real = [], check_file.check_file
    monkeypatch.setattr(
        check_file, "check_file", lambda *given: seen.append(given[0].auto_sync) or real(*given)
    )
    assert "kernels.asc:3: error[" in cli("check", *COMMAND).output
    assert seen == [False]

    (outcome,) = json.loads(cli("stress", *COMMAND, "--seeds=2", "--json").stdout)["outcomes"]
    capfd.readouterr()
    assert cli(*shlex.split(outcome["replay"])[1:]).exit_code == 0
    assert capfd.readouterr().out == outcome["stdout"] == "got 2020 3 7 41 8\n5"


def test_a_missing_file_or_library_is_named(program):
    assert "cannot find -lnone" in cli("run", *COMMAND, "-lnone").stderr
    errors = cli("run", "main.cpp", "kernel.asc", *COMMAND[2:]).stderr
    assert "warning: kernel.asc is not a file" in errors and "declared(int*) is not defined" in errors


def test_what_flags_mean():
    assert read_flags(["-O3", "-Wno-unused", "-fPIC", "-lascendcl", "--cce-auto-sync"]) == Flags()
    assert read_flags(["-std=gnu++11", "-UX", "-g3"]) == Flags(debug=True, language=("-std=gnu++17", "-UX"))
    for word in "-ffast-math", "-Ofast", "--cce-no-dcache-flush", "-c", "-lib", "-std=c99", "-o":
        with pytest.raises(UsageError, match=word):
            read_flags([word])
