"""Running tasks on this machine. A task is a seed of a campaign, or a size of a sweep.

A runner is a process that prepares the work once, and then runs one task at a time. It has no threads, so it can
fork; and a session of its own, so that Ctrl-C reaches only the campaign and is never recorded as a failure.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, Protocol, TypeVar

from gpuasc.errors import Error

_BOOT = "import sys, json; sys.path[:] = json.loads(sys.argv[1]); from gpuasc.campaign.runner import serve; serve()"
RETRIES = 2  # for a task whose process is lost

Task = TypeVar("Task", contravariant=True)
Answer = TypeVar("Answer", covariant=True)


class Work(Protocol[Task, Answer]):
    """What a pool runs. It is pickled, as are its tasks and their answers."""

    @property
    def is_isolated(self) -> bool:
        """Whether it needs a process of its own even as the only job."""

    @property
    def files(self) -> dict[str, bytes]:
        """What another machine needs, by absolute path."""

    def prepare(self, root: str) -> Callable[[Task], Answer]:
        """`root` is where program_files.unpack put the files, or empty for their own place."""


def task_name(task: object) -> str:
    return f"seed {task}" if isinstance(task, int) else str(task)


class RunnerLost(Error):
    """Something other than the program ended the process that was running it."""


class WorkersLost(Error):
    """No more tasks can be run. That says nothing about the program."""


class Runner(Generic[Task, Answer]):
    def __init__(self, root: str = "", folder: str | None = None) -> None:
        self.channel, theirs = Pipe()
        with theirs:
            path = json.dumps([os.path.abspath(entry) for entry in sys.path])
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, path, str(theirs.fileno()), root],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                cwd=folder,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.task: Task | None = None

    def start(self, work: Work[Task, Answer], task: Task) -> None:
        """The work must be the same every time."""
        with contextlib.suppress(OSError):  # finish() will say so
            if self.task is None:
                self.channel.send(work)
            self.channel.send(task)
        self.task = task

    def finish(self) -> Answer | Error:
        try:
            answer: Answer | Error = self.channel.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            raise RunnerLost(
                f"the process that ran {task_name(self.task)} ended with status {status}"
            ) from None
        return answer

    def close(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self.channel.close()


def serve() -> None:
    """The runner's side. It ends, in mid-run too, when its stdin closes: by Runner.close, or as its owner dies."""
    import fcntl

    # SIGIO's default action kills us. A handler would not do: an import could swallow its exception.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        return
    channel, root, run = Connection(int(sys.argv[2])), sys.argv[3], None
    os.set_inheritable(channel.fileno(), False)
    # Otherwise a run would keep it open, and hide this process's death.
    os.register_at_fork(after_in_child=channel.close)
    with contextlib.suppress(EOFError, ConnectionError):
        work: Work[Any, Any] = channel.recv()
        while True:
            task = channel.recv()
            try:
                if run is None:
                    run = work.prepare(root)
                    signal.signal(signal.SIGIO, lambda *_: sys.exit())  # a run has children to end
                    gc.freeze()  # or each fork would copy every page as it exits
                channel.send(run(task))
            except Error as error:
                if error.location and error.location.file == "<string>":  # our own starting line
                    error.location = None
                plain = type(error)(str(error).replace(root, "") if root else str(error))
                plain.location = None
                channel.send(plain)


class LocalPool(Generic[Task, Answer]):
    def __init__(self, work: Work[Task, Answer], jobs: int, say: Callable[[str], None]) -> None:
        self._work, self._jobs, self._say = work, jobs, say
        self._run_here: Callable[[Task], Answer] | None = None
        self._losses: Counter[str] = Counter()  # by the task's name
        self._runners: list[Runner[Task, Answer]] = []

    def run(self, tasks: Iterator[Task]) -> Iterator[Answer]:
        """Results as they arrive. A task is drawn only when it can start."""
        if self._jobs == 1 and not self._work.is_isolated:
            self._run_here = self._run_here or self._work.prepare("")
            yield from map(self._run_here, tasks)
            return
        idle = list(self._runners)
        busy: dict[Connection, Runner[Task, Answer]] = {}
        while True:
            while len(busy) < self._jobs and (task := next(tasks, None)) is not None:
                runner = idle.pop() if idle else self._new_runner()
                runner.start(self._work, task)
                busy[runner.channel] = runner
            if not busy:
                return
            ready = wait(list(busy))
            for channel in [channel for channel in busy if channel in ready]:
                runner = busy.pop(channel)
                try:
                    answer = runner.finish()
                except RunnerLost as lost:
                    runner = self._replace(runner, lost)
                    busy[runner.channel] = runner
                    continue
                if isinstance(answer, Error):
                    raise answer
                idle.append(runner)
                yield answer

    def _replace(self, runner: Runner[Task, Answer], lost: RunnerLost) -> Runner[Task, Answer]:
        """A new runner, started on the task of one that has been lost."""
        assert runner.task is not None
        self._runners.remove(runner)
        runner.close()
        self._losses[task_name(runner.task)] += 1
        if self._losses[task_name(runner.task)] > RETRIES:
            raise WorkersLost(f"{lost.message}, {RETRIES + 1} times over")
        self._say(f"{lost.message}; it runs again")
        fresh = self._new_runner()
        fresh.start(self._work, runner.task)
        return fresh

    def _new_runner(self) -> Runner[Task, Answer]:
        try:
            self._runners.append(Runner())
        except OSError as error:
            raise Error(
                f"cannot start job {len(self._runners) + 1}: {error.strerror}; lower --jobs"
            ) from None
        return self._runners[-1]

    def close(self) -> None:
        for runner in self._runners:
            runner.close()
