"""Launches whose buffers have the spare bytes that frameworks leave after a tensor, filled with poison."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from gpuasc.backends.protocol import Launch, poison_slack
from gpuasc.device.device import Device, backend_of
from gpuasc.source.entries import Entry
from gpuasc.spec.faults import Extent


def run_with_slack(entry: Entry, dev: Device, launch: Launch, names: Sequence[Extent]) -> None:
    """A use of the slack is a Python warning, or under a check a finding."""
    for memory in launch.regions:
        poison_slack(backend_of(dev), memory)
    if overrun := entry.run(dev, launch._replace(slack=True, poisoned_slack=True), names):
        file, line = overrun.location or ("<kernel>", 0)
        text = f"{overrun.message}\nIt stays within the slack after the buffer, which holds poison."
        warnings.warn_explicit(text, UserWarning, file, line)
