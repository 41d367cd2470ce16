"""What a source with register-level code needs before its own text."""

from __future__ import annotations

import re
from collections.abc import Set

_CPP_NAMES = {"Reg", "MicroAPI", "GetSpr", "ClearSpr"}
_C_TYPE = re.compile(r"vector_(bool|float|half|(bfloat|u?int)\d+_t)")
_C_NUMBER = r"float|half|bfloat16|u?int(?:8|16|32|64)"
_C_CAST = re.compile(
    rf"asc_(?P<source>{_C_NUMBER})2(?P<target>{_C_NUMBER})(?P<rounding>|_r(?:[nduzo]|na))"
    r"(?P<saturates>_sat)?(?:_v(?P<version>[234]))?"
)
_ROUNDINGS = {
    "": "CAST_NONE",
    "_rn": "CAST_RINT",
    "_rd": "CAST_FLOOR",
    "_ru": "CAST_CEIL",
    "_rna": "CAST_ROUND",
    "_rz": "CAST_TRUNC",
    "_ro": "CAST_ODD",
}
# The calls that take template arguments and a register, and that no call on tensors shares its name with.
_CALLS = re.compile(
    r"(Load|Store)(Align|UnAlign(Pre|Post)?)?|DataCopy(UnAlign(Pre|Post)?|GatherB?|Scatter)|GatherB|Scatter"
    r"|(De)?Interleave|(Un)?Pack|Squeeze|Unsqueeze|Histograms|Truncate|Move|Reduce|Xor|Shift(Left|Right)s"
    r"|(Fused)?(ExpSub|AbsSub|MulsCast|MulDstAdd)"
)


def header(names: Set[str], declared: Set[str], has_tensors: bool) -> str | None:
    """The header that a source's register code needs, or None if it has none.

    `names` are all the names in its device code, and `declared` those that it declares itself.
    """
    if any(map(_C_TYPE.fullmatch, names - declared)):
        return "cuda_kernels/api/registers/c_names.h"
    if has_tensors and not names.isdisjoint(_CPP_NAMES):
        return "cuda_kernels/api/registers/api.h"
    return None


def c_casts(names: Set[str]) -> str:
    """Rows of c_names.h for the casts among the names, such as asc_float2int16_rna_sat_v2."""
    if not any(map(_C_TYPE.fullmatch, names)):
        return ""
    rows = []
    for cast in filter(None, map(_C_CAST.fullmatch, sorted(names))):
        types = (name + "_t" if name[-1].isdigit() else name for name in cast.group("source", "target"))
        slot = int(cast["version"] or 1) - 1
        overflow = "SAT" if cast["saturates"] else "NO_SAT"
        rows.append(
            f"GPUASC_C_CAST({cast[0]}, {', '.join(types)}, {slot}, {overflow}, {_ROUNDINGS[cast['rounding']]})\n"
        )
    return "".join(rows)


def using_declarations(templates: Set[str]) -> str:
    """For the names that the source calls with template arguments and no namespace."""
    return "".join(f"using AscendC::Reg::{name};\n" for name in sorted(filter(_CALLS.fullmatch, templates)))
