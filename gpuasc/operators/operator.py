"""An operator's folder, called as a function. Its own host code decides each launch."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from gpuasc.device import overrides
from gpuasc.device.device import Device, device_of, true_or_false, whole_number
from gpuasc.errors import BackendUnavailable, UsageError, either
from gpuasc.operators.arguments import Arguments, bind
from gpuasc.operators.definition import Definition, definition_of
from gpuasc.operators.folder import Folder, HostSources
from gpuasc.operators.host_build import HostBuilder
from gpuasc.operators.host_program import HostProgram
from gpuasc.operators.kernels import Kernels
from gpuasc.operators.launch import launch
from gpuasc.operators.plan import Plan, Planner
from gpuasc.source.options import absolute_path, folders_of, macros_of
from gpuasc.source.preprocess import define_options
from gpuasc.spec.chips import GENERIC, chip_named
from gpuasc.spec.platforms import PLATFORMS, Platform


class Operator:
    """`op(*inputs, **attributes)` runs it, and `op.plan(...)` says how it would. `print(op)` shows what it takes."""

    def __init__(self, folder: Folder, include_dirs: Sequence[str], defines: Mapping[str, object]) -> None:
        self.name, self.folder = folder.name, str(folder.path)
        self._folder, self.include_dirs, self.defines = folder, include_dirs, defines
        self._sources = {name: folder.host_sources(platform) for name, platform in PLATFORMS.items()}
        self._hosts: dict[HostSources, tuple[HostProgram, dict[str, Any]]] = {}
        self._definitions: dict[str, Definition] = {}
        self._kernels: dict[str, Kernels] = {}
        self.chips = self._declared_chips()

    def _host(self, platform: Platform) -> tuple[HostProgram, dict[str, Any]]:
        """The program, and how it describes itself. Chips share one if they have the same sources."""
        sources = self._sources[platform.chip.name]
        if sources not in self._hosts:
            builder = HostBuilder(self.name, sources, self.include_dirs, define_options(self.defines))
            image = builder.build(functools.partial(self._folder.spare_host_sources, platform))
            program = HostProgram(self.name, image)
            self._hosts[sources] = program, program.ask("describe")
        return self._hosts[sources]

    def _declared_chips(self) -> tuple[str, ...]:
        """Builds the host code of only one chip: the first that the definition's text names."""
        texts = {
            name: self._folder.socs_named(s.definition) for name, s in self._sources.items() if s.definition
        }

        def in_order(socs: Mapping[str, Sequence[str]]) -> list[str]:
            """The chips that appear in their own list of SoC names, by how early they do."""
            places = {n: [i for i, soc in enumerate(socs[n]) if soc in PLATFORMS[n].socs] for n in socs}
            return sorted(filter(places.__getitem__, places), key=places.__getitem__)

        first = next(iter(in_order(texts) or texts), None)
        declared: list[str] = []
        if first is not None:
            described = self._host(PLATFORMS[first])[1]
            definition_of(self.name, PLATFORMS[first], described)  # refuses one that was not compiled
            declared = [config["soc"] for config in described["configs"]]
            # What it declares holds for every chip with the same definition. For the others, their text must do.
            alike = [
                name for name in texts if self._sources[name].definition == self._sources[first].definition
            ]
            if chips := in_order(texts | dict.fromkeys(alike, declared)):
                return tuple(chips)
        ours = either(f'AddConfig("{platform.socs[0]}")' for platform in PLATFORMS.values())
        raise UsageError(f"{self.name} declares {', '.join(declared) or 'no chip'}, and gpuasc needs {ours}")

    def definition(self, arch: str | None = None) -> Definition:
        """Its ports and attributes on a chip. By default, and for `generic`, that is the first that it declares."""
        name = self.chips[0] if arch is None or chip_named(arch) is GENERIC else arch
        if name not in self._definitions:
            platform = PLATFORMS[name]
            found = (
                definition_of(self.name, platform, self._host(platform)[1]) if name in self.chips else None
            )
            if found is None:
                others = either(chip for chip in self.chips if chip != name)
                raise UsageError(
                    f"{self.name} does not declare {name} ({platform.socs[0]}); use arch {others}"
                )
            self._definitions[name] = found
        return self._definitions[name]

    def _kernels_on(self, arch: str) -> Kernels:
        if arch not in self._kernels:
            self._kernels[arch] = Kernels(
                self._folder, self.definition(arch), self.include_dirs, self.defines
            )
        return self._kernels[arch]

    def tiling_keys(self, plan: Plan) -> tuple[int, ...]:
        """The keys that the kernel declares, for the chip and the types of a plan. This builds nothing."""
        return self._kernels_on(plan.arch).keys(plan)

    def files(self, arch: str | None = None) -> list[str]:
        """Every file that running it on a chip reads."""
        platform = self.definition(arch).platform
        built = [*self._host(platform)[0].image.files, *self._kernels_on(platform.chip.name).files()]
        definitions = [sources.definition for sources in self._sources.values() if sources.definition]
        others = [*definitions, *self._folder.build_files.paths, *self._folder.marks_of_root()]
        return list(dict.fromkeys([*built, *map(str, others)]))

    def __reduce__(self) -> tuple[Any, ...]:
        return operator, (self.folder, self.name, self.include_dirs, self.defines)

    def __repr__(self) -> str:
        return f"<gpuasc operator {self.name} of {self.folder!r}>"

    def __str__(self) -> str:
        chips: dict[str, list[str]] = {}
        for chip in self.chips:
            chips.setdefault(str(self.definition(chip)), []).append(chip)
        return "\n\n".join(f"{self.name}, on {' and '.join(names)}\n{text}" for text, names in chips.items())

    def _prepare(
        self,
        inputs: Sequence[Any],
        named: dict[str, Any],
        out: Any,
        device: Device | None,
        arch: str | None,
        cores: int | None,
        deterministic: bool | None,
    ) -> tuple[Device | None, Arguments, Plan]:
        dev = device_of(_leaves({**dict(enumerate(inputs, 1)), **named, "out": out}), device)
        if dev is not None and arch is not None and dev.arch not in (arch, GENERIC.name):
            raise UsageError(f"arch is {arch!r}, and the device is a {dev.arch}; give only one of them")
        definition = self.definition(arch or (dev.arch if dev else overrides.current().arch))
        if deterministic is not None and any(a.name == "deterministic" for a in definition.attributes):
            named = {**named, "deterministic": deterministic}
        chip = definition.platform.chip
        count = whole_number("cores", chip.vector_cores if cores is None else cores, 1, chip.max_cores)
        arguments = bind(definition, inputs, named, out)
        program = self._host(definition.platform)[0]
        planner = Planner(
            definition, program, arguments, count, true_or_false("deterministic", deterministic)
        )
        return dev, arguments, planner.plan()

    def plan(
        self,
        /,
        *inputs: Any,
        out: Any = None,
        device: Device | None = None,
        arch: str | None = None,
        cores: int | None = None,
        deterministic: bool | None = None,
        **named: Any,
    ) -> Plan:
        """How the same call would be launched. This builds no kernel, and reads only the inputs that the host reads."""
        return self._prepare(inputs, named, out, device, arch, cores, deterministic)[2]

    def __call__(
        self,
        /,
        *inputs: Any,
        out: Any = None,
        device: Device | None = None,
        arch: str | None = None,
        cores: int | None = None,
        deterministic: bool | None = None,
        **named: Any,
    ) -> Any:
        """Run it. Inputs are buffers or arrays, by position or name. Returns a buffer, or a tuple of several.

        out: for each output a buffer, or a number to fill a new one with; in a tuple, or a dict by name.
        arch: the chip, when no device names one.
        cores: how many vector cores the tiling is told of. By default, those of the chip's largest part.
        deterministic: what the tiling's GetDeterministic() answers.
        """
        dev, arguments, plan = self._prepare(inputs, named, out, device, arch, cores, deterministic)
        sys.stdout.write(plan.printed)
        kernels = self._kernels_on(plan.arch)
        return launch(dev or Device(arch=plan.arch), self.definition(plan.arch), kernels, arguments, plan)


def _leaves(arguments: Mapping[Any, Any]) -> dict[str, Any]:
    """The arguments and the members of their lists and dicts, by name: every place where a buffer may be."""
    leaves: dict[str, Any] = {}
    for key, given in arguments.items():
        name = f"input {key}" if isinstance(key, int) else str(key)
        members = (
            given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else ()
        )
        nested = (member for member in members if not isinstance(member, int | float))
        leaves |= {name: given, **_leaves({f"a part of {name} ({n})": m for n, m in enumerate(nested)})}
    return leaves


def operator(
    folder: str | os.PathLike[str],
    name: str | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] | None = (),
    defines: Mapping[str, object] | None = None,
) -> Operator:
    """Compile the host side of a folder with op_host/ and op_kernel/. Its code runs with your own rights.

    `name` chooses among several operators in one folder. `include_dirs` and `defines` serve host and kernel alike.
    """
    if sys.platform != "linux":
        raise BackendUnavailable("Ascend C sources need Linux")
    if not isinstance(name, str | None):
        raise UsageError(f"name must be an operator's type, such as 'ScatterAdd', not {name!r}")
    path = absolute_path("operator takes a folder's path", folder)
    return Operator(Folder(path, name), folders_of(include_dirs), macros_of("operator", defines))
