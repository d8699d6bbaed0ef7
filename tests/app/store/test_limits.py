from dataclasses import replace

import orjson

from app.store import limits, users
from tests.support.store import DEFAULTS


def test_a_lowered_limit_reaches_the_unfinished_jobs_of_those_it_applies_to(store):
    ada, bob = store.user("ada"), store.user("bob", job_seconds=100)
    ended, running, queued = store.submit(ada, 3)
    store.finish(store.claim())
    store.claim()
    [large], [others] = store.submit(ada, memory_bytes=2000), store.submit(bob, memory_bytes=2000)
    version = store.row(queued).version
    with store.database.write() as connection:
        users.change(connection, ada.id, {}, {"job_memory_bytes": 1000})
        limits.enforce(connection, replace(DEFAULTS, job_seconds=5))

    rows = [store.row(job_id) for job_id in (ended, running, queued, large, others)]
    assert [(row.status, row.max_seconds, row.max_memory_bytes) for row in rows] == [
        ("succeeded", 60, 2**30),
        ("running", 5, 1000),
        ("queued", 5, 1000),
        ("failed", 5, 1000),
        ("queued", 60, 2**30),
    ]
    assert orjson.loads(store.row(large).error)["code"] == "memory_limit"
    assert store.row(queued).version > version
