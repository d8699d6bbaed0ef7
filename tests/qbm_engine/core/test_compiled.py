import gc
import os
import shutil
import subprocess
import sys

import pytest
from numba.core.runtime import _nrt_python, rtsys

from qbm_engine.core import compiled, compiler
from qbm_engine.jobs.running import warm_up

KERNEL = "from qbm_engine.core.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
ANSWER_AND_HITS = "outer(), len(outer.stats.cache_hits)"


@pytest.fixture
def printed(tmp_path):
    """What a new process prints of a kernel `outer`, which calls one that returns `value`."""
    (core := tmp_path / "qbm_engine" / "core").mkdir(parents=True)
    (core.parent / "__init__.py").touch()
    for module in compiled, compiler:
        shutil.copy(module.__file__, core)
    (core / "middle.py").write_text("from qbm_engine.core.inner import (\n    inner,\n)\n")
    calling = KERNEL.format("from qbm_engine.core import middle", "outer", "middle.inner()")
    (tmp_path / "outer.py").write_text(calling)

    def run(expression, value=1, **variables):
        (core / "inner.py").write_text(KERNEL.format("", "inner", value))
        command = [sys.executable, "-Bc", f"from outer import outer; print({expression})"]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True).strip()

    return run


def test_a_kernel_is_cached_until_one_that_it_calls_is_changed(printed):
    assert [printed(ANSWER_AND_HITS, value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


def test_a_kernel_stays_cached_when_one_that_it_does_not_import_is_changed(printed, tmp_path):
    printed(ANSWER_AND_HITS)
    (tmp_path / "qbm_engine" / "core" / "other.py").write_text(KERNEL.format("", "other", 3))
    assert printed(ANSWER_AND_HITS) == "1 1"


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


NESTED = """
import gc, numba, numpy as np
from contextlib import contextmanager
from qbm_engine.core.compiled import kernel
from qbm_engine.core.compiler import watch_compiling

@kernel
def inner(count):
    return np.ones(count).sum()

@kernel
def outer(count):
    return inner(count) + inner(2)

@contextmanager
def watcher():
    print("compiling")
    yield

with watch_compiling(watcher):
    print(outer(3), inner.signatures, inner(4), outer(5))
try:
    outer(-1)
except ValueError as error:
    print(error)
print(numba.njit(lambda count: np.ones(count).sum() + inner(count))(6), gc.isenabled())
"""


def test_a_nested_kernel_has_no_code_of_its_own_until_python_calls_it_and_others_can_still_use_numba(
    tmp_path,
):
    (script := tmp_path / "nested.py").write_text(NESTED)
    environment = os.environ | {"PYTHONPATH": str(compiled.ROOT), "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, script], env=environment, text=True).splitlines() == [
        "compiling",
        "compiling",
        "5.0 [] 4.0 7.0",
        "negative dimensions not allowed",
        "12.0 True",
    ]


def test_inner_kernels_lose_no_memory():
    """They count no references, so an array that one of them got from another kernel would never be freed."""
    _nrt_python.memsys_enable_stats()
    try:
        warm_up()
        gc.collect()
        before = rtsys.get_allocation_stats()
        warm_up()
        gc.collect()
        after = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free > 1000
