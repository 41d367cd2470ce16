"""The device's half of a source, as C++ that both the host compiler and NVRTC accept."""

from __future__ import annotations

import re
from collections.abc import Collection

from tree_sitter import Node

from gpuasc.source.diagnostics import unsupported
from gpuasc.source.hardware import group_of
from gpuasc.source.host_text import without_keywords
from gpuasc.source.reach import Reach, is_host_function
from gpuasc.source.syntax import ATTRIBUTE, Edits, Item, Syntax, descendants, innermost, names_in, renamed
from gpuasc.source.threads import rewrite_for_threads
from gpuasc.source.variables import move_variables_to_gm

_HERE = "::gpuasc::here()"
_LOOPS = {"while_statement", "for_statement", "do_statement", "for_range_loop"}
_RENAMED = re.compile(
    r"(?:\b(?:std|AscendC)\s*::\s*|(?<![\w>])::)?(?<![\w.])(printf|PRINTF|__assert_fail)\b(?=\s*\()"
)
# The keyword in `a.template f(x)`, which NVRTC refuses.
_SPARE_TEMPLATE = re.compile(r"(?<=[.>])\s*(template)\s+\w+\s*\(")
_STATIC_CONFIG = re.compile(
    r"\b(?:static\s+constexpr|constexpr\s+static)\s+[\w:]*(?:Config|CastTrait)\s+(\w+)\s*[={]"
)
_TEMPLATE_ARGUMENTS = re.compile(r"\w\s*<([\w\s:,]{1,400})>\s*\(")
_BUILTIN_VARIABLES = {"block_idx", "block_num"}
_BUILTIN_CALL = re.compile(r"(?<![\w.:])(?<!->)(clz|bcnt[01]|sff[01]|clock)(?=\s*\()")
_CUDA_NAMES = re.compile(
    r"(block|grid)Dim|(block|thread)Idx|warpSize|dim3|(make_)?(u?(char|short|int|long|longlong)|float|double)[1-4]"
    r"|__(float|half|bfloat16|u?int|u?ll)2(float|half|bfloat16|u?int|u?ll)(_r\w+)?"
    r"|__(popc|clz|ffs|brev|u?mul(64)?hi|byte_perm|float_as_u?int|u?int_as_float|syncthreads|threadfence(_block)?|shfl)"
)


def device_text(
    syntax: Syntax,
    reach: Reach,
    kept: set[int],
    key: int | None,
    has_threads: bool,
    pure: Collection[Item],
    single_rounds: Collection[Node],
) -> str:
    """`pure` has the kernels that every thread runs, and `single_rounds` the loops that end after one round."""
    edits = without_keywords(syntax)
    items = [item for number, item in enumerate(syntax.items) if number in kept]
    dynamic = {name: kind for item in items for name, kind in _dynamic_arrays(syntax, item.core)}
    dropped = [
        item
        for number, item in enumerate(syntax.items)
        if number not in kept or any(_dynamic_arrays(syntax, item.core))
    ]
    for item in (*dropped, *reach.host_only):
        edits.blank(item.whole.start_byte, item.whole.end_byte)
    members = [item for item in syntax.members(items) if item.core.type != "function_definition"]
    for item in members:
        _refuse_shared_ub(syntax, item)
    outer_names = {
        syntax.text(innermost(d)) for i in members for d in i.core.children_by_field_name("declarator")
    }
    configs = set(_STATIC_CONFIG.findall(syntax.code))
    functions = [function for function in syntax.functions(items) if not is_host_function(syntax, function)]
    move_variables_to_gm(syntax, items, functions, edits)
    for loop in single_rounds:
        edits.insert(loop.children[-1].start_byte, "{ ")
        edits.insert(loop.end_byte, " break; }")
    own_names = outer_names | set(map(syntax.function_name, functions))
    for function in functions:
        _rewrite_function(syntax, function, dynamic, edits)
        _avoid_compiler_crash(syntax, function, configs, edits)
        if "global" in syntax.marks(function) and (body := function.core.child_by_field_name("body")):
            _, vector_cores = group_of(syntax, function, key)
            start = "" if function in pure else f"::gpuasc::start_core({vector_cores} == 2); "
            edits.insert(body.start_byte + 1, start + _tables(syntax, items, function))
        if "simd_vf" in syntax.marks(function) and (body := function.core.child_by_field_name("body")):
            edits.insert(body.start_byte + 1, f"const ::gpuasc::VectorFunction gpuasc_function({_HERE}); ")
        _call_builtin_variables(syntax, function, _BUILTIN_VARIABLES - outer_names, edits)
        _call_builtin_functions(syntax, function, own_names, edits)
    if has_threads:
        rewrite_for_threads(syntax, functions, pure, outer_names, edits)
    return clear_of_cuda(syntax.source.alone(edits.result()))


def _avoid_compiler_crash(syntax: Syntax, function: Item, configs: set[str], edits: Edits) -> None:
    """In a template, g++ 12 crashes on `Div<float, config>(...)` if `config` is static. It takes `*&config`."""
    for call in _TEMPLATE_ARGUMENTS.finditer(syntax.code, *function.core.byte_range) if configs else ():
        for argument in re.finditer(r"[\w:]+", call[1]):
            if argument[0].rpartition(":")[2] in configs:
                edits.insert(call.start(1) + argument.start(), "*&")


def clear_of_cuda(text: str) -> str:
    """Renames the identifiers that NVRTC predefines, since on Ascend they are free for the user."""
    return renamed(text, _CUDA_NAMES)


def _tables(syntax: Syntax, items: list[Item], kernel: Item) -> str:
    """Tells the runtime of the constant `__gm__` arrays before a kernel, which its tensors may read."""
    regions = []
    for item in items:
        whole = item.whole
        if whole.type != "declaration" or whole.start_byte > kernel.whole.start_byte:
            continue
        if "gm" in syntax.marks(item) and names_in(syntax.text(whole)) & {"const", "constexpr"}:
            for declarator in filter(_holds_storage, whole.children_by_field_name("declarator")):
                name = f"::{item.namespace}{syntax.text(innermost(declarator))}"
                if declarator.type == "init_declarator":
                    regions.append(f"{{(char*)&{name}, sizeof {name}}}, ")
    if not regions:
        return ""
    listed = f"const ::gpuasc::Region gpuasc_tables[] = {{{''.join(regions)}{{}}}}; "
    return f"{listed}::gpuasc::use_tables(gpuasc_tables); "


def _refuse_shared_ub(syntax: Syntax, item: Item) -> None:
    """Outside a function, an array would be one for all cores, and not in UB."""
    for declarator in item.core.children_by_field_name("declarator"):
        if (
            _is_in_ub(syntax, item.core)
            and _holds_storage(declarator)
            and not _dynamic_arrays(syntax, item.core)
        ):
            raise unsupported("UB declared outside a function", syntax.source.locate(declarator.start_byte))


def _holds_storage(declarator: Node) -> bool:
    bare = (
        declarator.child_by_field_name("declarator") if declarator.type == "init_declarator" else declarator
    )
    return not any(
        descendants(bare or declarator, {"pointer_declarator", "reference_declarator", "function_declarator"})
    )


def _call_builtin_variables(syntax: Syntax, function: Item, names: set[str], edits: Edits) -> None:
    """Turns `block_idx` and `block_num` into calls, so that they are real integers.

    Where the user may have declared such a name, it is left alone, and loaded.h has a fallback.
    """
    if names := names & names_in(syntax.text(function.core)):
        names -= syntax.declared_inside(function.core)
        for node in descendants(function.core, {"identifier"}):
            if syntax.text(node) in names:
                edits.replace(node.start_byte, node.end_byte, f"::get_{syntax.text(node)}()")


def _call_builtin_functions(syntax: Syntax, function: Item, own_names: set[str], edits: Edits) -> None:
    """Those of cuda_kernels/api/builtins.h."""
    for call in _BUILTIN_CALL.finditer(syntax.code, *function.core.byte_range):
        if call[1] not in own_names | syntax.declared_inside(function.core):
            edits.replace(*call.span(), f" ::gpuasc::builtins::{call[1]}")


def _is_in_ub(syntax: Syntax, declaration: Node) -> bool:
    first = declaration.child_by_field_name("declarator")
    kind = declaration.child_by_field_name("type")
    if declaration.type not in ("declaration", "field_declaration") or first is None or kind is None:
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
    for call in _SPARE_TEMPLATE.finditer(syntax.code, body.start_byte, body.end_byte):
        edits.blank(*call.span(1))
    if "constexpr" in syntax.marks(function):
        return
    used = names_in(syntax.text(body)) - names_in(syntax.code[function.core.start_byte : body.start_byte])
    if arrays := [(name, dynamic[name]) for name in sorted(used) if name in dynamic]:
        edits.insert(body.start_byte, f"{{ {_dynamic_pointers(arrays)}")
    for declaration in descendants(body, {"declaration"}):
        if _is_in_ub(syntax, declaration):
            _place_in_ub(syntax, declaration, edits)
    _allow_flat_indexing(syntax, body, edits)
    # Every round of every loop calls the engine, so that a wait can be parked, timed out or interrupted.
    for node in descendants(body, {*_LOOPS, "goto_statement"}):
        repeated = node.child_by_field_name("body") or node
        edits.insert(repeated.start_byte, f"{{ ::gpuasc::loop_round({_HERE}); ")
        edits.insert(repeated.end_byte, " }")
    if arrays:
        edits.insert(body.end_byte, " }")


def _allow_flat_indexing(syntax: Syntax, body: Node, edits: Edits) -> None:
    """`a[0][i]` is a common way to walk a 2-D array, so `i` is held to the whole array, not to its first row."""
    for outer in descendants(body, {"subscript_expression"}):
        inner = outer.child_by_field_name("argument")
        if (
            inner
            and inner.type == "subscript_expression"
            and syntax.text(inner).replace(" ", "").endswith("[0]")
        ):
            array = inner.child_by_field_name("argument")
            if array and array.type in ("identifier", "field_expression"):
                edits.insert(array.start_byte, "::gpuasc::as_one_row(")
                edits.insert(array.end_byte, ")")


def _place_in_ub(syntax: Syntax, declaration: Node, edits: Edits) -> None:
    if arrays := _dynamic_arrays(syntax, declaration):
        edits.blank(declaration.start_byte, declaration.end_byte, _dynamic_pointers(arrays))
        return
    for declarator in filter(_holds_storage, declaration.children_by_field_name("declarator")):
        value, name = declarator.child_by_field_name("value"), innermost(declarator)
        bare = (value and declarator.child_by_field_name("declarator")) or declarator
        if value and bare.type != "identifier":
            raise syntax.error(
                "a UB array cannot have an initialiser; fill it with asc_duplicate", value.start_byte
            )
        if value and syntax.text(value).replace(" ", "") != "{}":
            continue  # a copy of a value
        for child in declaration.children:
            if syntax.text(child) == "static":
                edits.blank(child.start_byte, child.end_byte)
        for attribute in ATTRIBUTE.finditer(syntax.code, declaration.start_byte, declaration.end_byte):
            edits.blank(*attribute.span())  # every array starts a block anyway
        edits.replace(name.start_byte, name.end_byte, f"(&{syntax.text(name)})")
        identity = f"{name.start_byte}, __PRETTY_FUNCTION__"
        edits.blank(bare.end_byte, declarator.end_byte, f" = ::gpuasc::UbDeclaration{{{identity}, {_HERE}}}")
