"""What the checker needs to know of each line of a user's C++, beyond what it does."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from gpuasc.errors import Location
from gpuasc.flows import EXIT, RESULT, Flow, Flows
from gpuasc.source.statements import LOOPS, Place, Reader
from gpuasc.source.syntax import Syntax, descendants, names_in
from gpuasc.trace import Site

_ATOMIC = re.compile(r"asc_atomic_\w+|Atomic[A-Z]\w*")
_DCCI = re.compile(r"asc_dcci_\w+|dcci|DataCacheCleanAndInvalid")


class Sites:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax, self._reader = syntax, Reader(syntax)
        functions = [item for item in syntax.functions(syntax.items) if "device" in syntax.marks(item)]
        self._mentions: dict[str, set[str]] = {}
        for item in functions:
            self._mentions.setdefault(syntax.function_name(item), set()).update(self._names(item.core))
        self._fates: dict[Location, set[str]] = {}  # of the results of the calls there that may be atomics
        self._results: set[Location] = set()  # lines that feed what their function hands back
        self._updates: set[Location] = set()
        self._polls: dict[Location, tuple[bool, bool]] = {}
        self._atomics, self._dccis = self._reaching(_ATOMIC), self._reaching(_DCCI)
        for item in functions:
            with contextlib.suppress(RecursionError):  # then its lines are plain ones
                self._read_function(item.core)

    def find(self, chain: Sequence[Location]) -> Site:
        """For a line, followed by the lines that called its function."""
        fates = (self._fates.get(location) for location in chain)
        discards = next((fate for fate in fates if fate != {"returned"}), None) == {"discarded"}
        site = Site(chain[0], tuple(chain[1:]), discards, updates=chain[0] in self._updates)
        for location in chain:
            if location in self._polls:
                endless, refreshes = self._polls[location]
                return site._replace(waits=True, endless=endless, refreshes=refreshes)
            if location not in self._results:
                break
        return site

    def _names(self, node: Node) -> set[str]:
        return names_in(self._syntax.code[node.start_byte : node.end_byte])

    def _reaching(self, calls: re.Pattern[str]) -> set[str]:
        """The names of those calls, and of the functions that lead to them."""
        found = new = {name for names in self._mentions.values() for name in names if calls.fullmatch(name)}
        while new:
            new = {function for function, names in self._mentions.items() if names & new} - found
            found = found | new
        return found

    def _read_function(self, function: Node) -> None:
        body = function.named_children[-1]
        for node in descendants(body, {"call_expression", *LOOPS}):
            if node.type in LOOPS:
                self._read_loop(node)
            elif self._names(node.named_children[0]) & self._atomics:
                returned = node.parent is not None and node.parent.type == "return_statement"
                fate = "returned" if returned else "discarded" if self._is_discarded(node) else "used"
                for location in self._lines(node):
                    self._fates.setdefault(location, set()).add(fate)
        flows = Flows(self._reader.of(body, Place({"return_statement": RESULT})))
        parameters = (f"*{name}" for part in function.named_children[:-1] for name in self._names(part))
        self._results |= self._reads(flows.feeding(RESULT, *parameters))
        self._updates |= self._reads(flows.updates())

    def _read_loop(self, loop: Node) -> None:
        flows = Flows(
            self._reader.of_loop(loop, EXIT, Place({"return_statement": EXIT, "goto_statement": EXIT}))
        )
        polls, endless = flows.polls()
        if polls:
            moving = self._reads(flow for flow in flows.all if flow.address and flows.advances(flow.address))
            refreshes = bool(self._names(loop) & self._dccis)
            for location in self._reads(polls) - moving:
                self._polls[location] = endless, refreshes or self._polls.get(location, (False, False))[1]

    def _reads(self, flows: Iterable[Flow]) -> set[Location]:
        return {location for flow in flows if flow.address is not None for location in self._lines(flow.code)}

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
