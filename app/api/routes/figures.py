"""What the numbers in a job's summary mean."""

from fastapi import APIRouter, Request, Response

from app.api.requests import ListPaging, StrictRoute
from app.api.responses import respond
from app.store.views import Page
from qbm_engine.core.figures import FIGURES, Figure

router = APIRouter(tags=["jobs"], route_class=StrictRoute)


@router.get("/v1/figures", response_model=Page[Figure])
def list_figures(request: Request, paging: ListPaging) -> Response:
    """Every figure that a job can report, with its meaning and whether more or less of it is better."""
    return respond(request, paging.of(list(FIGURES.values())))
