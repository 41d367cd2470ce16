"""A whole program. Its `main` runs in a child process, so that its exit or crash cannot take Python with it."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpuasc.device.device import Device
from gpuasc.program.acl_server import Server
from gpuasc.program.deadline import ProgramEnded, ended_by_signals
from gpuasc.spec.platforms import platform_of
from gpuasc.toolchain.compiler import from_private_file


def device_for(options: dict[str, Any], timeout: float | None) -> Device:
    """The device for a program. With a limit on the whole program, one kernel may take all of that time."""
    return Device(**options, timeout=2 * timeout) if timeout else Device(**options)


def _has_exited(child: subprocess.Popen[bytes], wait: bool) -> bool:
    """Whether the child has ended. It is not reaped, so that its process group is still its own when we end that."""
    return os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT | (0 if wait else os.WNOHANG)) is not None


def _serve(server: Server, channel: socket.socket, child: subprocess.Popen[bytes]) -> None:
    """Answers requests until the program ends. A process that it forked could keep the channel open after that."""
    while True:
        if select.select([channel], [], [], 0.1)[0]:
            if not server.serve(channel):
                return
        elif _has_exited(child, False):
            return


def run_program(
    image: bytes, name: str, arguments: Sequence[str], server: Server, timeout: float | None
) -> int:
    """The program's exit status, or 1 if it returned 0 although a kernel failed."""
    ours, theirs = socket.socketpair()
    platform = platform_of(server.chip)
    facts = " ".join(map(str, platform.facts(platform.chip.vector_cores or 1)))  # for api/acl/platform.h

    def start(path: Path) -> subprocess.Popen[bytes]:
        environment = {**os.environ, "GPUASC_CHANNEL": str(theirs.fileno()), "GPUASC_PLATFORM": facts}
        return subprocess.Popen(
            [name, *arguments],
            executable=path,
            env=environment,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )

    with ours:
        with theirs:
            child = from_private_file(image, start)
        try:
            with ended_by_signals(timeout):
                _serve(server, ours, child)
                _has_exited(child, True)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            status = child.wait()
    if status < 0:
        hint = ""
        if status == -signal.SIGSEGV:
            hint = ". One cause: host code cannot read or write through a pointer from aclrtMalloc"
        raise ProgramEnded(
            f"the program crashed in host code: {signal.strsignal(-status)} (signal {-status}){hint}",
            128 - status,
        )
    return status or int(server.failed)
