"""Whatever a C++ source holds, the rewriter gives texts or a gpuasc.Error. GPUASC_TEST_FUZZ multiplies the trials."""

import contextlib
import dataclasses
import os

import pytest

import gpuasc
from gpuasc.source.preprocess import Preprocessor
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import GENERIC
from gpuasc.toolchain.compiler import (
    Compiler,
    find_compiler,
)
from tests.support.wild_sources import ORIGINALS, damaged

EFFORT = int(os.environ.get("GPUASC_TEST_FUZZ", "1"))
KERNEL = "__global__ __vector__ void k(__gm__ int* p) { %s }"


@pytest.fixture
def rewrite(compiler, monkeypatch):
    """Everything short of compiling. Returns the texts, or None if the source was refused."""
    monkeypatch.setattr(Compiler, "build", lambda self, text, *_: text)

    def rewrite(path, include_dirs=()):
        with contextlib.suppress(gpuasc.Error):
            unit = Unit(path, GENERIC, {}, include_dirs)
            for kernel in unit.kernels:
                unit.parameter_names(kernel.name)
            return unit.host_object(), unit.library(unit.plain)

    return rewrite


@pytest.mark.parametrize("original", ORIGINALS, ids=lambda path: path.name)
def test_damage_after_the_preprocessor(rewrite, monkeypatch, original):
    source = Preprocessor(find_compiler(), original, {}, []).run("-DGPUASC_CHIP=0")
    refused = set()
    for seed in range(20 * EFFORT):
        changed = dataclasses.replace(source, text=damaged(source.text, seed, preprocessed=True))
        monkeypatch.setattr(Preprocessor, "run", lambda *_, changed=changed: changed)
        refused.add(rewrite(original) is None)
    assert False in refused


def test_damage_to_the_file(rewrite, tmp_path):
    original, refused = ORIGINALS[0], set()
    for seed in range(12 * EFFORT):
        text = damaged(original.read_text("latin-1"), seed, preprocessed=False)
        (tmp_path / "a.asc").write_text(text, "latin-1")
        refused.add(rewrite(tmp_path / "a.asc", [original.parent]) is None)
    assert refused == {False, True}


@pytest.mark.parametrize(
    "text",
    [
        "enum operator { a };",
        'const char* text = R"(\n#system 99\n)";',
        KERNEL % ("p, " * 1100 + "asc_atomic_add(p, 1);"),
        KERNEL % ("gpuasc_task_type(" + "1+" * 1500 + "1, X);"),
    ],
    ids=lambda text: text[-20:],
)
def test_what_once_escaped_as_another_exception(rewrite, tmp_path, text):
    (tmp_path / "a.asc").write_text(text)
    assert rewrite(tmp_path / "a.asc")
