"""Which cores a kernel asks for. Only vector cores are emulated."""

from __future__ import annotations

import re
from collections.abc import Iterable

from gpuasc.errors import CompileError
from gpuasc.source.diagnostics import unsupported
from gpuasc.source.syntax import Item, Syntax, descendants
from gpuasc.source.tiling import value_of

_CUBE_KEYWORDS = {"cube", "cbuf", "ca", "cb", "cc", "fbuf", "ssbuf"}
_TASK_TYPE = re.compile(r"\bgpuasc_task_type\s*\(([^;]{0,4096}),\s*(\w+)\s*\)")
_ON_CUBE = re.compile(r"\(\s*g_coreType ?(== ?(::)?(AscendC::)?AIC|!= ?(::)?(AscendC::)?AIV)\s*\)")


def group_of(syntax: Syntax, kernel: Item, key: int | None) -> tuple[int, int]:
    """The Cube cores and the vector cores in one block."""
    start, end = kernel.whole.start_byte, kernel.whole.end_byte
    for keyword in syntax.keywords_in(start, end):
        if keyword.name == "mix":
            cube, _, vector = keyword.arguments.partition(",")
            group = value_of(cube), value_of(vector)
            if group not in ((0, 1), (1, 0), (1, 1), (1, 2)):
                raise syntax.error("__mix__ takes (0, 1), (1, 0), (1, 1) or (1, 2)", keyword.start)
            return group[0] or 0, group[1] or 0
    types = {value_of(call[1]): call[2] for call in _TASK_TYPE.finditer(syntax.code, start, end)}
    name = types.get(key) or types.get(-1, "")
    mixed = re.fullmatch(r"KERNEL_TYPE_MIX_AIC_1_(\d)", name)
    return (1, int(mixed[1])) if mixed else (1, 0) if name == "KERNEL_TYPE_AIC_ONLY" else (0, 1)


def refusal(syntax: Syntax, kernel: Item, key: int | None, items: Iterable[Item]) -> CompileError | None:
    """Why the kernel cannot run, as far as its keywords and those of the items that it needs can tell."""
    where = syntax.source.locate
    cubes, vectors = group_of(syntax, kernel, key)
    if vectors == 0:
        return unsupported("a kernel for the Cube core alone", where(kernel.whole.start_byte))
    for item in items:
        for keyword in syntax.keywords_in(item.whole.start_byte, item.whole.end_byte):
            if keyword.name in _CUBE_KEYWORDS:
                return unsupported(f"the Cube core (__{keyword.name}__)", where(keyword.start))
        for branch in descendants(item.whole, {"if_statement"}) if cubes else ():
            condition, work = (
                branch.child_by_field_name("condition"),
                branch.child_by_field_name("consequence"),
            )
            if (
                condition
                and work
                and _ON_CUBE.fullmatch(syntax.text(condition))
                and re.sub(r"[{}; ]", "", syntax.text(work)) not in ("", "return")
            ):
                return unsupported("work for the Cube core (ASCEND_IS_AIC)", where(branch.start_byte))
    return None
