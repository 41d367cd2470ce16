"""What the checker needs to know of each line of a user's C++, beyond what it does."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from gpuasc.errors import Location
from gpuasc.source.syntax import Syntax, descendants, names_in
from gpuasc.trace import Site

_ATOMIC = re.compile(r"(?:[\w\s]*::\s*)*(?:asc_atomic_\w+|Atomic[A-Z]\w*)\s*(?:<.*>)?")
_DCCI = re.compile(r"asc_dcci_\w+|dcci|DataCacheCleanAndInvalid")
_UNCACHED = re.compile(r"asc_load_dev|asc_atomic_\w+|Atomic[A-Z]\w*|ReadGmBy[pP]assDCache|ld_dev")
_WRITES = re.compile(r"asc_store_dev|asc_copy_ub2gm\w*|WriteGmBy[pP]assDCache|st_dev|SetValue|SetAtomic\w+")
_LOOPS = {"while_statement", "do_statement", "for_statement"}


class Sites:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._bodies: dict[str, list[Node]] = {}
        for item in syntax.functions(syntax.items):
            if "device" in syntax.marks(item):
                self._bodies.setdefault(syntax.function_name(item), []).append(item.core)
        self._uses: set[Location] = set()
        self._discards: set[Location] = set()
        self._waiting: dict[Location, bool] = {}
        for function in (node for nodes in self._bodies.values() for node in nodes):
            for node in descendants(function, {"call_expression", *_LOOPS}):
                if node.type in _LOOPS:
                    self._read_loop(node)
                elif _ATOMIC.fullmatch(self._callee(node)):
                    (self._discards if self._is_discarded(node) else self._uses).update(self._lines(node))

    def __getitem__(self, location: Location) -> Site:
        discards, refreshes = (
            location in self._discards and location not in self._uses,
            self._waiting.get(location),
        )
        return Site(location, discards, refreshes is not None, bool(refreshes))

    def _callee(self, call: Node) -> str:
        return self._syntax.text(call.named_children[0])

    def _is_discarded(self, node: Node) -> bool:
        while (parent := node.parent) and parent.type in ("parenthesized_expression", "comma_expression"):
            if parent.type == "comma_expression" and parent.named_children[0] == node:
                return True
            node = parent
        if parent is None or parent.type == "expression_statement":
            return True
        return parent.type == "cast_expression" and self._syntax.text(parent.named_children[0]) == "void"

    def _lines(self, node: Node) -> Iterator[Location]:
        first, last = (self._syntax.source.locate(at) for at in (node.start_byte, node.end_byte - 1))
        return (Location(first.file, line) for line in range(first.line, max(first.line, last.line) + 1))

    def _with_callees(self, loop: Node) -> tuple[list[Node], set[str]]:
        """The loop and the functions that it calls, and every name in them."""
        nodes, names = [loop], set[str]()
        for node in nodes:
            new = names_in(self._syntax.code[node.start_byte : node.end_byte]) - names
            names |= new
            nodes += [function for name in new for function in self._bodies.get(name, ())]
        return nodes, names

    def _read_loop(self, loop: Node) -> None:
        """A wait writes nothing through a pointer, and either looks past the DCache or has no counter to end it."""
        counted = (
            loop.child_by_field_name("update") is not None
            and loop.child_by_field_name("condition") is not None
        )
        if counted and not any(descendants(loop, {"break_statement", "return_statement"})):
            return
        nodes, names = self._with_callees(loop)
        changes = [
            c for node in nodes for c in descendants(node, {"assignment_expression", "update_expression"})
        ]
        targets = [change.named_children[0].type for change in changes]
        if any(map(_WRITES.fullmatch, names)) or {"subscript_expression", "pointer_expression"} & set(
            targets
        ):
            return
        refreshes = any(map(_DCCI.fullmatch, names))
        counts = any(
            c.type == "update_expression" or self._syntax.text(c.children[1]) != "=" for c in changes
        )
        if (
            refreshes
            or not counts
            or (not counted and any(map(_UNCACHED.fullmatch, names)))
            or "asc_load_dev" in names
        ):
            self._waiting.update({line: refreshes for node in nodes for line in self._lines(node)})
