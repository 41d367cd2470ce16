"""The events of a trace: their kinds, flags and pipes, and the places in a source that they come from."""

from __future__ import annotations

import enum
from typing import NamedTuple

from gpuasc.errors import Location


class Kind(enum.IntEnum):
    # Accesses. `address` and `bytes` say where; in UB the address is an offset.
    LOAD = 0  # through the DCache
    STORE = 1  # likewise; `value` holds its bits if it is VALUED
    LOAD_DEV = 2
    STORE_DEV = 3  # `value` holds its bits
    ATOMIC = 4  # `mode` is the op's code, `value` the operand and `other` the old value
    COPY_IN = 5  # one burst; `other` is its place in UB
    COPY_OUT = 6  # likewise; `value` is where its bytes are in `data`, and in a `mode` GM's old ones follow
    UB_READ = 7
    UB_WRITE = 8  # if `value` is not 0, that many lanes each come from the same lane of the call's reads
    # The rest have only `address`, which is:
    DCCI = 9  # 0 for every line, or else a place in GM
    MODE = 10  # the new DMA mode
    CONFIG = 11  # the store-atomic configuration, as a mode
    BARRIER = 12
    DATA_BARRIER = 13
    NOTIFY = 14  # a key that the WAIT has too; those below FLAG_KEYS are one-bit flags, and the others queue
    WAIT = 15
    BROADCAST = 16  # asc_sync_mte2 and its kin
    LOCK = 17  # the mutex
    UNLOCK = 18
    ARRIVE = 19  # the barrier between cores
    PASS = 20
    EXIT = 21


class Flag(enum.IntEnum):
    TENSOR_CALL = 1  # the compiler's automatic synchronisation sees it
    CONTINUES = 2  # the instruction of the core's previous access
    UNCHANGED = 4  # an atomic that left the same bits
    VALUED = 8  # a store whose bits are known; a copy whose bytes come from the host, not from UB
    UNDEFINED = 16  # padding of no stated value


PIPES = ("S", "V", "MTE2", "MTE3")
S, V, MTE2, MTE3, ALL = range(5)
FLAG_KEYS = 1024


class Site(NamedTuple):
    location: Location
    callers: tuple[Location, ...] = ()  # of its function, innermost first
    discards: bool = False  # the result of its atomic
    updates: bool = False  # what it reads goes into an uncached store, and decides nothing
    waits: bool = False  # it reads a fixed place, and that decides whether a loop ends
    endless: bool = False  # no counter ends that loop
    refreshes: bool = False  # that loop has a dcci
