"""gpuasc docs"""

from __future__ import annotations

from pathlib import Path

import click

from gpuasc.errors import UsageError, either

# In a checkout and in an installed copy alike, docs/ lies beside this folder.
_FOLDER = Path(__file__).parent.parent / "docs"


@click.command()
@click.argument("page", required=False)
def docs(page: str | None) -> None:
    """Show a PAGE of the manual, or list the pages."""
    pages = {path.stem: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*.md"))}
    if page is None:
        for name, text in pages.items():
            click.echo(f"{name:14} {text.splitlines()[0].lstrip('# ')}")
        click.echo(f"\nThey are Markdown files in {_FOLDER}")
    elif (name := Path(page).stem) in pages:  # so that docs/rules.md works too
        click.echo_via_pager(pages[name])
    else:
        raise UsageError(f"the manual has no page {page!r}; use {either(pages)}")
