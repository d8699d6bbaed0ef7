import sqlite3
from contextlib import suppress

import pytest

from app.errors import Refusal, Unavailable
from tests.support.servers import until


def takes_a_turn(database):
    with suppress(Unavailable), database.write(idle_seconds=1):
        return True
    return False


@pytest.mark.parametrize("halfway_through_a_statement", [False, True])
def test_postgresql_takes_the_turn_from_a_frozen_writer(
    new_lab, postgres, redis, halfway_through_a_statement
):
    database = new_lab(postgres=postgres, redis=redis).database()

    def freeze_while_writing():
        with database.write(idle_seconds=1) as frozen:
            if halfway_through_a_statement:
                wire = frozen.connection.driver_connection.pgconn
                wire.enter_pipeline_mode()
                wire.send_query_params(b"SELECT 1", None)
                wire.send_flush_request()
                wire.flush()
            until(lambda: takes_a_turn(database))
            frozen.connection.driver_connection.pgconn.finish()

    with pytest.raises(Unavailable):
        freeze_while_writing()


def test_a_restart_of_postgresql_costs_no_later_request(new_lab, postgres, redis):
    database = new_lab(postgres=postgres, redis=redis).database()
    assert takes_a_turn(database)
    postgres.stop()
    postgres.start()
    assert takes_a_turn(database)


def test_a_sqlite_without_returning_is_refused_at_the_start(new_lab, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Refusal, match=r"Expected SQLite 3\.35 or later"):
        new_lab().database()
