"""What gpuasc 0.1.0 promised: its names, arguments and flags still work, and its files still open."""

import json

import pytest

import gpuasc
from gpuasc.cli.output import emit_error
from tests.support.commands import cli
from tests.support.paths import DATA
from tests.support.surface import surface

RELEASE = DATA / "released-0.1.0"
THEN = json.loads((RELEASE / "surface.json").read_text())


@pytest.fixture(scope="module")
def now():
    return surface()


def test_no_name_is_gone(now):
    assert set(THEN["names"]) - set(now["names"]) == set()


@pytest.mark.parametrize("part", ["constants", "flags"])
def test_they_keep_their_meaning(now, part):
    assert {name: now[part].get(name) for name in THEN[part]} == THEN[part]


def test_kernel_calls_keep_their_forms_on_every_chip(now):
    lost = [
        (name, form)
        for name, forms in THEN["forms"].items()
        for form in forms
        if form not in now["forms"][name]
    ]
    assert lost == []


@pytest.mark.parametrize("name", THEN["functions"])
def test_a_function_takes_every_call_that_it_took(now, name):
    then, parameters = THEN["functions"][name], now["functions"][name]
    by_position = [parameter for parameter in then if parameter[1] != "KEYWORD_ONLY"]
    assert parameters[: len(by_position)] == by_position
    defaults = {name: default for name, _, default in parameters}
    for parameter, _, default in then:
        if parameter == "limit":  # a higher one only lets a check see more
            assert int(defaults[parameter]) >= int(default)
        else:
            assert defaults[parameter] == default
    assert [new for new in parameters if new not in then and new[2] == "required"] == []


def test_a_released_benchmark_can_be_compared_with():
    path = RELEASE / "bench.json"
    options = "--backend=numpy", "--op=add", "--dtype=int32", "--contention=bins", "--cores=4096"
    cells = json.loads(cli("bench", *options, f"--compare={path}", "--json").stdout)["cells"]
    compared = {cell["change"]["old_median_s"] for cell in cells if cell["change"]}
    assert compared == {cell["median_s"] for cell in json.loads(path.read_text())["cells"]}


def test_an_error_in_json_has_a_released_type(capsys):
    dev = gpuasc.Device("numpy", "dav-2201")
    with pytest.raises(gpuasc.UsageError) as caught:
        dev.atomic("add", dev.zeros(1), 0, 1)
    emit_error(caught.value, as_json=True)
    assert json.loads(capsys.readouterr().out)["error"]["type"] == "UsageError"
