"""What a check must know when the launch is an operator's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from gpuasc.check.finding import Finding
from gpuasc.check.rules.lost_stores import LostStores
from gpuasc.check.rules.undefined.causes import NEVER_WRITTEN
from gpuasc.check.tracing_backend import TracingBackend
from gpuasc.device.buffer import Buffer, memory_for_writing
from gpuasc.device.device import Device, backend_of
from gpuasc.operators.build_files import KernelOptions
from gpuasc.operators.definition import Definition, Port


def _zeros_would_cure(finding: Finding) -> bool:
    """Not so where a kernel stored undefined data."""
    return finding.rule == "uninitialized-accumulator" or finding.fix == NEVER_WRITTEN.fix


@contextlib.contextmanager
def checked_as_operator(
    dev: Device, definition: Definition, options: KernelOptions, outputs: Mapping[str, tuple[Port, Buffer]]
) -> Iterator[None]:
    """Around the launch. `outputs` are by the names that findings give their buffers."""
    backend = backend_of(dev)
    if not isinstance(backend, TracingBackend):
        yield
        return
    report = backend.checker.report
    more_rules = [] if options.flushes_dcache else [LostStores(outputs)]
    try:
        with backend.built_for(definition.platform.chip, options.auto_sync, more_rules):
            yield
        for port, buffer in outputs.values():
            if port.kind != "optional":  # an attribute may tell the kernel to leave such an output alone
                backend.check_output(memory_for_writing(buffer))
    finally:
        for finding in report.findings:
            if _zeros_would_cure(finding) and finding.buffer and finding.buffer in outputs:
                name = outputs[finding.buffer][0].name
                hint = (
                    f"{definition.name} does not declare {name} cleared (InitValue). If a wrapper clears it, "
                    f"pass zeros: out={{'{name}': 0}}, or --output {name}=zeros on the command line"
                )
                if hint not in finding.notes:
                    finding.notes.append(hint)
