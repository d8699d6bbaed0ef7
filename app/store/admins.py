"""A lab must keep an admin who can sign in. If its keys are lost even so, the operator makes a new one."""

from sqlalchemy import Connection, select

from app.errors import Conflict
from app.store import keys, users
from app.store import tables as t


def check_one_remains(connection: Connection) -> None:
    """Call after a change to users or keys, in its transaction, which a refusal rolls back.

    Writes run one at a time, so this holds even when two admins disable each other at the same moment.
    """
    working = select(t.users.c.id).join(t.keys).where(t.users.c.admin, ~t.users.c.disabled)
    if not connection.scalar(working.limit(1)):
        raise Conflict(
            "last_admin",
            "This would leave the lab with no admin who can sign in. "
            "First make a new key for an admin, or make someone else an admin.",
        )


def recover(connection: Connection, name: str) -> keys.NewKey:
    """A new key for the user of that name, who is added if need be, and becomes an admin.

    Their own limit on requests is removed, since a very low one also locks an admin out.
    """
    user = users.named(connection, name)
    if user and user.disabled:
        raise Conflict(
            "disabled_user",
            f"{user.name} is disabled, and enabling them would make their old keys work again. "
            "Give another name, which may be a new one. That admin can then enable them.",
        )
    user_id = user.id if user else users.create(connection, name, True, {})
    users.change(connection, user_id, {"admin": True}, {"requests_per_minute": None})
    return keys.issue(connection, user_id, "Recovery")
