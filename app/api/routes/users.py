"""Users and their keys. `me` stands for the caller's own id."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from app.api.requests import Body, BodyType, Cursor, Limit, ListPaging, StrictRoute
from app.api.responses import created, respond, respond_uncached
from app.api.service import service_of
from app.errors import Conflict, Forbidden, NotFound
from app.store import admins, keys, lifecycle, limits, users
from app.store import tables as t
from app.store.keys import KeyView, NewKey
from app.store.views import NewUser, Page, UserView
from app.units import Bytes, Seconds
from qbm_engine.core.spec import Spec, Text

router = APIRouter(prefix="/v1/users", tags=["users"], route_class=StrictRoute)

Count = Annotated[int, Field(ge=1, lt=2**53)]


class LimitChanges(Spec):
    """A limit that is left out stays as it is; null means the installation's."""

    running_jobs: Count | None = None
    queued_jobs: Count | None = None
    storage_bytes: Bytes | None = None
    """Bytes, or a size with its unit, such as "20 GiB"."""
    requests_per_minute: Count | None = None
    job_seconds: Seconds | None = None
    """Seconds, or a time with its unit, such as "7 days"."""
    job_memory_bytes: Bytes | None = None
    """Bytes, or a size with its unit."""


class UserCreation(Spec):
    name: Text
    admin: bool = False
    """Whether they manage users. An admin cannot see other users' private work."""
    limits: LimitChanges = LimitChanges()


class UserChanges(Spec):
    admin: bool | None = None
    disabled: bool | None = None
    """Disabling stops their keys and cancels their unfinished jobs. Nothing is deleted."""
    limits: LimitChanges = LimitChanges()


class KeyName(Spec):
    name: Text | None = None
    """What the key is for."""


USER_CREATION = BodyType[UserCreation](UserCreation, example={"name": "ada"})
USER_CHANGES = BodyType[UserChanges](UserChanges)
KEY_NAME = BodyType[KeyName](KeyName, optional=True)


@router.post("", status_code=201, response_model=NewUser, openapi_extra=USER_CREATION.openapi)
def add_user(request: Request, body: Body) -> Response:
    """For admins."""
    _require_admin(request)
    service, asked = service_of(request), USER_CREATION.parse(body)
    with service.database.write() as connection:
        user_id = users.create(connection, asked.name, asked.admin, asked.limits.model_dump())
        key = keys.issue(connection, user_id, None).key
        user = NewUser(**vars(users.describe(connection, user_id, service.default_limits)), key=key)
    return created(request, user, user_id)


@router.get("", response_model=Page[UserView])
def list_users(request: Request, limit: Limit = 100, cursor: Cursor = None) -> Response:
    """For admins."""
    _require_admin(request)
    service = service_of(request)
    with service.database.read() as connection:
        return respond(request, users.page(connection, service.default_limits, limit, cursor))


@router.get("/{user_id}", response_model=UserView)
def get_user(request: Request, user_id: str) -> Response:
    """A user's limits, and what they use of them."""
    service = service_of(request)
    with service.database.read() as connection:
        return respond(
            request, users.describe(connection, _id(request, connection, user_id), service.default_limits)
        )


@router.patch("/{user_id}", response_model=UserView, openapi_extra=USER_CHANGES.openapi)
def change_user(request: Request, user_id: str, body: Body) -> Response:
    """For admins."""
    service, changes = service_of(request), USER_CHANGES.parse(body)
    with service.database.write() as connection:
        user_id = _id(request, connection, user_id)
        _require_admin(request)
        if user_id == request.user.id and (changes.disabled or changes.admin is False):
            raise Conflict("own_account", "You would lock yourself out. Let another admin do this.")
        flags = changes.model_dump(exclude={"limits"}, exclude_none=True)
        users.change(connection, user_id, flags, changes.limits.model_dump(exclude_unset=True))
        limits.enforce(connection, service.default_limits)
        admins.check_one_remains(connection)
        if changes.disabled:
            lifecycle.cancel(connection, t.jobs.c.owner_id == user_id)
        user = users.describe(connection, user_id, service.default_limits)
    service.callers.forget()
    service.broker.wake()  # for jobs that a limit held back
    return respond_uncached(user)


@router.get("/{user_id}/keys", response_model=Page[KeyView])
def list_keys(request: Request, user_id: str, paging: ListPaging) -> Response:
    with service_of(request).database.read() as connection:
        found = keys.of_user(connection, _id(request, connection, user_id), request.user.key_id)
    return respond(request, paging.of(found))


@router.post("/{user_id}/keys", status_code=201, response_model=NewKey, openapi_extra=KEY_NAME.openapi)
def add_key(request: Request, user_id: str, body: Body) -> Response:
    """Make another key. The others keep working."""
    name = KEY_NAME.parse(body).name
    with service_of(request).database.write() as connection:
        user_id = _id(request, connection, user_id)
        keys.check_count(connection, user_id)
        return respond_uncached(keys.issue(connection, user_id, name), 201)


@router.post("/{user_id}/keys/{key_id}/rotate", status_code=201, response_model=NewKey)
def rotate_key(request: Request, user_id: str, key_id: str) -> Response:
    """Revoke a key and make a new one of the same name, in one step."""
    service = service_of(request)
    with service.database.write() as connection:
        user_id = _id(request, connection, user_id)
        key = keys.issue(connection, user_id, keys.revoke(connection, user_id, key_id))
    service.callers.forget()
    return respond_uncached(key, 201)


@router.delete("/{user_id}/keys/{key_id}", status_code=204)
def revoke_key(request: Request, user_id: str, key_id: str) -> None:
    """Refused if it is the last key with which any admin can sign in."""
    service = service_of(request)
    with service.database.write() as connection:
        keys.revoke(connection, _id(request, connection, user_id), key_id)
        admins.check_one_remains(connection)
    service.callers.forget()


def _require_admin(request: Request) -> None:
    if not request.user.admin:
        raise Forbidden("admin_only", "Only an admin can do this.")


def _id(request: Request, connection: Connection, user_id: str) -> str:
    """The user that a path names: oneself, or for an admin anyone."""
    if user_id in ("me", request.user.id):
        return str(request.user.id)
    if not request.user.admin:
        raise NotFound("user", user_id)
    return str(users.get(connection, user_id).id)
