"""What a source with register-level code needs before its own text."""

from __future__ import annotations

import re
from collections.abc import Set

HEADER = "cuda_kernels/api/registers/api.h"

_CPP_NAMES = {"Reg", "MicroAPI", "GetSpr", "ClearSpr"}
_C_TYPE = re.compile(r"vector_(bool|float|half|(bfloat|u?int)\d+_t)")
# The calls that take template arguments and a register, and that no call on tensors shares its name with.
_CALLS = re.compile(
    r"(Load|Store)(Align|UnAlign(Pre|Post)?)?|DataCopy(UnAlign(Pre|Post)?|GatherB?|Scatter)|GatherB|Scatter"
    r"|(De)?Interleave|(Un)?Pack|Squeeze|Unsqueeze|Histograms|Truncate|Move|Reduce|Xor|Shift(Left|Right)s"
    r"|(Fused)?(ExpSub|AbsSub|MulsCast|MulDstAdd)"
)


def are_used(names: Set[str], declared: Set[str], has_tensors: bool) -> bool:
    """`names` are all those of the device code, and `declared` those that the source declares itself."""
    return (has_tensors and not names.isdisjoint(_CPP_NAMES)) or any(map(_C_TYPE.fullmatch, names - declared))


def using_declarations(templates: Set[str]) -> str:
    """For the names that the source calls with template arguments and no namespace."""
    return "".join(f"using AscendC::Reg::{name};\n" for name in sorted(filter(_CALLS.fullmatch, templates)))
