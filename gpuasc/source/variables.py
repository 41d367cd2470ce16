"""Mutable `__gm__` variables and the statics of device functions, which the chip keeps in GM.

Each use in the text goes through `in_gm` of cuda_kernels/api/variables.h, which finds the Device's region for it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from gpuasc.source.syntax import Edits, Item, Syntax, descendants, innermost, names_in

_NOT_EVALUATED = ("decltype", "lambda_capture_specifier", "using_declaration", "template_function")


def move_variables_to_gm(
    syntax: Syntax, items: Sequence[Item], functions: Sequence[Item], edits: Edits
) -> None:
    """`functions` are the device functions among `items` and their members."""
    bodies = [body for f in functions if (body := f.core.child_by_field_name("body"))]
    seen: set[str] = set()
    for item in items:
        if item.whole.type != "declaration" or "gm" not in syntax.marks(item):
            continue
        for declarator in _mutable(syntax, item.core):
            name = syntax.text(innermost(declarator))
            path = f"::{item.namespace}{name}"
            if path not in seen and not _named_outside_functions(syntax, items, name):
                seen.add(path)
                later = [body for body in bodies if body.start_byte > declarator.start_byte]
                _wrap_uses(syntax, later, name, path, f'::gpuasc::variable_key("{path}")', edits)
    for function in functions:
        if "static" in names_in(syntax.text(function.core)):
            _move_statics(syntax, function, edits)


def _mutable(syntax: Syntax, declaration: Node) -> Iterator[Node]:
    """The declarators of the variables that can be written.

    The parser sees `__gm__` as const, so this reads the text.
    """
    declarators = declaration.children_by_field_name("declarator")
    words = (
        names_in(syntax.code[declaration.start_byte : declarators[0].start_byte]) if declarators else set()
    )
    for declarator in declarators:
        bare = (
            declarator.child_by_field_name("declarator")
            if declarator.type == "init_declarator"
            else declarator
        )
        if bare is None or any(descendants(bare, {"function_declarator", "reference_declarator"})):
            continue
        is_pointer = any(descendants(bare, {"pointer_declarator"}))
        if "constexpr" not in words and (is_pointer or not words & {"const", "__ubuf__"}):
            yield declarator


def _named_outside_functions(syntax: Syntax, items: Sequence[Item], name: str) -> bool:
    """Whether another variable's initialiser has it. That would point at the image, so the image must stay in use."""
    declarations = (
        item.core for item in syntax.members(list(items)) if item.core.type != "function_definition"
    )
    values = (
        value
        for declaration in declarations
        for node in (declaration, *declaration.children_by_field_name("declarator"))
        for value in (*node.children_by_field_name("value"), *node.children_by_field_name("default_value"))
    )
    return any(
        name in names_in(syntax.text(value)) and "sizeof" not in syntax.text(value) for value in values
    )


def _move_statics(syntax: Syntax, function: Item, edits: Edits) -> None:
    # Each instantiation of a template has its own static. Elsewhere the key must be the same under every compiler.
    instance = "__PRETTY_FUNCTION__" if _is_in_template(function.core) else '""'
    for declaration in descendants(function.core, {"declaration"}):
        if "static" not in map(syntax.text, declaration.children) or declaration.parent is None:
            continue
        scope = [node for node in declaration.parent.children if node.start_byte >= declaration.end_byte]
        for declarator in _mutable(syntax, declaration):
            name = syntax.text(innermost(declarator))
            if not any(_declares(syntax, node, name) for node in scope):
                key = f"::gpuasc::variable_key({instance}, {2 * declarator.start_byte})"
                _wrap_uses(syntax, scope, name, name, key, edits)


def _is_in_template(node: Node) -> bool:
    return node.parent is not None and (
        node.parent.type == "template_declaration" or _is_in_template(node.parent)
    )


def _declares(syntax: Syntax, node: Node, name: str) -> bool:
    return any(_is_declared_here(use) for use in _mentions(syntax, node, name))


def _is_declared_here(name: Node) -> bool:
    return name.parent is not None and name in name.parent.children_by_field_name("declarator") + (
        name.parent.named_children if name.parent.type == "reference_declarator" else []
    )


def _mentions(syntax: Syntax, node: Node, name: str) -> Iterator[Node]:
    if name in syntax.code[node.start_byte : node.end_byte]:
        yield from (found for found in descendants(node, {"identifier"}) if syntax.text(found) == name)


def _wrap_uses(syntax: Syntax, nodes: Sequence[Node], name: str, image: str, key: str, edits: Edits) -> None:
    letters = ", ".join(str(ord(letter)) for letter in name)
    for use in (use for node in nodes for use in _mentions(syntax, node, name)):
        while use.parent and use.parent.type == "qualified_identifier":
            use = use.parent
        around = use.parent
        is_called = around is not None and around.type == "call_expression" and around.children[0] == use
        if around is None or _is_declared_here(use) or is_called or around.type in _NOT_EVALUATED:
            continue
        edits.insert(use.start_byte, f" ::gpuasc::in_gm<&{image}, {key}, {letters}>(")
        edits.insert(use.end_byte, ")")
