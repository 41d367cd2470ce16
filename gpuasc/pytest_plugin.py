"""The `asc_device` fixture and the --asc options. pytest loads this in every run, so it imports nothing until used."""

from __future__ import annotations

import contextlib
import itertools
import warnings
import weakref
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

import gpuasc
from gpuasc.errors import either
from gpuasc.spec.chips import CHIPS

if TYPE_CHECKING:
    from gpuasc.check.checker import Checker
    from gpuasc.check.report import Report
    from gpuasc.device.device import Device

_DEVICE = pytest.StashKey["Device"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gpuasc").addoption
    several = "Repeat it, or use commas, for a matrix."
    add(
        "--asc-backend",
        action="append",
        metavar="NAME",
        help=f"cuda, numpy, native or auto (default). {several}",
    )
    add(
        "--asc-arch",
        action="append",
        metavar="NAME",
        help=f"{either(CHIPS)}; the first is the default. {several}",
    )
    add(
        "--asc-seeds", type=int, default=1, metavar="N", help="Run each test of asc_device under N schedules."
    )
    add("--asc-seed", type=int, default=0, metavar="SEED", help="The first seed (default 0).")
    add(
        "--asc-check", action="store_true", help="Check each test's kernels, and fail it on an error finding."
    )


def _names(config: pytest.Config, option: str, default: str) -> list[str]:
    return list(
        dict.fromkeys(
            name.strip() for text in config.getoption(option) or [default] for name in text.split(",")
        )
    )


def _axes(config: pytest.Config) -> tuple[list[str], list[str], range]:
    first = config.getoption("asc_seed")
    seeds = range(first, first + config.getoption("asc_seeds"))
    return _names(config, "asc_backend", "auto"), _names(config, "asc_arch", "generic"), seeds


def pytest_configure(config: pytest.Config) -> None:
    backends, arches, seeds = _axes(config)
    if not seeds or seeds[0] < 0:
        raise pytest.UsageError("--asc-seeds must be at least 1, and --asc-seed at least 0")
    if (backends, arches) != (["auto"], ["generic"]):
        try:
            for backend, arch in itertools.product(backends, arches):
                gpuasc.Device(backend, arch)
        except gpuasc.Error as error:
            raise pytest.UsageError(f"gpuasc: {error.message}") from None
    if config.getoption("asc_check"):
        config.pluginmanager.register(_Watch(config))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Runs a test for each backend, arch and seed. Only what varies goes into its id."""
    axes = _axes(metafunc.config)
    if "_asc_case" in metafunc.fixturenames and any(len(axis) > 1 for axis in axes):
        cases = list(itertools.product(*axes))
        labels = ((backend, arch, f"seed{seed}") for backend, arch, seed in cases)
        ids = [
            "-".join(part for part, axis in zip(label, axes, strict=True) if len(axis) > 1)
            for label in labels
        ]
        metafunc.parametrize("_asc_case", cases, ids=ids)


@pytest.fixture
def _asc_case(pytestconfig: pytest.Config) -> tuple[Any, ...]:
    if any(len(axis) > 1 for axis in _axes(pytestconfig)):
        pytest.fail(
            "to run under several backends, arches or seeds, name asc_device as an argument", pytrace=False
        )
    return tuple(axis[0] for axis in _axes(pytestconfig))


@pytest.fixture
def asc_device(request: pytest.FixtureRequest, _asc_case: tuple[str, str, int]) -> Device:
    """A fresh gpuasc.Device, as --asc-backend, --asc-arch and --asc-seeds choose it."""
    dev = request.node.stash[_DEVICE] = gpuasc.Device(*_asc_case)
    return dev


class _Watch:
    """The plugin behind --asc-check. Each test has a report of its own, on every device that exists by then."""

    def __init__(self, config: pytest.Config) -> None:
        from gpuasc.device import overrides

        self._devices: weakref.WeakSet[Device] = weakref.WeakSet()
        self._watches: contextlib.ExitStack | None = None  # during a test
        self._checker: Checker | None = None
        session = contextlib.ExitStack()
        session.enter_context(overrides.applied(overrides.Overrides(opened=self._opened)))
        config.add_cleanup(session.close)

    def _opened(self, dev: Device) -> None:
        from gpuasc.check.checker import Checker
        from gpuasc.device.device import wrapped

        self._devices.add(dev)
        if self._watches is not None:
            self._checker = self._checker or Checker()
            self._checker.allows_caught_faults = True
            self._watches.enter_context(wrapped(dev, self._checker.wrap))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        try:
            with contextlib.ExitStack() as self._watches:
                for dev in list(self._devices):
                    self._opened(dev)
                return (yield)
        finally:
            self._watches = self._checker = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            yield
        except BaseException:
            if (report := self._take_report()) and report.findings:
                item.add_report_section("call", "gpuasc check", str(report))
            raise
        self._judge(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        """For the kernels that a fixture launches after the test."""
        yield
        self._judge(item)

    def _take_report(self) -> Report | None:
        if self._checker is None:
            return None
        self._checker.finish()
        report, self._checker.report = self._checker.report, type(self._checker.report)()
        return report

    def _judge(self, item: pytest.Item) -> None:
        report = self._take_report()
        if report and report.verdict != "pass":
            pytest.fail(str(report), pytrace=False)
        for finding in report.findings if report else ():  # past the filters, which could make it a failure
            message = warnings.WarningMessage(UserWarning(str(finding)), UserWarning, *finding.locations[0])
            details = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
            item.ihook.pytest_warning_recorded.call_historic(kwargs=details)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    dev = item.stash.get(_DEVICE, None)
    if dev and report.failed:
        text = f"seed {dev.seed}; rerun with --asc-backend {dev.backend} --asc-arch {dev.arch} --asc-seed {dev.seed}"
        text += " --asc-check" * item.config.getoption("asc_check")
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("gpuasc", text)  # type: ignore[union-attr]
        else:
            report.sections.append(("gpuasc", text))
    if dev and report.when == "teardown":
        del item.stash[_DEVICE]
    return report
