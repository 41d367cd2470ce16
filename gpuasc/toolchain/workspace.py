"""A temporary folder for a compiler to work in. Neither it nor the compiler outlives this process."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

MOST_OUTPUT = 32 << 20  # bytes that are read from a compiler; a few macros can expand to any size

# Python runs no clean-up when a signal such as SIGTERM ends it, and a library must not take over its user's signals.
# So a shell waits on a pipe from us. The pipe closes however we die, and the shell then ends its process group, which
# the compilers have joined, and removes the folder.
_JANITOR = 'trap "" TERM HUP; read line; kill -s TERM 0; command -p sleep 0.1; command -p rm -rf -- "$1"'

_in_use: set[Workspace] = set()


@dataclass(frozen=True)
class Workspace:
    folder: str
    group: int  # the process group of everything that runs in it

    def run(self, command: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
        # The compiler must speak English, since we read its messages.
        environment = {**os.environ, "LC_ALL": "C", "TMPDIR": self.folder}
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                process_group=self.group,
            ) as child:
                assert child.stdout is not None
                try:
                    output = child.stdout.read(MOST_OUTPUT + 1)
                    # Closing the pipe is not enough: ccache has it ignore SIGPIPE.
                    if len(output) > MOST_OUTPUT:
                        self.signal(signal.SIGTERM)
                except BaseException:
                    self.signal(signal.SIGTERM)
                    raise
            log.seek(0)
            return subprocess.CompletedProcess(command, child.returncode, output, log.read(MOST_OUTPUT))

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.group, number)


@contextlib.contextmanager
def workspace() -> Iterator[Workspace]:
    # The janitor starts before the folder exists and ends after it has gone, so that we can die at any moment.
    folder = os.path.join(os.path.realpath(tempfile.gettempdir()), f"gpuasc-{os.urandom(8).hex()}")
    with subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, "gpuasc-janitor", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as janitor:
        os.mkdir(folder, 0o700)
        place = Workspace(folder, janitor.pid)
        _in_use.add(place)
        try:
            yield place
        finally:
            _in_use.discard(place)
            shutil.rmtree(folder, ignore_errors=True)
            # If the folder remains, a compiler is still writing to it, and the janitor sees to both.
            if not os.path.exists(folder):
                place.signal(signal.SIGKILL)


class Interruption(Exception):
    """A signal has asked this process to end."""


@contextlib.contextmanager
def builders() -> Iterator[ThreadPoolExecutor]:
    """Threads for builds that do not depend on each other.

    After an error they finish, so that their work is cached. If the process is to end, their compilers are stopped.
    """
    pool = ThreadPoolExecutor(max(2, os.cpu_count() or 1))
    try:
        yield pool
        pool.shutdown()
    except (KeyboardInterrupt, SystemExit, Interruption):
        waiting = threading.Thread(target=pool.shutdown, kwargs={"cancel_futures": True})
        waiting.start()
        while waiting.is_alive():  # a thread that was between two steps starts another compiler
            for place in _in_use.copy():
                place.signal(signal.SIGTERM)
            waiting.join(0.05)
        raise
    finally:
        pool.shutdown(cancel_futures=True)
