"""A job as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.concurrency import run_in_threadpool

from app.api.requests import StrictRoute
from app.api.service import service_of
from app.encoding import as_text
from app.errors import Refusal
from app.store import metrics
from app.store.jobs import JobSnapshot
from app.store.tables import UNFINISHED, Status
from app.store.users import AnyRow

router = APIRouter(tags=["results"], route_class=StrictRoute)

ROWS_AT_ONCE = 2000
QUEUE_SECONDS = 1
"""How often a queued job is read again. Its place in the queue can change while its row does not."""
KEEP_ALIVE_SECONDS = 10


@router.get(
    "/v1/jobs/{job_id}/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def get_events(
    request: Request,
    job_id: str,
    after: Annotated[int, Query(ge=0, lt=2**53, description="Only the iterations past this one.")] = 0,
    last_event_id: Annotated[
        int, Header(ge=0, lt=2**53, description="Like `after`. A client that reconnects sends it.")
    ] = 0,
) -> Response:
    """`metrics` for each iteration, `status` whenever the job changes, and `end` once it has ended.

    The data of the last two is the job without its spec. An event's id is the last iteration that was sent.
    """
    snapshot = await service_of(request).job_watcher.read(request.user, job_id)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return EventSourceResponse(_events(request, snapshot, max(after, last_event_id)), headers=headers)


async def _events(request: Request, snapshot: JobSnapshot, after: int) -> AsyncIterator[bytes]:
    service, last_state = service_of(request), None

    def rows_past(job: AnyRow, iteration: int) -> dict[int, str]:
        with service.database.read() as connection:
            return metrics.read(connection, job, iteration, ROWS_AT_ONCE)

    # On an outage, a deletion or a revoked key the stream just stops; reconnecting tells the client why.
    with suppress(Refusal):
        while not service.job_watcher.closed:
            job = snapshot.row
            while after < job.iterations and (rows := await run_in_threadpool(rows_past, job, after)):
                yield b"".join(
                    format_sse_event(event="metrics", id=str(i), data_str=row) for i, row in rows.items()
                )
                after = max(rows)
            state = as_text({name: value for name, value in vars(snapshot.view).items() if name != "spec"})
            if state == last_state:
                yield format_sse_event(comment="waiting")
            else:
                yield format_sse_event(event="status", id=str(after), data_str=(last_state := state))
            if job.status not in UNFINISHED:
                yield format_sse_event(event="end", id=str(after), data_str=state)
                return
            await service.job_watcher.change(
                snapshot, QUEUE_SECONDS if job.status == Status.QUEUED else KEEP_ALIVE_SECONDS
            )
            caller = await service.callers.identify(request.headers["authorization"])
            snapshot = await service.job_watcher.read(caller, job.id)
