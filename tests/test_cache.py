"""The cache of compiled code."""

import pytest

from gpuasc.cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUASC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_only_the_same_inputs_hit(folder):
    assert cached(["ab", "c"], lambda: b"1") == cached(["ab", "c"], lambda: b"2") == b"1"
    assert cached(["a", "bc"], lambda: b"3") == b"3"


@pytest.mark.parametrize("keep", [0, 3, -1])
def test_a_truncated_entry_is_rebuilt(folder, keep):
    cached(["key"], lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:keep])
    assert cached(["key"], lambda: b"second") == cached(["key"], lambda: b"third") == b"second"


def test_a_cache_that_cannot_be_written_is_only_slow(folder):
    folder.write_text("a file is in the way")
    assert (cached(["key"], lambda: b"1"), cached(["key"], lambda: b"2")) == (b"1", b"2")
