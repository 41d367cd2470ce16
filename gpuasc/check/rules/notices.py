"""The rules about what the C++ runtime notices: misused event ids, registers left on, and types that a chip lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause, short
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.check.rules.flags import by_core_and_key, flag_name, on_finished_cores, pair_name
from gpuasc.sorted_groups import tails
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Kind, Notice, Setting
from gpuasc.spec.ops import ELEMENT_TYPES

_ONLY_HERE = "gpuasc computes it, but with the vendor's headers it fails to build or fails an assertion"

_AT_THE_CALL = {
    Notice.NO_EVENT_ID: Cause(
        "bad-argument", "error", "all 8 ids of {pair} are taken, and this call needs another",
        "each tensor that is queued, or freed and not yet allocated again, holds an id; a ninth shares another's flag",
        "keep at most 8 buffers in queues of one position, or call FreeAllEvent on a queue that is done with",
    ),
    Notice.WRONG_RELEASE: Cause(
        "bad-argument", "error", "{flag} is released, but AllocEventID has not handed it out",
        "the id that was meant stays taken, and whoever holds this one now shares its flag with the next to ask",
        "release each id once, under the event that it was allocated for",
    ),
    Notice.NEEDLESS_RELEASE: Cause(
        "bad-argument", "warning", "{flag} is released, but FetchEventID only lent it",
        "nothing happens, unless a queue has taken that id in the meantime", "drop the release, or use AllocEventID",
    ),
    Notice.LACKED_TYPE: Cause(
        "unsupported", "warning", "the vector unit of {chip} has no form of this call for {type}",
        _ONLY_HERE, "cast to a type that it has, such as float, or reinterpret the bits if they are only moved",
    ),
    Notice.LACKED_CAST: Cause(
        "unsupported", "warning", "the vector unit of {chip} has no Cast from {source} to {type}",
        _ONLY_HERE, "cast in two steps, through half, float or int32_t",
    ),
    Notice.LOAD_OVERTAKES_STORE: Cause(
        "pipe-race", "warning",
        "this loads UB that its vector function has stored from another register, with no barrier",
        "within a vector function, a load can overtake an earlier store and get the old bytes",
        "put LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>() between the store and the load",
    ),
}  # fmt: skip

_NEXT_KERNEL = "it outlives the kernel, and {} unless that kernel resets it, as TPipe and InitSocState do"
_LOOPS = _NEXT_KERNEL.format("repeats the copies of the next one on that core")

_LEFT_ON = {
    Setting.MASK: Cause(
        "register-left-on", "warning", "a core ends with the vector mask that is set here",
        _NEXT_KERNEL.format("masks lanes off in the next one on that core"), "call ResetMask() on every path out",
    ),
    Setting.COUNTER_MODE: Cause(
        "register-left-on", "error", "a core ends with the mask in counter mode, which is set here",
        _NEXT_KERNEL.format("turns the masks of the next one on that core into counts"),
        "call SetMaskNorm() and ResetMask() on every path out",
    ),
    Setting.SATURATION: Cause(
        "register-left-on", "warning", "a core ends with the saturation mode that is set here",
        "it outlives the kernel, and can change how half overflows in the next one on that core",
        "read the mode first, and put it back on every path out",
    ),
    Setting.LOOPS_OUT: Cause(
        "register-left-on", "error", "a core ends with the loops for copies to GM that are set here",
        _LOOPS, "call ResetLoopModePara(DataCopyMVType::UB_TO_OUT) on every path out",
    ),
    Setting.LOOPS_IN: Cause(
        "register-left-on", "error", "a core ends with the loops for copies from GM that are set here",
        _LOOPS, "call ResetLoopModePara(DataCopyMVType::OUT_TO_UB) on every path out",
    ),
}  # fmt: skip


_TYPE_NAMES = {element.code: name for name, element in ELEMENT_TYPES.items()}

# The words of each notice's texts, from its detail.
_WORDS: dict[Notice, Callable[[int], dict[str, Any]]] = {
    Notice.NO_EVENT_ID: lambda pair: {"pair": pair_name(pair)},
    Notice.WRONG_RELEASE: lambda flag: {"flag": flag_name(flag)},
    Notice.NEEDLESS_RELEASE: lambda flag: {"flag": flag_name(flag)},
    Notice.LOAD_OVERTAKES_STORE: lambda _: {},
    Notice.LACKED_TYPE: lambda code: {"type": _TYPE_NAMES[code]},
    Notice.LACKED_CAST: lambda codes: {"source": _TYPE_NAMES[codes >> 8], "type": _TYPE_NAMES[codes & 0xFF]},
}


class Notices(Family):
    causes = (*_AT_THE_CALL.values(), *_LEFT_ON.values())

    def check(self, evidence: Evidence) -> None:
        table = evidence.table
        events = table.having(Kind.NOTICE)
        if not events.size:
            return
        which = table.address[events]
        for notice in _AT_THE_CALL:
            _report_calls(table, notice, events[which == notice])
        for site in np.unique(table.site[events[which == Notice.WRITE_TO_LIBRARY]]):
            evidence.unseen.append(
                f"{short(table.sites[site].location)} writes a variable that gpuasc could not place in GM, so its "
                "accesses were not checked; `gpuasc docs ascend-c` says which variables it can"
            )
        _check_settings(table, events[np.isin(which, [Notice.REGISTER_SET, Notice.REGISTER_RESET])])


def _report_calls(table: EventTable, notice: Notice, calls: Array) -> None:
    def words(at: int) -> dict[str, Any]:
        return {"chip": table.settings.chip.name, **_WORDS[notice](int(table.other[calls[at]]))}

    table.report(_AT_THE_CALL[notice], None, calls, words=words)


def _check_settings(table: EventTable, changes: Array) -> None:
    changes, groups = by_core_and_key(table, changes, table.other[changes].astype(np.int64))
    left = on_finished_cores(table, changes[tails(groups) & (table.address[changes] == Notice.REGISTER_SET)])
    for setting, cause in _LEFT_ON.items():
        table.report(cause, None, left[table.other[left] == setting])
