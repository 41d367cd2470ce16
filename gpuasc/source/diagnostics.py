"""A compiler's complaints, as one error at the user's line."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Collection
from pathlib import Path

from gpuasc.errors import CompileError, KernelNotForChip, Location

# Our static_asserts start with "unsupported: " if gpuasc lacks something, and with GPUASC_CHIP_LACKS if the chip does.
_OWN_ASSERTION = re.compile(r'unsupported(?P<chip> by the chip)?: (?P<what>[^"]*)')
_PLACED = re.compile(
    r"(?:In file included from |\s+from )?(.+?)(?::(\d+)(?::\d+)?[:,]|\((\d+)\):) *(.*)", re.DOTALL
)
_CRASH = re.compile(
    r"internal compiler error:.*|unable to execute command:.*|failed due to signal|Killed signal terminated"
)
_UNKNOWN = re.compile(
    r"'(?P<a>[\w:]+)' (?:was not declared|has not been declared|is not a member|does not name|in namespace)"
    r"|(?:undeclared identifier|no member named|unknown type name|no template named|no type named) '(?P<b>\w+)'"
    r"|arguments to '(?P<c>\w+)' that depend"
)
_VENDORS = re.compile(
    r"asc_|acl[A-Zr]|ACL_|ASC_|AscendC|vector_[a-z]+\d*(_t)?$"
    r"|(pipe_barrier|(set|wait)_flag|(ld|st)_(dev|atomic)|dcci|dsb|threadIdx_|blockIdx_)$"
    r"|(set_atomic|set_vector|copy_gm_to|copy_ubuf_to)_"
)
_TENSOR_HEADERS = re.compile(r"cuda_kernels/api/(cpp|registers)/")
_OUT_OF_SCOPE = {
    "the Cube core": r"(?i:matmul)\w*|Mmad\w*|Fixpipe\w*|LoadData\w*|Load[23]D\w*|N[dz]2N[dz]\w*|Gemm|Conv[23]D\w*"
    r"|TCubeTiling|CubeFormat|REGIST_MATMUL_OBJ|TSCM",
}
_TILING = 'describe it with gpuasc.load(..., tiling={{"Name": record_dtype}})'
_ADVICE = [
    ("gpuasc_tiling", f"GET_TILING_DATA needs the struct that the vendor's build generates; {_TILING}"),
    (r"\w*Tiling(Data\w*|Param\w*)", "{0} is not declared; if the vendor's build generates it, " + _TILING),
    (
        r"(ORIG_)?DTYPE_\w+",
        "{0} is not defined; give an argument's type as with -D DTYPE_X=float, or in defines=",
    ),
]
_NO_GOOGLETEST = (
    "GoogleTest was not found; install it (`apt install libgtest-dev`, `dnf install gtest-devel`), "
    "or name its folders with -I and -L, and add -lgtest_main -lgtest"
)
_VENDOR_HEADERS = re.compile(
    r"\b(?:c_api|simt_api|acl|aclnn|basic_api|adv_api|lib|tiling|utils/\w+|kernel_\w+)\b"
)


def _where_to_look(tensors: bool) -> str:
    return f"`gpuasc docs {'cpp-api' if tensors else 'ascend-c'}` lists what gpuasc supports"


def unsupported(what: str, location: Location | None, tensors: bool = False) -> CompileError:
    return CompileError(f"{what} is unsupported; {_where_to_look(tensors)}", location)


def _lines(output: bytes | str, files: Collection[str]) -> list[str]:
    """Splits the compiler's output into lines. A line break in the path of one of the user's files does not end one."""
    text = os.fsdecode(output)
    for file in sorted(files, key=len, reverse=True):
        text = text.replace(file, file.replace("\n", "\0"))
    return [line.replace("\0", "\n") for line in text.split("\n")]


def _place(line: str, files: Collection[str]) -> Location | None:
    """Where a line of the compiler's says that it is, if that is in one of the user's files."""
    found = _PLACED.match(line)
    return Location(found[1], int(found[2] or found[3])) if found and found[1] in files else None


def warnings_in(output: bytes, files: Collection[str]) -> list[tuple[Location, str]]:
    """The compiler's warnings about the user's files."""
    lines = (line for line in _lines(output, files) if " warning: " in line)
    return [(place, line) for line in lines if (place := _place(line, files))]


def _link_error(lines: list[str], files: Collection[str]) -> CompileError:
    text, first_file = "\n".join(lines), next(iter(files))
    if missing := re.search(r"undefined (?:reference to [`']|symbol: )(.*?)'?$", text, re.MULTILINE):
        if missing[1].startswith(("__tsan_atomic8_load", "__cxa_guard")):  # these guard a static's first use
            return unsupported(
                f"{first_file}: in device code, a static that is initialised at run time", None
            )
        hint = "name the file that defines it too; device code must be in its kernel's own file or a header"
        if missing[1] == "main":
            hint = "to launch its kernels from Python, use gpuasc.load"
            kernels = [folder for folder in Path(first_file).parents if folder.name == "op_kernel"]
            if kernels and (kernels[0].parent / "op_host").is_dir():
                hint += f"; to check the whole operator, give `gpuasc check` the folder {kernels[0].parent}"
        return CompileError(f"{first_file}: {missing[1]} is not defined in this file; {hint}")
    if "cannot find -lgtest" in text or "unable to find library -lgtest" in text:
        return CompileError(_NO_GOOGLETEST)
    if twice := re.search(r"multiple definition of [`'](.*?)'|duplicate symbol: (.*)", text):
        return CompileError(
            f"{first_file}: {twice[1] or twice[2]} is defined in several of the program's files"
        )
    return CompileError("the compiler failed:\n" + "\n".join(lines[:20]).strip())


def _crash(lines: list[str]) -> CompileError | None:
    """It has no location, since the line that the compiler had reached need not be the cause."""
    if (crash := _CRASH.search("\n".join(lines))) is None:
        return None
    if "Killed" in crash[0]:
        return CompileError("the C++ compiler was killed, most likely because memory ran out")
    return CompileError(
        "the C++ compiler itself crashed. That is its own bug, and your code may be right; "
        "try another, as with CXX=clang++ or CXX=g++\n" + "\n".join(lines[-3:]).strip()
    )


def _scope_of(cause: str) -> str | None:
    """The namespace or class of the vendor's in which the compiler did not find a name."""
    found = re.search(r"'(?:struct |class )?(AscendC(?:::\w+)*)['<]", cause.partition("did you mean")[0])
    return found[1] if found else None


def compile_error(
    output: bytes | str, files: Collection[str], host_functions: Collection[str] = (), tensors: bool = False
) -> CompileError:
    """`files` are the user's. With `host_functions`, this is device code, from which those were removed.

    `tensors` says that the source uses the C++ API, where any unknown name may be one of the vendor's.
    """
    lines = _lines(output, files)
    first = next((i for i, line in enumerate(lines) if re.search(r"\berror( #[\w-]+)?:", line)), None)
    if crash := _crash(lines if first is None else lines[: first + 1]):
        return crash
    if first is None or "ld returned" in lines[first] or "linker command" in lines[first]:
        return _link_error(lines, files)
    cause = re.split(r"\berror(?: #[\w-]+)?: *", lines[first], maxsplit=1)[1]
    # An error inside a header comes with the chain of calls that led there: before it in g++, after it in clang++,
    # and innermost first in both.
    location = next(filter(None, (_place(line, files) for line in [lines[first], *lines])), None)
    if own := _OWN_ASSERTION.search(cause):
        kind = KernelNotForChip if own["chip"] else CompileError
        return kind(f"unsupported: {own['what']}; {_where_to_look(tensors)}", location)
    for part, names in _OUT_OF_SCOPE.items() if tensors else ():
        if found := re.search(rf"(?:'|::)({names})'", cause.partition("did you mean")[0]):
            return unsupported(f"{found[1]} ({part})", location, tensors=True)
    if member := re.search(r"AscendC::(\w+).* has no member named '(\w+)'", cause):
        return unsupported(f"{member[1]}::{member[2]}", location, tensors=True)
    if unknown := _UNKNOWN.search(cause):
        name = unknown["a"] or unknown["b"] or unknown["c"]
        if name in host_functions:
            return CompileError(
                f"{name} is a host function; mark it __aicore__ to call it from a kernel", location
            )
        if advice := next((text for pattern, text in _ADVICE if re.fullmatch(pattern, name)), None):
            return CompileError(advice.format(name), location)
        if not name.startswith("AscendC::") and name != "AscendC" and (scope := _scope_of(cause)):
            return unsupported(f"{scope}::{name}", location, tensors=True)
        if _VENDORS.match(name):
            return unsupported(name.removesuffix("_"), location)
        if tensors:
            return CompileError(
                f"{name} is not declared; if it is the vendor's, it is unsupported; {_where_to_look(tensors=True)}",
                location,
            )
    header = re.match(r"'?(.+?)(?:' file not found|: No such file)", cause)
    if header and header[1] == "gtest/gtest.h":
        return CompileError(_NO_GOOGLETEST, location)
    if header and _VENDOR_HEADERS.match(header[1]):
        return unsupported(f"the header {header[1]}", location)
    if re.search(
        r"no matches converting function|unresolved overloaded function type|signature_of|'invoke'", cause
    ):
        return CompileError("these template arguments do not fit the kernel", location)
    if call := re.search(r"no matching function for call to '(asc_\w+)", cause):
        return unsupported(f"this form of {call[1]}, on this arch,", location)
    call = re.search(r"no matching (?:member )?function for call to '(?:[^(]*::)?(\w+)[<(']", cause)
    cause = cause.replace("gpuasc::Float16<gpuasc::Half>", "half").replace(
        "gpuasc::Float16<gpuasc::BFloat>", "bfloat16_t"
    )
    notes = list(itertools.takewhile(lambda line: " error: " not in line, lines[first + 1 :]))
    if call and any(_TENSOR_HEADERS.search(line) and "candidate" in line for line in notes):
        types = list(dict.fromkeys(re.findall(r"(?:Local|Global)Tensor<([\w ]+?) ?>", cause)))
        hint = ""
        # Many calls mix types by right, as Select does with its bits. The hint is for tensors that must be alike.
        if len(types) > 1 and any("deduced conflicting types" in line for line in notes):
            hint = f"; its tensors are of {' and '.join(types)}, so check each DTYPE too"
        return CompileError(
            f"this form of {call[1]} is unsupported{hint}; {_where_to_look(tensors=True)}", location
        )
    others = [
        line
        for line in lines[first + 1 :]
        if (m := _PLACED.match(line)) and m[1] in files and "error" in m[4]
    ]
    return CompileError("\n".join([cause, *others[:10]]), location)
