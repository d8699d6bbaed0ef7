import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest
from sqlalchemy import event, func, select

from app.errors import Refusal
from app.store import tables as t
from app.store.backup import back_up, restore
from tests.support.release import RELEASES
from tests.support.store import Store


def count_jobs(database):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(t.jobs))


@pytest.fixture
def old_backup(tmp_path):
    """A backup of release 0.1.0 has the tables of its store, and no checksum."""
    with zipfile.ZipFile(RELEASES / "0.1.0.zip") as archive:
        (file := tmp_path / "old.backup").write_bytes(archive.read("qbm.db"))
    return file


def test_a_backup_replaces_a_file_only_when_told_to(store, tmp_path):
    (file := tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(Refusal, match="--force"):
        back_up(store.database, file)
    assert file.read_text() == "years of work"
    back_up(store.database, file, replace=True)
    with closing(sqlite3.connect(file)) as opened:
        assert opened.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_backup_with_any_change_is_refused(store, new_lab, backend, tmp_path):
    store.submit(store.user("ada", running_jobs=12345))
    back_up(store.database, file := tmp_path / "lab.backup")
    whole, target = file.read_bytes(), new_lab(**backend).database()
    for damaged in (
        whole.replace(b"12345", b"12346"),
        whole[:-1] + bytes([whole[-1] ^ 1]),
        whole[:-1],
        whole[: whole.rindex(b"qbm backup")],
        whole[: len(whole) // 2],
        b"",
    ):
        file.write_bytes(damaged)
        with pytest.raises(Refusal, match="damaged"):
            restore(file, target)
    file.write_bytes(whole)
    assert (restore(file, target), count_jobs(target)) == (True, 1)


def test_a_backup_of_the_first_release_restores(old_backup, new_lab, backend):
    with closing(sqlite3.connect(old_backup)) as opened:
        [(jobs,)] = opened.execute("SELECT count(*) FROM jobs")
    target = new_lab(**backend).database()
    assert (restore(old_backup, target), count_jobs(target)) == (False, jobs)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE specs SET document = substr(document, 2)",
        "UPDATE jobs SET owner_id = 'nobody'",
        "UPDATE blobs SET size = size + 1",
        "UPDATE chunks SET data = CAST(replace(data, '{', '(') AS BLOB) WHERE hex(data) LIKE '7B%'",
        "UPDATE chunks SET data = CAST(replace(data, 'descr', 'descs') AS BLOB) WHERE hex(data) LIKE '504B%'",
    ],
)
def test_damage_that_shows_without_a_checksum_is_refused(old_backup, new_lab, damage):
    with closing(sqlite3.connect(old_backup)) as opened, opened:
        assert opened.execute(damage).rowcount
    with pytest.raises(Refusal, match="damaged"):
        restore(old_backup, new_lab().database())


def test_on_sqlite_a_writer_that_comes_during_a_backup_keeps_no_reader_out(new_lab, tmp_path):
    lab = new_lab()
    store, backed_up = Store(lab.database()), lab.database()
    ada, reads = store.user("ada"), []
    store.submit(ada, 200)
    writer = threading.Thread(target=store.submit, args=(ada,))

    def meanwhile():
        """Called between the steps of the copy, which holds its read lock all the while."""
        if writer.ident is None and list(tmp_path.glob("tmp*/backup-journal")):
            writer.start()
            writer.join(0.3)
            with closing(sqlite3.connect(lab.settings["home"] / "qbm.db", timeout=0)) as reader:
                reads.extend(reader.execute("SELECT count(*) FROM jobs"))

    event.listen(backed_up.engine, "checkout", lambda c, *_: c.set_progress_handler(meanwhile, 100))
    back_up(backed_up, tmp_path / "lab.backup")
    writer.join()
    assert (reads, count_jobs(store.database)) == ([(200,)], 201)
