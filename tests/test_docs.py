"""The docs' examples run and print what they say; their tables match the code."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import gpuasc
from gpuasc.check.catalogue import RULES
from gpuasc.spec.atomics import SCALAR_OPS
from tests.check.test_rules import ERRORS, WARNINGS
from tests.support.commands import cli
from tests.support.findings import TWINS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(text, id=page.name, marks=[pytest.mark.extras] if "gtest" in text else [])
        for page in PAGES
        for text in pattern.findall(page.read_text("utf-8"))
    ]


def run_script(path):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, path], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("code", blocks("python"))
def test_python_blocks_print_their_comments(code, tmp_path, request):
    if re.search(r"gpuasc\.(load|operator|sweep)", code):
        request.getfixturevalue("compiler")
    (tmp_path / "block.py").write_text(code, "utf-8")
    assert run_script(tmp_path / "block.py") == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize("text", blocks("console"))
def test_console_blocks(text, monkeypatch, request):
    command, *shown = text.splitlines()
    if ".asc" in command or "scatter_sum" in command:
        request.getfixturevalue("googletest" if "gtest" in command else "compiler")
    monkeypatch.chdir(ROOT)
    capture = request.getfixturevalue("capfd")
    result = cli(*shlex.split(command.removeprefix("$ gpuasc")))
    assert result.exit_code == (": error[" in text)
    assert set(shown) <= set((result.stdout + capture.readouterr().out).splitlines())


def test_an_example_runs_as_a_script():
    assert run_script("examples/tickets.py") == ["exact"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_table_of_scalar_atomics():
    rows = re.findall(
        r"^\| (`\w+`(?: `\w+`)*) \|.*\| ((?:\w+\d\d ?)+) \|$", (ROOT / "docs/api.md").read_text("utf-8"), re.M
    )
    documented = {op: types.split() for ops, types in rows for op in re.findall(r"\w+", ops)}
    assert documented == {op: list(map(str, dtypes)) for op, dtypes in SCALAR_OPS.items()}


def test_every_host_call_is_documented():
    declared = re.findall(r"\b(acl\w+)\(", (ROOT / "cuda_kernels/include/acl/acl.h").read_text("utf-8"))
    assert set(declared) == set(re.findall(r"`(acl\w+)`", (ROOT / "docs/ascend-c.md").read_text("utf-8")))


def test_every_kernel_call_is_documented():
    text = (ROOT / "docs/kernels.md").read_text("utf-8")
    calls = [name for name in dir(gpuasc) if name.startswith("asc_")]
    stems = {re.sub(r"(?<=add|max|min)_\w+$|(?<=..gm|..ub|lign)_sync$", "", name) for name in calls}
    assert len(calls) > 60 and {stem for stem in stems if f"`{stem}" not in text} == set()


def test_every_rule_is_documented_with_its_twin():
    page, kernels = ((ROOT / name).read_text("utf-8") for name in ("docs/rules.md", "examples/rules.py"))
    twins = re.findall(r"^## (\S+)$(?:(?!^## ).)*?^```py\n(.*?)^```", page, re.M | re.S)
    assert [rule for rule, code in twins if f"@gpuasc.kernel\n{code}\n" in kernels] == ERRORS + WARNINGS
    assert all(f"`{rule}`" in page for rule in set(RULES) - {*ERRORS, *WARNINGS, *TWINS})
