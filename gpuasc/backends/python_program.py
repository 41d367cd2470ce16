"""A Python kernel as the backends take it: NumPy runs its IR, and the others build its Ascend C."""

from __future__ import annotations

import functools

from gpuasc.backends.code import Code, Requirement
from gpuasc.lang import ir
from gpuasc.lang.emit import Source
from gpuasc.lang.program import Program
from gpuasc.spec.events import Site


class PythonProgram(Program):
    def code(self, traced: bool = False) -> Code:
        if traced not in self._codes:
            self._codes[traced] = self._make_code(traced)
        return self._codes[traced]

    @functools.cached_property
    def _codes(self) -> dict[bool, Code]:
        return {}

    def _make_code(self, traced: bool) -> Code:
        """In a traced build each call of a helper has a text of its own, so that a line tells its callers."""
        source = Source(self.kernel, shares_helpers=False) if traced else self.source
        traits, home, sites = self.traits, self.location, self.sites if traced else {}
        parameters = self.kernel.parameters
        return Code(
            text=f"{source.text}GPUASC_ENTRY({source.entry})\n",
            chip=self.chip,
            modes=traits.modes,
            ub_bytes=self.ub_bytes,
            stack_bytes=32 * traits.variables,
            argument_bytes=8 * len(parameters),
            loops=traits.loops,
            may_wait=traits.may_wait,
            polls=traits.polls,
            locate=lambda _, line: source.sites[line].location if line in source.sites else home,
            describe=lambda chains: [
                sites.get(id(source.sites.get(chain[0][1])), Site(home)) for chain in chains
            ],
            communicates=traits.communicates,
            pointers=sum(isinstance(parameter.type, ir.Pointer) for parameter in parameters),
            requirements={
                line: Requirement(site.rule, site.message, site.location)
                for line, site in source.sites.items()
                if isinstance(site, ir.Require)
            },
        )
