"""Sweeps: many jobs from one request, and one table of their results."""

from dataclasses import dataclass
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Query, Request, Response

from app.api.requests import (
    SHARING,
    Admitting,
    Body,
    BodyType,
    IdempotencyKey,
    Paging,
    StrictRoute,
    receipt_for,
)
from app.api.responses import attachment, created, deleted, respond, respond_uncached
from app.api.service import service_of
from app.encoding import as_text
from app.logs import logger
from app.store import access, lifecycle, sweeps
from app.store import tables as t
from app.store.tables import Status
from app.store.views import Page, SweepView
from app.sweeps.cost import SweepEstimate, total, warnings_of
from app.sweeps.grid import Sweep
from app.sweeps.table import Table, as_csv, tabulate
from qbm_engine.core.figures import Goal

router = APIRouter(prefix="/v1/sweeps", tags=["sweeps"], route_class=StrictRoute)
log = logger("api")

SWEEP = BodyType[Sweep](
    Sweep, example={"job": {"type": "gibbs", "hamiltonian": {"Z": 1}}, "grid": {"beta": [1, 2]}}
)


@dataclass
class SubmittedSweep(SweepView):
    warnings: list[str]
    """Why some of its jobs may not finish, though they are accepted."""


@router.post("", status_code=201, response_model=SubmittedSweep, openapi_extra=SWEEP.openapi)
def submit_sweep(
    request: Request, body: Body, admission: Admitting, idempotency_key: IdempotencyKey = None
) -> Response:
    """Queue a job for every point of a grid. If any of them is refused, none is queued."""
    service, sweep = service_of(request), SWEEP.parse(body)
    sweep_id, replayed = receipt_for(request, idempotency_key, vars(sweep)).once(
        service.database,
        lambda: admission.sweep(sweep),
        lambda connection, checked_jobs: sweeps.create(
            connection, request.user, sweep.title, as_text(sweep.axes), checked_jobs
        ),
    )
    service.broker.wake()
    log.info("sweep submitted", sweep_id=sweep_id, user=request.user.name, replayed=replayed)
    with service.database.read() as connection:
        view = sweeps.describe(connection, request.user, sweep_id)
        jobs = sweeps.members(connection, request.user, sweep_id, "estimate")
    warnings = warnings_of([lifecycle.CheckedEstimate.model_validate_json(job.estimate) for job in jobs])
    return created(request, SubmittedSweep(**vars(view), warnings=warnings), sweep_id, replayed)


@router.post("/estimates", response_model=SweepEstimate, openapi_extra=SWEEP.openapi)
def estimate_sweep(body: Body, admission: Admitting) -> Response:
    """Check a sweep and say what its jobs would cost together. Nothing is queued."""
    return respond_uncached(total([checked.estimate for checked in admission.sweep(SWEEP.parse(body))]))


@router.get("", response_model=Page[SweepView])
def list_sweeps(request: Request, paging: Paging) -> Response:
    """Yours and those shared with the lab, newest first."""
    with service_of(request).database.read() as connection:
        return respond(request, sweeps.page(connection, request.user, paging))


@router.get("/{sweep_id}", response_model=SweepView)
def get_sweep(request: Request, sweep_id: str) -> Response:
    return respond(request, _view(request, sweep_id))


@router.get("/{sweep_id}/table", response_model=Table, responses={200: {"content": {"text/csv": {}}}})
def get_sweep_table(
    request: Request,
    sweep_id: str,
    format: Annotated[Literal["json", "csv"] | None, Query(description="Or send `Accept: text/csv`.")] = None,
    by: Annotated[
        str | None, Query(max_length=200, description="The figure that picks the best row.")
    ] = None,
    goal: Goal | None = None,
    each_seed: Annotated[bool, Query(description="A row for each job, instead of means over seeds.")] = False,
) -> Response:
    """Settings against results, with mean and spread over seeds. It fills in as jobs succeed."""
    with service_of(request).database.read() as connection:
        sweep = access.readable(connection, t.sweeps, request.user, sweep_id)
        jobs = sweeps.members(connection, request.user, sweep_id, "sweep_position", "summary")
    table = tabulate(orjson.loads(sweep.grid), jobs, each_seed, by, goal)
    if format == "csv" or (format is None and request.headers.get("accept", "").startswith("text/csv")):
        return Response(as_csv(table), headers=attachment(f"{sweep.id}.csv"), media_type="text/csv")
    return respond(request, table)


@router.patch("/{sweep_id}", response_model=SweepView, openapi_extra=SHARING.openapi)
def share_sweep(request: Request, sweep_id: str, body: Body) -> Response:
    """Share a sweep and its jobs, or make them private again."""
    sharing = SHARING.parse(body)
    with service_of(request).database.write() as connection:
        sweeps.share(connection, request.user, sweep_id, sharing.shared)
    return respond_uncached(_view(request, sweep_id))


@router.post("/{sweep_id}/cancel", response_model=SweepView)
def cancel_sweep(request: Request, sweep_id: str) -> Response:
    """Cancel all of its jobs that have not ended."""
    with service_of(request).database.write() as connection:
        access.owned(connection, t.sweeps, request.user, sweep_id)
        lifecycle.cancel(connection, t.jobs.c.sweep_id == sweep_id)
    service_of(request).broker.wake()  # for work that is open at IBM
    return respond_uncached(_view(request, sweep_id))


@router.post("/{sweep_id}/resume", response_model=SweepView)
def resume_sweep(request: Request, sweep_id: str, admission: Admitting) -> Response:
    """Resume all of its jobs that were cancelled or have failed."""
    service = service_of(request)
    with service.database.read() as connection:
        access.owned(connection, t.sweeps, request.user, sweep_id)
        jobs = sweeps.members(connection, request.user, sweep_id)
    resumed = [admission.resumed(job.id) for job in jobs if job.status in (Status.CANCELLED, Status.FAILED)]
    for start in range(0, len(resumed), 100):  # in batches, so that others can write in between
        with service.database.write() as connection:
            lifecycle.resume(connection, request.user, resumed[start : start + 100])
        service.broker.wake()
    return respond_uncached(_view(request, sweep_id))


@router.delete("/{sweep_id}", status_code=204)
def delete_sweep(request: Request, sweep_id: str) -> Response:
    """Delete a sweep with its jobs, none of which may be running. Their models stay."""
    with service_of(request).database.write() as connection:
        sweeps.remove(connection, request.user, sweep_id)
    return deleted(request)


def _view(request: Request, sweep_id: str) -> SweepView:
    with service_of(request).database.read() as connection:
        return sweeps.describe(connection, request.user, sweep_id)
