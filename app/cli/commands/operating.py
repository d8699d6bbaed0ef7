"""Commands that run an installation."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

if TYPE_CHECKING:
    from app.store.database import Database

commands = Typer()

SLOTS = "How many jobs run at once, besides one short job. One for each core by default."


@commands.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int | None, Option(min=0, help=f"{SLOTS} 0 serves the API alone.")] = None,
    example: Annotated[
        str | None, Option(metavar="NAME", help="Train this example, unless an earlier start has.")
    ] = None,
) -> None:
    """Serve the API and run jobs."""
    from app.cli.serve import serve

    serve(host, port, workers, example)


@commands.command()
def worker(workers: Annotated[int | None, Option(min=1, help=SLOTS)] = None) -> None:
    """Run jobs, without the API."""
    from app.child import python

    migrate()
    os.execv(sys.executable, python("worker", *([f"--slots={workers}"] if workers else [])))


@commands.command()
def migrate() -> None:
    """Bring the database up to date."""
    from app.store.schema import migrate

    migrate(_database())


@commands.command()
def backup(
    file: Annotated[Path, Argument(dir_okay=False)],
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Copy all that is stored into a file, even while serving."""
    from app.store.backup import back_up

    back_up(_database(), file, replace=force)


@commands.command()
def restore(file: Annotated[Path, Argument(dir_okay=False, exists=True)]) -> None:
    """Fill a new database from a backup."""
    from app.store.backup import restore

    if not restore(file, _database()):
        message = "Restored. This backup is from before checksums, so a changed value would go unnoticed."
        print(message, file=sys.stderr)


@commands.command()
def check_worker() -> None:
    """Exit with 0 if a worker on this host is ready."""
    from app.store import workers

    with _database().read() as connection:
        ready = {worker.host for worker in workers.alive(connection) if worker.ready}
    if socket.gethostname() not in ready:
        sys.exit("No worker on this host is ready.")


def _database() -> "Database":
    from app.settings import Settings
    from app.store.database import Database

    return Database.of(Settings())
