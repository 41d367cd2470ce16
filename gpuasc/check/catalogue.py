"""The list of every rule: those that families look for in a trace, and the faults that stop a core."""

from __future__ import annotations

from gpuasc.check.rules.family import Family
from gpuasc.check.rules.flags import Flags
from gpuasc.check.rules.modes import Modes
from gpuasc.check.rules.notices import Notices
from gpuasc.check.rules.numerics import Numerics
from gpuasc.check.rules.races.family import RaceRules
from gpuasc.check.rules.streams import Streams
from gpuasc.check.rules.threads import Threads
from gpuasc.check.rules.undefined.family import Undefined

# Applied in this order, because a family may read the findings and the order of events that those above it left.
FAMILIES: tuple[type[Family], ...] = (
    Modes,
    Flags,
    Notices,
    Streams,
    RaceRules,
    Threads,
    Undefined,
    Numerics,
)

# What stops a core is a finding too. Rule: what the hardware would do, and the fix.
FAULTS = {
    "out-of-bounds": (
        "it damages or reads whatever lies there, or the core faults",
        "check the index; for a tail, use a byte-exact copy or pad the buffer",
    ),
    "misaligned": (
        "the core faults, or moves the wrong bytes",
        "start UB rows on 32 bytes and GM addresses on an element; for an odd length, use an _align copy",
    ),
    "deadlock": (
        "a waiting block keeps its core for ever, and queued blocks never start",
        "make every block reach the barrier or set its flag, and launch no more blocks than the chip has cores",
    ),
    "unsupported": ("the chip has no such instruction", "use an op and type that it has, or a single writer"),
    **dict.fromkeys(["timeout", "bad-argument", "assertion-failed", "division-by-zero", "crash"], ("", "")),
}

CAUSES = [cause for family in FAMILIES for cause in family.causes]
RULES = tuple(dict.fromkeys([*(cause.rule for cause in CAUSES), *FAULTS]))
