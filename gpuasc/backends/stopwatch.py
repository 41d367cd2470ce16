"""Time for timeouts, which leaves out the pauses of a stopped process."""

from __future__ import annotations

import time

LONGEST_IDLE_GAP = 0.25  # seconds


class Stopwatch:
    """Counts wall time, but not while the process is stopped by Ctrl-Z or a debugger.

    No clock of the system does that. So a long gap between two readings counts only as far as the process used the
    CPU in it. A caller that may sleep must take a reading at least every LONGEST_IDLE_GAP.
    """

    def __init__(self) -> None:
        self._seconds, self._wall, self._cpu = 0.0, time.monotonic(), time.process_time()

    def seconds(self) -> float:
        wall, cpu = time.monotonic(), time.process_time()
        self._seconds += min(wall - self._wall, max(cpu - self._cpu, LONGEST_IDLE_GAP))
        self._wall, self._cpu = wall, cpu
        return self._seconds
