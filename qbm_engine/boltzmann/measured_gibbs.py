"""The job `gibbs` on circuits: one preparation, with settings that are chosen before it."""

from dataclasses import replace

from qbm_engine.boltzmann.measured_report import with_usage
from qbm_engine.core.protocol import Bundle, Json, Remote, Result
from qbm_engine.jobs.gibbs.job import Attempt, GibbsRun
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.methods.registry import Varqite
from qbm_engine.methods.state import Preparation
from qbm_engine.methods.varqite.measured.method import MeasuredVarqite, executor_of


class MeasuredGibbsRun(GibbsRun):
    """A resumed job makes the same plan and asks for the same circuits, which the journal answers."""

    def __init__(self, spec: Gibbs, method: Varqite, saved: Bundle | None, remote: Remote | None) -> None:
        super().__init__(spec, saved)
        self.method, self.executor = method, executor_of(method, spec.seed, remote)

    def _preparation(self, settings: Json | None) -> Preparation:
        hamiltonians = self.spec.beta * self.coefficients[None]
        return MeasuredVarqite.planned(self.method, self.executor, self.spec.workload(), lambda: hamiltonians)

    def _result(self, attempt: Attempt, final: bool) -> Result:
        result = super()._result(attempt, final)
        return replace(result, document=with_usage(result.document, self.executor))
