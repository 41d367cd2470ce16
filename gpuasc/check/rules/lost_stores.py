"""The dcache-hazard of a kernel that is built without the DCache flush at its end."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from gpuasc.check.finding import Cause
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.spec.events import Kind

LOST = Cause(
    "dcache-hazard",
    "error",
    "{b} to {place} is still in the DCache when its core ends",
    "the kernel is built with --cce-no-dcache-flush, so the cache is dropped at its end and the value never reaches GM",
    "call DataCacheCleanAndInvalid on the address after the store, or build without that option",
)


class LostStores(Family):
    """It comes after the race rules, which work out what flushes each cached store."""

    causes = (LOST,)

    def __init__(self, outputs: Collection[str]) -> None:
        """`outputs` names the buffers that outlive the launch. Losing a store to a workspace does no harm."""
        self._outputs = outputs

    def check(self, evidence: Evidence) -> None:
        table, gm = evidence.table, evidence.order.gm
        lost = gm[(table.kind[gm.event] == Kind.STORE) & np.isin(gm.latest, table.having(Kind.EXIT))]
        regions = table.bases.searchsorted(lost.start, "right")
        for region in np.unique(regions):
            stores = lost[regions == region]
            name, *_ = table.place("GM", int(stores.start[0]), int(stores.end[0]), int(stores.event[0]))
            if name in self._outputs:
                table.report(LOST, None, stores.event, stores.start, stores.end)
