"""A job's metrics: one JSON object for each iteration."""

from collections.abc import Mapping
from functools import cache

from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    Insert,
    Text,
    bindparam,
    cast,
    delete,
    func,
    insert,
    select,
)

from app.encoding import as_text
from app.store.tables import metrics
from app.store.users import AnyRow


def append(connection: Connection, job_id: str, rows: Mapping[int, str]) -> None:
    connection.execute(_appending(connection.dialect.name), {"job": job_id, "rows": as_text(rows)})


@cache
def _appending(dialect: str) -> Insert:
    """The rows travel as one JSON object, which is several times as fast as a statement for each."""
    rows = bindparam("rows", type_=Text)
    members = func.json_each(rows) if dialect == "sqlite" else func.json_each_text(cast(rows, JSON))
    key, value = members.table_valued("key", "value").c
    return insert(metrics).from_select(
        metrics.c.keys(), select(bindparam("job", type_=Text), cast(key, BigInteger), value)
    )


def read(
    connection: Connection, job: AnyRow, after: int, limit: int, points: int | None = None, cursor: int = 0
) -> dict[int, str]:
    """Rows past an iteration. With `points`, at most that many, evenly spaced from the first to the last."""
    iteration = metrics.c.iteration
    rows = select(iteration, metrics.c.document).where(
        metrics.c.job_id == job.id, iteration > max(after, cursor), iteration <= job.iterations
    )
    span = job.iterations - after - 1
    if points and span >= points:
        rows = rows.where(iteration.in_([after + 1 + span * k // (points - 1) for k in range(points)]))
    return dict(iter(connection.execute(rows.order_by(iteration).limit(limit))))


def truncate(connection: Connection, job_id: str, last: int) -> int:
    """Delete the rows past an iteration, and return their size."""
    later = delete(metrics).where(metrics.c.job_id == job_id, metrics.c.iteration > last)
    return sum(connection.scalars(later.returning(func.length(metrics.c.document))))
