"""A source as the vendor's CPU-debug build reads it: the test sets a tiling key and a kernel mode as it runs."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gpuasc.source.kernels import find_kernels
from gpuasc.source.syntax import Edits, Item, Syntax
from gpuasc.source.tiling import KEY, Structs, value_of
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import Chip
from gpuasc.toolchain.flags import Flags

Group = tuple[int, int]  # the Cube cores and the vector cores in a block

# By the number of the KernelMode in tikicpulib.h.
GROUPS: Mapping[int, Group] = {0: (1, 2), 1: (1, 0), 2: (0, 1), 3: (1, 1)}

_CALL = re.compile(r"(?<![\w.>])(\w+) ?(?:<[^;(){}]{0,200}>)? ?\(")


class CpuDebugUnit(Unit):
    def __init__(
        self,
        path: str,
        chip: Chip,
        defines: Mapping[str, object],
        include_dirs: Sequence[str],
        flags: Flags,
        structs_for: Callable[[int | None], Structs | None],
        group: Group | None = None,
    ) -> None:
        """`structs_for` gives the generated tiling structs for a key. A `group` overrides what each kernel declares."""
        self._defines, self._include_dirs, self._group = defines, include_dirs, group
        self._structs_for = structs_for
        structs = structs_for(value_of(str(defines.get(KEY))))
        super().__init__(path, chip, defines, include_dirs, structs, flags)
        self.tests_arch = False  # in this build the host's half sees the chip's macros too
        in_files = (KEY.encode() in Path(file).read_bytes() for file in self.files if Path(file).is_file())
        self.reads_key = KEY not in defines and (KEY in self.syntax.code or any(in_files))

    def variant(self, key: int | None, group: Group | None) -> CpuDebugUnit:
        defines = self._defines if key is None else {**self._defines, KEY: f"{key}UL"}
        return CpuDebugUnit(
            self.path, self.chip, defines, self._include_dirs, self.flags, self._structs_for, group
        )

    def _read(self, *options: str) -> Syntax:
        syntax = super()._read(*options)
        marks = [(item, "__host__ __aicore__ ") for item in _unmarked_helpers(syntax)]
        if self._group:
            marks += [(kernel.item, f"__mix__{self._group} ") for kernel in find_kernels(syntax)]
        if not marks:
            return syntax
        edits = Edits(syntax.source.text)
        for item, keywords in marks:
            edits.insert(item.core.start_byte, keywords)
        return Syntax(dataclasses.replace(syntax.source, text=edits.result()))


def _unmarked_helpers(syntax: Syntax) -> list[Item]:
    """The free functions that device code calls although they lack __aicore__, as a test's GET_TILING_DATA does."""
    on_device = [item for item in syntax.functions(syntax.items) if "device" in syntax.marks(item)]
    taken = {syntax.function_name(item) for item in on_device}
    unmarked: dict[str, list[Item]] = {}
    for item in syntax.items:
        if item.core.type == "function_definition" and not syntax.marks(item) & {"device", "constexpr"}:
            unmarked.setdefault(syntax.function_name(item), []).append(item)
    helpers: list[Item] = []
    while on_device:
        for name in sorted(set(_CALL.findall(syntax.text(on_device.pop().core))) - taken):
            called = unmarked.pop(name, [])
            helpers += called
            on_device += called
    return helpers
