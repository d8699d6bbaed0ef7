"""Who may see and change a job, a dataset, a model or a sweep. An admin is no exception."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, select, true, update

from app.errors import Forbidden, NotFound
from app.store.tables import users
from app.store.users import AnyRow, Caller
from app.store.views import moment


def with_owner(table: Table) -> Select[*tuple[Any, ...]]:
    return select(table, users.c.name.label("owner")).join(users, users.c.id == table.c.owner_id)


@cache
def _by_id(table: Table) -> Select[*tuple[Any, ...]]:
    return with_owner(table).where(table.c.id == bindparam("id"))


def may_see(caller: Caller, row: AnyRow) -> bool:
    return bool(row.shared or row.owner_id == caller.id)


def readable(connection: Connection, table: Table, caller: Caller, thing_id: str) -> AnyRow:
    row = connection.execute(_by_id(table), {"id": thing_id}).first()
    if row is None or not may_see(caller, row):
        raise NotFound(table.info["kind"], thing_id)
    return row


def owned(connection: Connection, table: Table, caller: Caller, thing_id: str) -> AnyRow:
    row = readable(connection, table, caller, thing_id)
    if row.owner_id != caller.id:
        raise Forbidden("not_owner", f"Only its owner, {row.owner}, can change this {table.info['kind']}.")
    return row


def share(
    connection: Connection, table: Table, caller: Caller, thing_id: str, shared: bool, **columns: Any
) -> None:
    owned(connection, table, caller, thing_id)
    connection.execute(update(table).where(table.c.id == thing_id).values(shared=shared, **columns))


def owned_fields(row: AnyRow) -> dict[str, Any]:
    """The fields of `Owned`, from a row of `with_owner`."""
    return {
        "id": row.id,
        "name": row.name,
        "owner": row.owner,
        "shared": row.shared,
        "created_at": moment(row.created_at),
    }


@dataclass(frozen=True)
class PageRequest:
    """Which page of a list is wanted, newest first. `mine` leaves out what others share."""

    limit: int
    cursor: str | None = None
    mine: bool = False

    def ids(
        self,
        connection: Connection,
        table: Table,
        caller: Caller,
        alternatives: Sequence[ColumnElement[bool]] = (true(),),
    ) -> list[str]:
        """Up to `limit` + 1 ids of visible rows that meet any of the alternatives.

        Each case is a query of its own, which an index answers in order. A query with OR would need a sort.
        """
        scopes = [table.c.owner_id == caller.id, *([] if self.mine else [table.c.shared == true()])]
        newest = select(table.c.id).order_by(table.c.id.desc()).limit(self.limit + 1)
        if self.cursor:
            newest = newest.where(table.c.id < self.cursor)
        cases = (newest.where(scope, alternative) for scope in scopes for alternative in alternatives)
        found = {thing_id for case in cases for thing_id in connection.scalars(case)}
        return sorted(found, reverse=True)[: self.limit + 1]

    def next_cursor(self, ids: Sequence[str]) -> str | None:
        return ids[self.limit - 1] if len(ids) > self.limit else None
