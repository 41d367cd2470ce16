"""The vendor's numbers for element types and formats, which kernels test in `#if ORIG_DTYPE_X == DT_FLOAT`."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from gpuasc.errors import CompileError, Location
from gpuasc.text import source_line

# In the order of their numbers, from 0. A dash is a number without a name.
_TYPES = """
    FLOAT FLOAT16 INT8 INT32 UINT8 - INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8
    DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT
    BF16 UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2
    FLOAT6_E2M3 FLOAT4_E2M1 FLOAT4_E1M2 MAX
"""
_FORMATS = """
    NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
    FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN
    NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE
    HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN
    NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL
    ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL
"""
CONSTANTS = {
    **{f"DT_{name}": number for number, name in enumerate(_TYPES.split()) if name != "-"},
    **{f"FORMAT_{name}": number for number, name in enumerate(_FORMATS.split())},
    "FORMAT_MAX": 255,
}

_NAME = re.compile(r"\b(?:DT|FORMAT)_\w+")
_CONDITION = re.compile(r"#[ \t]*(?:el)?if\b(?:\\\r?\n|.)*")
_ENUM = re.compile(r"\benum\b[^{};]{0,200}\{([^{}]*)")
_ASSIGNED = re.compile(r"\b((?:DT|FORMAT)_\w+)\s*=(?!=)")
_UNDEFINED = re.compile(r"""['"]((?:ORIG_DTYPE|DT|FORMAT)_\w+)['"] is not defined""")
_RIGHT_AS_ZERO = "DT_FLOAT32"  # the vendor's own kernels write this for DT_FLOAT, which is 0


def definitions(texts: Sequence[str]) -> list[str]:
    """The compiler options that define the constants.

    A name that the user's texts declare, and test in no `#if`, is left to them.
    """
    text = re.sub(r"//.*|/\*[^*]*\*/", "", "\n".join(filter(_NAME.search, texts)))
    members = (
        name for body in _ENUM.findall(text) for name in re.findall(r"(?:^|,)\s*(\w+)", body, re.MULTILINE)
    )
    theirs = {*members, *_ASSIGNED.findall(text)} - set(_NAME.findall(" ".join(_CONDITION.findall(text))))
    return [f"-D{name}={number}" for name, number in CONSTANTS.items() if name not in theirs]


def refuse_undefined(warnings: Collection[tuple[Location, str]]) -> None:
    """In `#if` an undefined name counts as 0, which is DT_FLOAT and FORMAT_NCHW, and would pick a branch unseen."""
    tests = [(place, found[1]) for place, text in warnings if (found := _UNDEFINED.search(text))]
    if types := [(place, name.removeprefix("ORIG_")) for place, name in tests if name.startswith("ORIG_")]:
        names = ", ".join(dict.fromkeys(name for _, name in types))
        raise CompileError(
            f"this line needs {names}; give an argument's type as with -D DTYPE_X=float, or in defines=, "
            "and for a type that NumPy lacks, its ORIG_DTYPE_X too",
            types[0][0],
        )
    for place, name in tests:
        if name == _RIGHT_AS_ZERO or _is_a_switch(name, source_line(place)):
            continue
        if name.startswith("DT_"):
            raise CompileError(
                f"{name} is not a type that gpuasc knows; define it with -D, or in defines=", place
            )
        raise CompileError(
            f"{name} is not defined; give an argument's format as with -D FORMAT_X=FORMAT_ND, or in defines=",
            place,
        )


def _is_a_switch(name: str, line: str) -> bool:
    """Whether it is the user's own option, as in `#if FORMAT_OUTPUT`. A constant is compared with another name."""
    compared = re.search(rf"\b{name}[\s)]*[=!]=[\s(]*[A-Za-z_\\]|[=!]=[\s(]*{name}\b", line)
    return name in line and not compared


def leaked_numbers(names: Collection[str]) -> str:
    """The vendor's headers declare these globally, and operators for the 950 use them without declaring their own."""
    words = enumerate(["TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"], 2)
    return "".join(f"constexpr uint32_t {word} = {number};\n" for number, word in words if word in names)
