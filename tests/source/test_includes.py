"""Finding a source's headers: encodings, aliases, the vendor's copied layout, and the constants for `#if`."""

import os

import numpy as np
import pytest

import gpuasc
from gpuasc.source.preprocess import Preprocessor
from gpuasc.toolchain.compiler import Compiler, find_compiler

pytestmark = pytest.mark.usefixtures("compiler")


@pytest.fixture
def preprocess(tmp_path):
    """Writes the files, and preprocesses the first. Returns its words, and the user's files that it read."""

    def preprocess(files, defines=None, folders=(), encoding="utf-8"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding)
        main, folders = tmp_path / next(iter(files)), [tmp_path / folder for folder in folders]
        result = Preprocessor(find_compiler(), main, defines or {}, folders).run("-DGPUASC_CHIP=0")
        lines = result.text.encode("latin-1").decode().splitlines()
        words = " ".join(line for line in lines if not line.startswith("#")).split()
        return words, [os.path.relpath(file, tmp_path) for file in result.files]

    return preprocess


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_every_header_is_decoded_for_one_run_of_the_compiler(preprocess, monkeypatch, encoding):
    runs, run = [], Compiler.run
    monkeypatch.setattr(Compiler, "run", lambda *given: runs.append(1) or run(*given))
    files = {  # in GBK, 乗 ends in a backslash
        "src/a.asc": '#include "../b.h"\n#include <c.h>\n#include GIVEN\n#define OWN "e.h"\n#include OWN\n"結果乗"',
        "b.h": "#pragma once\n// 核函数 乗\nb",
        "inc/c.h": '#include "../b.h"\n#include "basic_api/x.h"\n// 核函数 乗\nc',
        "src/d.h": "// 核函数 乗\nd",
        "src/e.h": "// 核函数 乗\ne",
    }
    words, read = preprocess(files, {"GIVEN": '"d.h"'}, ["inc"], encoding)
    assert (words, read, len(runs)) == (["b", "c", "d", "e", '"結果乗"'], list(files), 1)
    with pytest.raises(gpuasc.CompileError, match=r"a.asc:2: .*\n    #error 結果不对"):
        preprocess({"a.asc": "\n#error 結果不对"}, encoding=encoding)


def test_an_alias_yields_to_the_users_header_unless_it_is_a_cann_installs(preprocess):
    names = "kernel_utils.h", "c_api/mine.h", "c_api/sync/sync.h", "acl/acl_rt.h", "lib/math/erf.h"
    files = {"a.asc": "".join(f'#include "{name}"\n' for name in names) + "REGISTER_NONE_TILING GM_ADDR"}
    files |= {"inc/kernel_utils.h": "utils", "inc/c_api/mine.h": "mine"}
    files |= {f"cann/{name}": "#error" for name in (*names[2:4], "c_api/asc_simd.h", "acl/acl.h")}
    words, read = preprocess(files, folders=["cann", "inc"])
    assert (words, read) == (["utils", "mine", "__gm__", "uint8_t*"], list(files)[:3])


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_headers_by_their_paths_in_the_vendors_copy(preprocess, encoding):
    files = {
        "repo/index/op/op_kernel/op.cpp": '#include "../inc/platform.h"\n#include "arch35/a.h"\n// 核函数 乗\nop',
        "repo/common/inc/op_kernel/platform.h": "#pragma once\n// 核函数 乗\nplatform",
        "repo/index/op/op_kernel/arch35/a.h": '#include "../../inc/platform.h"\n#include "../../near/n.h"\na',
        "repo/index/near/op_kernel/n.h": '#include "../far/arch35/f.h"\nnear',
        "repo/norm/far/op_kernel/arch35/f.h": "far",
    }
    assert preprocess(files, encoding=encoding) == (["platform", "far", "near", "a", "op"], list(files))
    with pytest.raises(gpuasc.CompileError, match=r"op.cpp:1: .*\.\./none/n.h"):
        preprocess({"repo/index/op/op_kernel/op.cpp": '#include "../none/n.h"'})


def test_no_constant_counts_as_zero(preprocess):
    def branch(condition, **defines):
        text = f'#include "kernel_operator.h"\n#if {condition}\nyes\n#else\nno\n#endif'
        return preprocess({"a.cpp": text}, {"ORIG_DTYPE_X": "DT_FLOAT", **defines})[0]

    assert branch("ORIG_DTYPE_X == DT_COMPLEX64 || FORMAT_X == FORMAT_FRACTAL_NZ", FORMAT_X="FORMAT_ND") == [
        "no"
    ]
    assert branch("DT_BF16 == 27 && DT_FLOAT4_E1M2 == 41 && FORMAT_NCL == 47 && !FORMAT_MY_OUTPUT") == ["yes"]
    assert branch("defined(FORMAT_X) && FORMAT_X == FORMAT_NCHW") == ["no"]
    with pytest.raises(gpuasc.CompileError, match=r"a.cpp:2: DT_FLOAT128 is not a type that gpuasc knows"):
        branch("ORIG_DTYPE_X == DT_FLOAT128")
    with pytest.raises(gpuasc.CompileError, match=r"a.cpp:2: FORMAT_X is not defined; give"):
        branch("FORMAT_X == FORMAT_NCHW")


def test_a_constant_that_the_user_declares_is_theirs(preprocess):
    text = '#include "kernel_operator.h"\nenum { FORMAT_NC, FORMAT_ND = DT_INT8 }; int DT_MAX = FORMAT_NHWC;'
    assert "".join(preprocess({"a.cpp": text})[0]) == "enum{FORMAT_NC,FORMAT_ND=2};intDT_MAX=1;"


@pytest.mark.parametrize("name", ["算子乗".encode("gbk"), b"two\nlines"])
def test_lines_are_right_whatever_the_path(tmp_path, name):
    path = tmp_path / os.fsdecode(name) / "k.asc"
    path.parent.mkdir()
    path.write_text(
        "__global__ void k(__gm__ int* p) {\n\n    p[0] = block_idx;\n    asc_atomic_add(p + 99, 1);\n}"
    )
    dev = gpuasc.Device("native")
    k = gpuasc.load(path).k
    with dev.check() as report:
        k[2](dev.zeros(100, np.int32))
    assert report.findings and {place for f in report.findings for place in f.locations} == {(str(path), 3)}
    with pytest.raises(gpuasc.KernelFault) as fault:
        k[1](dev.zeros(1, np.int32))
    path.write_text("\n#error stop")
    with pytest.raises(gpuasc.CompileError) as error:
        gpuasc.load(path)
    assert (fault.value.location, error.value.location) == ((str(path), 4), (str(path), 2))


def test_debug_information_in_cxx_changes_nothing(tmp_path):
    (tmp_path / "k.asc").write_text("int x;")
    plain = Preprocessor(find_compiler(), tmp_path / "k.asc", {}, []).run("-DGPUASC_CHIP=0")
    assert Preprocessor(find_compiler(), tmp_path / "k.asc", {}, []).run("-DGPUASC_CHIP=0", "-g") == plain
