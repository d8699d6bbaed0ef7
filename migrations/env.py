"""Runs the revisions on the connection that `migrate` hands over, or else on the configured database.

SQLite's foreign keys stay on, so rebuilding a table that others refer to would delete their rows with it.
"""

from alembic import context
from sqlalchemy import Connection

from app.settings import Settings
from app.store.database import Database
from app.store.tables import metadata


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, transactional_ddl=True)
    context.run_migrations()


if handed_over := context.config.attributes.get("connection"):
    run(handed_over)
else:
    with Database.of(Settings()).write(idle_seconds=60) as own:
        run(own)
