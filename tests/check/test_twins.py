"""Each rule in examples/twins is found in its broken kernel and not in the repaired one, and has its page."""

import re

import pytest

from gpuasc.check.catalogue import CAUSES
from tests.support.findings import TWINS, check_command
from tests.support.paths import ROOT


@pytest.mark.parametrize("name", TWINS)
def test_each_twin(name, compiler):
    path, (rule, _, warning) = TWINS[name], name.partition("/")
    options = re.findall(r"^// gpuasc check \S+ (.*?) ?-- ", path.read_text("utf-8"), re.M)[0].split()
    status, report = check_command(path, *options, "--", name)
    (finding,) = report["findings"]
    assert (finding["rule"], status) == (rule, finding["severity"] == "error")
    assert {location["file"] for location in finding["locations"]} == {str(path)}
    if warning:
        assert status == 0 and f"`{name}`" in (ROOT / "docs/rules.md").read_text("utf-8")
    status, report = check_command("--strict", path, *options, "--", name, "repaired")
    assert (status, report["findings"]) == (0, [])


@pytest.mark.parametrize("rule", sorted({cause.rule for cause in CAUSES}))
def test_a_rule_has_a_page_that_shows_its_twin(rule):
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    (section,) = re.findall(rf"^## {rule}\n(.*?)(?=^## |\Z)", page, re.M | re.S)
    shown = re.search(r"^```(?:py|cpp)\n(.*?)^```", section, re.M | re.S)[1]
    assert shown in TWINS.get(rule, ROOT / "examples/rules.py").read_text("utf-8")
