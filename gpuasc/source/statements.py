"""The statements of a user's C++ as flows between names. What a name points to is the name after a star."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from gpuasc.flows import BRANCH, STORED, Flow
from gpuasc.source.syntax import Syntax, descendants, innermost

LOOPS = {"while_statement", "do_statement", "for_statement"}
_READS = {"subscript_expression", "pointer_expression", "call_expression", "field_expression"}
_CHANGES = {"assignment_expression", "update_expression", "init_declarator"}
_NAMES = {"identifier", "field_identifier"}
_UNCACHED_STORE = re.compile(r"\b(?:asc_store_dev|WriteGmBy[pP]assDCache)\b")


class Place(NamedTuple):
    jumps: dict[str, Hashable]  # the target that each kind of statement decides
    guards: frozenset[Hashable] = frozenset()
    always: bool = True


class Reader:
    def __init__(self, syntax: Syntax) -> None:
        self._text = syntax.text

    def _names(self, node: Node) -> list[str]:
        return [self._text(name) for name in descendants(node, _NAMES)]

    def _reads(self, node: Node) -> Iterator[Node]:
        """The outermost expressions that may read memory. A member of an object at hand is a mere variable."""
        for read in descendants(node, _READS, enter_matches=False):
            owner = read.named_children[0]
            if read.type == "field_expression" and (owner.type == "this" or read.children[1].type == "."):
                yield from self._reads(owner)
            else:
                yield read

    def _flow(self, node: Node, target: Hashable, value: Node, place: Place) -> Flow:
        reads = list(self._reads(value))
        address = {name for read in reads for name in self._names(read)}
        sources = {*self._names(value), *(f"*{name}" for name in address)}
        return Flow(node, target, sources, place.guards, place.always, address if reads else None)

    def of_loop(self, loop: Node, end: Hashable, place: Place) -> Iterator[Flow]:
        """One round. `end` is the target that its condition and its breaks decide."""
        place = place._replace(jumps={**place.jumps, "break_statement": end})
        if condition := loop.child_by_field_name("condition"):
            yield from self._expression(condition, (end, BRANCH), place)
        for part in filter(None, map(loop.child_by_field_name, ("update", "body"))):
            yield from self.of(part, place)

    def of(self, node: Node, place: Place) -> Iterator[Flow]:
        inner = place._replace(guards=frozenset([node.id]), always=False)
        if node.type in LOOPS:
            yield Flow(node, node.id, set(), place.guards, False)
            if start := node.child_by_field_name("initializer"):
                yield from self.of(start, inner)
            yield from self.of_loop(node, node.id, inner)
        elif node.type in ("if_statement", "switch_statement"):
            if node.type == "switch_statement":
                inner = inner._replace(jumps={**place.jumps, "break_statement": None})
            while node.type in ("if_statement", "switch_statement"):  # along a chain of else-ifs
                condition, *branches = node.named_children
                yield from self._expression(condition, (*inner.guards, BRANCH), place)
                node = branches[-1].named_children[-1] if branches[-1].type == "else_clause" else condition
                for branch in branches[:1] + [node] * (node.type not in ("if_statement", condition.type)):
                    yield from self.of(branch, inner)
                place = inner
        elif node.type in place.jumps:
            yield from self._expression(node, (place.jumps[node.type],), place)
        elif node.type != "expression_statement" and node.type.endswith(("_statement", "_loop")):
            for child in node.named_children:
                yield from self.of(child, place if node.type == "compound_statement" else inner)
        else:
            yield from self._expression(node, (), place)

    def _expression(self, node: Node, targets: tuple[Hashable, ...], place: Place) -> Iterator[Flow]:
        yield from (self._flow(node, target, node, place._replace(always=False)) for target in targets)
        for change in descendants(node, _CHANGES):
            left, right = change.named_children[0], change.named_children[-1]
            replaces = change.type == "init_declarator" or (
                left != right and self._text(change.children[1]) == "="
            )
            if names := self._names(innermost(left)):
                through = left.type in _READS and not self._text(left).startswith("this")
                where = place._replace(always=place.always and not through)
                yield self._flow(change, "*" * through + names[0], right if replaces else change, where)
        if node.type == "expression_statement":  # a call may fill its first argument
            for call in descendants(node, {"call_expression"}, enter_matches=False):
                arguments, where = call.named_children[-1].named_children, place._replace(always=False)
                if arguments and _UNCACHED_STORE.search(self._text(call.named_children[0])):
                    yield self._flow(call, STORED, arguments[-1], where)
                elif arguments[1:] and (names := self._names(arguments[0])):
                    yield self._flow(call, f"*{names[0]}", call, where)
