"""Which files and settings belong to an operator, and what is said of a folder that is wrong."""

import json
import shutil

import numpy as np
import pytest

import gpuasc
from gpuasc.operators.folder import Folder, snake_case
from gpuasc.spec.platforms import PLATFORMS
from gpuasc.text import source_line
from gpuasc.toolchain import runtime
from tests.support.operators import FOLDERS, REPOSITORY, operator

OLDER, NEWER = PLATFORMS["dav-2201"], PLATFORMS["dav-3510"]
ADD = "OP_ADD(MyOp);"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def chosen(root, platform, name=None):
    folder = Folder(str(root), name)
    paths = [*folder.host_sources(platform).files, folder.kernel_file(platform, "my_op")]
    return " ".join(
        str(path.relative_to(root)).replace("op_host", "H").replace("op_kernel", "K") for path in paths
    )


@pytest.mark.parametrize(
    ("name", "snake"),
    [
        ("BEVPoolV3", "bev_pool_v3"),
        ("AvgPool3D", "avg_pool3_d"),
        ("MaxPool3DGrad", "max_pool3_d_grad"),
        ("L2", "l2"),
    ],
)
def test_snake_case(name, snake):
    assert snake_case(name) == snake


def test_a_library_with_a_folder_for_each_chips_tiling(tmp_path):
    write(tmp_path, {
        "op_host/def.cpp": ADD, "op_host/._def.cpp": "", "op_host/op_api/front.cpp": "", "op_host/arch35/new.cpp": "",
        "op_host/arch21/old.cpp": "", "op_graph/my_op_graph_infer.cpp": "IMPL_OP(MyOp)", "op_kernel/my_op.cpp": "",
        "op_kernel/arch35/entry.cpp": "",
        "op_kernel/CMakeLists.txt": "add_kernel_sources(KERNEL_SRC arch35/entry.cpp COMPUTE_UNITS ascend950)",
        "CMakeLists.txt": 'set(UNITS "ascend910b" "ascend950")\nset(DIRS "arch21" "arch35")  # (paired)\n'
        "add_modules_sources(COMPUTE_UNIT ${UNITS} TILING_DIR ${DIRS} DISABLE_IN_OPP TRUE)",
    })  # fmt: skip
    assert chosen(tmp_path, OLDER) == "op_graph/my_op_graph_infer.cpp H/def.cpp H/arch21/old.cpp K/my_op.cpp"
    assert (
        chosen(tmp_path, NEWER)
        == "op_graph/my_op_graph_infer.cpp H/def.cpp H/arch35/new.cpp K/arch35/entry.cpp"
    )


def test_a_chips_folder_with_its_own_definition_replaces_the_rest(tmp_path):
    write(tmp_path, {
        "op_host/a.cpp": ADD, "op_host/grad.cpp": "OP_ADD(MyOpGrad) // OP_ADD(Gone)", "op_host/arch35/a.cpp": ADD,
        "op_kernel/my_op.cpp": "", "op_kernel/arch35/my_op.cpp": "",
    })  # fmt: skip
    assert chosen(tmp_path, OLDER, "MyOp") == "H/a.cpp K/my_op.cpp"
    assert chosen(tmp_path, NEWER, "my_op") == "H/arch35/a.cpp K/arch35/my_op.cpp"
    with pytest.raises(gpuasc.UsageError, match=r"several operators; give the name MyOp or MyOpGrad\b"):
        gpuasc.operator(tmp_path)
    with pytest.raises(gpuasc.UsageError, match="no operator 'Gone'"):
        gpuasc.operator(tmp_path, "Gone")


def test_a_dependency_lends_what_it_registers_for_the_operator(tmp_path):
    write(tmp_path, {
        "my_op/op_host/def.cpp": ADD, "my_op/op_host/CMakeLists.txt": "add(DEPENDENCIES tiles shapes other gone my_op)",
        "tiles/op_host/def.cpp": "OP_ADD(Tiles)", "tiles/op_host/tiling.cpp": "IMPL_OP_OPTILING(MyOp)",
        "tiles/op_host/arch35/part.cpp": "", "shapes/op_host/infer.cpp": "IMPL_OP_INFERSHAPE(MyOp)",
        "shapes/op_host/tiling.cpp": "", "other/op_host/tiling.cpp": "IMPL_OP_OPTILING(MyOpGrad)",
        "unlisted/op_host/tiling.cpp": "IMPL_OP_OPTILING(MyOp)", "my_op/op_kernel/my_op.cpp": "",
    })  # fmt: skip
    files = Folder(str(tmp_path / "my_op"), None).host_sources(NEWER).files
    assert [f"{path.relative_to(tmp_path).parts[0]}/{path.stem}" for path in files] == [
        "tiles/tiling", "tiles/part", "shapes/infer", "my_op/def",
    ]  # fmt: skip


def test_a_whole_tree_for_each_chip(tmp_path):
    write(
        tmp_path, {"v220/op_host/a.cpp": ADD, "v220/op_kernel/my_op.cpp": "", "c310/op_kernel/my_op.cpp": ""}
    )
    assert chosen(tmp_path, OLDER) == "v220/H/a.cpp v220/K/my_op.cpp"
    assert chosen(tmp_path, NEWER) == "v220/H/a.cpp c310/K/my_op.cpp"


TABLE = "scripts/kernel/binary_config/ascendc_config.json"
CMAKE = "my_op/op_host/CMakeLists.txt"
OFF_FOR_NEWER = json.dumps([{"name": "MyOp", "auto_sync": {"ascend910b": True, "ascend950": False}}])


@pytest.mark.parametrize(
    ("files", "older", "newer"),
    [
        ({}, True, True),
        ({TABLE: OFF_FOR_NEWER}, True, False),
        ({TABLE: '[{"name": "Other", "auto_sync": false}]'}, True, True),
        ({TABLE: '[{"name": "MyOp", "auto_sync": false}]'}, False, False),
        ({TABLE: OFF_FOR_NEWER, CMAKE: "add_kernel_sources(COMPUTE_UNITS ascend950)"}, True, True),
        ({CMAKE: "add_kernel_sources(COMPUTE_UNITS ascend910b AUTO_SYNC false)"}, False, True),
        ({CMAKE: "# add_kernel_sources(AUTO_SYNC false)"}, True, True),
        ({CMAKE: "add_ops_compile_options(OP_NAME MyOp OPTIONS --cce-auto-sync=off -Werror)"}, False, False),
        (
            {CMAKE: "add_ops_compile_options(ALL COMPUTE_UNIT Ascend950PR_9599 OPTIONS --cce-auto-sync=off)"},
            True,
            False,
        ),
    ],
)
def test_the_auto_sync_setting(tmp_path, files, older, newer):
    write(tmp_path, {"build.sh": "", "my_op/op_host/a.cpp": ADD, "my_op/op_kernel/my_op.cpp": "", **files})
    options = Folder(str(tmp_path / "my_op"), None).build_files.kernel_options
    assert (options(OLDER).auto_sync, options(NEWER).auto_sync) == (older, newer)


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({}, "nothing", "is not a folder"),
        ({"k.cpp": ""}, "k.cpp", "for a kernel's file alone, use gpuasc.load"),
        ({"a/op_host/a.cpp": ADD, "a/op_kernel/a.cpp": ""}, "", r"has no op_host/.*such as .*/a\b"),
        ({"a/op_host/a.cpp": ADD, "a/op_kernel/a.cpp": ""}, "a/op_host", r"has no op_host/.*such as .*/a\b"),
        ({"op_host/a.cpp": ADD}, "", "has no op_kernel/"),
        ({"op_host/a.cpp": "", "op_kernel/a.cpp": ""}, "", r"defines an operator; .*OP_ADD"),
    ],
)
def test_a_folder_that_is_no_operator(tmp_path, files, given, message):
    write(tmp_path, files)
    with pytest.raises(gpuasc.UsageError, match=message):
        gpuasc.operator(tmp_path / given)


def test_the_files_of_an_operator(compiler):
    names = {path.removeprefix(f"{REPOSITORY}/") for path in operator("probe").files()}
    assert names == {
        "group/probe/op_host/probe.cpp", "group/probe/op_kernel/probe.cpp", "common/inc/op_host/shared.h",
        "common/src/op_host/shared.cpp",
    }  # fmt: skip


def test_edits_are_seen_in_any_encoding_and_errors_name_their_line(tmp_path, compiler):
    folder = shutil.copytree(FOLDERS["tally"], tmp_path / "算子 one")
    host, header = folder / "op_host/tally.cpp", folder / "op_kernel/tally_tiling.h"
    x, text = np.ones(8, np.int32), host.read_text()
    # The second byte of this character in GBK is a backslash.
    header.write_bytes(
        header.read_text().replace("uint32_t count,", "// 乗\nuint32_t first, count,").encode("gbk")
    )
    host.write_text(text, "utf-16", newline="\r\n")
    assert np.frombuffer(gpuasc.operator(folder).plan(x, x, times=2, out={"y": x}).tiling, "u4").tolist() == [
        0,
        8,
        0,
    ]

    host.write_text(text.replace("SetBlockDim", "SetBlockDimension"))
    with pytest.raises(gpuasc.CompileError, match=r"SetBlockDimension(.|\n)*gpuasc lacks it") as caught:
        gpuasc.operator(folder)
    assert "SetBlockDimension" in source_line(caught.value.location)

    host.write_text(f"{text}\nusing namespace matmul_tiling;\n")
    with pytest.raises(gpuasc.CompileError, match="A tiling for the Cube core is unsupported"):
        gpuasc.operator(folder)

    host.write_text(text.replace("ascend910b", "ascend310p"))
    with pytest.raises(
        gpuasc.UsageError, match=r'declares ascend310p, and gpuasc needs AddConfig\("ascend910b"\)'
    ):
        gpuasc.operator(folder)


def test_kernels_are_not_built_with_the_host_headers():
    assert not [name for name in runtime.headers() if "op_host" in name]
