"""The job `gibbs` on circuits: one preparation, with settings that are chosen before it."""

from dataclasses import replace

from qbm_engine.boltzmann.gibbs import Attempt, GibbsRun
from qbm_engine.boltzmann.measured_report import with_usage
from qbm_engine.exchange import Bundle, Json, Remote, Result
from qbm_engine.preparation.state import Preparation
from qbm_engine.preparation.varqite.measured.method import MeasuredVarqite, executor_of
from qbm_engine.specs.gibbs import Gibbs
from qbm_engine.specs.preparations import Varqite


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
