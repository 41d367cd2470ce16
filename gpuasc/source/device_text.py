"""The device's half of a source, as C++ that both the host compiler and NVRTC accept."""

from __future__ import annotations

import re

from tree_sitter import Node

from gpuasc.source.diagnostics import unsupported
from gpuasc.source.host_text import without_keywords
from gpuasc.source.reach import Reach, is_host_function
from gpuasc.source.syntax import Edits, Item, Syntax, descendants, innermost, names_in

_HERE = "::gpuasc::here()"
_LOOPS = {"while_statement", "for_statement", "do_statement", "for_range_loop"}
_RENAMED = re.compile(
    r"(?:\b(?:std|AscendC)\s*::\s*|(?<![\w>])::)?(?<![\w.])(printf|PRINTF|__assert_fail)\b(?=\s*\()"
)
_UNSUPPORTED = {
    **dict.fromkeys(["cube", "cbuf", "ca", "cb", "cc", "fbuf", "ssbuf"], "the Cube core"),
    **dict.fromkeys(["simd_vf", "simd_callee"], "register-level vector code"),
    **dict.fromkeys(["simt_vf", "simt_callee"], "SIMT code"),
}


def device_text(syntax: Syntax, reach: Reach, kept: set[int]) -> str:
    edits = without_keywords(syntax)
    items = [item for number, item in enumerate(syntax.items) if number in kept]
    dynamic = {name: kind for item in items for name, kind in _dynamic_arrays(syntax, item.core)}
    dropped = [
        item
        for number, item in enumerate(syntax.items)
        if number not in kept or any(_dynamic_arrays(syntax, item.core))
    ]
    for item in (*dropped, *reach.host_functions):
        edits.blank(item.whole.start_byte, item.whole.end_byte)
    for item in items:
        _refuse_other_hardware(syntax, item)
    for function in syntax.functions(items):
        if not is_host_function(syntax, function):
            _rewrite_function(syntax, function, dynamic, edits)
    return syntax.source.alone(edits.result())


def _refuse_other_hardware(syntax: Syntax, item: Item) -> None:
    for keyword in syntax.keywords_in(item.whole.start_byte, item.whole.end_byte):
        where = syntax.source.locate
        if keyword.name in _UNSUPPORTED:
            raise unsupported(f"{_UNSUPPORTED[keyword.name]} (__{keyword.name}__)", where(keyword.start))
        if keyword.name == "mix" and keyword.arguments.replace(" ", "") != "0,1":
            raise unsupported(
                f"the Cube core (__mix__({keyword.arguments}); use __mix__(0, 1))", where(keyword.start)
            )


def _is_in_ub(syntax: Syntax, declaration: Node) -> bool:
    first = declaration.child_by_field_name("declarator")
    kind = declaration.child_by_field_name("type")
    if declaration.type != "declaration" or first is None or kind is None:
        return False
    keywords = syntax.keywords_in(declaration.start_byte, first.start_byte)
    return any(k.name == "ubuf" and not kind.start_byte < k.start < kind.end_byte for k in keywords)


def _dynamic_arrays(syntax: Syntax, declaration: Node) -> list[tuple[str, str]]:
    """The name and element type of each `extern __ubuf__ T name[];`."""
    kind = declaration.child_by_field_name("type")
    if (
        kind is None
        or not _is_in_ub(syntax, declaration)
        or "extern" not in map(syntax.text, declaration.children)
    ):
        return []
    return [
        (syntax.text(innermost(d)), syntax.text(kind))
        for d in declaration.children_by_field_name("declarator")
    ]


def _dynamic_pointers(arrays: list[tuple[str, str]]) -> str:
    return "".join(f"{kind}* const {name} = ::gpuasc::DynamicUb{{{_HERE}}}; " for name, kind in arrays)


def _rewrite_function(syntax: Syntax, function: Item, dynamic: dict[str, str], edits: Edits) -> None:
    body = function.core.child_by_field_name("body")
    assert body is not None
    for call in _RENAMED.finditer(syntax.code, function.core.start_byte, body.end_byte):
        edits.blank(
            *call.span(), "::gpuasc::assertion_failed" if call[1] == "__assert_fail" else "::gpuasc::print"
        )
    if "constexpr" in syntax.marks(function):
        return
    used = names_in(syntax.text(body)) - names_in(syntax.code[function.core.start_byte : body.start_byte])
    if arrays := [(name, kind) for name, kind in dynamic.items() if name in used]:
        edits.insert(body.start_byte, f"{{ {_dynamic_pointers(arrays)}")
    for declaration in descendants(body, {"declaration"}):
        if _is_in_ub(syntax, declaration):
            _place_in_ub(syntax, declaration, edits)
    # Every round of every loop calls the engine, so that a wait can be parked, timed out or interrupted.
    for node in descendants(body, {*_LOOPS, "goto_statement"}):
        repeated = node.child_by_field_name("body") or node
        edits.insert(repeated.start_byte, f"{{ ::gpuasc::loop_round({_HERE}); ")
        edits.insert(repeated.end_byte, " }")
    if arrays:
        edits.insert(body.end_byte, " }")


def _place_in_ub(syntax: Syntax, declaration: Node, edits: Edits) -> None:
    if arrays := _dynamic_arrays(syntax, declaration):
        edits.blank(declaration.start_byte, declaration.end_byte, _dynamic_pointers(arrays))
        return
    for declarator in declaration.children_by_field_name("declarator"):
        value = declarator.child_by_field_name("value")
        bare = declarator.child_by_field_name("declarator") if value else declarator
        name = innermost(declarator)
        if bare is None or any(
            descendants(bare, {"pointer_declarator", "reference_declarator", "function_declarator"})
        ):
            continue  # it only points into UB
        if value and syntax.text(value).replace(" ", "") != "{}":
            if bare.type == "identifier":
                continue  # a copy of a value
            raise syntax.error(
                "a UB array cannot have an initialiser; fill it with asc_duplicate", value.start_byte
            )
        for static in (child for child in declaration.children if syntax.text(child) == "static"):
            edits.blank(static.start_byte, static.end_byte)
        edits.replace(name.start_byte, name.end_byte, f"(&{syntax.text(name)})")
        # Its offset tells this declaration from the others.
        edits.blank(
            bare.end_byte, declarator.end_byte, f" = ::gpuasc::UbDeclaration{{{name.start_byte}, {_HERE}}}"
        )
