"""The OpenAPI document: FastAPI's, plus the bodies, errors and keys that FastAPI does not handle itself."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from app.api.middleware import PATHS_WITH_KEY
from app.api.problems import MEDIA_TYPE, Problem
from app.api.requests import BODY_TYPES
from qbm_engine.core.protocol import Json


def describe(app: FastAPI) -> Json:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    adapters: list[TypeAdapter[Any]] = [
        *(body_type.adapter for body_type in BODY_TYPES),
        TypeAdapter(Problem),
    ]
    found, shared = TypeAdapter.json_schemas(
        [(number, "validation", adapter) for number, adapter in enumerate(adapters)],
        ref_template="#/components/schemas/{model}",
    )
    schemas = [found[number, "validation"] for number in range(len(adapters))]
    document["servers"] = [{"url": "."}]  # relative to this document, so a proxy's path prefix is kept
    components = document["components"]
    components["schemas"] |= shared["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][unused]
    refusal = {"description": "A problem document.", "content": {MEDIA_TYPE: {"schema": schemas[-1]}}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": refusal, "5XX": refusal}
            if path.startswith(PATHS_WITH_KEY):
                operation["security"] = [{"key": []}]
                if method == "get":
                    operation["responses"]["304"] = {
                        "description": "The ETag in If-None-Match is still current."
                    }
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                body["schema"] = schemas[body["schema"]["x-body-type"]]
            if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
                _leave_empty(form["schema"])
    return document


def _leave_empty(form: Json) -> None:
    """Swagger UI fills a form's fields with the word "string", and sends it, unless they have an example."""
    for name, field in form["properties"].items():
        if name not in form["required"]:
            field["example"] = ""
