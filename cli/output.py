"""Results go to stdout, progress and errors to stderr."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gpuasc.errors import BackendUnavailable, CompileError, Error, KernelFault, UsageError

if TYPE_CHECKING:
    from gpuasc.device.device import Device

T = TypeVar("T")

JSON_VERSION = 1
_QUIET_SECONDS = 10


def emit_json(**fields: Any) -> None:
    click.echo(json.dumps({"version": JSON_VERSION, **fields}, indent=2))


def emit_error(error: Error, as_json: bool) -> None:
    click.echo(f"error: {error}", err=True)
    if as_json:
        emit_json(error={"type": _type_name(error), "message": str(error)})


def _type_name(error: Error) -> str:
    """Scripts test this, so a subclass that only gpuasc itself tells apart goes by the name of its public base."""
    public = (UsageError, CompileError, BackendUnavailable, KernelFault)
    return next((base for base in public if isinstance(error, base)), type(error)).__name__


def hardware_of(dev: Device) -> str:
    from gpuasc.device.device import backend_of

    return backend_of(dev).hardware


def device_fields(dev: Device) -> dict[str, Any]:
    return {"backend": dev.backend, "hardware": hardware_of(dev), "arch": dev.arch, "seed": dev.seed}


def heading(dev: Device) -> None:
    click.echo("{backend} on {hardware}; arch {arch}, seed {seed}".format(**device_fields(dev)))


def marked(text: str, good: bool) -> str:
    return click.style(text, fg="green" if good else "red", bold=not good)


def printable(text: str) -> str:
    """A user's text, with anything that a terminal would act on spelled out."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[str] = ()) -> None:
    """Aligned columns that never wrap or cut, whatever the terminal's width. `right` names the numeric ones."""
    lines = [[click.style(name, bold=True) for name in header], *rows]
    widths = [max(len(click.unstyle(line[i])) for line in lines) for i in range(len(header))]
    for line in lines:
        pads = [" " * (width - len(click.unstyle(text))) for width, text in zip(widths, line, strict=True)]
        cells = [
            p + text if name in right else text + p for name, text, p in zip(header, line, pads, strict=True)
        ]
        click.echo("  ".join(cells).rstrip())


def with_progress(items: Sequence[T], verb: str) -> Iterator[T]:
    """A bar on a terminal; elsewhere a line at each quarter."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, verb, console=Console(stderr=True), transient=True, auto_refresh=False)
        return
    for done, item in enumerate(items, 1):
        yield item
        if 4 * done // len(items) != 4 * (done - 1) // len(items):
            click.echo(f"{verb}: {done} of {len(items)}", err=True)


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """For work of unknown length: a line that is redrawn on a terminal, and elsewhere printed now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("starting") as status:
            yield lambda text: status.update(Text(text))
        return
    shown_at = time.monotonic()

    def show(text: str) -> None:
        nonlocal shown_at
        if time.monotonic() >= shown_at + _QUIET_SECONDS:
            shown_at = time.monotonic()
            click.echo(text, err=True)

    yield show
