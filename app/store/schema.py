"""Bringing a database up to date."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from app.errors import Conflict
from app.store.database import Database


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    return config


def revision_of(connection: Connection) -> str | None:
    """None for a database that the service has never used."""
    return MigrationContext.configure(connection).get_current_revision()


def known_revisions() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def migrate(database: Database, revision: str = "head") -> None:
    """Apply the missing revisions in one transaction. Processes that start together take turns."""
    config = _config()
    with database.write(idle_seconds=60) as connection:
        if revision_of(connection) not in (None, *known_revisions()):
            raise Conflict("newer_schema", "A later version of qbm-service wrote this data. Upgrade to it.")
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
