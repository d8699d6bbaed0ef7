"""What a job has made: its result, its files and its metrics."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from app.api.requests import StrictRoute
from app.api.responses import FILE, JSON, artifact, respond, unchanged, validators
from app.api.service import service_of
from app.encoding import encode
from app.errors import Conflict
from app.store import access, files, metrics
from app.store import tables as t
from app.store.advance import RESULT
from app.store.tables import UNFINISHED
from app.store.users import AnyRow
from app.store.views import Object, Page, verbatim

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], route_class=StrictRoute)

Partial = Annotated[bool, Query(description="Accept the best so far of a job that has not ended.")]
Iteration = Annotated[int, Query(ge=0, lt=2**53)]


@router.get("/result", response_model=Object)
def get_result(request: Request, job_id: str, partial: Partial = False) -> Response:
    """The result; for a failed or cancelled job, the best that it reached. `artifacts` names its files."""
    with service_of(request).database.snapshot() as connection:
        job = _with_result(request, connection, job_id, partial)
        headers = validators(f'"{job.version}"')
        if answer := unchanged(request, headers):
            return answer
        stored = memoryview(files.read(connection, job_id, RESULT) or b"")
        names = files.artifact_names(connection, [job_id])[job_id]
    added = encode(({"model_id": job.model_id} if job.model_id else {}) | {"artifacts": names})
    # The two objects are joined as text: parsing a million samples would take seconds.
    return Response(b",".join([stored[:-1], added[1:]]), headers=headers, media_type=JSON)


@router.get("/artifacts/{name}", response_class=Response, responses=FILE)
def get_job_artifact(request: Request, job_id: str, name: str, partial: Partial = False) -> Response:
    with service_of(request).database.read() as connection:
        _with_result(request, connection, job_id, partial)
        return artifact(request, connection, job_id, name)


@router.get("/metrics", response_model=Page[Object])
def get_metrics(
    request: Request,
    job_id: str,
    after: Annotated[Iteration, Query(description="Only the iterations past this one.")] = 0,
    points: Annotated[
        int | None,
        Query(ge=2, le=10_000, description="At most so many rows, evenly spaced from first to last."),
    ] = None,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
    cursor: Iteration = 0,
) -> Response:
    """One row an iteration. A row that has been served never changes, unless its job fails and is resumed."""
    with service_of(request).database.read() as connection:
        job = access.readable(connection, t.jobs, request.user, job_id)
        rows = metrics.read(connection, job, after, limit + 1, points, cursor)
    if more := len(rows) > limit:
        rows.popitem()
    data = verbatim(f"[{','.join(rows.values())}]")
    return respond(request, {"data": data, "next_cursor": str(max(rows)) if more else None})


def _with_result(request: Request, connection: Connection, job_id: str, partial: bool) -> AnyRow:
    job = access.readable(connection, t.jobs, request.user, job_id)
    if job.status in UNFINISHED and not (partial and job.summary):
        raise Conflict(
            "no_result", f"The job is {job.status}. Wait for it with GET /v1/jobs/{job.id}?wait=60."
        )
    if job.summary is None:
        reason = f" {orjson.loads(job.error)['message']}" if job.error else ""
        raise Conflict("no_result", f"The job ended as {job.status} before it had any result.{reason}")
    return job
