"""Running seeds on this machine.

A runner is a process that prepares a subject once, and then runs one seed at a time. It has no threads, so it can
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

from gpuasc.campaign.result import Result
from gpuasc.campaign.targets import Subject
from gpuasc.errors import Error

_BOOT = "import sys, json; sys.path[:] = json.loads(sys.argv[1]); from gpuasc.campaign.runner import serve; serve()"
RETRIES = 2  # for a seed whose process is lost


class RunnerLost(Error):
    """Something other than the program ended the process that was running it."""


class WorkersLost(Error):
    """No more seeds can be run. That says nothing about the program."""


class Runner:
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
        self.seed: int | None = None

    def start(self, subject: Subject, seed: int) -> None:
        """The subject must be the same every time."""
        with contextlib.suppress(OSError):  # finish() will say so
            if self.seed is None:
                self.channel.send(subject)
            self.channel.send(seed)
        self.seed = seed

    def finish(self) -> Result | Error:
        try:
            answer: Result | Error = self.channel.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            raise RunnerLost(f"the process that ran seed {self.seed} ended with status {status}") from None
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

    signal.signal(signal.SIGIO, lambda *_: sys.exit())
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        return
    channel, root, run = Connection(int(sys.argv[2])), sys.argv[3], None
    os.set_inheritable(channel.fileno(), False)
    os.register_at_fork(
        after_in_child=channel.close
    )  # or a run would keep it open, and hide this process's death
    with contextlib.suppress(EOFError, ConnectionError):
        subject: Subject = channel.recv()
        while True:
            seed = channel.recv()
            try:
                if run is None:
                    run = subject.prepare(root)
                    gc.freeze()  # or each fork would copy every page as it exits
                channel.send(run(seed))
            except Error as error:
                if error.location and error.location.file == "<string>":  # our own starting line
                    error.location = None
                plain = type(error)(str(error).replace(root, "") if root else str(error))
                plain.location = None
                channel.send(plain)


class LocalPool:
    def __init__(self, subject: Subject, jobs: int, say: Callable[[str], None]) -> None:
        self._subject, self._jobs, self._say = subject, jobs, say
        self._losses: Counter[int] = Counter()  # for each seed
        self._runners: list[Runner] = []

    def run(self, seeds: Iterator[int]) -> Iterator[Result]:
        """Results as they arrive. A seed is drawn only when it can start."""
        if self._jobs == 1 and not self._subject.is_isolated:
            yield from map(self._subject.prepare(""), seeds)
            return
        idle = list(self._runners)
        busy: dict[Connection, Runner] = {}
        while True:
            while len(busy) < self._jobs and (seed := next(seeds, None)) is not None:
                runner = idle.pop() if idle else self._new_runner()
                runner.start(self._subject, seed)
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

    def _replace(self, runner: Runner, lost: RunnerLost) -> Runner:
        """A new runner, started on the seed of one that has been lost."""
        assert runner.seed is not None
        self._runners.remove(runner)
        runner.close()
        self._losses[runner.seed] += 1
        if self._losses[runner.seed] > RETRIES:
            raise WorkersLost(f"{lost.message}, {RETRIES + 1} times over")
        self._say(f"{lost.message}; the seed runs again")
        fresh = self._new_runner()
        fresh.start(self._subject, runner.seed)
        return fresh

    def _new_runner(self) -> Runner:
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
