"""Checking an operator at one size. This is the work that a sweep gives to a pool, perhaps on another machine."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.backends.trace import MOST_EVENTS
from gpuasc.check.checker import Checker
from gpuasc.check.finding import Finding, Party
from gpuasc.check.report import Report
from gpuasc.check.timeline import Timeline
from gpuasc.device.device import Device, wrapped
from gpuasc.errors import CompileError, Error, Location
from gpuasc.operators.errors import HostFailed
from gpuasc.operators.operator import Operator, operator
from gpuasc.spec.dtypes import Array
from gpuasc.sweeps.arguments import Call
from gpuasc.sweeps.recipes import Sizes, sizes_text

HOST_RULE = "bad-tiling"


@dataclass(frozen=True)
class Options:
    """How each size is run and checked."""

    device: Mapping[str, Any]  # arguments of Device, without the seed
    launch: Mapping[str, Any]  # cores and deterministic, for the operator's call
    ignore: Collection[str] = ()
    auto_sync: bool = True
    limit: int = MOST_EVENTS
    timeline: Timeline | None = None  # only for a single trial, in this process


@dataclass(frozen=True)
class Trial:
    sizes: Sizes
    seed: int
    call: Call

    def __str__(self) -> str:
        return f"{sizes_text(self.sizes)} under seed {self.seed}"


@dataclass
class Outcome:
    sizes: Sizes
    seed: int
    report: Report
    outputs: dict[str, Array] = field(default_factory=dict)  # if they were wanted, and the kernel ended
    unbuilt: Error | None = None  # why there is no kernel for this size's key


@dataclass(frozen=True)
class Trials:
    folder: str
    name: str
    include_dirs: Sequence[str]
    defines: Mapping[str, object]
    options: Options
    wants_outputs: bool

    is_isolated = False

    @property
    def files(self) -> dict[str, bytes]:
        return {path: Path(path).read_bytes() for path in self._open("").files(self.options.device["arch"])}

    def _open(self, root: str) -> Operator:
        folders = [root + folder for folder in self.include_dirs]
        return operator(root + self.folder, self.name, folders, self.defines)

    def prepare(self, root: str) -> Callable[[Trial], Outcome]:
        return functools.partial(self._run, self._open(root), root)

    def _run(self, op: Operator, root: str, trial: Trial) -> Outcome:
        options = self.options
        checker = Checker(options.ignore, options.auto_sync, options.limit, options.timeline)
        outcome = Outcome(trial.sizes, trial.seed, checker.report)
        dev = Device(**options.device, seed=trial.seed)
        try:
            # What the operator prints is dropped: over hundreds of sizes it would bury the report.
            with wrapped(dev, checker.wrap), contextlib.redirect_stdout(io.StringIO()):
                outputs = self._call(op, dev, trial)
            outcome.outputs = outputs if self.wants_outputs else {}
        except HostFailed as error:
            message, *notes = error.message.split("\n")
            parties = [Party(error.location)] if error.location else []
            notes = [note.strip() for note in notes]
            checker.report.add(
                Finding(HOST_RULE, "error", message, parties, "", "", notes=notes, seed=trial.seed)
            )
        except MemoryError as error:
            checker.ran_out_of_memory(error)
        except Error as error:
            if not checker.absorb(error, trial.seed) and not isinstance(error, CompileError):
                raise
            if isinstance(error, CompileError):
                outcome.unbuilt = CompileError(str(error).replace(root, ""))
        for finding in checker.report.findings if root else ():
            _move_home(finding, root)
        return outcome

    def _call(self, op: Operator, dev: Device, trial: Trial) -> dict[str, Array]:
        out = trial.call.out(lambda recipe: dev.empty(recipe.shape or 1, recipe.dtype), trial.seed)
        results = op(**trial.call.named(trial.seed), out=out, device=dev, **self.options.launch)
        ports = op.definition(dev.arch).outputs
        outputs: dict[str, Array] = {}
        for port, result in zip(ports, results if len(ports) > 1 else [results], strict=True):
            if isinstance(result, list):
                outputs |= {f"{port.name}[{number}]": np.asarray(it) for number, it in enumerate(result)}
            else:
                outputs[port.name] = np.asarray(result)
        return outputs


def _move_home(finding: Finding, root: str) -> None:
    """A worker's copies of the files lie below `root`. The finding must name the user's own."""

    def home(location: Location) -> Location:
        return location._replace(file=location.file.removeprefix(root))

    finding.parties = [
        party._replace(location=home(party.location), callers=tuple(map(home, party.callers)))
        for party in finding.parties
    ]
    finding.message = finding.message.replace(root, "")
    finding.notes = [note.replace(root, "") for note in finding.notes]
