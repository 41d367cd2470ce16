"""What the checker needs to know of each line of a user's C++, beyond what it does."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from gpuasc.errors import Location
from gpuasc.lang.dataflow import EXIT, RESULT, Flow, Flows
from gpuasc.source.statements import LOOPS, NAMES, Place, Reader
from gpuasc.source.syntax import Syntax, descendants, names_in
from gpuasc.spec.events import Site

_ATOMIC = re.compile(r"asc_atomic_\w+|Atomic[A-Z]\w*")
_DCCI = re.compile(r"asc_dcci_\w+|dcci|DataCacheCleanAndInvalid")
_PASS_ON = ("parenthesized_expression", "comma_expression", "conditional_expression")


def _is_cast_to_void(syntax: Syntax, node: Node) -> bool:
    before = syntax.code[max(0, node.start_byte - 40) : node.start_byte]
    return bool(re.search(r"(\(\s*void\s*\)[\s(]*|static_cast\s*<\s*void\s*>\s*\(\s*)$", before))


class Sites:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        functions: dict[str, list[Node]] = {}
        for item in syntax.functions(syntax.items):
            if "device" in syntax.marks(item):
                functions.setdefault(syntax.function_name(item), []).append(item.core)
                for inner in descendants(item.core, {"lambda_expression"}):
                    named = inner.parent and inner.parent.child_by_field_name("declarator")
                    functions.setdefault(syntax.text(named) if named else "", []).append(inner)
        self._reader = Reader(syntax, functions)
        self._mentions = {name: set().union(*map(self._names, nodes)) for name, nodes in functions.items()}
        self._fates: dict[Location, set[str]] = {}  # of the results of the calls there that may be atomics
        # The lines that feed what their function hands back, and whether that function has a dcci.
        self._results: dict[Location, bool] = {}
        self._updates: set[Location] = set()
        # By line, and by the call through which alone it polls, if any: whether its loop is endless, and has a dcci.
        self._polls: dict[tuple[Location, Location | None], tuple[bool, bool]] = {}
        self._atomics, self._dccis = self._reaching(_ATOMIC), self._reaching(_DCCI)
        for function in itertools.chain(*functions.values()):
            with contextlib.suppress(RecursionError):  # then its lines are plain ones
                self._read_function(function)

    def find(self, chain: Sequence[Location]) -> Site:
        """For a line, followed by the lines that called its function."""
        fates = (self._fates.get(location) for location in chain)
        discards = next((fate for fate in fates if fate != {"returned"}), None) == {"discarded"}
        site = Site(chain[0], tuple(chain[1:]), discards, updates=chain[0] in self._updates)
        for location in chain:
            for call in (None, *chain[1:]):
                if (location, call) in self._polls:
                    endless, refreshes = self._polls[location, call]
                    return site._replace(waits=True, endless=endless, refreshes=refreshes or site.refreshes)
            if location not in self._results:
                break
            site = site._replace(refreshes=site.refreshes or self._results[location])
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
        flows = Flows(self._reader.of(body, Place({"return_statement": RESULT})))
        for node in descendants(body, {"call_expression", *LOOPS}):
            if node.type in LOOPS:
                self._read_loop(node, flows)
            elif self._names(node.named_children[0]) & self._atomics:
                fate = self._fate(node, body)
                for location in self._lines(node):
                    self._fates.setdefault(location, set()).add(fate)
        parameters = (f"*{name}" for part in function.named_children[:-1] for name in self._names(part))
        self._results |= dict.fromkeys(
            self._reads(flows.feeding(RESULT, *parameters)), bool(self._names(body) & self._dccis)
        )
        self._updates |= self._reads(flows.updates())

    def _read_loop(self, loop: Node, function: Flows) -> None:
        condition = loop.child_by_field_name("condition")
        if condition and self._syntax.text(condition).strip("( )") in ("0", "false"):
            return
        place = Place({"return_statement": EXIT, "goto_statement": EXIT}, depth=2)
        flows = Flows(self._reader.of_loop(loop, EXIT, place))
        polls, endless = flows.polls()
        if polls:
            moving = self._reads(flow for flow in flows.all if flow.address and flows.advances(flow.address))
            refreshes = bool(self._names(loop) & self._dccis)
            for flow in polls + function.first_looks(flows, polls):
                calls = self._lines(flow.code[1]) if flow.code[1] else [None]
                for key in itertools.product(self._reads([flow]) - moving, calls):
                    self._polls[key] = endless, refreshes or self._polls.get(key, (False, False))[1]

    def _reads(self, flows: Iterable[Flow]) -> set[Location]:
        return {
            location for flow in flows if flow.address is not None for location in self._lines(flow.code[0])
        }

    def _fate(self, node: Node, body: Node) -> str:
        """Of the value of an expression."""
        while parent := node.parent:
            is_first, is_last = node == parent.named_children[0], node == parent.named_children[-1]
            if parent.type == "expression_statement":
                block = parent.parent
                if not (
                    block
                    and block.parent
                    and block.parent.type == "parenthesized_expression"
                    and parent == block.named_children[-1]
                ):
                    return "discarded"
                parent = block  # the value of a ({ ... })
            elif (parent.type == "comma_expression" and is_first) or parent.child_by_field_name(
                "update"
            ) == node:
                return "discarded"
            elif parent.type == "return_statement":
                return "returned"
            elif parent.type == "init_declarator" and is_last:
                name = self._syntax.text(parent.named_children[0])
                uses = (
                    use
                    for use in descendants(body, NAMES)
                    if use.parent != parent and self._syntax.text(use) == name
                )
                is_dead = name.isidentifier() and all(_is_cast_to_void(self._syntax, use) for use in uses)
                return "discarded" if is_dead else "used"
            elif _is_cast_to_void(self._syntax, node):
                return "discarded"
            elif parent.type not in _PASS_ON or (parent.type == "conditional_expression" and is_first):
                break
            node = parent
        return "used"

    def _lines(self, node: Node) -> Iterator[Location]:
        first, last = (self._syntax.source.locate(at) for at in (node.start_byte, node.end_byte - 1))
        return (Location(first.file, line) for line in range(first.line, max(first.line, last.line) + 1))
