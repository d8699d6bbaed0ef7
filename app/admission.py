"""Checking a job against its inputs and its owner's limits, before it is queued."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import orjson

from app.encoding import as_text
from app.errors import invalid_parameter
from app.store import access, assets, jobs, tables
from app.store.database import Database
from app.store.lifecycle import CheckedEstimate, CheckedJob
from app.store.users import AnyRow, Caller
from app.store.views import JobLimits
from app.sweeps.grid import Sweep
from app.units import bytes_text, seconds_text
from qbm_engine.backends.qpu_caps import qpu_cap, with_qpu_cap
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Job
from qbm_engine.core.protocol import Json
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.train.spec import Train

MAX_SWEEP_BYTES = 64 * 2**20
SERVICE_SECONDS = 0.025
"""The time to hand a job to an engine, and to store its result."""
INPUT_COPIES = 3
"""Each input is in memory three times: packed in the worker, and packed and unpacked in the engine."""


@dataclass
class Admission:
    """Checks the jobs of one request, which may ask for lower limits than its user's, never for higher."""

    database: Database
    caller: Caller
    max_seconds: float | None = None
    max_memory_bytes: int | None = None
    _documents: dict[str, Json] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)

    def written(self, document: Any) -> CheckedJob:
        """Check a spec as its user wrote it."""
        job = parse_job(document)
        return self.job(job, _own_optimizer_fields(job, document))

    def job(self, job: Job, own_fields: Collection[str] | None = None) -> CheckedJob:
        """`own_fields` are the optimizer's fields that the user set, if `auto` is to fill in the others."""
        references = list(job.references())
        if unseen := [reference for reference in references if reference.id not in self._documents]:
            with self.database.read() as connection:
                self._documents |= assets.documents(connection, self.caller, unseen)
                self._sizes |= {each.id: assets.array_bytes(connection, each.id) for each in unseen}
        named = {reference.id: self._documents[reference.id] for reference in references}
        estimate = CheckedEstimate(**dict(job.estimate(named)))
        estimate.memory_bytes += INPUT_COPIES * sum(self._sizes[input_id] for input_id in named)
        estimate.add_seconds(SERVICE_SECONDS)
        limits = self._limits()
        if estimate.memory_bytes > limits.max_memory_bytes:
            message = (
                f"The job needs about {bytes_text(estimate.memory_bytes)} of memory, and its limit is "
                f"{bytes_text(limits.max_memory_bytes)}. Make it smaller, or have the limit raised."
            )
            raise SpecError(Fault("", message), code="too_large")
        if estimate.seconds > limits.max_seconds:  # only a warning, since training often converges early
            estimate.warnings.append(
                f"The job is estimated at {seconds_text(estimate.seconds)}, and its time limit is "
                f"{seconds_text(limits.max_seconds)}. Unless it ends sooner, it stops there with its best "
                "result so far, if it has one. Make it smaller, or have the limit raised."
            )
        if (cap := qpu_cap(job)) and estimate.qpu_seconds > cap:
            estimate.warnings.append(
                f"The job is estimated at {estimate.qpu_seconds:,.1f} QPU seconds, and max_qpu_seconds is "
                f"{cap:g}. It stops before it would pass that."
            )
        spec = job.completed(named).model_dump(mode="json")
        if own_fields is not None:
            estimate.follows_method = [name for name in spec["optimizer"] if name not in own_fields]
        return CheckedJob(as_text(spec), spec["type"], job.name, job.tags, references, estimate, limits, cap)

    def resumed(
        self, job_id: str, iterations: int | None = None, cap: float | None = None
    ) -> tuple[AnyRow, CheckedJob]:
        """A stored job's row, and the job checked again with more iterations or a new QPU cap."""
        with self.database.snapshot() as connection:
            row = access.owned(connection, tables.jobs, self.caller, job_id)
            job = parse_job(orjson.loads(jobs.spec_of(connection, job_id) or ""))
        if cap:
            if not qpu_cap(job):
                raise SpecError(Fault("/max_qpu_seconds", "This job runs on no hardware. Leave this out."))
            job = with_qpu_cap(job, cap)
        checked = self.job(job.extended(iterations) if iterations else job)
        followed = orjson.loads(row.estimate).get("follows_method", [])
        checked.estimate.follows_method = [
            name for name in followed if not (iterations and name == "max_iterations")
        ]
        return row, checked

    def sweep(self, sweep: Sweep) -> list[CheckedJob]:
        """Check every job of a sweep. If one is refused, the whole sweep is."""
        checked_jobs: list[CheckedJob] = []
        size, on_hardware = 0, {}
        for point, spec in sweep.specs():
            try:
                checked_jobs.append(self.job(job := parse_job(spec), _own_optimizer_fields(job, spec)))
                if qpu_cap(job):
                    on_hardware[len(checked_jobs) - 1] = job
            except SpecError as error:
                raise sweep.locate_faults(error, point) from None
            if (size := size + len(checked_jobs[-1].spec)) > MAX_SWEEP_BYTES:
                message = (
                    f"The specs fill more than {MAX_SWEEP_BYTES >> 20} MiB. Upload their data as a dataset."
                )
                raise SpecError(Fault("/job", message), code="too_large")
        if on_hardware:
            self._share_cap(sweep.max_qpu_seconds, on_hardware, checked_jobs)
        return checked_jobs

    def _share_cap(
        self, total: float | None, on_hardware: dict[int, Job], checked_jobs: list[CheckedJob]
    ) -> None:
        """Divide the sweep's QPU cap among its hardware jobs, in proportion to their estimates."""
        needs = {position: max(checked_jobs[position].estimate.qpu_seconds, 1e-3) for position in on_hardware}
        expected = sum(needs.values())
        figure = f"Its {len(on_hardware):,} jobs on hardware are expected to take {expected:,.1f} QPU seconds"
        if total is None:
            raise SpecError(Fault("/max_qpu_seconds", f"Expected a cap for the whole sweep. {figure}."))
        if sum(qpu_cap(job) or 0 for job in on_hardware.values()) <= total:
            return
        for position, job in on_hardware.items():
            share = math.floor(1e6 * total * needs[position] / expected) / 1e6
            try:
                capped = self.job(with_qpu_cap(job, max(min(share, qpu_cap(job) or 0), 1e-6)))
            except SpecError:
                message = (
                    f'{figure}, and the cap is {total:g}. Use fewer jobs or shots, or "runs": "readout".'
                )
                raise SpecError(Fault("/max_qpu_seconds", message), code="too_large") from None
            capped.estimate.follows_method = checked_jobs[position].estimate.follows_method
            checked_jobs[position] = capped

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


def _own_optimizer_fields(job: Job, written: Json) -> set[str] | None:
    """The optimizer's fields that the user wrote, or None unless the others follow from what `auto` picks."""
    if not (isinstance(job, Train) and job.method_is_open):
        return None
    optimizer = written.get("optimizer", {})
    return set(optimizer) if isinstance(optimizer, dict) else {"type"}
