"""The method for a job whose VarQITE runs on circuits."""

from dataclasses import replace
from typing import cast

from qbm_engine.backends import executor_for
from qbm_engine.backends.spec import Aer, Ibm
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.method import Method, Task, method_for
from qbm_engine.methods.shots import share_agreeing, shots_to_keep
from qbm_engine.methods.varqite import spec as specs
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite
from qbm_engine.methods.varqite.measured.read_out import ReadOutVarqite
from qbm_engine.methods.varqite.settings import FEEDBACK_SETTINGS, VarqiteSettings


def varqite_method(spec: specs.Varqite, task: Task) -> Method:
    work, saved = task.work, task.saved.document if task.saved else {}
    backend = cast(Aer | Ibm, spec.backend)
    if backend.noisy and FEEDBACK_SETTINGS in task.model_arrays:  # the Hamiltonian was fitted to this circuit
        settings = VarqiteSettings.model_validate_json(task.model_arrays[FEEDBACK_SETTINGS].tobytes())
        backend = backend.running(backend.runs or "readout")
        spec = spec.model_copy(update=dict(settings) | {"backend": backend})
    executor = executor_for(backend, task.seed, task.remote, saved.get("usage"))
    if work.training and not spec.noisy:
        return ReadOutVarqite(spec, task, executor)
    assert task.hamiltonians
    if task.given:
        reference = method_for(Exact(), work.terms, work.visible)
        share = share_agreeing(reference.prepare(task.hamiltonians()[0]), task.given)
        work = replace(work, draws=shots_to_keep(work.draws, share))
    return MeasuredVarqite.planned(spec, executor, work, task.hamiltonians, saved.get("plan"))
