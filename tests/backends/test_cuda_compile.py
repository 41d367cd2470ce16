"""What NVRTC makes of the bulk kernels."""

import functools
import re

import pytest

from gpuasc.backends import packing
from gpuasc.toolchain import runtime
from tests.support import model, nvidia

pytestmark = pytest.mark.parametrize("sm", nvidia.ARCHES)


@functools.cache
def bulk(sm):
    return nvidia.build(runtime.source("engines/cuda/bulk.cu"), "bulk.cu", sm)


def atomics_in(ptx):
    return {
        re.sub(r"^(atom|red)(\.relaxed|\.global)*\.", "", word)
        for word in re.findall(r"\b(?:atom|red)\.[\w.]+", ptx)
    }


def scalar_instructions(op, dtype):
    size = model.width(dtype)
    if op in ("add", "sub"):
        return {"add.f32", "cas.b32"} if dtype == "float32" else {f"add.u{size}"}
    if op in ("min", "max"):
        return {"cas.b32"} if dtype == "float32" else {f"{op}.{'s' if dtype[0] == 'i' else 'u'}{size}"}
    if op in ("inc", "dec"):
        return {f"{op}.u32"} if size == 32 else {"cas.b64"}
    return {f"{op}.b{size}"}


def test_scalar_atomics_loop_only_where_no_instruction_is_exact(sm):
    kernels = nvidia.ptx_by_kernel(bulk(sm))
    for op, dtype in model.SCALAR_PAIRS:
        for returns in (True, False):
            name = packing.scalar_entry(op, dtype, returns)
            assert atomics_in(kernels[name]) == scalar_instructions(op, dtype), name


def test_tile_stores_use_the_widest_exact_instruction(sm):
    expected = {
        "store_add_int32": {"add.u32"},
        "store_max_int32": {"max.s32"},
        "store_min_int32": {"min.s32"},
        "store_add_float32": {"add.f32", "cas.b32"},
        "store_add_float16": {"add.noftz.f16x2", "cas.b32"},
        "store_add_bfloat16": {"cas.b32"},
    }
    if sm >= 90 and not nvidia.lacks_vector_atomics():
        expected["store_add_float32"] |= {"add.v4.f32"}
        expected["store_add_float16"] |= {"add.noftz.v4.f16x2"}
        expected["store_add_bfloat16"] |= {"add.noftz.bf16x2", "add.noftz.v4.bf16x2"}
    kernels = {name: ptx for name, ptx in nvidia.ptx_by_kernel(bulk(sm)).items() if name.startswith("store_")}
    assert len(kernels) == 3 * 7 + 4
    for name, ptx in kernels.items():
        assert atomics_in(ptx) == expected.get(name, set() if "plain" in name else {"cas.b32"}), name
        assert ("st.global.v2.u64" in ptx) == ("plain" in name), name


def test_bulk_kernels_are_relaxed_and_stay_in_registers(sm):
    assert not re.search(r"fence|membar|\.acq|\.release|\.local", bulk(sm).ptx)


def test_every_parameter_is_as_wide_as_the_python_int_that_cupy_passes(sm):
    assert set(re.findall(r"\.param \.[ub](\d+) [^;\n]*_param_", bulk(sm).ptx)) == {"64"}


def test_an_unwanted_old_value_is_not_fetched(sm, tmp_path):
    if sm < 75:
        pytest.skip("this nvdisasm starts at sm_75")
    kernels = nvidia.sass_by_kernel(bulk(sm), tmp_path)
    for name in ["reduce_add_int32", "reduce_max_uint64", "reduce_inc_uint32", "store_add_int32"]:
        assert re.search(r"\bREDG?\.", kernels[name]) and "ATOM" not in kernels[name], name
    assert "ATOM" in kernels["fetch_add_int32"]


@pytest.mark.parametrize("name", ["engines/cuda/probe.cu", "engines/cuda/baselines.cu"])
def test_the_other_files_compile(sm, name):
    assert "add.u32" in atomics_in(nvidia.build(runtime.source(name), name, sm).ptx)
