"""The statements of a user's C++ as flows between names. What a name points to is the name after a star."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from gpuasc.lang.dataflow import BRANCH, SKIP, STORED, Flow
from gpuasc.source.syntax import Syntax, descendants, innermost

LOOPS = {"while_statement", "do_statement", "for_statement"}
NAMES = {"identifier", "field_identifier"}
_READS = {"subscript_expression", "pointer_expression", "call_expression", "field_expression"}
_CHANGES = {"assignment_expression", "update_expression", "init_declarator"}
_UNCACHED_STORE = re.compile(r"\b(?:asc_store_dev|WriteGmBy[pP]assDCache)\b")
_SMALL_HELPER = 1000  # characters


class Place(NamedTuple):
    jumps: dict[str, Hashable]  # the target that each kind of statement decides
    guards: frozenset[Hashable] = frozenset()
    always: bool = True
    depth: int = 0  # how many levels of small helpers to read as if they stood here
    own: Mapping[str, str] = {}  # such a helper's locals, under names of their own
    call: Node | None = None  # and the outermost call that led to it


class Reader:
    def __init__(self, syntax: Syntax, functions: Mapping[str, list[Node]]) -> None:
        self._syntax, self._text, self._functions = syntax, syntax.text, functions
        declared = re.findall(r"\b__(?:gm|ubuf)__\b[\w\s]*&\s*(\w+)", syntax.code)
        self._references = set(declared)  # into memory, so that naming one reads it

    def _names(self, node: Node, place: Place) -> list[str]:
        return [place.own.get(name, name) for name in map(self._text, descendants(node, NAMES))]

    def _reads(self, node: Node) -> Iterator[Node]:
        """The outermost expressions that may read memory. A member of an object at hand is a mere variable."""
        for read in descendants(node, {*_READS, "identifier"}, enter_matches=False):
            if read.type == "field_expression" and (
                read.children[0].type == "this" or read.children[1].type == "."
            ):
                yield from self._reads(read.children[0])
            elif read.type != "identifier" or self._text(read) in self._references:
                yield read

    def _flow(self, node: Node, target: Hashable, value: Node, place: Place) -> Flow:
        reads = list(self._reads(value))
        address = {name for read in reads for name in self._names(read, place)}
        sources = {*self._names(value, place), *(f"*{name}" for name in address)}
        return Flow(
            (node, place.call), target, sources, place.guards, place.always, address if reads else None
        )

    def of_loop(self, loop: Node, end: Hashable, place: Place, skip: Hashable = SKIP) -> Iterator[Flow]:
        """One round. `end` is the target that its condition and its breaks decide."""
        place = place._replace(jumps={**place.jumps, "break_statement": end, "continue_statement": skip})
        if condition := loop.child_by_field_name("condition"):
            yield from self._expression(condition, (end, BRANCH), place)
        for part in filter(None, map(loop.child_by_field_name, ("update", "body"))):
            yield from self.of(part, place)

    def of(self, node: Node, place: Place) -> Iterator[Flow]:
        sometimes = place._replace(always=False)
        inner = sometimes._replace(guards=frozenset([node.id]))
        if node.type in LOOPS:
            yield Flow(None, node.id, set(), place.guards, False)
            if start := node.child_by_field_name("initializer"):
                yield from self.of(start, inner)
            yield from self.of_loop(node, node.id, inner, node.id)
        elif node.type == "switch_statement":
            yield from self._expression(node.named_children[0], (node.id, BRANCH), place)
            yield from self.of(
                node.named_children[-1], inner._replace(jumps={**place.jumps, "break_statement": None})
            )
        elif node.type == "if_statement":
            while node.type == "if_statement":  # along a chain of else-ifs
                condition, then, *otherwise = node.named_children
                yield from self._expression(condition, (*inner.guards, BRANCH), place)
                yield from self.of(then, inner)
                if not otherwise:
                    return
                node, place = otherwise[0].named_children[-1], inner
            yield from self.of(node, inner)
        elif node.type in place.jumps:
            yield from self._expression(node, (place.jumps[node.type],), place)
            yield Flow(None, place.jumps[node.type], {SKIP} if place.always else set(), set(), False)
        elif node.type != "expression_statement" and node.type.endswith(("_statement", "_loop")):
            for child in node.named_children:
                yield from self.of(child, place if node.type == "compound_statement" else sometimes)
        else:
            yield from self._expression(node, (), place)

    def _expression(self, node: Node, targets: tuple[Hashable, ...], place: Place) -> Iterator[Flow]:
        sometimes = place._replace(always=False)
        yield from (self._flow(node, target, node, sometimes) for target in targets)
        for change in descendants(node, _CHANGES):
            left, right = change.named_children[0], change.named_children[-1]
            replaces = change.type == "init_declarator" or (
                left != right and self._text(change.children[1]) == "="
            )
            if names := self._names(innermost(left), place):
                through = left.type in _READS and not self._text(left).startswith("this")
                yield self._flow(
                    change,
                    "*" * through + names[0],
                    right if replaces else change,
                    sometimes if through else place,
                )
        if node.type != "expression_statement":
            return
        for call in descendants(node, {"call_expression"}, enter_matches=False):
            callee, arguments = call.named_children[0], call.named_children[-1].named_children
            if arguments and _UNCACHED_STORE.search(self._text(callee)):
                yield self._flow(call, STORED, arguments[-1], sometimes)
            elif helper := self._small_helper(callee, place):
                yield from self._of_helper(helper, call, place)
            elif arguments[1:] and (
                names := self._names(arguments[0], place)
            ):  # it may fill its first argument
                yield self._flow(call, f"*{names[0]}", call, sometimes)

    def _small_helper(self, callee: Node, place: Place) -> Node | None:
        names = self._names(callee, place) if place.depth else []
        found = [function for name in names for function in self._functions.get(name, ())]
        return (
            found[0] if len(found) == 1 and found[0].end_byte - found[0].start_byte < _SMALL_HELPER else None
        )

    def _of_helper(self, helper: Node, call: Node, place: Place) -> Iterator[Flow]:
        """It may hand a value back through a member, a reference or a pointer."""
        own = {name: f"{name}@{call.id}" for name in self._syntax.declared_inside(helper)}
        inside = place._replace(jumps={}, depth=place.depth - 1, own=own, call=place.call or call)
        parameters = next(descendants(helper, {"parameter_list"}), helper).named_children
        for parameter, argument in zip(parameters, call.named_children[-1].named_children, strict=False):
            given = self._names(argument, place)
            for name in self._names(parameter, inside)[:1]:
                yield Flow(None, name, set(given), place.guards, False)
                yield Flow(None, f"*{name}", {f"*{other}" for other in given}, place.guards, False)
                for root in given[:1]:
                    by_address = self._text(argument).startswith("&")
                    yield Flow(None, root if by_address else f"*{root}", {f"*{name}"}, place.guards, False)
                    yield Flow(None, root, {name} if "&" in self._text(parameter) else set(), set(), False)
        yield from self.of(helper.named_children[-1], inside)
