"""An edit that changes nothing that a kernel does must change nothing that a check finds."""

import ast
import contextlib
import functools
import re
import runpy

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.chips import GENERIC
from gpuasc.stress.workloads import all_workloads
from gpuasc.toolchain import symbols
from tests.support.findings import check_command, said
from tests.support.paths import PROGRAMS, ROOT

SIGNALS = (PROGRAMS / "signals.asc").read_text("utf-8")
EXPECTED = dict(re.findall(r"void (\w+)\(BUFFERS\) {  // (.*)", SIGNALS))
HELPER = re.compile(r"^((?:template <.*> )?__aicore__ inline .*?(\w+)\([^()]*\) {)", re.M)


def with_namesakes(text):
    """Each helper shares its name with a member of an unrelated class."""
    members = " ".join(
        f"__aicore__ void {name}() {{}}" for name in {name for _, name in HELPER.findall(text)}
    )
    return f"{text}\nstruct Unrelated {{ {members} }};\n"


def with_long_helpers(text):
    return HELPER.sub(r"\1 " + "".join(f"int unused_local_{n} = {n}; " for n in range(50)), text)


def with_unused_results(text):
    call = r"^( +)((?:asc_atomic_\w+|asc_load_dev|bump)\(.*\);)$"
    return re.sub(call, r"\1{ int unused; unused = \2 }", text, flags=re.M)


def with_deep_calls(text):
    """Each uncached load goes through six more functions."""
    levels = ["template <class T> __aicore__ inline T load_0(__gm__ T* p) { return asc_load_dev(p); }"]
    levels += [
        f"template <class T> __aicore__ inline T load_{n + 1}(__gm__ T* p) {{ return load_{n}(p); }}"
        for n in range(5)
    ]
    head, _, rest = text.replace("asc_load_dev(", "load_5(").partition("\n\n")
    return f"{head}\n{' '.join(levels)}\n{rest}"


def on_one_line(text):
    """As a macro would leave it."""
    lines = re.sub(r"//.*", "", text).splitlines()
    directives = [line for line in lines if line.startswith("#")]
    return "\n".join([*directives, " ".join(line for line in lines if line not in directives), ""])


def padded(text):
    return with_namesakes(with_long_helpers(with_unused_results(text)))


def findings_of_signals(path, text):
    path.write_text(text, "utf-8")
    module, reports = gpuasc.load(path), {}
    for name in EXPECTED:
        dev = gpuasc.Device("native")
        with dev.check() as reports[name]:
            getattr(module, name)[4](dev.zeros(64, np.int32), dev.zeros(64, np.int32))
    return reports


@pytest.mark.parametrize(
    "edit", [lambda text: with_deep_calls(padded(text)), on_one_line], ids=["padded", "on one line"]
)
def test_cpp_signals_mean_the_same_after_an_edit(tmp_path, compiler, edit):
    reports = findings_of_signals(tmp_path / "edited.asc", edit(SIGNALS))
    assert {name: said(report) or "silent" for name, report in reports.items()} == EXPECTED
    assert not any(report.notes for report in reports.values())


def test_without_addr2line_only_the_lines_are_missing(tmp_path, compiler, monkeypatch):
    monkeypatch.setattr(symbols, "_addr2line", lambda: None)
    reports = findings_of_signals(tmp_path / "signals.asc", SIGNALS)
    assert {name: said(report) or "silent" for name, report in reports.items()} == EXPECTED
    assert "addr2line" in reports["statistics"].notes[0]


def test_the_cpp_examples_keep_their_findings(tmp_path, compiler):
    def findings(path, *arguments):
        found = check_command(path, "--", *arguments)[1]["findings"]
        return [(f["rule"], f["severity"], [place["line"] for place in f["locations"]]) for f in found]

    original, edited = ROOT / "examples/rules.asc", tmp_path / "rules.asc"
    edited.write_text(padded(original.read_text("utf-8")), "utf-8")
    for rule in ("pipe-race", "data-race", "dcache-hazard"):
        assert findings(edited, rule) == findings(original, rule) != []
        assert findings(edited, rule, "repaired") == []


class UnusedResults(ast.NodeTransformer):
    def visit_Expr(self, node):
        if isinstance(node.value, ast.Call) and ast.unparse(node.value).startswith("asc_atomic_"):
            return ast.parse(f"unused = {ast.unparse(node)}\nalso_unused = unused + 1").body
        return node


class OneNameForResults(ast.NodeTransformer):
    """The variable that takes a discarded result is then used for something else."""

    def visit_Expr(self, node):
        if isinstance(node.value, ast.Call) and ast.unparse(node.value).startswith("asc_atomic_"):
            return ast.parse(f"scratch = {ast.unparse(node)}\nscratch = np.int64(1)\nassert scratch").body
        return node


class LoopsWithBreak(ast.NodeTransformer):
    def visit_While(self, node):
        self.generic_visit(node)
        test = ast.parse(f"goes_on = {ast.unparse(node.test)}\nif not goes_on:\n    break").body
        return ast.While(ast.Constant(True), test + node.body, [])


class CallsThroughHelpers(ast.NodeTransformer):
    def visit_Call(self, node):
        self.generic_visit(node)
        if ast.unparse(node.func) == "asc_load_dev":
            node.func = ast.Name("load_by_a_helper")
        return node

    def visit_Module(self, node):
        self.generic_visit(node)
        node.body[1:1] = ast.parse(
            "def load_by_a_helper(p):\n    value = asc_load_dev(p)\n    return value"
        ).body
        return node


@pytest.mark.parametrize("edit", [UnusedResults, OneNameForResults, LoopsWithBreak, CallsThroughHelpers])
def test_the_python_examples_keep_their_findings(tmp_path, edit):
    """Each example as it is, and with its syncs taken out so that there is something to find."""

    def findings(path, tree):
        path.write_text(ast.unparse(ast.fix_missing_locations(tree)), "utf-8")
        dev = gpuasc.Device("numpy")
        with dev.check() as report, contextlib.suppress(AssertionError):
            runpy.run_path(str(path))["run"](dev, 8)
        return sorted((f.rule, f.severity, f.count) for f in report.findings)

    seen = []
    unsynced = functools.partial(re.sub, r"(?m)^( +)asc_(sync|dcci)\w*\(.*", r"\1pass")
    for workload in all_workloads(GENERIC):
        text = (ROOT / f"examples/{workload.name}.py").read_text("utf-8")
        for number, version in enumerate((text, unsynced(text))):
            edited = edit().visit(ast.parse(version))
            if ast.dump(edited) != ast.dump(ast.parse(version)):
                seen.append(findings(tmp_path / f"{workload.name}_{number}.py", ast.parse(version)))
                assert findings(tmp_path / f"edited_{workload.name}_{number}.py", edited) == seen[-1]
    assert any(seen) and not all(seen)
