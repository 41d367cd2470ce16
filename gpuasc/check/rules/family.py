"""The interface that every family of rules has, and the evidence that it is given."""

from __future__ import annotations

import abc
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from gpuasc.backends.protocol import Memory, Stream
from gpuasc.check.accesses import without_padding
from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.roles import Roles
from gpuasc.spec.dtypes import Array

if TYPE_CHECKING:
    from gpuasc.check.rules.races.launch_order import LaunchOrder


class Evidence:
    """One launch's events, and what several families need to know of them, which is worked out once."""

    order: LaunchOrder  # the race rules set it, for the families that come after them

    def __init__(self, table: EventTable, auto_sync: bool, stream: Stream | None = None) -> None:
        self.table, self.auto_sync, self.stream = table, auto_sync, stream
        # If the launch can be run again: says whether the bytes of these PROBED_READ records are all dropped.
        self.probe: Callable[[Array], bool] | None = None
        self.notes: list[str] = []  # for the report; families add to them
        self.unseen: list[str] = []  # notes that make the check incomplete

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.table)

    @cached_property
    def sizes(self) -> Array:
        """Each event's length in bytes, without a tail that only holds the identity of its atomic op."""
        return without_padding(self.table)


class Family(abc.ABC):
    """Related rules. A check makes one instance for each device, so a family can remember earlier launches."""

    causes: ClassVar[Collection[Cause]]  # every way to break these rules

    def before_launch(self, regions: Sequence[Memory]) -> None:  # noqa: B027
        """Sees GM as the launch will find it. Most families have no use for that."""

    @abc.abstractmethod
    def check(self, evidence: Evidence) -> None:
        """Judges one launch, and hands what it finds to `evidence.table.report`."""
