"""What one seed of a campaign gave."""

from __future__ import annotations

import functools
import hashlib
import re
from dataclasses import dataclass

import gpuasc
from gpuasc.toolchain import runtime

_KEPT_BYTES = 2000
_ADDRESS = re.compile(rb"(?<=address )0x[0-9a-f]{9,}|(?<= at )0x[0-9a-f]{9,}")  # differs between processes


@functools.cache
def build() -> str:
    """Names this build of gpuasc. Under another build, the same seed may order cores differently."""
    return f"{gpuasc.__version__} (runtime {runtime.fingerprint()[:8]})"


@dataclass(frozen=True)
class Result:
    seed: int
    schedule: str
    backend: str
    hardware: str
    status: int
    digest: str  # of the status and all the output; runs with the same digest have the same outcome
    stdout: str  # only the end of a long output is kept
    stderr: str
    build: str  # of the gpuasc that ran it
    arch: str  # of the devices that it opened, which a script may choose for itself

    @classmethod
    def of(
        cls,
        seed: int,
        schedule: str,
        backend: str,
        hardware: str,
        arch: str,
        status: int,
        stdout: bytes,
        stderr: bytes,
    ) -> Result:
        digest = hashlib.sha256(b"%d %d " % (status, len(stdout)))
        digest.update(stdout)
        digest.update(_ADDRESS.sub(b"", stderr))
        kept_stdout, kept_stderr = (
            ("..." if len(text) > _KEPT_BYTES else "") + text[-_KEPT_BYTES:].decode(errors="replace")
            for text in (stdout, stderr)
        )
        return cls(
            seed,
            schedule,
            backend,
            hardware,
            status,
            digest.hexdigest()[:16],
            kept_stdout,
            kept_stderr,
            build(),
            arch,
        )
