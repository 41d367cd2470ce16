"""What SIMT threads need of a source's text. cuda_kernels/api/simt/ has the calls that are put into it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from tree_sitter import Node

from gpuasc.source.reach import Reach
from gpuasc.source.syntax import Edits, Item, Syntax, descendants, names_in, renamed
from gpuasc.spec.calls import Effect, calls_that, effects_of

_HERE = "::gpuasc::here()"
_DEFAULT_LAUNCH_BOUND = 1024
_INDEX = re.compile(r"(?<![\w.])(?<!->)(?<!::)(threadIdx|blockIdx|blockDim|gridDim)\b(\s*\.\s*[xyz]\b)?")
_TYPES = re.compile(
    r"dim3|warpSize|u(char|short|int|long)|"
    r"bfloat16x2_t|make_bfloat162|(make_)?(half2|(u?(char|short|int|long|longlong)|float)[234])"
)
_CAST = re.compile(r"__\w+2\w+_r(na?|[zduo])(_sat)?")
_SIZE = r"__attribute__ *\(\( *ext_vector_type *\( *(?P<size>\w+) *\) *\)\)"
_ELEMENT, _NAME = r"(?P<element>[\w :]{1,80}?)", r"(?P<name>\w+)"
_OWN_VECTORS = [
    re.compile(rf"\btypedef +{_ELEMENT} +{_NAME} +{_SIZE}"),
    re.compile(rf"\btypedef +{_ELEMENT} +{_SIZE} *{_NAME}"),
    re.compile(rf"\btypedef +{_SIZE} *{_ELEMENT} +{_NAME}(?= *;)"),
    re.compile(rf"\busing +{_NAME} *= *{_ELEMENT} +{_SIZE}"),
    re.compile(rf"\busing +{_NAME} +{_SIZE} *= *{_ELEMENT}(?= *;)"),
]
_OUR_TYPES = re.compile(r"^namespace gpuasc::simt_types \{$.*?^\}$", re.MULTILINE | re.DOTALL)
_SCALAR_CALLS = {"asc_vf_call", "VF_CALL", "asc_init", "asc_get_block_idx", "get_block_idx", "TPipe"}
_LOOPS = {"while_statement", "for_statement", "do_statement", "for_range_loop"}
_PRAGMA = re.compile(r"#pragma (?:unroll|nounroll|GCC unroll|clang loop)\b.*")


def pure_kernels(syntax: Syntax, reach: Reach, kernels: Sequence[tuple[str, Item]], flag: bool) -> set[str]:
    """The names of those that every thread runs. `flag` is --enable-simt, without which there must be other signs."""
    bare = [
        (name, item) for name, item in kernels if not syntax.marks(item) & {"aicore", "vector", "cube", "mix"}
    ]
    if not bare:
        return set()
    whole_file = (
        flag
        or any(_has_four_arguments(launch.configuration) for launch in syntax.launches)
        or any("simt_api/asc_simt.h" in text for text in syntax.source.system)
    )
    pure = set()
    for name, _ in bare:
        kept, names = reach.needed(name)
        if names & _SCALAR_CALLS:
            continue
        nodes = (syntax.items[number].whole for number in kept)
        if whole_file or any(_uses_an_index(syntax, node) for node in nodes):
            pure.add(name)
    return pure


def _has_four_arguments(configuration: str) -> bool:
    depth = commas = 0
    for sign in re.findall(r"[(){}\[\],]", configuration):
        depth += (sign in "({[") - (sign in ")}]")
        commas += sign == "," and depth == 0
    return commas == 3


def _uses_an_index(syntax: Syntax, node: Node) -> bool:
    used = {use[1] for use in _INDEX.finditer(syntax.code, *node.byte_range) if use[2]}
    return bool(used and used - syntax.declared_inside(node))


def macros(names: Collection[str]) -> str:
    """The #define lines that say which parts of the SIMT API a source uses. They come before any header."""
    values = {
        "THREADS": True,
        "WARPS": Effect.WARP_CALL in effects_of(*names),
        "THREAD_CASTS": any(map(_CAST.fullmatch, names)),
    }
    return "".join(f"#define GPUASC_{name} {int(value)}\n" for name, value in values.items())


def header(has_tensors: bool) -> str:
    return f"cuda_kernels/api/simt/{'cpp' if has_tensors else 'api'}.h"


def has_vectors(names: Collection[str]) -> bool:
    return "ext_vector_type" in names or any(
        _TYPES.fullmatch(n) and n[-1] in "234" and n != "dim3" for n in names
    )


def type_names(names: Collection[str], declared: Collection[str]) -> dict[str, str]:
    """The SIMT types, and their like, that the text uses and does not declare itself: each with its declaration."""
    declarations = {}
    for name in sorted(n for n in names if _TYPES.fullmatch(n) and n not in declared):
        ours = f"::gpuasc::simt_types::{name}"
        is_type = name != "warpSize" and not name.startswith("make_")
        declarations[name] = f"using {{}} = {ours};" if is_type else f"constexpr auto& {{}} = {ours};"
    return declarations


def without_our_types(headers: str, own_names: Collection[str]) -> str:
    """Preprocessed headers, in which the SIMT types have other names wherever the user's would clash with them."""
    clashing = [name for name in own_names if _TYPES.fullmatch(name)]
    if not clashing:
        return headers
    return _OUR_TYPES.sub(lambda ours: renamed(ours[0], re.compile("|".join(clashing))), headers)


def own_vector_names(code: str) -> set[str]:
    """The types that the text declares with clang's attribute `ext_vector_type`."""
    forms = _OWN_VECTORS if "ext_vector_type" in code else ()
    return {own["name"] for form in forms for own in form.finditer(code)}


def replace_own_vectors(syntax: Syntax, edits: Edits) -> None:
    """g++ and NVRTC would ignore clang's attribute `ext_vector_type`, and keep one element."""
    for form in _OWN_VECTORS if "ext_vector_type" in syntax.code else ():
        for own in form.finditer(syntax.code):
            edits.blank(
                *own.span(), f"typedef ::gpuasc::Vector<{own['element']}, {own['size']}> {own['name']}"
            )


def rewrite_for_threads(
    syntax: Syntax, functions: Sequence[Item], pure: Collection[Item], outer_names: set[str], edits: Edits
) -> None:
    """`functions` are the device functions that are kept, and `outer_names` the variables outside them."""
    names = {function: names_in(syntax.text(function.core)) for function in functions}
    has_warp_calls = Effect.WARP_CALL in effects_of(*set().union(*names.values()))
    meeting = _names_that_meet(syntax, names) if has_warp_calls else set()
    replace_own_vectors(syntax, edits)
    for function in functions:
        body, marks = function.core.child_by_field_name("body"), syntax.marks(function)
        assert body is not None
        if starts_threads := function in pure or "simt_vf" in marks:
            bound = _launch_bound(syntax, function, body)
            edits.insert(body.start_byte + 1, f"::gpuasc::enter_threads({bound}, {_HERE}); ")
        elif "global" in marks:
            edits.insert(
                body.start_byte + 1, f"const ::gpuasc::ThreadsOfKernel gpuasc_threads = {{{_HERE}}}; "
            )
        _call_indices(syntax, function, outer_names, body if starts_threads else None, edits)
        if "constexpr" not in marks and names[function] & meeting:
            _count_rounds(syntax, body, meeting, edits)


def _launch_bound(syntax: Syntax, function: Item, body: Node) -> str:
    for keyword in syntax.keywords_in(function.whole.start_byte, body.start_byte):
        argument = " ".join(keyword.arguments.split())
        if keyword.name == "launch_bounds":
            return f"({argument})"
        if keyword.name == "maxnreg":
            return f"::gpuasc::threads_with({argument})"
    return str(_DEFAULT_LAUNCH_BOUND)


def _call_indices(
    syntax: Syntax, function: Item, outer_names: set[str], entry: Node | None, edits: Edits
) -> None:
    """Turns `threadIdx` and its kin into calls.

    They cannot be macros or variables: many kernels have a `blockIdx` of their own, which is a plain integer. `entry`
    is the function's body if threads start in it. Its loops then use copies, which are made once.
    """
    uses = list(_INDEX.finditer(syntax.code, *function.core.byte_range))
    local_names = syntax.declared_inside(function.core) if uses else set()
    # A lambda or a local class could not see the copies.
    can_copy = entry and uses and not any(descendants(entry, {"lambda_expression", "field_declaration_list"}))
    loops = list(descendants(entry, _LOOPS, enter_matches=False)) if entry and can_copy else []
    copied = set()
    for use in uses:
        is_users = _is_own_struct(syntax, function, use[1]) if use[2] else use[1] in local_names | outer_names
        if is_users:
            continue
        name = f"{use[1]}_{use[2][-1]}" if use[2] else use[1]
        if entry and any(loop.start_byte <= use.start() < loop.end_byte for loop in loops):
            if name not in copied:
                edits.insert(entry.start_byte + 1, f"const auto gpuasc_{name} = ::gpuasc::builtin_{name}(); ")
            copied.add(name)
            edits.blank(*use.span(), f" gpuasc_{name}")
        else:
            edits.blank(*use.span(), f" ::gpuasc::builtin_{name}()")


def _is_own_struct(syntax: Syntax, function: Item, name: str) -> bool:
    """Whether the function declares the name as something that has an `x`, and not as a number."""
    return bool(re.search(rf"\b[Dd]im3\s*&?\s*{name}\b", syntax.text(function.core)))


def _names_that_meet(syntax: Syntax, names: dict[Item, set[str]]) -> set[str]:
    """The calls at which the lanes of a warp wait for each other, and the user's functions that lead to one."""
    meeting = {
        "volatile",
        *calls_that(Effect.WARP_CALL),
        *calls_that(Effect.THREAD_STEP),
        *calls_that(Effect.ATOMIC),
    }
    if "volatile" in names_in(syntax.code):  # a loop can use such a pointer without saying so
        return meeting | {"for", "while"}
    while more := {syntax.function_name(f) for f, used in names.items() if used & meeting} - meeting:
        meeting |= more
    return meeting


def _count_rounds(syntax: Syntax, body: Node, meeting: set[str], edits: Edits) -> None:
    loops = [loop for loop in descendants(body, _LOOPS) if names_in(syntax.text(loop)) & meeting]
    for loop in loops:
        repeated = loop.child_by_field_name("body") or loop
        edits.insert(loop.start_byte, "{ ::gpuasc::WarpLoop gpuasc_loop; ")
        edits.insert(repeated.start_byte, "{ ::gpuasc::WarpRound gpuasc_round; ")
        edits.insert(repeated.end_byte, " }")
        edits.insert(loop.end_byte, " }")
    # A hint for a loop must come just before it, and none changes a result.
    for pragma in _PRAGMA.finditer(syntax.source.text, *body.byte_range) if loops else ():
        edits.blank(*pragma.span())
