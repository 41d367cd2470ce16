"""Short ways to say what a check found."""

import json
import re

from tests.support.commands import cli
from tests.support.paths import ROOT

# The rules whose twins are in examples/twins, each with its file. A file's `main` picks a kernel by `rule == "name"`.
# A name such as deadlock/streams is that of a warning whose rule has other twins.
TWINS = {
    rule: path
    for path in sorted(ROOT.glob("examples/twins/*.asc"))
    for rule in re.findall(r'rule == "([\w/-]+)"', path.read_text("utf-8"))
}


def said(report):
    """The rules, with a question mark after a warning."""
    return " ".join(sorted({f.rule + "?" * (f.severity == "warning") for f in report.findings}))


def check_command(*arguments):
    """The exit status and the JSON of `gpuasc check`."""
    result = cli("check", "--json", *arguments)
    return result.exit_code, json.loads(result.stdout)
