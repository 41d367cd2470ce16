"""order-dependent: finds unordered float adds, and searches their legal orders for one with other bits."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.check.order.replay import Members
from gpuasc.check.order.signals import CoreOrder
from gpuasc.check.roles import ISSUED, Roles
from gpuasc.check.rules.sum_error import Element, account
from gpuasc.check.rules.sums import Sums
from gpuasc.sorted_groups import ranks
from gpuasc.spec.dtypes import FLOAT16, FLOAT64, Array, bits

ORDER_DEPENDENT = Cause(
    "order-dependent", "warning", "unordered {dtype} adds meet on {place}, and their sum is not exact",
    "each add rounds, so the bits of the result can change from run to run",
    "order the adds, or keep a partial sum for each core and reduce those in a fixed order",
)  # fmt: skip

_ELEMENTS = 16  # to search, for each pair of lines
_MOST_ORDERS, _FEWEST_ORDERS = 64, 4
_SEARCHED_ADDS = 1 << 18  # between those numbers of orders, as many as add up to this


class Orders:
    def __init__(self, table: EventTable, roles: Roles, pipes: PipeOrder, cores: CoreOrder) -> None:
        self._table, self._roles, self._pipes, self._cores = table, roles, pipes, cores

    def _unordered(self, a: Array, b: Array) -> Array:
        table, stage = self._table, self._roles.stage[a]
        members = Members(a, stage, a, np.arange(a.size + 1))
        apart = self._cores.unordered(members, np.arange(a.size), b) != NONE
        loose: Array = apart | (table.core[a] == table.core[b]) & (self._finished(b, a) <= a)
        return loose

    def _finished(self, events: Array, like: Array) -> Array:
        """The position before which the core's adds of the same kind as `like` have completed."""
        issued = (self._roles.stage[like] == ISSUED) & (self._table.pipe[events] == self._table.pipe[like])
        return np.where(issued, events, self._pipes.completed(events, self._table.pipe[like]))

    def _loose_pairs(self, events: Array, first: Array, seeded: Array) -> tuple[Array, Array]:
        """Positions of unordered neighbours. Onto zero the first two commute, so the first is held to the third."""
        later = np.delete(np.arange(events.size), first)
        earlier = later - 1
        lengths = np.diff(first, append=events.size)
        second = (first - np.arange(first.size))[~seeded & (lengths > 2)]
        later[second] += 1
        kept = np.delete(np.arange(later.size), (first - np.arange(first.size))[~seeded & (lengths == 2)])
        earlier, later = earlier[kept], later[kept]
        loose = self._unordered(events[earlier], events[later])
        return earlier[loose], later[loose]

    def check(self, sums: Sums, risky: Array, seeded: Array) -> None:
        """For each sum: how many of its elements may round, and whether one of those started from other than zero."""
        table, sums = self._table, sums[risky > 0]
        earlier, later = self._loose_pairs(sums.events, sums.first, seeded[risky > 0])
        owner, risky = sums.first.searchsorted(later, "right") - 1, risky[risky > 0]
        reported = set()
        for alike in table.by_lines(sums.events[earlier], sums.events[later]):
            sites = frozenset(table.site[sums.events[[earlier[alike[0]], later[alike[0]]]]].tolist())
            if sites not in reported:
                reported.add(sites)
                chosen = np.unique(owner[alike])
                self._report(list(self._elements(sums, chosen)), sites, int(risky[chosen].sum()))

    def _elements(self, sums: Sums, chosen: Array) -> Iterator[Element]:
        count = adds = 0
        for number in chosen[:: max(1, chosen.size // _ELEMENTS)].tolist():
            for _, part in sums[np.array([number])].parts(self._table):
                columns = np.flatnonzero(part.may_round()[0])
                for column in columns[np.argsort(part.initial[0, columns] == 0, kind="stable")][
                    : max(2, _ELEMENTS // chosen.size)
                ]:
                    operands = part.operands[:, column]
                    counted = operands != 0
                    yield Element(
                        int(part.address(0, column)),
                        part.initial[0, column],
                        part.sums.events[counted],
                        operands[counted],
                        self._table.settings.saturate and part.dtype == FLOAT16,
                    )
                    count, adds = count + 1, adds + operands.size
                    if count == 2 * _ELEMENTS or adds > _SEARCHED_ADDS:
                        return

    def _report(self, elements: list[Element], sites: frozenset[int], count: int) -> None:
        table, lengths = self._table, np.array([element.events.size for element in elements])
        first, events = np.cumsum(lengths) - lengths, np.concatenate([element.events for element in elements])
        earlier, later = self._loose_pairs(
            events, first, np.array([element.initial != 0 for element in elements])
        )
        ours = np.isin(table.site[events[earlier]], list(sites)) & np.isin(
            table.site[events[later]], list(sites)
        )
        ours &= (table.site[events[earlier]] != table.site[events[later]]) == (len(sites) == 2)
        owner, best = first.searchsorted(later, "right") - 1, None
        for number in np.unique(owner[ours]).tolist():
            pair = np.flatnonzero(ours & (owner == number))[0]
            swaps = (later - first[number])[(owner == number) & (later == earlier + 1)]
            other = self._search(elements[number], swaps)
            if best is None or other is not None:
                best = elements[number], pair, other
            if other is not None:
                break
        if best is None:
            return
        element, pair, other = best
        dtype, start = element.operands.dtype, np.array([element.address])
        a, b = events[earlier[pair : pair + 1]], events[later[pair : pair + 1]]
        (finding,) = table.report(
            ORDER_DEPENDENT, a, b, start, start + dtype.itemsize, words=lambda _: {"dtype": dtype}
        )
        finding.count = count
        finding.notes, finding.details = account(element, other, table.block[element.events])

    def _search(self, element: Element, swaps: Array) -> Array | None:
        """A legal order with other bits than the one that ran."""
        operands, size = element.operands, element.operands.size
        tries = min(max(_SEARCHED_ADDS // size, _FEWEST_ORDERS), _MOST_ORDERS)
        rng, values = np.random.default_rng(0), operands.astype(FLOAT64)
        block, group, level = self._freedom(element.events)
        keys = [abs(values), -abs(values), values, -np.arange(size)]
        seen = bits(element.sum(np.arange(size)))
        for attempt in range(tries + min(tries, swaps.size)):
            order = np.arange(size)
            # Each core's adds take the places that the key gives to that core, in their own order.
            if attempt < tries:
                key = keys[attempt] if attempt < len(keys) else rng.random(size)
                order[np.argsort(group[np.lexsort((key, block))], kind="stable")] = np.lexsort(
                    (key, level, group)
                )
            else:
                at = swaps[tries - attempt - 1]
                order[at - 1], order[at] = at, at - 1
            if bits(element.sum(order)) != seen:
                return order
        return None

    def _freedom(self, events: Array) -> tuple[Array, Array, Array]:
        """Blocks of adds within which no core knows of another's, each core's group in them, and its levels.

        Any order is legal that keeps the blocks in theirs, and each group's levels in theirs.
        """
        table, stage = self._table, self._roles.stage[events]
        finished = np.maximum(
            *(self._pipes.completed(events, pipe) for pipe in table.pipe[events[[0, -1]]].tolist())
        )
        if np.unique(table.pipe[events]).size > 1 or (stage == ISSUED).any():
            finished = events  # keep each core's own order
        blocks, levels, block_start = [], [], NONE
        level_start: dict[int, int] = {}
        rows = (
            events.tolist(),
            table.core[events].tolist(),
            self._cores.horizon(events).tolist(),
            finished.tolist(),
        )
        for event, core, horizon, done in zip(*rows, strict=True):
            if horizon >= block_start:
                block_start, level_start = event, {}
            if done > level_start.setdefault(core, event):
                level_start[core] = event
            blocks.append(block_start)
            levels.append(level_start[core])
        block = np.array(blocks)
        return block, ranks(block * (table.count + 1) + table.core[events]), np.array(levels)
