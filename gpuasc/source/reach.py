"""Which declarations a kernel needs, judged by name. The rest is host code, or at least none of its business."""

from __future__ import annotations

import re
from collections import defaultdict

from tree_sitter import Node

from gpuasc.source.syntax import Edits, Item, Syntax, descendants, innermost, names_in

_CLASSES = {"struct_specifier", "class_specifier", "union_specifier", "enum_specifier"}
_HOST_TYPES = {"string", "vector", "map", "unordered_map", "set", "function"}


def is_host_function(syntax: Syntax, item: Item) -> bool:
    return not syntax.marks(item) & {"device", "constexpr"}


def _leading_name(syntax: Syntax, name: Node) -> set[str]:
    """For A<T>::f, that is A, or f in case A is a namespace."""
    return names_in(syntax.text(name).partition("<")[0])


def _declared(syntax: Syntax, item: Item) -> set[str]:
    """The names that bring the item in."""
    core = item.core
    if core.type == "using_declaration":
        return {syntax.text(core).rstrip("; ").rpartition(":")[2].strip()}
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
    if "operator" in names and declarators:  # it is used wherever its operands' types are
        return names_in(syntax.text(declarators[0])) - {"operator", "const"}
    return names


def _could_be_on_device(syntax: Syntax, item: Item) -> bool:
    words = names_in(syntax.text(item.core))
    return (
        "constexpr" in words
        or bool(syntax.marks(item) - {"host"})
        or ("const" in words and not words & _HOST_TYPES)
    )


def _is_prototype(item: Item) -> bool:
    declarator = item.core.child_by_field_name("declarator")
    if declarator is None or item.core.type not in ("declaration", "field_declaration"):
        return False
    name = innermost(declarator)
    return name.parent is not None and name.parent.type == "function_declarator"


def _host_functions(syntax: Syntax) -> list[Item]:
    """The host's functions and their prototypes, whose parameters may have types that the device lacks."""
    functions = list(syntax.functions(syntax.items))
    on_device = {syntax.function_name(item) for item in functions if not is_host_function(syntax, item)}
    prototypes = [
        i
        for i in syntax.members(syntax.items)
        if _is_prototype(i) and syntax.function_name(i) not in on_device
    ]
    return [item for item in (*functions, *prototypes) if is_host_function(syntax, item)]


def _without(syntax: Syntax, items: list[Item]) -> str:
    edits = Edits(syntax.code)
    for item in items:
        edits.blank(item.whole.start_byte, item.whole.end_byte)
    return edits.result()


def _host_members(syntax: Syntax, code: str) -> list[Item]:
    """Device code may use a host class just for a type in it, as in `Table::Row`. These are the members that it can
    then do without, and which may well have types that NVRTC lacks. `code` has no host functions."""
    members: list[Item] = []
    scopes = set(re.findall(r"(\w+)\s*::", code))
    for item in syntax.items:
        name, body = item.core.child_by_field_name("name"), item.core.child_by_field_name("body")
        if item.core.type not in _CLASSES or name is None or body is None or syntax.text(name) not in scopes:
            continue
        outside = code[: item.whole.start_byte] + code[item.whole.end_byte :]
        has_objects = re.search(rf"\b{re.escape(syntax.text(name))}\b(?!\s*::)", outside)
        if has_objects or any(not is_host_function(syntax, f) for f in syntax.functions([item])):
            continue
        own = [member for member in syntax.members([item]) if member.whole.parent == body]
        members += _unused(syntax, own, code, set(re.findall(r"::\s*(\w+)", outside)))
    return members


def _unused(syntax: Syntax, members: list[Item], code: str, used: set[str]) -> list[Item]:
    """The members of a class that neither `used` nor its nested types lead to."""

    def is_needed(member: Item) -> bool:
        core = member.core
        if core.type == "function_definition":
            return False
        named = [
            *core.children_by_field_name("name"),
            *map(innermost, core.children_by_field_name("declarator")),
        ]
        defines_a_type = any(kind.child_by_field_name("body") for kind in descendants(core, _CLASSES))
        return not named or defines_a_type or not used.isdisjoint(map(syntax.text, named))

    while needed := list(filter(is_needed, members)):
        used = used.union(*(names_in(code[m.whole.start_byte : m.whole.end_byte]) for m in needed))
        members = [member for member in members if member not in needed]
    return members


class Reach:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        host_functions = _host_functions(syntax)
        self.host_names = {syntax.function_name(item) for item in host_functions}
        # What device code never needs, even if it needs the class around it.
        self.host_only = [*host_functions, *_host_members(syntax, _without(syntax, host_functions))]
        self._code = _without(syntax, self.host_only)
        self._always: list[int] = []
        self._declaring: defaultdict[str, list[int]] = defaultdict(list)
        spaces = {"using", "namespace", "std", "AscendC", "Reg", "MicroAPI", "Ops", "Base"}.union(
            *(names_in(item.namespace) for item in syntax.items)
        )
        for number, item in enumerate(syntax.items):
            if item.core.type in ("using_declaration", "namespace_alias_definition"):
                words = names_in(syntax.text(item.core))
                if item.core.type == "namespace_alias_definition" and "std" not in words:
                    spaces |= words
                elif {"using", "namespace"} <= words <= spaces:
                    self._always.append(number)
            elif item.core.type == "ERROR":  # the compiler will say what is wrong with it, if anything
                self._always.append(number)
            for name in _declared(syntax, item):
                self._declaring[name].append(number)
        self.declared = set(self._declaring)
        self.declared_globally = {
            name
            for name, numbers in self._declaring.items()
            if any(not syntax.items[n].namespace for n in numbers)
        }

    def needed(self, expression: str) -> tuple[set[int], set[str]]:
        """The positions of the items that the expression needs, and every name in them."""
        syntax, names = self._syntax, names_in(expression)
        kept: set[int] = set()
        followed: set[tuple[str, bool]] = set()
        pending = [*self._always, *(number for name in names for number in self._declaring.get(name, ()))]
        while pending:
            if (number := pending.pop()) in kept:
                continue
            kept.add(number)
            node = syntax.items[number].whole
            mentioned, own = names_in(self._code[node.start_byte : node.end_byte]), self._own_names(node)
            names |= mentioned
            for name, hidden in {(name, name in own) for name in mentioned} - followed:
                followed.add((name, hidden))
                # A local hides an outer name in part of a function only, so what is safe to keep is kept anyway.
                others = self._declaring.get(name, ())
                pending += (other for other in others if not hidden or syntax.marks(syntax.items[other]))
        return kept, names

    def _own_names(self, node: Node) -> set[str]:
        """Parameters, locals and members, which may have the name of something on the host."""

        def texts(*types: str) -> set[str]:
            return set(map(self._syntax.text, descendants(node, set(types))))

        members = texts("field_identifier") - texts("identifier")
        return (self._syntax.declared_inside(node) | members) - texts(
            "type_identifier", "namespace_identifier"
        )
