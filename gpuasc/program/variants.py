"""The builds of one file's kernels that a CPU-debug test chooses between, by its tiling key and its kernel mode."""

from __future__ import annotations

from gpuasc.errors import CompileError, Error
from gpuasc.source.cpu_debug import GROUPS, CpuDebugUnit, Group
from gpuasc.source.entries import Entries
from gpuasc.source.hardware import group_of
from gpuasc.source.tiling import NoSuchKey


class Variants(Entries):
    """The entries of the build with no key and with the cores that each kernel declares.

    It makes the other builds on demand.
    """

    def __init__(self, unit: CpuDebugUnit, plain_library: bytes | None) -> None:
        super().__init__(unit, unit.chip, plain_library)
        self._base = unit
        self._built: dict[tuple[int | None, Group | None], Entries | Error] = {(None, None): self}

    def chosen(self, expression: str, key: int, mode: int) -> Entries:
        base, group = self._base, GROUPS.get(mode)
        kernel = base.definition(expression)
        if kernel and group == group_of(base.syntax, kernel.item, key):
            group = None
        choice = key if base.reads_key else None, group
        if choice not in self._built:
            self._built[choice] = self._build_variant(*choice)
        built = self._built[choice]
        if isinstance(built, Error):
            raise built
        return built

    def _build_variant(self, key: int | None, group: Group | None) -> Entries | Error:
        """An error is kept like a build, since many tests may launch the same key."""
        try:
            return Entries(self._base.variant(key, group), self._base.chip)
        except (CompileError, NoSuchKey) as error:
            return error
