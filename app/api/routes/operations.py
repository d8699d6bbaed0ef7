"""Health checks, the list of workers, and Prometheus metrics."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.requests import ListPaging, StrictRoute
from app.api.responses import respond, respond_uncached
from app.api.service import service_of
from app.errors import Unavailable
from app.store import workers
from app.store.views import Page, View, WorkerView

router = APIRouter(tags=["operations"], route_class=StrictRoute)


@dataclass
class Health(View):
    status: str = "ok"


@router.get("/healthz", response_model=Health)
def get_health(request: Request) -> Response:
    """The answer is 200 while jobs can be accepted, which needs only the database."""
    with service_of(request).database.read() as connection:
        workers.alive(connection)
    return respond_uncached(Health())


@router.get("/readyz", response_model=Health)
def get_readiness(request: Request) -> Response:
    """The answer is 200 while a job would start at once: the broker answers, and a worker is ready."""
    service = service_of(request)
    with service.database.read() as connection:
        warm = any(worker.ready for worker in workers.alive(connection))
    if not warm:
        raise Unavailable(
            "no_worker", "No worker is ready. Jobs are accepted, and wait for one.", retry_after=1
        )
    if not service.broker.reachable():
        raise Unavailable("no_broker", "The broker does not answer. Jobs run, but start late.", retry_after=1)
    return respond_uncached(Health())


@router.get("/v1/workers", response_model=Page[WorkerView])
def list_workers(request: Request, paging: ListPaging) -> Response:
    with service_of(request).database.read() as connection:
        return respond(request, paging.of(workers.describe(connection, request.user)))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_prometheus_metrics(request: Request) -> Response:
    """Totals for the whole lab, with no names in them. Any key may read them."""
    return Response(service_of(request).prometheus.render(), media_type=CONTENT_TYPE_LATEST)
