"""Names and tags in their searchable form, uploads' digests, jobs' whole running time, and keys' use."""

from collections.abc import Callable
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

from app.store.search import searchable

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in "datasets", "models", "sweeps", "jobs":
        op.add_column(table, sa.Column("search_name", sa.Text(), nullable=False, server_default=""))
        _fill(table, "search_name", searchable, source="name", key="id")

    op.add_column("tags", sa.Column("search_tag", sa.Text(), nullable=False, server_default=""))
    _fill("tags", "search_tag", searchable, source="tag", key="tag")
    op.drop_index("ix_tags_tag_job_id", "tags")
    op.create_index("ix_tags_search_tag_job_id", "tags", ["search_tag", "job_id"])

    op.add_column("datasets", sa.Column("digest", sa.Text()))
    op.create_index("ix_datasets_owner_id_digest", "datasets", ["owner_id", "digest"])

    # A resume used to reset `run_seconds`. The engine's own total went on, and tells what came before.
    op.add_column("jobs", sa.Column("earlier_seconds", sa.Double(), nullable=False, server_default="0"))
    _fill("jobs", "earlier_seconds", _engine_seconds, source="summary", key="id")
    op.execute(
        "UPDATE jobs SET earlier_seconds ="
        " CASE WHEN earlier_seconds > run_seconds THEN earlier_seconds - run_seconds ELSE 0 END"
    )

    op.add_column("keys", sa.Column("ends_with", sa.Text()))
    op.add_column("keys", sa.Column("last_used_at", sa.Double()))
    op.add_column("workers", sa.Column("error", sa.Text()))


def _fill(table: str, column: str, compute: Callable[[str], Any], *, source: str, key: str) -> None:
    """Set a column from another one, wherever that is not null. Rows are found by the indexed `key`."""
    connection = op.get_bind()
    sources = sa.text(f"SELECT DISTINCT {key}, {source} FROM {table} WHERE {source} IS NOT NULL")
    if rows := [{"key": found, "value": compute(text)} for found, text in connection.execute(sources)]:
        connection.execute(sa.text(f"UPDATE {table} SET {column} = :value WHERE {key} = :key"), rows)


def _engine_seconds(summary: str) -> float:
    return float(orjson.loads(summary).get("seconds.total") or 0)
