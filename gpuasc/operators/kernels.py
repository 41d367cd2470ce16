"""An operator's kernel on one chip, built for each choice of types and each tiling key that a plan asks for."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from gpuasc.errors import CompileError, Location, either
from gpuasc.operators.build_files import KernelOptions
from gpuasc.operators.definition import Definition
from gpuasc.operators.errors import HostFailed
from gpuasc.operators.folder import Folder
from gpuasc.operators.plan import Plan
from gpuasc.operators.template_keys import TemplateKeys
from gpuasc.source import tiling
from gpuasc.source.diagnostics import unsupported
from gpuasc.source.entries import Entries, Entry
from gpuasc.source.includes import Includes
from gpuasc.source.unit import Unit

_Types = tuple[tuple[str, str], ...]  # a plan's macros


class Kernels:
    def __init__(
        self,
        folder: Folder,
        definition: Definition,
        include_dirs: Sequence[str],
        defines: Mapping[str, object],
    ) -> None:
        platform = definition.platform
        self._definition = definition
        self._path = str(folder.kernel_file(platform, definition.kernel_stem))
        self._include_dirs = [*include_dirs, *folder.kernel_include_dirs(platform)]
        self.options: KernelOptions = folder.build_files.kernel_options(platform)
        self._defines = {**self.options.defines, **defines}
        self._entry = functools.cache(self._build)

    def files(self) -> list[str]:
        return list(Includes(self._path, self._include_dirs, ()).files)

    def _unit(self, types: _Types, key: int | None, struct: str | None = None) -> Unit:
        defines = {**dict(types), **self._defines}
        if key is not None:
            defines[tiling.KEY] = f"{key}UL"
        structs = self._definition.structs.for_kernel(key, struct)
        return Unit(self._path, self._definition.platform.chip, defines, self._include_dirs, structs)

    def keys(self, plan: Plan) -> tuple[int, ...]:
        unit = self._unit(tuple(plan.defines.items()), None)
        if templates := TemplateKeys(unit.syntax.source.text):
            return tuple(templates.keys())
        return tuple(sorted(key for key in tiling.keys_of(unit.syntax.code) if key is not None))

    def entry(self, plan: Plan) -> Entry:
        return self._entry(tuple(plan.defines.items()), plan.tiling_key)

    def _build(self, types: _Types, key: int) -> Entry:
        definition = self._definition
        try:
            unit = self._unit(types, key)
        except tiling.NoSuchKey as error:
            raise HostFailed(
                f"the tiling of {definition.name} chose a key that its kernel lacks: {error.message}"
            ) from None
        kernels = {kernel.name.rpartition("::")[2]: kernel for kernel in unit.kernels}
        if (kernel := kernels.get(definition.kernel_name)) is None:
            hint = f"it has {either(kernels)}" if kernels else "it has no __global__ function"
            raise CompileError(
                f"{self._path} should define the kernel {definition.kernel_name}, and {hint}. "
                'Rename the kernel, or name it with ExtendCfgInfo("opInterface.value", ...)'
            )
        expression = kernel.name
        if kernel.is_template:
            arguments, struct = self._template_arguments(unit, key, kernel.location)
            expression += arguments
            if struct:
                unit = self._unit(types, key, struct)
        entry = Entries(unit, definition.platform.chip)[expression]
        wanted = [port.name for port in (*definition.inputs, *definition.outputs)] + ["workspace", "tiling"]
        if len(entry.parameters) != len(wanted) or not all(
            parameter.is_pointer for parameter in entry.parameters
        ):
            raise CompileError(
                f"{definition.kernel_name} must take a GM_ADDR for each of ({', '.join(wanted)}), "
                f"and takes ({', '.join(parameter.name for parameter in entry.parameters)})",
                kernel.location,
            )
        return entry

    def _template_arguments(self, unit: Unit, key: int, location: Location) -> tuple[str, str | None]:
        """The kernel's template arguments for a key, and the tiling struct that their selection names, if any."""
        templates = TemplateKeys(unit.syntax.source.text)
        if not templates:
            raise CompileError("this kernel is a template, so it needs an ASCENDC_TPL_ARGS_DECL", location)
        if (selection := templates.selection(key)) is None:
            raise HostFailed(
                f"the tiling of {self._definition.name} chose the key {key} ({templates.meaning(key)}), "
                "which the kernel's ASCENDC_TPL_SEL does not list",
                location,
            )
        if selection.needs_cube:
            raise unsupported(f"a kernel for the Cube core ({templates.meaning(key)})", location)
        return templates.arguments(key), selection.struct
