import numba

from qbm_engine import solve
from qbm_engine.methods.varqite import flows, precompile
from qbm_engine.simulators.statevector import tangents


def test_the_kernels_are_compiled_for_the_types_that_training_gives_them(monkeypatch):
    called = set()

    def record(module, name):
        kernel = getattr(module, name)

        def recording(*arguments):
            called.add((name, *map(numba.typeof, arguments)))
            return kernel(*arguments)

        monkeypatch.setattr(module, name, recording)

    record(flows, "_pull_back")
    record(tangents, "pull_back_state")
    precompile.main()
    precompiled = called.copy()
    called.clear()
    solve({"dataset": "bell", "optimizer": {"type": "adam", "max_iterations": 1}})
    assert called == precompiled
    assert len(called) == 2
