import functools
import gc
import os
import signal
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

import gpuasc
from gpuasc.backends.cuda import gpu
from tests.standin import nvrtc
from tests.standin.cupy import CuPy

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

STANDINS = ["standin-sm75", "standin-sm90"]
TARGETS = ["numpy", "native", "threads", *STANDINS, pytest.param("gpu", marks=pytest.mark.gpu)]


def missing(what):
    """Skip for want of a tool. CI has them all, and sets GPUASC_TEST_NO_SKIPS so that none goes unnoticed."""
    (pytest.fail if os.environ.get("GPUASC_TEST_NO_SKIPS") else pytest.skip)(f"needs {what}")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the tests


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"{count} {reason}")


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job and its children ignore it
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUASC_CACHE_DIR", os.environ.get("GPUASC_CACHE_DIR", str(shared / "cache")))
        patch.delenv("GPUASC_BACKEND", raising=False)
        patch.delenv("PYTEST_ADDOPTS", raising=False)  # some tests run a pytest of their own
        yield


@pytest.fixture
def compiler():
    if not nvrtc.have_compiler():
        missing("a C++ compiler (g++ or clang++)")


@functools.cache
def _why_no_gpu():
    try:
        gpuasc.Device("cuda")
    except gpuasc.BackendUnavailable as error:
        return str(error)


_standin = functools.cache(CuPy)


def select(target, request):
    """Make the target ready, and return the arguments of Device that choose it."""
    if target == "gpu":
        if reason := _why_no_gpu():
            (pytest.fail if request.config.option.markexpr == "gpu" else pytest.skip)(reason)
        return {"backend": "cuda"}
    if target in STANDINS:
        request.getfixturevalue("compiler")
        request.getfixturevalue("monkeypatch").setattr(gpu, "import_cupy", lambda: _standin(int(target[-2:])))
        request.getfixturevalue("monkeypatch").setattr(gpu, "might_have_gpu", lambda: True)
        return {"backend": "cuda"}
    if target != "numpy":
        request.getfixturevalue("compiler")
    return {"backend": "native", "threads": 3} if target == "threads" else {"backend": target}


@pytest.fixture
def device(request):
    """Makes devices on each backend in turn."""
    return functools.partial(gpuasc.Device, **select(request.param, request))


def pytest_generate_tests(metafunc):
    """Each kernel is a build of its own, so a file with many leaves out a target that adds nothing to it."""
    if "device" in metafunc.fixturenames:
        skipped = getattr(metafunc.module, "SKIPPED_TARGETS", ())
        metafunc.parametrize("device", [t for t in TARGETS if t not in skipped], indirect=True)


@pytest.fixture
def dev(device):
    return device()


@pytest.fixture
def standin(request):
    select("standin-sm90", request)
    return gpu.import_cupy()


@pytest.fixture(params=["standin-sm90", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request):
    select(request.param, request)
    return gpu.import_cupy()
