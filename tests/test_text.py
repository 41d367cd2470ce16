"""Users' text, whatever the file and the locale."""

import os
import subprocess
import sys

from gpuasc.text import decode


def test_an_empty_file_is_an_empty_text(caplog):
    assert decode(b"") == "" and not caplog.records


def test_a_source_can_be_a_cache_key_in_a_locale_that_lacks_its_characters(tmp_path):
    code = r"""
from gpuasc.toolchain.cache import cached
keys_and_builds = ("\u884c", b"row"), ("\u5217", b"column"), ("\u884c", b"again")
print(*(cached([key], lambda: built).decode() for key, built in keys_and_builds))
"""
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | ascii_locale | {"GPUASC_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"row column row\n"
