"""API keys. Only their SHA-256 is stored: a key has 256 random bits, so a slow hash would add nothing."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from app.errors import Conflict, NotFound, Unauthorized
from app.settings import new_key
from app.store import users as people
from app.store.database import NOW
from app.store.tables import keys, new_id, users
from app.store.users import AnyRow, Caller
from app.store.views import Limits, View, moment

MAX_KEYS = 100
SHOWN_CHARACTERS = 4


@dataclass
class KeyView(View):
    id: str
    name: str | None
    ends_with: str | None
    """The key's last characters. Null for the configured key, and for one that release 0.1.0 made."""
    current: bool
    """Whether this request was sent with it."""
    configured: bool
    """Whether it comes from the server's settings, where alone it can be replaced."""
    created_at: datetime
    last_used_at: datetime | None
    """To within a minute. Null if no use has been recorded."""


@dataclass
class NewKey(KeyView):
    key: str
    """Shown this once."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def identify(connection: Connection, key_digest: str, defaults: Limits) -> Caller:
    owner = select(users, keys.c.id.label("key_id")).join(keys).where(keys.c.digest == key_digest)
    user = connection.execute(owner).first()
    if user is None:
        raise Unauthorized("invalid_key", "The key is unknown, or it was revoked or replaced.")
    if user.disabled:
        raise Unauthorized("invalid_key", "The key's user is disabled. Ask an admin to enable them again.")
    return Caller(user.id, user.name, user.admin, people.limits_of(user, defaults), user.key_id)


def record_use(connection: Connection, key_ids: Collection[str]) -> None:
    connection.execute(update(keys).where(keys.c.id.in_(key_ids)).values(last_used_at=NOW))


def issue(connection: Connection, user_id: str, name: str | None) -> NewKey:
    key = new_key()
    row = {"user_id": user_id, "name": name, "digest": digest(key), "ends_with": key[-SHOWN_CHARACTERS:]}
    stored = connection.execute(insert(keys).values(id=new_id("key"), created_at=NOW, **row).returning(keys))
    return NewKey(**vars(_view(stored.one(), None)), key=key)


def check_count(connection: Connection, user_id: str) -> None:
    if len(of_user(connection, user_id)) >= MAX_KEYS:
        raise Conflict("too_many_keys", f"A user can have {MAX_KEYS} keys. Revoke one first.")


def of_user(connection: Connection, user_id: str, current_id: str | None = None) -> list[KeyView]:
    rows = connection.execute(select(keys).where(keys.c.user_id == user_id).order_by(keys.c.id))
    return [_view(row, current_id) for row in rows]


def _view(key: AnyRow, current_id: str | None) -> KeyView:
    times = moment(key.created_at), moment(key.last_used_at)
    return KeyView(key.id, key.name, key.ends_with, key.id == current_id, key.configured, *times)


def revoke(connection: Connection, user_id: str, key_id: str) -> str | None:
    """Delete a key, and return its name."""
    this = (keys.c.id == key_id) & (keys.c.user_id == user_id)
    key = connection.execute(delete(keys).where(this).returning(keys.c.name, keys.c.configured)).first()
    if key is None:
        raise NotFound("key", key_id)
    if key.configured:
        raise Conflict(
            "configured_key",
            "This key comes from the server's settings. To replace it, change QBM_ADMIN_KEY or delete "
            "admin.key in QBM_HOME, then restart the service.",
        )
    name: str | None = key.name
    return name


def configure_admin(connection: Connection, key: str) -> None:
    """Make `key` the key of the user `admin`, in place of the one configured before.

    The first start adds that user. Later ones leave them as they are, even if disabled or no longer an admin.
    """
    admin = people.named(connection, "admin")
    admin_id = admin.id if admin else people.create(connection, "admin", True, {})
    same = keys.c.digest == digest(key)
    held = connection.execute(select(keys).where(same)).first()
    if held and held.user_id != admin_id:
        raise Conflict(
            "configured_key",
            f"The key in QBM_ADMIN_KEY or admin.key belongs to {people.get(connection, held.user_id).name}. "
            "Give the user `admin` a key of their own there.",
        )
    if not (held and held.configured):
        connection.execute(delete(keys).where(keys.c.configured | same))
        row = {"user_id": admin_id, "digest": digest(key), "name": "From the server's settings"}
        connection.execute(insert(keys).values(id=new_id("key"), configured=True, created_at=NOW, **row))
