"""Validating a document with pydantic, and rewording its errors for the user."""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import GetCoreSchemaHandler, GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core import CoreSchema, ErrorDetails

from qbm_engine.core.errors import Fault, SpecError, pointer, shown
from qbm_engine.core.spec import TAG

MAX_FAULTS = 20

Parsed = TypeVar("Parsed")


@cache
def adapter_for(shape: Any) -> TypeAdapter[Any]:
    """A validator that stops at a list's first bad item, since millions of errors would take gigabytes."""
    return TypeAdapter(Annotated[shape, GetPydanticSchema(_fail_fast)])


def _fail_fast(shape: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    seen: set[int] = set()

    def visit(node: Any) -> None:
        if id(node) in seen or not isinstance(node, dict | list | tuple):
            return
        seen.add(id(node))
        if isinstance(node, dict):
            if node.get("type") == "definition-ref":
                visit(handler.resolve_ref_schema(node))
            elif node.get("type") in ("list", "dict"):
                node["fail_fast"] = True
        for member in node.values() if isinstance(node, dict) else node:
            visit(member)

    visit(schema := handler(shape))
    return schema


def parse(adapter: TypeAdapter[Parsed], document: object) -> Parsed:
    """Validate decoded JSON, or raise a `SpecError` that points at each fault."""
    try:
        return adapter.validate_python(document)
    except ValidationError as error:
        details = error.errors(include_url=False)[:MAX_FAULTS]
        code = details[0].get("ctx", {}).get("code", "invalid_spec")
        raise SpecError(*map(_fault, details), code=code) from None


def _fault(error: ErrorDetails) -> Fault:
    path = [step for step in error["loc"] if not str(step).startswith(TAG) and step != "[key]"]
    if error["type"] == "refused":
        return Fault(pointer(*path, *error["ctx"]["path"]), error["ctx"]["message"])
    if error["type"] == "missing":
        return Fault(pointer(*path), f"Expected the field {shown(path[-1])}, which is missing. Add it.")
    expected = error["msg"].replace("Input should be", "Expected").replace("a valid number", "a real number")
    return Fault(pointer(*path), f"{expected}, got {shown(error['input'])}.")
