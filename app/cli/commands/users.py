"""`qbm users`."""

import sys
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from app.cli import remote
from app.cli.display import moment, print_json, print_table
from app.cli.exits import REFUSED, Stop
from app.cli.options import AsJson
from app.cli.specs import assignment, value
from qbm_client import Key, User

commands = Typer(name="users", help="Manage users and their keys.")

Name = Annotated[str, Argument(metavar="USER", help="A name, an id, or `me`.")]
Limits = Annotated[
    list[str] | None,
    Option(
        "--limit",
        metavar="NAME=VALUE",
        help="Such as running_jobs=4, storage_bytes=20GiB or job_seconds=12h. null is the installation's.",
    ),
]


@commands.callback(invoke_without_command=True)
def list_by_default(context: Context, as_json: AsJson = False) -> None:
    if not context.invoked_subcommand:
        list_users(as_json)


@commands.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List everyone. For admins."""
    users = list(remote.client().users.list())
    if as_json:
        print_json([user.document for user in users])
        return
    usage = ["running_jobs", "queued_jobs", "storage_bytes", "qpu_seconds"]
    rows = ([user.id, user.name, user.admin, user.disabled, *map(user.usage.get, usage)] for user in users)
    print_table(["id", "name", "admin", "disabled", "running", "queued", "bytes", "QPU seconds"], rows)


@commands.command()
def show(user: Name = "me", as_json: AsJson = False) -> None:
    """Show a user's limits, usage and keys."""
    _describe(_find(user), as_json)


@commands.command()
def add(
    name: str,
    admin: Annotated[bool, Option("--admin", help="Let them manage users.")] = False,
    limits: Limits = None,
    as_json: AsJson = False,
) -> None:
    """Add a user, and print their key this once. For admins."""
    _print_new_key(remote.client().users.add(name, admin=admin, **_limits(limits)), as_json)


@commands.command()
def edit(
    user: Name,
    admin: Annotated[bool | None, Option(help="Whether they manage users.")] = None,
    disabled: Annotated[
        bool | None, Option("--disable/--enable", help="Disabling cancels their jobs.")
    ] = None,
    limits: Limits = None,
    as_json: AsJson = False,
) -> None:
    """Change a user's limits or rights. For admins."""
    _describe(_find(user).update(admin=admin, disabled=disabled, **_limits(limits)), as_json)


@commands.command()
def add_key(
    user: Name = "me",
    name: Annotated[str | None, Option(help="What the key is for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make another key, and print it this once."""
    _print_new_key(_find(user).add_key(name), as_json)


@commands.command()
def rotate_key(user: Name, key_id: str, as_json: AsJson = False) -> None:
    """Replace a key with a new one of the same name, and print that this once."""
    _print_new_key(_find(user).rotate_key(key_id), as_json)


@commands.command()
def revoke_key(user: Name, key_id: str) -> None:
    """Stop a key from working."""
    _find(user).revoke_key(key_id)
    print(key_id, "revoked")


@commands.command()
def recover(name: Annotated[str, Argument(help="The user to make an admin. A new name is added.")]) -> None:
    """On the server, when no admin can sign in: print a new admin key. It needs only the database."""
    from app.settings import Settings
    from app.store import admins, schema
    from app.store.database import Database
    from qbm_engine.core.parsing import adapter_for, parse
    from qbm_engine.core.spec import Text

    database = Database.of(Settings())
    with database.read() as connection:
        if not schema.revision_of(connection):
            raise Stop("This database holds no lab. Use the service's QBM_HOME or QBM_DATABASE_URL.", REFUSED)
    schema.migrate(database)
    with database.write() as connection:
        made = admins.recover(connection, parse(adapter_for(Text), name))
    print(f"{name} is an admin. Their new key is shown this once:", file=sys.stderr)
    print(made.key)


def _find(name: str) -> User:
    users = remote.client().users
    if name in ("me", (me := users.me()).id, me.name):
        return me
    if not (found := next((user for user in users.list() if name in (user.id, user.name)), None)):
        raise Stop(f"There is no user {name!r}. `qbm users` lists them.", REFUSED)
    return found


def _limits(given: list[str] | None) -> dict[str, Any]:
    limits = {name: value(text) for name, text in map(assignment, given or ())}
    if limits.keys() & {"name", "admin", "disabled"}:
        raise Stop("name, admin and disabled are not limits. `qbm users show` lists the limits.", REFUSED)
    return limits


def _print_new_key(holder: User | Key, as_json: bool) -> None:
    if as_json:
        print_json(holder.document)
    else:
        print(f"Made {holder.id}. The key is shown this once:", file=sys.stderr)
        print(holder.key)


def _describe(user: User, as_json: bool) -> None:
    keys = user.list_keys()
    if as_json:
        print_json(user.document | {"keys": [key.document for key in keys]})
        return
    facts = [(name, user[name]) for name in ("id", "name", "admin", "disabled")]
    print_table(None, [*facts, ("QPU seconds spent", user.usage["qpu_seconds"])])
    print()
    print_table(
        ["limit", "at most", "in use"], ((n, most, user.usage.get(n)) for n, most in user.limits.items())
    )
    print()
    print_table(["key", "name", "ends with", "created", "last used"], map(_key_row, keys))


def _key_row(key: Key) -> list[str | None]:
    last_used = "now, by this command" if key.current else key.last_used_at and moment(key.last_used_at)
    return [key.id, key.name, key.ends_with, moment(key.created_at), last_used]
