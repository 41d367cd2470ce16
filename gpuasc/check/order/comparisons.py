"""Which accesses to GM may meet without an order.

Two adds may overlap, and so may two reads, but not an add and a read. A poll may overlap a store, but a plain read may
not. No single labelling says all that, so accesses are compared in several sets. Within a set, those with the same
label may meet and all others must be ordered.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuasc.backends.trace import kinds
from gpuasc.check.accesses import Accesses
from gpuasc.check.event_table import EventTable
from gpuasc.check.order.conflicts import write_labels
from gpuasc.check.roles import IS_FLOAT, Roles, having_op
from gpuasc.sorted_groups import heads, numbered, ranks
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Kind
from gpuasc.spec.ops import OPS

READ, WRITE, _SCALAR_ATOMIC, _MODES = range(4)


class Comparison(NamedTuple):
    accesses: Accesses
    label: Array
    cause: str = (
        "cores"  # of a race between two cores; with "shared line", READ marks neighbours in dirty lines
    )
    # Uncached scalar accesses of one core happen in order, so a set of nothing else matters only between cores.
    scalar: bool = False


def comparisons(table: EventTable, roles: Roles, gm: Accesses, neighbours: Accesses) -> Iterator[Comparison]:
    """The first has everything but the reads past the DCache."""
    looks, tolerant, writes = roles.looks[gm.event], roles.tolerant[gm.event], roles.writes[gm.event]
    kind, ordinary = table.kind[gm.event], ~looks & ~tolerant
    event = gm.event[ordinary]
    atomics = np.where(table.kind[event] == Kind.ATOMIC, _SCALAR_ATOMIC, _MODES + table.mode[event])
    plain = np.where(roles.writes[event], write_labels(table, event), READ)
    yield Comparison(gm if ordinary.all() else gm[ordinary], np.where(roles.combines[event], atomics, plain))

    reads = looks & ~tolerant
    if reads.any():
        chosen = reads | kinds(kind, Kind.STORE, Kind.COPY_OUT)
        yield Comparison(gm[chosen], np.where(writes[chosen], WRITE, READ))
    reads &= ~roles.claims[gm.event]  # a failed attempt on a lock is meant to meet its release
    if reads.any():
        changes = writes & kinds(kind, Kind.STORE_DEV, Kind.ATOMIC) & ~roles.only_reads[gm.event]
        chosen = reads | changes
        yield Comparison(gm[chosen], np.where(writes[chosen], WRITE, READ), "early read", scalar=True)
    if (kind == Kind.ATOMIC).any():
        yield from _of_scalar_atomics(table, roles, gm[kind == Kind.ATOMIC])
    if neighbours.event.size:
        order = np.argsort(np.append(gm.event[writes], neighbours.event), kind="stable")
        yield Comparison(gm[writes] + neighbours, np.where(order < writes.sum(), WRITE, READ), "shared line")


def _of_scalar_atomics(table: EventTable, roles: Roles, atomics: Accesses) -> Iterator[Comparison]:
    """Atomics may meet if the word ends the same in either order, or if they work a lock."""
    exchanges = having_op(table, "exch")
    locking = roles.waits & ~roles.scalar_sums | roles.claims & ~exchanges
    updates = atomics[~(locking | roles.only_reads)[atomics.event]]
    label = _commuting_labels(table, updates.event, table.address[roles.polls | locking & roles.waits])
    if (label != label[:1]).any():
        yield Comparison(updates, ranks(label), "unlike atomics", scalar=True)

    # With its result thrown away, an exchange is a store, and a cas is a store by whichever core comes first.
    stores = atomics[((exchanges | having_op(table, "cas")) & ~roles.used)[atomics.event]]
    value = table.value[stores.event]
    if (value != value[:1]).any():
        yield Comparison(stores, ranks(value), "unlike atomics", scalar=True)


def _commuting_labels(table: EventTable, events: Array, polled: Array) -> Array:
    """Equal for atomics that commute. `polled` has the addresses of locks, whose fields are worked by several ops."""
    add, sub, inc, dec = (OPS.index(name) for name in ("add", "sub", "inc", "dec"))
    op, element = table.mode[events].astype(np.int64), table.type[events]
    op[op == sub], op[op == dec] = add, inc
    # Only max and min look at the sign, and only the ops that move bits ignore whether those are a float.
    form = np.where(having_op(table, "max", "min")[events], element, table.size[events])
    form = np.where((op == add) & IS_FLOAT[element], element, form)
    label = op << 8 | form
    if (wraps := op == inc).any():
        label[wraps] |= ranks(table.value[events[wraps]]) << 16  # the limit
    if (label != label[:1]).any():
        bitwise = having_op(table, "and", "or", "xor")[events]
        in_a_lock = (bitwise | (op == add)) & np.isin(table.address[events], polled)
        label[np.flatnonzero(bitwise)[_on_separate_bits(table, events[bitwise])]] = OPS.index("or") << 8
        label[in_a_lock] = add << 8
    found: Array = label
    return found


def _on_separate_bits(table: EventTable, events: Array) -> Array:
    """For bitwise atomics: whether no bit of their word is touched by two different ops."""
    if events.size == 0:
        return np.zeros(0, bool)
    order = np.argsort(table.address[events], kind="stable")
    events, starts = events[order], heads(table.address[events[order]])
    op, operand = table.mode[events], table.value[events]
    touched = np.where(op == OPS.index("and"), ~operand, operand)
    cleared, raised, flipped = (
        np.bitwise_or.reduceat(touched * (op == OPS.index(name)), np.flatnonzero(starts))
        for name in ("and", "or", "xor")
    )
    separate = np.empty(events.size, bool)
    separate[order] = (cleared & raised | cleared & flipped | raised & flipped == 0)[numbered(starts)]
    return separate
