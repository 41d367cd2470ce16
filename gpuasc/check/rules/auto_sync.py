"""What a check says about the syncs that the vendor's compiler adds between tensor calls."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause, short
from gpuasc.spec.dtypes import Array

GM_STORE = Cause(
    "pipe-race", "warning", "only an automatic sync could order {b} after {a} of the same core, on {place}",
    "the vendor shows the compiler syncing LocalTensor::SetValue, but not GlobalTensor::SetValue", "{sync}",
)  # fmt: skip


def reliance(table: EventTable, earlier: Array, later: Array) -> str:
    """A note for a check in which nothing else orders these pairs of events. It names the first in the source."""
    _, distinct = np.unique(table.site[later].astype(np.int64) << 32 | table.site[earlier], return_index=True)
    second, first = min(
        (table.party(later[at]).location, table.party(earlier[at]).location) for at in distinct
    )
    return (
        f"this relies on the compiler's automatic syncs, as between {short(first)} and {short(second)}; "
        "many library operators are built with --cce-auto-sync=off, which --no-auto-sync checks"
    )
