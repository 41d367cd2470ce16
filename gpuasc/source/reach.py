"""Which declarations a kernel needs, judged by name. The rest is host code, or at least none of its business."""

from __future__ import annotations

from collections import defaultdict

from tree_sitter import Node

from gpuasc.source.syntax import Edits, Item, Syntax, descendants, innermost, names_in

_CLASSES = {"struct_specifier", "class_specifier", "union_specifier", "enum_specifier"}
_HOST_TYPES = {"string", "vector", "map", "unordered_map", "set", "function"}


def is_host_function(syntax: Syntax, item: Item) -> bool:
    return not syntax.marks(item) & {"device", "constexpr"}


def _leading_name(syntax: Syntax, name: Node) -> set[str]:
    """For A<T>::f, that is A, or f in case A is a namespace."""
    return names_in(syntax.text(name).replace("::", " ").partition("<")[0])


def _declared(syntax: Syntax, item: Item) -> set[str] | None:
    """The names that bring the item in. None means that it is always kept."""
    core = item.core
    if core.type == "using_declaration":
        return (
            None
            if "namespace" in names_in(syntax.text(core))
            else {syntax.text(core).rstrip("; ").rpartition(":")[2].strip()}
        )
    if core.type == "ERROR":
        return None
    named = [node.child_by_field_name("name") for node in (core, *descendants(core, {"enumerator"}))]
    if (
        (kind := core.child_by_field_name("type"))
        and kind.type in _CLASSES
        and kind.child_by_field_name("body")
    ):
        named.append(kind.child_by_field_name("name"))
    declarators = core.children_by_field_name("declarator")
    if core.type == "function_definition":
        if is_host_function(syntax, item):
            return set()
        named = []
    elif core.type == "declaration" and not _could_be_on_device(syntax, item):
        declarators = []
    names = {
        n
        for node in (*filter(None, named), *map(innermost, declarators))
        for n in _leading_name(syntax, node)
    }
    if "operator" in names:  # it is used wherever its operands' types are
        return names_in(syntax.text(declarators[0])) - {"operator", "const"}
    return names


def _could_be_on_device(syntax: Syntax, item: Item) -> bool:
    words = names_in(syntax.text(item.core))
    return (
        "constexpr" in words
        or bool(syntax.marks(item) - {"host"})
        or ("const" in words and not words & _HOST_TYPES)
    )


class Reach:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        hosted = [item for item in syntax.functions(syntax.items) if is_host_function(syntax, item)]
        self.host_functions = hosted
        self.host_names = {
            n
            for i in hosted
            for d in i.core.children_by_field_name("declarator")
            for n in names_in(syntax.text(innermost(d)))
        }
        edits = Edits(syntax.code)
        for item in hosted:
            edits.blank(item.whole.start_byte, item.whole.end_byte)
        self.code = edits.result()  # without host functions
        self._always: list[int] = []
        self._declaring: defaultdict[str, list[int]] = defaultdict(list)
        for number, item in enumerate(syntax.items):
            names = _declared(syntax, item)
            for name in names or ():
                self._declaring[name].append(number)
            if names is None:
                self._always.append(number)

    def needed(self, expression: str) -> tuple[set[int], set[str]]:
        """The positions of the items that the expression needs, and every name in them."""
        kept: set[int] = set()
        names = names_in(expression)
        pending = [*self._always, *(number for name in names for number in self._declaring.get(name, ()))]
        while pending:
            if (number := pending.pop()) not in kept:
                kept.add(number)
                node = self._syntax.items[number].whole
                new = names_in(self.code[node.start_byte : node.end_byte]) - names
                names |= new
                pending += (other for name in new for other in self._declaring.get(name, ()))
        return kept, names
