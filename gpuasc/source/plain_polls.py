"""Finds the loops that only reread memory with plain loads, such as `while (key == LOCKED) key = *slot;`.

C++ lets a compiler assume that a loop without side effects ends, and that memory which is not volatile does not change
by itself. An optimiser therefore removes such a loop, and some kernels work only because it does. We keep the loop,
unless the user passes -ffinite-loops.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from gpuasc.source.syntax import DECLARATIONS, Item, Syntax, descendants, innermost, names_in, text_of

_MAY_HAVE_EFFECTS = {
    "call_expression", "update_expression", "declaration", "continue_statement", "goto_statement", "while_statement",
    "for_statement", "do_statement", "for_range_loop", "type_identifier", "gnu_asm_expression",
}  # fmt: skip
_NUMBERS = ("primitive_type", "sized_type_specifier")


def plain_polls(syntax: Syntax, items: list[Item], functions: Iterable[Item]) -> Iterator[Node]:
    """The `while` loops whose second round would do the same as their first. A doubtful loop is left out."""
    for function in functions:
        for loop in descendants(function.core, {"while_statement"}):
            if _repeats_itself(loop) and _has_only_plain_names(syntax, loop, function, items):
                yield loop


def _repeats_itself(loop: Node) -> bool:
    """Whether it has no effect but to set one variable, which its body does not read."""
    if any(found != loop for found in descendants(loop, _MAY_HAVE_EFFECTS)):
        return False
    body, assignments = loop.children[-1], list(descendants(loop, {"assignment_expression"}))
    if len(assignments) != 1:
        return not assignments
    variable, operator, value = assignments[0].children[:3]
    reads = [name for part in (body, value) for name in descendants(part, {"identifier"}) if name != variable]
    return (
        variable.type == "identifier"
        and operator.type == "="
        and text_of(variable) not in map(text_of, reads)
    )


def _has_only_plain_names(syntax: Syntax, loop: Node, function: Item, items: list[Item]) -> bool:
    """Nothing may be volatile. Any type but a number could hide that, so it may only stand before `.` or `->`."""
    if "volatile" in names_in(text_of(loop)):
        return False
    for use in descendants(loop, {"identifier", "field_identifier"}):
        is_struct = use.next_sibling is not None and use.next_sibling.type in (".", "->")
        declarations = _declarations(text_of(use), [function]) or _declarations(text_of(use), items)
        for declaration in declarations:
            kind = declaration.child_by_field_name("type")
            is_number = kind is not None and kind.type in _NUMBERS
            if "volatile" in names_in(syntax.text(declaration)) or not (is_number or is_struct):
                return False
    return True


def _declarations(name: str, items: list[Item]) -> list[Node]:
    return [
        node
        for item in items
        for node in descendants(item.whole, DECLARATIONS)
        if name in (text_of(innermost(d)) for d in node.children_by_field_name("declarator"))
    ]
