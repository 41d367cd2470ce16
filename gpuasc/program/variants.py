"""The builds of one file's kernels that a CPU-debug test chooses between, by its tiling key and its kernel mode."""

from __future__ import annotations

from gpuasc.errors import CompileError
from gpuasc.source.cpu_debug import GROUPS, CpuDebugUnit, Group
from gpuasc.source.entries import Entries
from gpuasc.source.hardware import group_of


class Variants(Entries):
    """Itself, it is the build with no key, and with the cores that each kernel declares."""

    def __init__(self, unit: CpuDebugUnit, plain_library: bytes | None) -> None:
        super().__init__(unit, unit.chip, plain_library)
        self._base = unit
        self._built: dict[tuple[int | None, Group | None], Entries | CompileError] = {(None, None): self}

    def chosen(self, expression: str, key: int, mode: int) -> Entries:
        base, group = self._base, GROUPS.get(mode)
        kernel = base.definition(expression)
        if kernel and group == group_of(base.syntax, kernel.item, key):
            group = None
        choice = key if base.reads_key else None, group
        if choice not in self._built:
            try:
                self._built[choice] = Entries(base.variant(*choice), base.chip)
            except CompileError as error:  # kept, since many tests may launch the same key
                self._built[choice] = error
        built = self._built[choice]
        if isinstance(built, CompileError):
            raise built
        return built
