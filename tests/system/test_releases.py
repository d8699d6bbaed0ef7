"""What a release stored opens, whole, in this version. `tests/support/release.py` makes the archives."""

import json
import zipfile

import pytest
from sqlalchemy import MetaData, create_engine, delete, insert, select

from app.settings import Settings
from app.store import credentials, tables
from app.store.schema import migrate, revision_of
from tests.support.client import ok
from tests.support.release import DWAVE_KEY, MORE_ITERATIONS, RELEASES, SECRET_KEY, answer

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES.glob("*.zip")), ids=lambda path: path.stem)

OF_THE_MOMENT = {"queue_position", "estimated_start_at", "waiting_for"}


def assert_holds(found, kept, path, tolerance=0):
    """Later versions may add fields."""
    if isinstance(kept, dict):
        for name in kept.keys() - OF_THE_MOMENT:
            assert_holds(found[name], kept[name], f"{path} {name}", tolerance)
    elif isinstance(kept, list):
        for pair in zip(found, kept, strict=True):
            assert_holds(*pair, path, tolerance)
    else:
        assert found == (pytest.approx(kept, rel=0, abs=tolerance) if isinstance(kept, float) else kept), path


def move_to_postgresql(file, database):
    """As the release would have stored it there, so that PostgreSQL too migrates with the rows in it."""
    engine, then = create_engine(f"sqlite:///{file}"), MetaData()
    then.reflect(engine)
    with engine.connect() as source:
        migrate(database, revision_of(source))
        with database.write() as target:
            for table in then.sorted_tables:
                target.execute(delete(table))
                if rows := source.execute(select(table)).mappings().all():
                    target.execute(insert(table), [dict(row) for row in rows])
    engine.dispose()


def unpack(release, lab):
    with zipfile.ZipFile(release) as archive:
        file = archive.extract("qbm.db", lab.settings["home"])
        if lab.postgres:
            move_to_postgresql(file, lab.database())
        return json.loads(archive.read("expected.json"))


def assert_whole(lab, expected):
    for kept in expected["users"]:
        user = lab.client(kept["key"])
        assert user.stored_bytes() == kept["stored_bytes"]
        for path, said in kept["answers"].items():
            found = answer(user, path)
            assert_holds(*((found, said) if said[0] == 200 else (found[0], said[0])), path)
    with lab.database().read() as connection:
        sealed = connection.execute(select(tables.credentials)).one()
    assert credentials.opened(Settings(secret_key=SECRET_KEY), sealed)["key"] == DWAVE_KEY


def test_it_opens_whole_on_postgresql(release, new_lab, postgres, redis):
    lab = new_lab(postgres=postgres, redis=redis)
    expected = unpack(release, lab)
    lab.serve()
    assert_whole(lab, expected)


def test_it_opens_whole_and_its_jobs_go_on_and_its_models_answer(release, new_lab):
    lab = new_lab()
    expected = unpack(release, lab)
    lab.serve()
    assert_whole(lab, expected)
    ada = lab.client(expected["users"][0]["key"])
    earlier = {job_id: ada.metrics(job_id) for job_id in expected["unfinished"]}
    jobs = ada.everything("/v1/jobs")
    for job in jobs:
        ok(ada.post("/v1/estimates", json=job["spec"]))

    lab.worker()
    lab.ready()
    for job_id, rows in earlier.items():
        ada.ended(job_id)
        later = ada.metrics(job_id)
        assert (later[: len(rows)], len(later)) == (rows, len(rows) + MORE_ITERATIONS)
    uses = [job for job in jobs if "model_id" in job["spec"]]
    assert len(uses) >= 6
    for job in uses:
        then, now = ada.result(job["id"]), ada.result(ada.run(job["spec"])["id"])
        field = next(name for name in ("predictions", "labels", "log_likelihoods") if name in then)
        assert_holds(now[field], then[field], job["id"], tolerance=1e-6)
