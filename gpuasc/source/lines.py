"""From places in a built kernel back to the user's lines."""

from __future__ import annotations

from collections.abc import Iterable

from gpuasc.errors import Location
from gpuasc.source.unit import Unit
from gpuasc.spec.events import Site
from gpuasc.toolchain.symbols import source_lines

_Place = tuple[str, int]  # the end of a file's name and a line; or no name, and a return address


class Lines:
    def __init__(self, unit: Unit, library: bytes, base: int, home: Location) -> None:
        """`home` stands for a place that is in none of the user's files."""
        self._unit, self._library, self._base, self._home = unit, library, base, home
        self._known: dict[_Place, Location | None] = {("", 0): None}
        self._unplaced: set[_Place] = set()  # addresses that no tool could look up

    def locate(self, file: str, line: int) -> Location:
        self._learn([(file, line)])
        return self._known[file, line] or self._home

    def describe(self, chains: list[list[_Place]]) -> list[Site]:
        self._learn(place for chain in chains for place in chain)
        return list(map(self._site, chains))

    def _site(self, chain: list[_Place]) -> Site:
        first, *callers = [location for place in chain if (location := self._known[place])] or [self._home]
        # The kernel is called from our entry, which has the kernel's own line.
        callers = [caller for caller in callers if caller != self._home]
        return Site(first, tuple(callers), unplaced=chain[0] in self._unplaced)

    def _learn(self, places: Iterable[_Place]) -> None:
        new, files = set(places) - self._known.keys(), self._unit.files
        for file, line in new:
            self._known[file, line] = next(
                (Location(name, line) for name in files if file and name.endswith(file)), None
            )
        addresses = [line for file, line in new if not file]
        if not addresses:
            return
        places = [("", address) for address in addresses]
        found = source_lines(self._library, [(at - self._base - 1) % 2**64 for at in addresses], files)
        if found is None:
            self._unplaced.update(places)
        else:
            self._known.update(zip(places, found, strict=True))
