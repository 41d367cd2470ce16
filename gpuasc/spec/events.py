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
    NOTICE = 22  # a Notice
    VF_CALL = 23  # the number of its threads, whose own events never enter the trace


class ThreadSync(enum.IntEnum):
    """What orders SIMT threads. The comments say what the detail is."""

    END = 0  # of a vf call
    ARRIVE = 1  # a thread comes to its block's barrier
    OPEN = 2  # all that have not ended have come
    MEET = 3  # the warp's first thread in the upper half, and a bit for each lane that is in step
    BLOCK_FENCE = 4
    CHIP_FENCE = 5
    DROP_LINES = 6  # an address in the line of the SIMT cache, or 0 for every line
    UB_BARRIER = 7  # scalar code's data barrier for UB alone
    LEAVE = 8  # a thread ends


class Notice(enum.IntEnum):
    """What the runtime knows of a call, and a rule needs to. The comments say what the event's `other` holds."""

    NO_EVENT_ID = 0  # the pair of pipes, all of whose ids are taken
    WRONG_RELEASE = 1  # the flag of an id that is released and was never handed out
    NEEDLESS_RELEASE = 2  # the same, for an id that FetchEventID only lent
    REGISTER_SET = 3  # a Setting that now differs from its default
    REGISTER_RESET = 4  # a Setting that has its default again
    LACKED_TYPE = 5  # the code of a vector call's element type
    LACKED_CAST = 6  # the code of the target's type, and in the next byte the source's
    WRITE_TO_LIBRARY = 7  # nothing; a core wrote a variable that stayed in the built code, and is not in GM
    LOAD_OVERTAKES_STORE = 8  # nothing; a vector function loads what it stored, with no LocalMemBar between
    UB_BARRIER = 9  # nothing; a data barrier for UB alone


class Setting(enum.IntEnum):
    """A register that outlives the kernel, other than the DMA mode."""

    MASK = 0
    COUNTER_MODE = 1
    SATURATION = 2
    LOOPS_OUT = 3
    LOOPS_IN = 4


class Flag(enum.IntEnum):
    TENSOR_CALL = 1  # the compiler's automatic synchronisation sees it
    CONTINUES = 2  # the instruction of the core's previous access
    UNCHANGED = 4  # an atomic that left the same bits
    VALUED = 8  # a store whose bits are known; a copy whose bytes come from the host, not from UB
    UNDEFINED = 16  # padding of no stated value
    IS_VOLATILE = 32  # known only in a source with threads
    IN_VECTOR_FUNCTION = 64  # an access to UB by register-level code


PIPES = ("S", "V", "MTE2", "MTE3")
S, V, MTE2, MTE3, ALL = range(5)
# A flag's key is (4 * source pipe + target pipe) * 8 + event id. Where a queue uses a flag of the chip's for a signal,
# the `value` of its NOTIFY and WAIT is that flag's key plus 1.
FLAG_KEYS = 1024


class Site(NamedTuple):
    location: Location
    callers: tuple[Location, ...] = ()  # of its function, innermost first
    discards: bool = False  # the result of its atomic, or the value of its uncached load
    undecided: bool = False  # whether it does is not known
    waits: bool = False  # it reads a fixed place, and that decides whether a loop ends
    endless: bool = False  # no counter ends that loop
    refreshes: bool = False  # that loop has a dcci
    unplaced: bool = False  # its line could not be looked up, so `location` is the kernel's
