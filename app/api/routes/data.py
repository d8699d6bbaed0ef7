"""The distribution that a job was asked to learn, to set beside the one that it learned."""

from dataclasses import dataclass

import anyio
import orjson
from fastapi import APIRouter, Request, Response

from app.api.requests import StrictRoute
from app.api.responses import respond
from app.api.service import service_of
from app.errors import Conflict
from app.store import access, assets, files, jobs
from app.store import tables as t
from app.store.advance import ARRAYS
from app.store.views import View
from app.uploads.protocol import MOST_CELLS, CountPatterns
from qbm_engine.core.errors import SpecError

router = APIRouter(tags=["results"], route_class=StrictRoute)

_counting = anyio.CapacityLimiter(1)  # which leaves a reader for uploads, and the threads for everyone


@dataclass
class DataHistogram(View):
    probabilities: dict[str, float]
    """By bit string, for the 4,096 most frequent."""
    complete: float
    """The share of the rows that have no missing bit. Only those are counted."""


@router.get("/v1/jobs/{job_id}/data", response_model=DataHistogram)
async def get_data(request: Request, job_id: str) -> Response:
    """The training rows as a distribution over bit strings; of a quantum state, its diagonal.

    A stored table must still exist, and be yours or shared.
    """
    return await anyio.to_thread.run_sync(_count, request, job_id, limiter=_counting)


def _count(request: Request, job_id: str) -> Response:
    service = service_of(request)
    with service.database.snapshot() as connection:
        access.readable(connection, t.jobs, request.user, job_id)
        documents = {
            table_id: orjson.loads(access.readable(connection, t.datasets, request.user, table_id).document)
            for table_id in assets.datasets_of(connection, job_id)
        }
        if sum(table["rows"] * len(table["columns"]) for table in documents.values()) > MOST_CELLS:
            raise Conflict("no_distribution", f"The data has more than {MOST_CELLS:,} cells.")
        tables = {
            table_id: (document, files.read(connection, table_id, ARRAYS) or b"")
            for table_id, document in documents.items()
        }
        order = CountPatterns(jobs.spec_of(connection, job_id) or "", tables)
    try:
        return respond(request, service.readers.read(order))
    except SpecError as error:
        raise Conflict("no_distribution", error.faults[0].message) from None
