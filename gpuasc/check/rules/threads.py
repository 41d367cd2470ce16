"""The rules about SIMT threads. engines/cpu/thread_check/ finds the clashes as the launch runs; this judges them."""

from __future__ import annotations

from typing import Any, NamedTuple

from gpuasc.backends.trace import ThreadClashes
from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause, Finding, Party
from gpuasc.check.limits import too_much_for_threads
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.errors import counted
from gpuasc.spec.events import MTE2, MTE3, PIPES, S, V
from gpuasc.spec.threads import AGENT_BITS, FIRST_PIPE_AGENT, Act, Habit, Mark, Trouble

_UNORDERED = "{a} and {b} of {who} are not ordered, on {place}"
_ANY_ORDER = "a thread's accesses to different addresses may become visible in any order"
_KEEPS_LINES = "nothing updates a core's SIMT cache: no fence, no barrier, and no end of a vf call"

IN_A_BLOCK = Cause(
    "thread-race", "error", _UNORDERED,
    "either may come first, even within a warp, so an update can be lost or a value read too early",
    "put asc_syncthreads between them, make both atomic, or give each thread its own bytes",
)  # fmt: skip
BETWEEN_BLOCKS = IN_A_BLOCK._replace(
    hardware="blocks run in any order, and asc_syncthreads holds only the threads of one",
    fix="make both atomic; or write, call asc_threadfence and set a flag that the other side polls; "
    "or end the vf call and use a barrier between cores",
)
MAYBE_A_FLAG = IN_A_BLOCK._replace(
    severity="warning",
    hardware="the read may come before or after the write; that is harmless only if the word is a flag",
    fix="if it is data, read it after a barrier; if it is a flag, call asc_threadfence before setting it",
)
WITH_A_PIPE = Cause(
    "vf-race", "error", "{b} is not ordered after {a} of the same core, on {place}",
    "a vf call is work on PIPE_V, and scalar code and copies go on beside it",
    "put asc_sync_notify and asc_sync_wait (or SetFlag and WaitFlag) from PIPE_{source} to PIPE_{target} between them",
)  # fmt: skip
WITH_ANOTHER_CORE = Cause(
    "vf-race", "error", _UNORDERED, "either may come first, so an update can be lost or a value read too early",
    "put a barrier between the cores that waits for PIPE_{source} and holds PIPE_{target}, as SyncAll does",
)  # fmt: skip
NO_FENCE = Cause(
    "missing-fence", "error", "no fence lies between {a} on {place} and the flag that {b} relies on", _ANY_ORDER,
    "call asc_threadfence before setting the flag; if another thread sets it, put asc_syncthreads between the two too",
)  # fmt: skip
NARROW_FENCE = Cause(
    "missing-fence", "error", "the fence after {a} on {place} covers only its block, and {b} is in another",
    f"to other blocks, {_ANY_ORDER}", "call asc_threadfence, not asc_threadfence_block",
)  # fmt: skip
STALE_LINE = Cause(
    "simt-cache-hazard", "error", "{b} may hit a line that was cached before {a} changed {place}", _KEEPS_LINES,
    "load with asc_ldcg or through a volatile pointer, or first call asc_dcci_single on the address in thread code",
)  # fmt: skip
CACHED_FLAG = Cause(
    "simt-cache-hazard", "warning", "a plain load reads the flag {place}, which another core sets",
    f"{_KEEPS_LINES}; so the load can return the old value until its line is evicted",
    "read the flag with asc_ldcg, through a volatile pointer or with an atomic",
)  # fmt: skip
STALE_DCACHE = Cause(
    "dcache-hazard", "error", "{b} may hit a line that was cached before {a} changed {place}",
    "threads do not update the scalar DCache, so the load can return the old value",
    "call asc_dcci_single on the address before the load; or use asc_load_dev",
)  # fmt: skip
DIRTY_DCACHE = Cause(
    "dcache-hazard", "error", "{a} may still be in its core's DCache when {b} uses {place}",
    "threads do not see the scalar DCache, and a scalar store leaves it only on a dcci, an eviction or the core's end",
    "call asc_dcci_single on the address after the store; or use asc_store_dev",
)  # fmt: skip
MISSED_BARRIER = Cause(
    "barrier-divergence", "error", "this barrier is reached by {came} of {threads}; thread {absent} has ended",
    "a barrier waits for every thread of the block, so the core can hang",
    "make every thread reach it as often as the others: guard the work with an `if`, and do not return early",
)  # fmt: skip
OTHER_BARRIER = Cause(
    "barrier-divergence", "warning", "the threads of a block wait at different calls of the barrier",
    "the sides of a branch run one after the other, so lanes of one warp that part here can hang",
    "move the barrier out of the branch",
)  # fmt: skip
SAME_WARP = Cause(
    "warp-wait", "warning", "a thread waits on {place} for a lane of its own warp",
    "the sides of a branch run one after the other, so the lane that it waits for may never run",
    "pass the value with asc_shfl, let one lane of each warp do the waiting, or finish the work inside the loop",
)  # fmt: skip

_ACTS = {
    Act.LOAD: "load",
    Act.FRESH_LOAD: "uncached load",
    Act.IDLE_UPDATE: "atomic",
    Act.UPDATE: "atomic",
    Act.STORE: "store",
    Act.FRESH_STORE: "uncached store",
}
# For each trouble, what its third and its fourth stamp did.
_EXTRAS = {
    Trouble.NO_FENCE: ("sets the flag", "reads the flag"),
    Trouble.NARROW_FENCE: ("sets the flag", "fences its block"),
    Trouble.STALE_LINE: ("caches the line",),
    Trouble.STALE_DCACHE: ("caches the line",),
}
_ALWAYS = {
    Trouble.STALE_DCACHE: STALE_DCACHE,
    Trouble.DIRTY_DCACHE: DIRTY_DCACHE,
    Trouble.MISSED_BARRIER: MISSED_BARRIER,
    Trouble.OTHER_BARRIER: OTHER_BARRIER,
}
_RACES = (Trouble.RACE, Trouble.NO_FENCE, Trouble.NARROW_FENCE)


class Stamp(NamedTuple):
    """An access or a sync; see spec/threads.py."""

    who: int
    time: int
    site: int
    act: int
    marks: int

    @property
    def core(self) -> int:
        return self.who >> AGENT_BITS

    @property
    def thread(self) -> int | None:
        agent = self.who % (1 << AGENT_BITS)
        return agent if agent < FIRST_PIPE_AGENT else None

    @property
    def pipe(self) -> int:
        return V if self.thread is not None else self.who % (1 << AGENT_BITS) - FIRST_PIPE_AGENT

    @property
    def only_reads(self) -> bool:
        return self.act <= Act.IDLE_UPDATE

    def action(self, in_ub: bool) -> str:
        if self.act == Act.SYNC:
            return "waits at the barrier"
        if self.pipe in (MTE2, MTE3):
            return "a copy from GM" if self.pipe == MTE2 else "a copy to GM"
        name = _ACTS[Act(self.act)].replace("uncached", "volatile" if in_ub else "uncached")
        return (
            f"a thread's {name}"
            if self.thread is not None
            else f"a {'scalar' if self.pipe == S else 'vector'} {name}"
        )


class Clash(NamedTuple):
    trouble: int
    in_ub: bool
    earlier: Stamp
    later: Stamp
    third: Stamp
    fourth: Stamp
    address: int
    bytes: int
    instances: int

    def read_and_write(self) -> tuple[Stamp, Stamp] | None:
        """None if both write."""
        if self.later.only_reads:
            return self.later, self.earlier
        return (self.earlier, self.later) if self.earlier.only_reads else None


class Threads(Family):
    causes = tuple(cause for cause in globals().values() if isinstance(cause, Cause))

    def check(self, evidence: Evidence) -> None:
        table, seen = evidence.table, evidence.table.thread_clashes
        if seen is None:
            return
        if seen.needed_bytes:
            evidence.unseen.append(too_much_for_threads(seen.needed_bytes))
        verdicts = _Verdicts(table, seen)
        judged = [(clash, cause) for clash in verdicts.clashes if (cause := verdicts.cause_of(clash))]
        # Two lines that lack a fence race in the other order too, and that is the same bug.
        unfenced = {_lines(table, clash) for clash, cause in judged if cause.rule == "missing-fence"}
        racing = {_lines(table, clash) for clash, cause in judged if cause.rule == "vf-race"}
        explained = {"thread-race": unfenced, "dcache-hazard": racing}
        for clash, cause in judged:
            if _lines(table, clash) not in explained.get(cause.rule, ()):
                table.findings.append(_finding(table, clash, cause))
                table.events_of[id(table.findings[-1])] = []


class _Verdicts:
    """Tells flags from data, by what the whole launch did at each site."""

    def __init__(self, table: EventTable, seen: ThreadClashes) -> None:
        self._table, self._habits = table, seen.habits
        self.clashes = [
            Clash(trouble, bool(in_ub), *map(Stamp._make, stamps), address, size, count)  # type: ignore[call-arg, arg-type]
            for trouble, in_ub, *stamps, address, size, count in seen.clashes.tolist()
        ]
        races = [clash for clash in self.clashes if clash.trouble in _RACES]
        pairs = [pair for clash in races if (pair := clash.read_and_write())]
        self._flag_writes = {write.site for read, write in pairs if self._polls(read)}
        self._came_early = {clash.earlier.site for clash in races if clash.earlier.only_reads}

    def _has(self, habit: Habit, stamp: Stamp) -> bool:
        return bool(self._habits[stamp.site] & habit)

    def _polls(self, read: Stamp) -> bool:
        if self._has(Habit.FIXED_COUNT, read):
            return False
        return self._has(Habit.POLLS, read) or self._table.sites[read.site].waits

    def _takes_any_value(self, read: Stamp) -> bool:
        """A cas checks what it was given, and an attempt on a lock is meant to meet its release."""
        unused = self._table.sites[read.site].discards and read.act == Act.FRESH_LOAD
        return self._has(Habit.SEEDS, read) or bool(read.marks & Mark.TAKES) or unused

    def cause_of(self, clash: Clash) -> Cause | None:
        trouble = Trouble(clash.trouble)
        if trouble in _RACES:
            return self._of_race(clash)
        if trouble == Trouble.SAME_WARP:
            waits = self._has(Habit.SPINS, clash.later) and not self._has(Habit.SEEDS, clash.later)
            return SAME_WARP if waits and self._polls(clash.later) else None
        if trouble == Trouble.STALE_LINE:
            if self._has(Habit.SEEDS, clash.later):
                return None
            is_flag = self._polls(clash.later) or clash.earlier.site in self._flag_writes
            return CACHED_FLAG if is_flag else STALE_LINE
        return _ALWAYS[trouble]

    def _of_race(self, clash: Clash) -> Cause | None:
        earlier, later, pair = clash.earlier, clash.later, clash.read_and_write()
        if pair is None:
            takes_a_lock = later.marks & Mark.TAKES and earlier.act > Act.UPDATE
            polls = later.act == Act.UPDATE and self._polls(later)
            return None if takes_a_lock or polls else _plain_race(clash)
        read, write = pair
        if self._takes_any_value(read):
            return None
        is_flag = self._polls(read) or write.site in self._flag_writes
        if read.act == Act.LOAD:
            if not is_flag:
                return _plain_race(clash)
            if read.thread is None:  # if its DCache can be stale, that is a clash of its own
                return None
            shares_a_cache = clash.in_ub or (write.thread is not None and write.core == read.core)
            return None if shares_a_cache else CACHED_FLAG
        if is_flag:
            return None
        if clash.trouble != Trouble.RACE or read.pipe not in (S, V) or read.site in self._came_early:
            return _plain_race(clash)
        # Each of these reads came after its write, and no trial made it wait. It may wait for an untried value.
        if write.marks & Mark.FOLLOWS_FENCE:
            return None
        return MAYBE_A_FLAG if write.pipe in (S, V) and write.act != Act.STORE else _plain_race(clash)


def _looks_like_a_signal(clash: Clash, one_core: bool) -> bool:
    """Whether the supposed flag is one. Of the atomics that change their word, only a lock's or a block's ticket is."""
    read = clash.fourth
    if read.site == clash.earlier.site or clash.third.site == clash.later.site:
        # The flag is only the same race, between two other threads.
        return False
    if read.act != Act.UPDATE or read.marks & Mark.TAKES:
        return True
    return bool(read.marks & Mark.COUNTS) and not one_core


def _plain_race(clash: Clash) -> Cause:
    one_core = clash.earlier.core == clash.later.core
    if clash.trouble == Trouble.NARROW_FENCE:
        return NARROW_FENCE
    if clash.trouble == Trouble.NO_FENCE and _looks_like_a_signal(clash, one_core):
        return NO_FENCE
    if clash.earlier.thread is None or clash.later.thread is None:
        return WITH_A_PIPE if one_core else WITH_ANOTHER_CORE
    return IN_A_BLOCK if one_core else BETWEEN_BLOCKS


def _lines(table: EventTable, clash: Clash) -> frozenset[object]:
    return frozenset(table.sites[stamp.site].location for stamp in (clash.earlier, clash.later))


def _finding(table: EventTable, clash: Clash, cause: Cause) -> Finding:
    def party(stamp: Stamp, action: str = "") -> Party:
        site, action = table.sites[stamp.site], action or stamp.action(clash.in_ub)
        return Party(site.location, stamp.core, PIPES[stamp.pipe], action, site.callers, stamp.thread)

    earlier, later = clash.earlier, clash.later
    parties, buffer, elements = [party(later), party(earlier)], None, None
    words: dict[str, Any] = {"a": earlier.action(clash.in_ub), "b": later.action(clash.in_ub)}
    words["source"], words["target"] = PIPES[earlier.pipe], PIPES[later.pipe]
    words["who"] = "one block" if earlier.core == later.core else "different cores"
    if clash.trouble == Trouble.MISSED_BARRIER:
        words |= {
            "came": f"{clash.bytes:,}",
            "threads": counted(clash.address, "thread"),
            "absent": earlier.thread,
        }
        del parties[1]
    elif clash.trouble != Trouble.OTHER_BARRIER:
        buffer, elements, words["place"] = table.place_of_thread(clash.in_ub, clash.address, clash.bytes)
    if cause is CACHED_FLAG and earlier.only_reads:
        parties.reverse()
    elif cause is not CACHED_FLAG and cause.rule not in ("thread-race", "vf-race"):
        extras = zip((clash.third, clash.fourth), _EXTRAS.get(Trouble(clash.trouble), ()), strict=False)
        parties += [party(stamp, action) for stamp, action in extras]
    message, hardware, fix = (text.format(**words) for text in cause[2:])
    return Finding(
        cause.rule, cause.severity, message, parties, hardware, fix, buffer, elements, clash.instances,
        seed=table.settings.seed,
    )  # fmt: skip
