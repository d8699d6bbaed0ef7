"""Idempotency keys: a request sent twice takes effect once. A key is kept as long as what it created."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from app.errors import Conflict
from app.store.database import Database
from app.store.tables import receipts

Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class Receipt:
    """`key` is the client's, or None if it sent none; `fingerprint` is a hash of the request."""

    owner_id: str
    key: str | None
    fingerprint: str

    def once(
        self, database: Database, prepare: Callable[[], Prepared], make: Callable[[Connection, Prepared], str]
    ) -> tuple[str, bool]:
        """Run `prepare` and then `make`, unless an earlier request with this key has.

        Returns the id that `make` gave, and whether the request is a repeat. Only `make` holds the lock.
        """
        with database.read() as connection:
            if earlier := self._subject(connection):
                return earlier, True
        prepared = prepare()
        with database.write() as connection:
            if earlier := self._subject(connection):
                return earlier, True
            subject_id = make(connection, prepared)
            if self.key is not None:
                connection.execute(insert(receipts), {**vars(self), "subject_id": subject_id})
        return subject_id, False

    def _subject(self, connection: Connection) -> str | None:
        if self.key is None:
            return None
        this = (receipts.c.owner_id == self.owner_id) & (receipts.c.key == self.key)
        row = connection.execute(select(receipts).where(this)).first()
        if row and row.fingerprint != self.fingerprint:
            raise Conflict(
                "idempotency_key_reused",
                "This Idempotency-Key came with a different request before. Use a new key for a new request.",
            )
        return row.subject_id if row else None


def forget(connection: Connection, subject_ids: Collection[str]) -> None:
    connection.execute(delete(receipts).where(receipts.c.subject_id.in_(subject_ids)))
