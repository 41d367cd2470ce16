"""Running tasks on a Dask cluster. Each worker has one runner, and so one device.

Dask gives a lost worker's tasks to another. Each task's answer is taken once.
"""

from __future__ import annotations

import contextlib
import math
import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any, Generic

import distributed

from gpuasc.campaign import program_files
from gpuasc.campaign.result import build
from gpuasc.campaign.runner import RETRIES, Answer, Runner, RunnerLost, Task, Work, WorkersLost
from gpuasc.errors import BackendUnavailable, Error, UsageError

_TASKS_PER_WORKER = 2  # one to run, and one to hide the round trip


class _Station(distributed.WorkerPlugin):
    """The work's files and runner on one worker. Dask also sets it up on workers that join later."""

    def __init__(self, work: Work[Any, Any]) -> None:
        self._work, self._files = work, work.files
        self._folder, self._build = os.getcwd(), build()

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._runner: Runner[Any, Any] | None = None
        self._root = os.path.realpath(tempfile.mkdtemp(prefix="gpuasc-", dir=worker.local_directory))
        program_files.unpack(self._files, self._root)
        os.makedirs(self._root + self._folder, exist_ok=True)

    def run(self, task: object) -> Any:
        if self._build != build():
            return BackendUnavailable(f"a worker has gpuasc {build()}, and this machine has {self._build}")
        with self._lock:
            self._runner = self._runner or Runner(self._root, self._root + self._folder)
            self._runner.start(self._work, task)
            try:
                return self._runner.finish()
            except RunnerLost:
                self._runner = None
                raise

    def teardown(self, worker: Any) -> None:
        if runner := self._runner:
            runner.close()
        shutil.rmtree(self._root, ignore_errors=True)


def _run_task(station: str, task: object) -> Any:
    plugin = distributed.get_worker().plugins[station]
    assert isinstance(plugin, _Station)
    return plugin.run(task)


class ClusterPool(Generic[Task, Answer]):
    def __init__(
        self, work: Work[Task, Answer], address: str, say: Callable[[str], None], duration: float | None
    ) -> None:
        self._address, self._say = address, say
        self._deadline = time.monotonic() + (duration or math.inf)  # after which it waits for no worker
        self._name = f"gpuasc-{uuid.uuid4().hex}"
        station = _Station(work)
        try:
            self._client = distributed.Client(address)
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"--scheduler: cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            self._client.register_plugin(station, name=self._name)
        except Exception as error:
            self.close()
            raise BackendUnavailable(
                f"the workers at {address} cannot take the work; each needs gpuasc installed: {error!r}"
            ) from None

    def run(self, tasks: Iterator[Task]) -> Iterator[Answer]:
        """Results as they arrive."""
        try:
            yield from self._run(tasks)
        except distributed.KilledWorker:
            raise WorkersLost(
                f"one run has ended several workers at {self._address}; see their logs"
            ) from None
        except RunnerLost as lost:
            raise WorkersLost(f"{lost.message}, {RETRIES + 1} times over") from None
        except (OSError, CancelledError) as error:
            raise WorkersLost(f"the cluster at {self._address} failed: {error}") from None
        except (ImportError, KeyError) as error:
            raise BackendUnavailable(f"a worker at {self._address} cannot run gpuasc: {error!r}") from None

    def _run(self, tasks: Iterator[Task]) -> Iterator[Answer]:
        pending: set[Any] = set()
        workers, counted_at = -1, -1.0
        while True:
            if time.monotonic() > counted_at + 1:
                before, workers, counted_at = workers, len(self._client.nthreads()), time.monotonic()
                if workers != before:
                    self._say(
                        f"workers: {workers}" if workers else f"waiting for a worker at {self._address}"
                    )
                if not workers and counted_at > self._deadline:
                    self._say(f"the time is up, and there is no worker for the last {len(pending)} runs")
                    return
            room = _TASKS_PER_WORKER * max(workers, 1)
            while len(pending) < room and (task := next(tasks, None)) is not None:
                pending.add(self._client.submit(_run_task, self._name, task, pure=False, retries=RETRIES))
            if not pending:
                return
            with contextlib.suppress(TimeoutError):
                distributed.wait(pending, timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in pending if future.done()]:
                pending.remove(future)
                if isinstance(answer := future.result(), Error):
                    raise answer
                yield answer

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(Exception):  # the scheduler may be gone, and the results matter more
                self._client.unregister_worker_plugin(self._name)
        self._client.close()
