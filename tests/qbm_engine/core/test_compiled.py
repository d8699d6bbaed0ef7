import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qbm_engine.core import compiled
from qbm_engine.methods import tabulated

KERNEL = "from compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
ANSWER_AND_HITS = "outer(), len(outer.stats.cache_hits)"


@pytest.fixture
def printed(tmp_path):
    """What a new process prints of a kernel `outer`, which calls one that returns `value`."""
    shutil.copy(compiled.__file__, tmp_path)
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))

    def run(expression, value=1, **variables):
        (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", value))
        command = [sys.executable, "-Bc", f"from outer import outer; print({expression})"]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True).strip()

    return run


def test_a_kernel_is_cached_until_one_that_it_calls_is_changed(printed):
    assert [printed(ANSWER_AND_HITS, value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


def test_a_read_only_installation_caches_in_a_temporary_folder_that_only_its_user_can_write(
    printed, tmp_path
):
    (blocked := tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    folders["TMPDIR"] = str(tmp_path)
    assert [printed(ANSWER_AND_HITS, **folders) for _ in range(2)] == ["1 0", "1 1"]
    [cache] = tmp_path.glob("qbm-kernels-*")
    cache.chmod(0o777)
    assert printed(ANSWER_AND_HITS, **folders) == "1 0"


def test_kernels_are_plain_functions_when_the_compiler_is_turned_off(printed):
    assert printed("outer(), type(outer).__name__", NUMBA_DISABLE_JIT="1") == "1 function"


def test_the_cache_is_stamped_with_every_file_of_the_engine_that_has_kernels(monkeypatch):
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    compiled._sources.__wrapped__()
    assert Path(tabulated.__file__) in read
