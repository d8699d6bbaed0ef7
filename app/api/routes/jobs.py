"""Submitting, listing, sharing, cancelling, resuming and deleting jobs."""

from typing import Annotated

import orjson
from anyio import from_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.requests import (
    SHARING,
    Admitting,
    Body,
    BodyType,
    IdempotencyKey,
    Paging,
    StrictRoute,
    Wait,
    receipt_for,
)
from app.api.responses import created, deleted, respond, respond_uncached, respond_with_job
from app.api.service import service_of
from app.encoding import decode
from app.errors import Conflict
from app.logs import logger
from app.store import access, jobs, lifecycle
from app.store import tables as t
from app.store.tables import UNFINISHED, Status
from app.store.users import AnyRow
from app.store.views import JobView, Page
from qbm_engine.core.spec import Spec
from qbm_engine.jobs.registry import JobSpec

router = APIRouter(tags=["jobs"], route_class=StrictRoute)
log = logger("api")

Word = Annotated[str | None, Query(max_length=200)]

FINAL_STOPS = {
    "converged": "Training converged, so more iterations would change nothing. "
    "Clone the job with a lower tolerance or a larger model.",
    "stalled": "Training found no step that lowers the loss, so more iterations would change nothing. "
    "Clone the job with another seed or optimizer.",
    "early_stopping": "Training stopped when the validation loss no longer fell, so more iterations would "
    "change nothing. Clone the job with a higher patience.",
}
"""The stop reasons after which more iterations change nothing, and the message that refuses a resume."""


class ResumeOptions(Spec):
    iterations: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """How many iterations to allow on top of the job's `max_iterations`."""
    max_qpu_seconds: Annotated[float, Field(gt=0, le=1e7)] | None = None
    """A new cap for a job on hardware. What it has used so far counts against it."""


SPEC = BodyType[object](JobSpec, example={"type": "gibbs", "hamiltonian": {"ZZ": 1, "XI": 0.3}, "beta": 1})
RESUME_OPTIONS = BodyType[ResumeOptions](ResumeOptions, optional=True)


@router.get("/v1/jobs/{job_id}", response_model=JobView)
async def get_job(request: Request, job_id: str, wait: Wait = 0) -> Response:
    return respond_with_job(request, await service_of(request).job_watcher.wait(request.user, job_id, wait))


@router.post("/v1/jobs", status_code=201, response_model=JobView, openapi_extra=SPEC.openapi)
async def submit_job(
    request: Request, body: Body, admission: Admitting, idempotency_key: IdempotencyKey = None, wait: Wait = 0
) -> Response:
    """Check a spec and queue it. Once this answers 201, the job is on disk."""
    service = service_of(request)

    def submit() -> tuple[str, bool]:
        document = decode(body)
        return receipt_for(request, idempotency_key, document).once(
            service.database,
            lambda: admission.written(document),
            lambda connection, checked: lifecycle.submit(connection, request.user, [checked])[0],
        )

    job_id, replayed = await run_in_threadpool(submit)
    service.broker.wake()
    log.info("job submitted", job_id=job_id, user=request.user.name, replayed=replayed)
    return created(
        request, (await service.job_watcher.wait(request.user, job_id, wait)).view, job_id, replayed
    )


@router.post("/v1/estimates", response_model=lifecycle.CheckedEstimate, openapi_extra=SPEC.openapi)
def estimate_job(body: Body, admission: Admitting) -> Response:
    """Check a spec and say what it would cost. Nothing is queued."""
    return respond_uncached(admission.written(decode(body)).estimate.model_dump(mode="json"))


@router.get("/v1/jobs", response_model=Page[JobView])
def list_jobs(
    request: Request,
    paging: Paging,
    status: Annotated[list[Status], Query(default_factory=list, description="Any of these.")],
    tag: Annotated[
        list[str], Query(default_factory=list, max_length=10, description="All of these, in any case.")
    ],
    type: Word = None,
    name: Annotated[Word, Query(description="A part of the name, in any letter case.")] = None,
    sweep_id: Word = None,
    search: Annotated[
        Word, Query(description="Words that must each be in the name, a tag or the id, in any letter case.")
    ] = None,
) -> Response:
    """Your jobs and those shared with the lab, newest first."""
    service = service_of(request)
    wanted = jobs.Filter(status, type, tag, name, sweep_id, search)
    with service.database.read() as connection:
        return respond(request, jobs.page(connection, request.user, paging, wanted, service.forecaster))


@router.patch("/v1/jobs/{job_id}", response_model=JobView, openapi_extra=SHARING.openapi)
def share_job(request: Request, job_id: str, body: Body) -> Response:
    sharing = SHARING.parse(body)
    with service_of(request).database.write() as connection:
        access.share(connection, t.jobs, request.user, job_id, sharing.shared, version=t.jobs.c.version + 1)
    return _current_view(request, job_id)


@router.post("/v1/jobs/{job_id}/cancel", response_model=JobView)
def cancel_job(request: Request, job_id: str) -> Response:
    """Stop a job within two seconds. Its best result so far is kept, and it can be resumed."""
    with service_of(request).database.write() as connection:
        job = access.owned(connection, t.jobs, request.user, job_id)
        if job.status not in UNFINISHED:
            raise Conflict("job_ended", f"The job has ended already: it is {job.status}.")
        lifecycle.cancel(connection, t.jobs.c.id == job_id)
    service_of(request).broker.wake()  # for work that is open at IBM
    return _current_view(request, job_id)


@router.post("/v1/jobs/{job_id}/resume", response_model=JobView, openapi_extra=RESUME_OPTIONS.openapi)
def resume_job(
    request: Request, job_id: str, body: Body, admission: Admitting, idempotency_key: IdempotencyKey = None
) -> Response:
    """Continue a cancelled, failed or finished job from its checkpoint, under the same id.

    A job that could only repeat its result is refused.
    """
    service, asked = service_of(request), RESUME_OPTIONS.parse(body)

    def prepare() -> tuple[AnyRow, lifecycle.CheckedJob]:
        job, checked = admission.resumed(job_id, asked.iterations, asked.max_qpu_seconds)
        _check_resumable(job, asked)
        return job, checked

    receipt_for(request, idempotency_key, vars(asked)).once(
        service.database,
        prepare,
        lambda connection, resumed: lifecycle.resume(connection, request.user, [resumed]),
    )
    service.broker.wake()
    return _current_view(request, job_id)


def _check_resumable(job: AnyRow, asked: ResumeOptions) -> None:
    """Resuming a job whose model was deleted is allowed, since that stores the model again."""
    stop_reason = orjson.loads(job.summary or "{}").get("stop_reason")
    if asked.iterations and stop_reason in FINAL_STOPS and job.status not in UNFINISHED:
        raise Conflict("nothing_to_resume", FINAL_STOPS[stop_reason])
    if not asked.iterations and job.status == Status.SUCCEEDED and job.model_id:
        advice = FINAL_STOPS.get(stop_reason, "Give it more iterations to train it further.")
        raise Conflict("nothing_to_resume", f"The job has succeeded already. {advice}")


@router.delete("/v1/jobs/{job_id}", status_code=204)
def delete_job(request: Request, job_id: str) -> Response:
    """Delete a job that is not running, with its result. Its model stays."""
    with service_of(request).database.write() as connection:
        access.owned(connection, t.jobs, request.user, job_id)
        lifecycle.remove(connection, request.user.id, t.jobs.c.id == job_id)
    return deleted(request)


def _current_view(request: Request, job_id: str) -> Response:
    return respond_uncached(from_thread.run(service_of(request).job_watcher.read, request.user, job_id).view)
