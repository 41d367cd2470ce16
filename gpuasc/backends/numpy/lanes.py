"""Applies many scalar atomics at once, with the results that doing them one by one would give.

A lane is one position in the operand arrays: one update. The lanes that name the same address form its queue.
"""

from __future__ import annotations

import math

import numpy as np

from gpuasc.backends.numpy.combine import UFUNCS, canonical, ranked, run, step, unranked
from gpuasc.spec.dtypes import FLOAT16, UINT32, UINT64, Array, bits, is_float

BATCH = 1 << 17  # lanes handled at once: bounds the temporaries, and keeps them in cache
_SHUFFLED_UNITS = 1 << 13
_SEGMENT = 128  # lanes that _serve_by_guessing takes one after another


def arrival_order(rng: np.random.Generator, lanes: int) -> Array:
    """The seeded order in which lanes reach memory.

    Shuffling every lane would cost more than the atomics, so in a long input short runs of neighbours move together.
    """
    if lanes <= _SHUFFLED_UNITS:
        return rng.permutation(lanes)
    width = -(-lanes // _SHUFFLED_UNITS)
    order = (rng.permutation(-(-lanes // width))[:, None] * width + np.arange(width)).reshape(-1)
    kept: Array = order if order.size == lanes else order[order < lanes]
    return kept


def apply(
    op: str,
    gm: Array,
    index: Array,
    value: Array,
    compare: Array | None,
    old: Array | None,
    rng: np.random.Generator | None,
    saturate: bool = False,
) -> None:
    """Update `gm` and fill `old`. Every array but `gm` has one element per lane. Without `rng`, lanes go in order."""
    if old is None and op in UFUNCS and not is_float(gm.dtype):
        UFUNCS[op].at(gm, index, value)  # the result is the same in every order
        return
    saturate = saturate and gm.dtype == FLOAT16
    order = np.arange(index.size) if rng is None else arrival_order(rng, index.size)
    for start in range(0, order.size, BATCH):
        lanes = order[start : start + BATCH]
        where = index[lanes]
        if old is None and op in ("add", "sub") and not saturate:
            UFUNCS[op].at(gm, where, value[lanes])
            if np.isnan(gm if gm.size <= where.size else gm[where]).any():
                gm[where] = canonical(gm[where])
        elif old is None and op == "exch":
            gm[where] = value[lanes]
        else:
            lanes, where = _by_address(lanes, where)
            compares = None if compare is None else compare[lanes]
            found = _serve(op, gm, where, value[lanes], compares, saturate)
            if old is not None:
                old[lanes] = found


def _by_address(lanes: Array, where: Array) -> tuple[Array, Array]:
    """Sorts the lanes by address, and keeps the order within each address.

    NumPy's sort is far quicker than its argsort, so each lane's position is packed into the low bits of its key.
    """
    low, shift = where.min(), (where.size - 1).bit_length()
    width = int(where.max() - low).bit_length() + shift
    if width == shift:
        return lanes, where
    keys = (where - low).astype(UINT32 if width <= 32 else UINT64)  # no GM has 2^47 elements
    keys <<= shift
    keys |= np.arange(where.size, dtype=keys.dtype)
    keys.sort()
    return lanes.take(keys & ((1 << shift) - 1)), (keys >> shift).astype(np.intp) + int(low)


def _serve(op: str, gm: Array, where: Array, chain: Array, compare: Array | None, saturate: bool) -> Array:
    """Applies each address's queue in order, and returns the old values. The lanes are sorted by address.

    `chain` holds the operands at first, and is then overwritten with the value that each lane leaves.
    """
    is_head = np.empty(where.size, bool)
    is_head[0] = True
    np.not_equal(where[1:], where[:-1], out=is_head[1:])
    heads = is_head.nonzero()[0]
    ends = np.append(heads[1:], where.size)
    addresses = where[heads]
    initial = gm[addresses]
    if op in ("add", "sub") and not is_float(gm.dtype):
        # One running sum over all queues, less what the earlier queues put into it.
        ufunc, sums = UFUNCS[op], np.cumsum(bits(chain), dtype=bits(chain).dtype).view(gm.dtype)
        before = sums[heads] - chain[heads]
        base = initial - before if op == "add" else initial + before
        chain = ufunc(np.repeat(base, ends - heads), sums)
    elif op != "exch":
        chain[heads] = step(op, initial, chain[heads], None if compare is None else compare[heads], saturate)
        if op in ("min", "max") and is_float(gm.dtype) and not saturate:
            ranks = ranked(op, chain)
            _serve_the_rest(op, ranks, None, heads, ends, False)
            chain = unranked(ranks, gm.dtype)
        elif op not in ("cas", "inc", "dec") or not _serve_by_guessing(
            op, chain, compare, is_head, heads.size
        ):
            _serve_the_rest(op, chain, compare, heads, ends, saturate)
    gm[addresses] = chain[ends - 1]
    old = np.empty_like(chain)
    old[1:] = chain[:-1]
    old[heads] = initial
    return old


def _serve_by_guessing(op: str, chain: Array, compare: Array | None, is_head: Array, queues: int) -> bool:
    """Serves long queues of cas, inc or dec, for which NumPy has no accumulate. Returns whether that worked.

    The lanes are cut into segments, which run side by side, each from a guess of the value before it. The result of
    these ops soon stops depending on the start, so one round's ends are good guesses for the next. Once every segment
    starts from the end of the one before, the result is exact. On failure nothing has changed.
    """
    if chain.size < _SEGMENT**2 or chain.size < 16 * queues:
        return False
    if compare is None and np.count_nonzero(chain[1:] != chain[:-1]) <= 2 * queues:
        return False  # a counter that always has the same bound depends on its start for ever

    def segments(array: Array) -> Array:
        padded = np.append(array, np.ones(-array.size % _SEGMENT, array.dtype))
        return np.ascontiguousarray(padded.reshape(-1, _SEGMENT).T)

    values, restarts = segments(bits(chain)), segments(is_head)
    compares = values if compare is None else segments(bits(compare))
    states, guesses = np.empty_like(values), np.full_like(values[0], bits(chain)[0])
    for attempt in range(4):
        state = guesses
        for row, (value, expected, restart) in enumerate(zip(values, compares, restarts, strict=True)):
            if compare is None:
                state = np.where(restart, value, step(op, state, value, None, False))
            else:
                state = np.where((state == expected) | restart, value, state)
            if attempt and row % 8 == 7 and np.array_equal(state, states[row]):
                break  # from here on, as in the last round
            states[row] = state
        if np.array_equal(guesses[1:], states[-1, :-1]):
            bits(chain)[:] = states.T.reshape(-1)[: chain.size]
            return True
        guesses[1:] = states[-1, :-1]
    return False


def _serve_the_rest(
    op: str, chain: Array, compare: Array | None, heads: Array, ends: Array, saturate: bool
) -> None:
    """Serves each queue after its head. Long queues go one at a time and short ones side by side.

    That way Python loops at most 2√n times for n lanes.
    """
    lengths = ends - heads
    long = lengths > math.isqrt(chain.size - 1) + 1
    for head, end in zip(heads[long].tolist(), ends[long].tolist(), strict=True):
        run(op, chain[head:end], None if compare is None else compare[head:end], saturate)
    waiting = (lengths > 1) & ~long
    at, ends = heads[waiting] + 1, ends[waiting]
    while at.size:
        chain[at] = step(op, chain[at - 1], chain[at], None if compare is None else compare[at], saturate)
        at += 1
        waiting = at < ends
        at, ends = at[waiting], ends[waiting]
