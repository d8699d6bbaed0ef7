"""What every part of a spec shares: strict fields, choices by `type`, and references to stored things."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from qbm_engine.core.errors import nearest, shown


def invalid(message: str, *path: str | int, code: str = "invalid_spec") -> PydanticCustomError:
    """The error that a validator raises; `path` leads from the value under validation to the fault."""
    return PydanticCustomError("refused", "{message}", {"path": path, "code": code, "message": message})


@dataclass(frozen=True)
class AssetReference:
    """A stored dataset or model that a spec names, and where it does so."""

    kind: Literal["dataset", "model"]
    id: str
    pointer: str


class Spec(BaseModel):
    """A part of a spec. The docstring under a field is its description in OpenAPI and the docs."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        known = cls.model_fields
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise invalid(f"Unknown field {shown(name)}. {nearest(str(name), known)}", name)
        return given

    def references(self, pointer: str = "") -> Iterator[AssetReference]:
        for name, value in self:
            if isinstance(value, Spec):
                yield from value.references(f"{pointer}/{name}")


class Implemented(Spec):
    """A spec that names the code behind it. Specs are light, so that code is imported only when it runs."""

    implementation: ClassVar[str]
    """A function or class, as "package.module:name"."""

    def implemented(self, *arguments: Any) -> Any:
        """Call the implementation with this spec and then the arguments."""
        return resolve_name(self.implementation)(self, *arguments)


class Own(Spec):
    """A user's own piece. A choice takes it only as a Python object, so no service can be sent one."""

    kind: ClassVar[type[Spec]]
    """The base class of the choices whose place it can take."""


def as_written(choice: Spec) -> dict[str, Any]:
    """A choice as JSON, with its type and only those other fields that were given."""
    return {"type": dict(choice)["type"]} | choice.model_dump(mode="json", exclude_unset=True)


def by_type(specs: Iterable[type[Spec]]) -> dict[str, Any]:
    return {spec.model_fields["type"].default: spec for spec in specs}


VARYING_DEFAULT = Field(json_schema_extra={"x-default-varies": True})
"""Marks a choice whose default depends on the rest of the spec, so that a form must not fill it in."""


class Choice:
    """Marks a union of specs that are told apart by `type`.

    The first member is the default, and the bare string "exact" is short for {"type": "exact"}.
    """

    def members_of(self, union: Any) -> dict[str, Any]:
        return by_type(get_args(union) or (union,))

    def advice(self, name: object, members: Iterable[str]) -> str:
        """What to do about an unknown type."""
        return nearest(shown(name), members)

    def __get_pydantic_core_schema__(self, union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        members = self.members_of(union)

        def expand(given: Any) -> Any:
            if isinstance(given, Own) and not issubclass(next(iter(members.values())), given.kind):
                raise invalid(f"Expected one of {', '.join(members)}, got a {type(given).__name__}.")
            if isinstance(given, Spec):
                return given
            if not isinstance(given, str | dict):
                raise invalid(f"Expected an object or one of {', '.join(members)}, got {shown(given)}.")
            fields = {"type": given} if isinstance(given, str) else {"type": next(iter(members)), **given}
            name = fields["type"]
            if not isinstance(name, str) or name not in members:
                path = ("type",) if isinstance(given, dict) else ()
                raise invalid(f"Unknown type {shown(name)}. {self.advice(name, members)}", *path)
            return fields

        def tag(given: Any) -> str:
            if isinstance(given, Own):
                return TAG
            return TAG + str(given["type"] if isinstance(given, dict) else given.type)

        choices = {TAG + name: handler.generate_schema(member) for name, member in members.items()}
        written = core_schema.plain_serializer_function_ser_schema(lambda own: own.model_dump(mode="json"))
        choices[TAG] = core_schema.is_instance_schema(Own, serialization=written)  # not in the JSON schema
        return core_schema.no_info_before_validator_function(
            expand, core_schema.tagged_union_schema(choices, tag), metadata={"members": members}
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        described = handler(schema)
        while "members" not in schema.get("metadata", {}):  # further validators wrap the choice
            schema = schema["schema"]
        bare = [
            name
            for name, member in schema["metadata"]["members"].items()
            if not any(field.is_required() for field in member.model_fields.values())
        ]
        return {"anyOf": [*described.get("oneOf", [described]), *([{"enum": bare}] if bare else [])]}


TAG = "\0type="
"""Prefixes the step that a `Choice` adds to an error's location, which is no part of the pointer."""


def _storable(text: str) -> str:
    if "\0" in text:
        raise invalid("Expected text, got a NUL character. Remove it.")
    return text


Text = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_storable)]
Id = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_storable)]
