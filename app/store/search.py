"""Finding things by name or tag.

SQLite ignores letter case only in ASCII, and PostgreSQL as its locale decides. So each name and tag is also
stored in the form that a search compares, and that form is made here.
"""

import re
import unicodedata
from collections.abc import Callable

from sqlalchemy import ColumnElement, Table, and_, false, true

SHORTEST_ID_PART = 6
"""A shorter word would be found in some ids by chance."""

_ACCENTS = re.compile("[\u0300-\u036f]")


def searchable(text: str) -> str:
    """Text without letter case, accents or stray spaces. A change here needs a migration."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(_ACCENTS.sub("", decomposed).split())


def contains(column: ColumnElement[str], part: str) -> ColumnElement[bool]:
    return column.contains(part, autoescape=True)


def matches(
    table: Table, query: str | None, elsewhere: Callable[[str], ColumnElement[bool]] = lambda _: false()
) -> ColumnElement[bool]:
    """The rows that have each word of a query in their name, in their id, or `elsewhere`."""

    def has(word: str) -> ColumnElement[bool]:
        in_id = contains(table.c.id, word) if len(word) >= SHORTEST_ID_PART else false()
        return contains(table.c.search_name, word) | in_id | elsewhere(word)

    return and_(true(), *map(has, searchable(query or "").split()))
