"""Takes one sync, reset or clear at a time out of the correct examples. docs/checking.md has the score."""

import contextlib
import re
import runpy

import gpuasc
from gpuasc.spec.chips import GENERIC
from gpuasc.stress.workloads import all_workloads
from tests.support.commands import cli
from tests.support.paths import ROOT

CALL = r"^ +((?:asc_sync\w*|asc_dcci\w*|asc_disable_dma_atomic|asc_init|asc_duplicate|aclrtMemset)\(.*?\))(?=;|$|  #)"


def mutants(path):
    """A name, and the text with one thing less. The first is the text itself."""
    text = path.read_text("utf-8")
    yield "", text
    changes = [(match.span(1), "pass" * (path.suffix == ".py")) for match in re.finditer(CALL, text, re.M)]
    changes += [(match.span(), "dev.empty") for match in re.finditer(r"dev\.zeros", text)]
    for (start, end), new in changes:
        name = re.match(r"[\w.]+", text[start:])[0]
        number = len(re.findall(rf"{name}\(", text[:start])) + 1
        yield f"{path.name} {name} {number}", text[:start] + new + text[end:]


def is_caught(path):
    if path.suffix == ".asc":
        return cli("check", "--strict", path).exit_code == 1
    dev = gpuasc.Device("numpy")
    with dev.check() as report, contextlib.suppress(AssertionError):
        runpy.run_path(str(path))["run"](dev, 8)
    return bool(report.findings)


def test_the_documented_mutants_survive_and_no_others(tmp_path, compiler):
    examples = [f"{workload.name}.py" for workload in all_workloads(GENERIC)] + ["column_sums.asc"]
    caught = {}
    for example in examples:
        for number, (name, text) in enumerate(mutants(ROOT / "examples" / example)):
            path = tmp_path / f"{number}_{example}"
            path.write_text(text, "utf-8")
            caught[name or example] = is_caught(path)
    assert not any(caught.pop(example) for example in examples)
    survivors = {name for name in caught if not caught[name]}
    page = (ROOT / "docs/checking.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+\.(?:py|asc))` \| `([\w.]+)` (\d) \|", page, re.M)
    assert survivors == {" ".join(row) for row in rows}
    assert f"{sum(caught.values())} of the {len(caught)} mutants" in page
