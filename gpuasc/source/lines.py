"""From places in a built kernel back to the user's lines."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable

from gpuasc.errors import Location
from gpuasc.source.unit import Unit
from gpuasc.spec.events import Site

_Place = tuple[str, int]  # the end of a file's name and a line; or no name, and a return address


class Lines:
    def __init__(self, unit: Unit, library: bytes, base: int, home: Location) -> None:
        """`home` stands for a place that is in none of the user's files."""
        self._unit, self._library, self._base, self._home = unit, library, base, home
        self._known: dict[_Place, Location | None] = {("", 0): None}

    def locate(self, file: str, line: int) -> Location:
        self._learn([(file, line)])
        return self._known[file, line] or self._home

    def describe(self, chains: list[list[_Place]]) -> list[Site]:
        self._learn(place for chain in chains for place in chain)
        found = ([location for place in chain if (location := self._known[place])] for chain in chains)
        # The kernel is called from our entry, which has the kernel's own line.
        return [
            self._unit.sites.find(
                chain[:1] + [caller for caller in chain[1:] if caller != self._home] or [self._home]
            )
            for chain in found
        ]

    def _learn(self, places: Iterable[_Place]) -> None:
        new, files = set(places) - self._known.keys(), self._unit.files
        for file, line in new:
            self._known[file, line] = next(
                (Location(name, line) for name in files if file and name.endswith(file)), None
            )
        addresses = [line for file, line in new if not file]
        for address, frames in zip(addresses, self._frames(addresses) if addresses else (), strict=False):
            lines = re.findall(r"^(.*):(\d+)", frames, re.MULTILINE)
            self._known["", address] = next(
                (Location(name, int(line)) for name, line in lines if name in files), None
            )

    def _frames(self, addresses: list[int]) -> list[str]:
        offsets = "".join(f"{(address - self._base - 1) % 2**64:#x}\n" for address in addresses).encode()
        with tempfile.NamedTemporaryFile(prefix="gpuasc-") as file:
            file.write(self._library)
            file.flush()
            try:
                done = subprocess.run(
                    ["addr2line", "-ai", "-e", file.name], input=offsets, capture_output=True
                )
            except OSError:
                return []
        return re.split(r"(?m)^0x[0-9a-f]+$", os.fsdecode(done.stdout))[1:]
