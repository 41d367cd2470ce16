"""gpuasc info"""

from __future__ import annotations

import click

import gpuasc

from . import options, output


@click.command()
@options.backend
@options.as_json
def info(backend: str, as_json: bool) -> None:
    """Show what each backend found on this machine."""
    from gpuasc.backends import BACKENDS

    def survey(name: str) -> dict[str, str | bool]:
        try:
            return {"available": True, "detail": output.hardware_of(gpuasc.Device(name))}
        except gpuasc.BackendUnavailable as error:
            return {"available": False, "detail": error.message.removeprefix(f"{name} is unavailable: ")}

    found = {name: survey(name) for name in BACKENDS}
    if as_json:
        output.emit_json(gpuasc=gpuasc.__version__, backends=found, selected=gpuasc.Device(backend).backend)
        return
    click.echo(f"gpuasc {gpuasc.__version__}")
    rows = [
        [name, output.marked("yes" if it["available"] else "no", bool(it["available"])), str(it["detail"])]
        for name, it in found.items()
    ]
    output.table(["backend", "works", "found"], rows)
    click.echo(f"selected: {gpuasc.Device(backend).backend}")
