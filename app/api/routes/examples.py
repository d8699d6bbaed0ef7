"""Specs to start from."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from app.api.requests import ListPaging, StrictRoute
from app.api.responses import respond
from app.example_specs import examples
from app.store.views import Object, Page, View

router = APIRouter(tags=["jobs"], route_class=StrictRoute)


@dataclass
class Example(View):
    name: str
    spec: Object


@router.get("/v1/examples", response_model=Page[Example])
def list_examples(request: Request, paging: ListPaging) -> Response:
    """The specs that ship with the service."""
    return respond(request, paging.of([Example(*example) for example in examples().items()]))
