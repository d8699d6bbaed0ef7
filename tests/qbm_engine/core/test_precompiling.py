import os
import subprocess
import sys

import pytest

from qbm_engine.core.compiled import ROOT

KERNELS = """
from qbm_engine.core.compiled import kernel
from qbm_engine.core.precompiling import compiled_beside

@kernel
@compiled_beside("later")
def first():
    return 1

@kernel
def second():
    return 2
"""
JOB = """
from qbm_engine.core.threads import lend_cores, take_over_threads
from kernels import first, second

with take_over_threads(), lend_cores(lambda: {cores}):
    print(first() + second(), len(second.stats.cache_hits))
"""


@pytest.mark.parametrize(
    ("cores", "later", "printed"),
    [(2, "second()", "3 1"), (1, "second()", "3 0"), (2, "raise SystemExit('failed')", "3 0")],
)
def test_a_free_core_compiles_the_next_kernel_and_its_failure_does_no_harm(tmp_path, cores, later, printed):
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "later.py").write_text(f"from kernels import second\n{later}")
    (script := tmp_path / "job.py").write_text(JOB.format(cores=cores))
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, script], env=environment, stderr=subprocess.STDOUT)
    assert output.decode().strip() == printed
