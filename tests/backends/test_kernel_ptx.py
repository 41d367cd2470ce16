"""What NVRTC makes of generated kernels. No CPU can show a GPU's memory order, so it is asserted here."""

import re

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.chips import GENERIC
from gpuasc.stress.workloads import all_workloads, example
from tests.backends.test_faults import FAULTY
from tests.support import nvidia
from tests.support.kernels import define, programs


def ptx_of(body, sm=90):
    k = define("p", body)
    k.source(gpuasc.Device("numpy").zeros(1, np.int32))
    entry = nvidia.ptx_by_kernel(nvidia.build_kernel(programs(k)[0], sm))["gpuasc_entry"]
    return entry.partition(".func")[0]


def ordering(ptx):
    """The fences, and the accesses to 32-bit words, in the order of the text."""
    pattern = r"fence|membar|ld\.acquire|st\.release|atom(?=\S*32 )|st\.relaxed(?=\S*32 )"
    return re.findall(pattern, ptx)


@pytest.mark.parametrize("sm", nvidia.ARCHES)
@pytest.mark.parametrize("workload", all_workloads(GENERIC), ids=str)
def test_every_example_builds(workload, sm):
    module = example(workload.name)
    module.run(gpuasc.Device("numpy"), 3)
    (kernel,) = [value for value in vars(module).values() if hasattr(value, "_programs")]
    built = nvidia.build_kernel(programs(kernel)[0], sm)
    assert nvidia.files_named(built) == {"kernel.cu"}
    assert ".local" not in built.ptx  # it would be reserved for every thread that the GPU can hold


def test_every_dma_mode_builds_into_one_kernel():
    dev = gpuasc.Device("numpy")
    FAULTY.source(dev.zeros(1, np.int32), dev.zeros(1, np.int8), dev.zeros(1, np.int32), 0)
    built = nvidia.build_kernel(programs(FAULTY)[0], nvidia.ARCHES[0], quick=True)
    assert "add.noftz.f16x2" in built.ptx and nvidia.files_named(built) == {"kernel.cu"}


def test_a_discarded_atomic_is_a_reduction_on_global_memory(tmp_path):
    k = define("p", "asc_atomic_add(p + p[asc_get_block_idx()], 1)")
    k.source(gpuasc.Device("numpy").zeros(1, np.int32))
    assert (
        "REDG.E.ADD.STRONG"
        in nvidia.sass_by_kernel(nvidia.build_kernel(programs(k)[0], 90), tmp_path)["gpuasc_entry"]
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("asc_atomic_add(p + p[0], 1)", ["atom"]),
        ("p[1] = asc_atomic_add(p, 1)", ["fence", "atom", "fence", "st.relaxed"]),
        ("asc_store_dev(p + 1, asc_load_dev(p))", ["ld.acquire", "st.release"]),
        ("p[0] = 1\nasc_dcci_single(p)\nasc_sync_data_barrier(DSB_DDR)", ["st.relaxed", "membar", "membar"]),
    ],
)
def test_fences_stand_where_a_core_could_publish_data(body, expected):
    assert ordering(ptx_of(body)) == expected


def test_a_plain_spin_keeps_loading_and_can_end():
    body = "while p[0] == 0:\n    pass"
    entry = ptx_of(body)
    assert "ld.relaxed.gpu.u32" in entry and "end_if_due" in entry
    whole = nvidia.build_kernel(programs(define("p", body))[0], 90).ptx
    assert "%globaltimer" in whole and "exit;" in whole


def test_a_fault_carries_the_line_of_the_call():
    body = "x = p[0]\n" + "x += 1\n" * 700 + "assert x"
    ptx = ptx_of(body)
    line = max(programs(define("p", body))[0].source.sites)
    assert line > 700 and re.search(rf"\b{line}\b", ptx)
