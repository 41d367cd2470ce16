import functools
import gc
import importlib
import os
import shlex
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

import gpuasc
from tests.support.extras import needs_extras

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

GPU = pytest.param("gpu", marks=pytest.mark.gpu)
TARGETS = ["numpy", "native", "threads", GPU]
# In these folders kernels use UB, so their GPU tests run twice: with a thread for each core, and with a block.
BOTH_WAYS = {"cuda_kernels", "lang", "program", "source", "backends"}
GPU_WAYS = [pytest.param(f"gpu-{way}", marks=pytest.mark.gpu) for way in ("thread", "block")]
SIMULATED = "GPUSIM_LIBRARY" in os.environ

MARKERS = {
    "extras": "needs more than the extra `test`, but no GPU: NVRTC, Dask, matplotlib or torch",
    "native": "runs code that the host's C++ compiler builds, so it is also run under clang++",
    "quick": "builds no C++ and is not in a slow file",
    "every_arch": "its GPU code differs between architectures, so it is also run for sm_75",
}
# The test files whose GPU tests get the marker every_arch.
EVERY_ARCH = {"test_scalar.py", "test_tiles.py", "test_copies.py"}
# Those that take long without building C++: they start processes, or time things.
SLOW_FILES = {"test_bench.py", "test_campaigns.py", "test_docs.py", "test_leaks.py", "test_mutants.py"}


def missing(what):
    """Skip for want of a tool. CI has them all, and sets GPUASC_TEST_NO_SKIPS so that none goes unnoticed."""
    (pytest.fail if os.environ.get("GPUASC_TEST_NO_SKIPS") else pytest.skip)(f"needs {what}")


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"cupy", "gpusim"} & set(item.fixturenames):
            item.add_marker("gpu")
        if item.path.name in EVERY_ARCH:
            item.add_marker("every_arch")
        if not item.get_closest_marker("gpu") and needs_extras(item):
            item.add_marker("extras")
        if not item.get_closest_marker("gpu") and not item.get_closest_marker("extras"):
            _mark_by_target(item)


def _mark_by_target(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    targets = {value for value in parameters if isinstance(value, str)} & {"numpy", "native", "threads"}
    builds = "compiler" in item.fixturenames or targets & {"native", "threads"}
    if builds and targets != {"numpy"}:  # for C++ the numpy backend calls the native one, so it adds nothing
        item.add_marker("native")
    if not builds and item.path.name not in SLOW_FILES:
        item.add_marker("quick")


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
    names = shlex.split(os.environ.get("CXX", ""))[:1] or ["g++", "clang++"]
    if not any(map(shutil.which, names)):
        missing("a C++ compiler (g++ or clang++)")


@pytest.fixture
def googletest(compiler):
    cxx = shlex.split(os.environ.get("CXX", "")) or [shutil.which("g++") or "clang++"]
    command = [*cxx, "-M", "-include", "gtest/gtest.h", "-xc++", os.devnull]
    if subprocess.run(command, capture_output=True).returncode:
        missing("GoogleTest")


@functools.cache
def _why_no_gpu():
    try:
        gpuasc.Device("cuda")
    except gpuasc.BackendUnavailable as error:
        return str(error)


def _require_gpu(request):
    if reason := os.environ.get("GPUSIM_UNAVAILABLE") or _why_no_gpu():
        if SIMULATED or "GPUSIM_UNAVAILABLE" in os.environ:
            missing(f"gpusim, which cannot run here: {reason}")
        stop = pytest.fail if request.config.option.markexpr == "gpu" else pytest.skip
        stop(f"{reason}; `tests/gpusim/run pytest -m gpu` simulates a GPU")


def select(target, request):
    """Make the target ready, and return the arguments of Device that choose it."""
    if target.startswith("gpu"):
        _require_gpu(request)
        request.getfixturevalue("monkeypatch").setenv("GPUASC_CUDA_CORE", target.partition("-")[2])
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
        targets = [target for target in TARGETS if target not in skipped]
        if GPU in targets and metafunc.definition.path.parent.name in BOTH_WAYS:
            targets = [target for target in targets if target != GPU] + GPU_WAYS
        metafunc.parametrize("device", targets, indirect=True)


@pytest.fixture
def dev(device):
    return device()


@pytest.fixture
def cupy(request):
    """CuPy, on a real GPU or on gpusim."""
    _require_gpu(request)
    return importlib.import_module("cupy")


@pytest.fixture
def gpusim(cupy):
    """The simulator's counts, for a test that a real GPU cannot run."""
    if not SIMULATED:
        pytest.skip("reads the counts of gpusim")
    return importlib.import_module("gpusim")
