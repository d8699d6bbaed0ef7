"""From a request to jobs that may be queued: each is checked against its inputs and its owner's limits."""

import math
from dataclasses import dataclass, field

import orjson

from app.encoding import as_text
from app.errors import invalid_parameter
from app.store import access, assets, jobs, tables
from app.store.database import Database
from app.store.lifecycle import CheckedEstimate, Draft
from app.store.users import AnyRow, Caller
from app.store.views import JobLimits
from app.sweeps.grid import Sweep
from app.units import bytes_text, seconds_text
from qbm_engine.backends.spec import qpu_cap, with_qpu_cap
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Job
from qbm_engine.core.protocol import Json
from qbm_engine.jobs.registry import parse_job

MAX_SWEEP_BYTES = 64 * 2**20
INPUT_COPIES = 3
"""The worker holds each input as it is stored, and the engine holds it both so and as arrays."""


@dataclass
class Drafter:
    """A job may ask for tighter limits than its owner's, never for wider ones."""

    database: Database
    caller: Caller
    max_seconds: float | None = None
    max_memory_bytes: int | None = None
    _documents: dict[str, Json] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)

    def job(self, job: Job) -> Draft:
        references = list(job.references())
        if unseen := [reference for reference in references if reference.id not in self._documents]:
            with self.database.read() as connection:
                self._documents |= assets.documents(connection, self.caller, unseen)
                self._sizes |= {each.id: assets.array_bytes(connection, each.id) for each in unseen}
        named = {reference.id: self._documents[reference.id] for reference in references}
        estimate = CheckedEstimate(**dict(job.estimate(named)))
        estimate.memory_bytes += INPUT_COPIES * sum(self._sizes[input_id] for input_id in named)
        limits = self._limits()
        if estimate.memory_bytes > limits.max_memory_bytes:
            message = (
                f"The job needs about {bytes_text(estimate.memory_bytes)} of memory, and its limit is "
                f"{bytes_text(limits.max_memory_bytes)}. Make it smaller, or have the limit raised."
            )
            raise SpecError(Fault("", message), code="too_large")
        if estimate.seconds > limits.max_seconds:  # no refusal: training often converges before its last step
            estimate.warnings.append(
                f"The job is estimated at {seconds_text(estimate.seconds)}, and its time limit is "
                f"{seconds_text(limits.max_seconds)}. Unless it ends sooner, it stops there with its best "
                "result so far, if it has one. Make it smaller, or have the limit raised."
            )
        spec = job.model_dump(mode="json")
        return Draft(as_text(spec), spec["type"], job.name, job.tags, references, estimate, limits)

    def resumed(
        self, job_id: str, iterations: int | None = None, cap: float | None = None
    ) -> tuple[AnyRow, Draft]:
        """A stored job, and what it will be once it is resumed."""
        with self.database.snapshot() as connection:
            row = access.owned(connection, tables.jobs, self.caller, job_id)
            job = parse_job(orjson.loads(jobs.spec_of(connection, job_id) or ""))
        if cap:
            if not qpu_cap(job):
                raise SpecError(Fault("/max_qpu_seconds", "This job runs on no hardware. Leave this out."))
            job = with_qpu_cap(job, cap)
        return row, self.job(job.extended(iterations) if iterations else job)

    def sweep(self, sweep: Sweep) -> list[Draft]:
        """Every job of a sweep, or a refusal of the whole."""
        drafts: list[Draft] = []
        size, paid = 0, {}
        for point, spec in sweep.specs():
            try:
                drafts.append(self.job(job := parse_job(spec)))
                if qpu_cap(job):
                    paid[len(drafts) - 1] = job
            except SpecError as error:
                raise sweep.blame(error, point) from None
            if (size := size + len(drafts[-1].spec)) > MAX_SWEEP_BYTES:
                message = (
                    f"The specs fill more than {MAX_SWEEP_BYTES >> 20} MiB. Upload their data as a dataset."
                )
                raise SpecError(Fault("/job", message), code="too_large")
        if paid:
            self._share_cap(sweep.max_qpu_seconds, paid, drafts)
        return drafts

    def _share_cap(self, total: float | None, paid: dict[int, Job], drafts: list[Draft]) -> None:
        """Lower the caps of the jobs at those positions to shares of the total, by their estimates."""
        needs = {position: max(drafts[position].estimate.qpu_seconds, 1e-3) for position in paid}
        expected = sum(needs.values())
        figure = f"Its {len(paid):,} jobs on hardware are expected to take {expected:,.1f} QPU seconds"
        if total is None:
            raise SpecError(Fault("/max_qpu_seconds", f"Expected a cap for the whole sweep. {figure}."))
        if sum(qpu_cap(job) or 0 for job in paid.values()) <= total:
            return
        for position, job in paid.items():
            share = math.floor(1e6 * total * needs[position] / expected) / 1e6
            try:
                drafts[position] = self.job(with_qpu_cap(job, max(min(share, qpu_cap(job) or 0), 1e-6)))
            except SpecError:
                message = (
                    f'{figure}, and the cap is {total:g}. Use fewer jobs or shots, or "runs": "readout".'
                )
                raise SpecError(Fault("/max_qpu_seconds", message), code="too_large") from None

    def _limits(self) -> JobLimits:
        own = self.caller.limits
        for name, asked, most in (
            ("max_seconds", self.max_seconds, own.job_seconds),
            ("max_memory_bytes", self.max_memory_bytes, own.job_memory_bytes),
        ):
            if asked and asked > most:
                message = f"Expected at most your limit of {most:,.0f}, got {asked:,.0f}. Ask the admin."
                raise invalid_parameter(name, message)
        return JobLimits(self.max_seconds or own.job_seconds, self.max_memory_bytes or own.job_memory_bytes)
