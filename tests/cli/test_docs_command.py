"""gpuasc docs, by which an installed copy reaches the pages that its messages cite."""

import re

from tests.support.commands import cli
from tests.support.paths import ROOT


def test_every_page_is_listed_and_shown():
    listed = cli("docs").stdout
    for path in (ROOT / "docs").glob("*.md"):
        assert f"\n{path.stem} " in f"\n{listed}"
        assert cli("docs", path.stem).stdout.strip() == path.read_text("utf-8").strip()


def test_an_unknown_page_names_the_others():
    result = cli("docs", "nothing")
    assert result.exit_code == 2 and "tutorial" in result.stderr


def test_messages_cite_pages_by_the_command():
    """A path such as docs/rules.md means nothing outside a checkout. Comments and docstrings may have one."""
    sources = [path for folder in ("gpuasc", "cli", "cuda_kernels") for path in (ROOT / folder).rglob("*")]
    text = "".join(path.read_text("utf-8") for path in sources if path.suffix in (".py", ".h", ".cpp"))
    cited = set(re.findall(r"`gpuasc docs ([\w-]+)`", text))
    assert cited and cited <= {path.stem for path in (ROOT / "docs").glob("*.md")}
    code = re.sub(r'(?s:""".*?""")|(?:#|//) .*', "", text)
    assert re.findall(r".*docs/[\w-]+\.md.*", code) == []
