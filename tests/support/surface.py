"""Describes the public names, arguments and flags of the gpuasc that is imported. As a script, it prints them."""

import inspect
import json
from types import SimpleNamespace

import numpy as np

import gpuasc
from gpuasc import pytest_plugin
from gpuasc.cli.main import main


def _parameters(function):
    return [
        [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def _racy(counter):
    counter[0] += 1


def _objects():
    """One of each thing that users get hold of."""
    dev = gpuasc.Device("numpy")
    kernel, buffer = gpuasc.kernel(_racy), dev.zeros(1, np.int32)
    with dev.check() as report:
        kernel[2](buffer)
    finding = report.findings[0]
    fault = gpuasc.KernelFault("message", rule="timeout", core=0)
    return {
        "Device": dev, "Buffer": buffer, "kernel": kernel, "report": report, "finding": finding,
        "party": finding.parties[0], "location": finding.locations[0], "KernelFault": fault,
    }  # fmt: skip


def surface():
    names, functions, forms, constants, flags = [], {}, {}, {}, {}
    for name in dir(gpuasc):
        thing = getattr(gpuasc, name)
        names.append(name)
        if hasattr(thing, "forms"):
            forms[name] = [[chip, *form.parameters] for form in thing.forms for chip in form.chips]
        elif isinstance(thing, int):
            constants[name] = int(thing)
        elif hasattr(thing, "__members__"):
            constants |= {f"{name}.{member.name}": int(member) for member in thing}
        elif name not in ("Buffer", "Pointer"):  # which users do not construct
            functions[name] = _parameters(thing)
    objects = _objects()
    for owner, thing in objects.items():
        for name in dir(thing):
            if not name.startswith("_") and not hasattr(Exception, name) and not hasattr(tuple, name):
                names.append(f"{owner}.{name}")
                if inspect.ismethod(method := getattr(thing, name)):
                    functions[f"{owner}.{name}"] = _parameters(method)
    as_json = objects["report"].as_json()
    for place, fields in (
        ("", as_json),
        (" finding", as_json["findings"][0]),
        (" location", as_json["findings"][0]["locations"][0]),
    ):
        names += [f"JSON{place}: {field}" for field in fields]
    for command in main.commands.values():
        for option in command.params:
            for flag in option.opts:
                if flag.startswith("-"):
                    flags[f"{command.name} {flag}"] = "switch" if option.is_flag else "value"

    def addoption(flag, **more):
        flags[f"pytest {flag}"] = "switch" if more.get("action") == "store_true" else "value"

    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda *_: SimpleNamespace(addoption=addoption)))
    return {"names": names, "functions": functions, "forms": forms, "constants": constants, "flags": flags}


if __name__ == "__main__":
    print(json.dumps({"version": 1, **surface()}))
