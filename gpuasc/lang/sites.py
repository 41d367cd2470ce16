"""What the checker needs to know of each call, beyond what it does."""

from __future__ import annotations

from gpuasc.lang import ir
from gpuasc.lang.analysis import calls_in, could_wait, reads_gm, writes_gm
from gpuasc.trace import Site


class Sites:
    def __init__(self, kernel: ir.Function) -> None:
        # By place and name, because the calls of one helper may share their generated text.
        self._waiting: dict[object, bool] = {}
        for loop in ir.walk(kernel.body, helpers=True):
            if not isinstance(loop, ir.While | ir.For):
                continue
            calls = list(calls_in(loop.body))
            refreshes = any(call.name.startswith("asc_dcci") for call in calls)
            if _waits(loop, calls, refreshes):
                self._waiting.update({(call.location, call.name): refreshes for call in calls})

    def __getitem__(self, call: ir.Call) -> Site:
        refreshes = self._waiting.get((call.location, call.name))
        return Site(call.location, call.target is None, refreshes is not None, bool(refreshes))


def _waits(loop: ir.While | ir.For, calls: list[ir.Call], refreshes: bool) -> bool:
    if any(writes_gm(call) and not reads_gm(call) for call in calls):
        return False
    if isinstance(loop, ir.While):
        return could_wait(loop)
    leaves = any(isinstance(s, ir.Jump) and s.kind != "continue" for s in ir.walk(loop.body, helpers=False))
    return leaves and (refreshes or any(call.name == "asc_load_dev" for call in calls))
