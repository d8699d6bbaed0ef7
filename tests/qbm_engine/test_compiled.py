import shutil
import subprocess
import sys

from qbm_engine import compiled

KERNEL = "from compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_kernel_is_cached_until_one_that_it_calls_is_changed(tmp_path):
    shutil.copy(compiled.__file__, tmp_path)
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))

    def answer_and_hits(value):
        (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", value))
        script = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, text=True).split()

    assert [answer_and_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
