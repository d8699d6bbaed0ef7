import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, update

from app.store import access, jobs, leases, lifecycle
from app.store import tables as t
from tests.support.store import Store


def test_one_job_behind_anothers_thousand_gets_the_next_slot(store):
    ada, bob = store.user("ada"), store.user("bob")
    store.submit(ada, 1000)
    running = store.claim()
    [single] = store.submit(bob)
    assert store.view(single).queue_position == 1
    store.finish(running)
    assert store.claim().job_id == single


def test_earlier_usage_does_not_cost_a_first_turn_but_counts_after_it(store):
    ada, bob = store.user("ada"), store.user("bob")
    store.submit(bob)
    store.finish(store.claim(), seconds=1000)
    time.sleep(0.005)
    backlog = store.submit(ada, 20)
    store.finish(store.claim(), seconds=10)
    first, _ = store.submit(bob, 2)
    order = []
    for _ in range(4):
        order.append((lease := store.claim()).job_id)
        store.finish(lease, seconds=10)
    assert order == [first, *backlog[1:4]]


def test_time_is_shared_and_not_the_number_of_jobs(store):
    ada, bob = store.user("ada"), store.user("bob")
    seconds = dict.fromkeys(store.submit(ada, 10), 100) | dict.fromkeys(store.submit(bob, 40), 10)
    used = {10: 0, 100: 0}
    for _ in range(33):
        lease = store.claim()
        store.finish(lease, seconds[lease.job_id])
        used[seconds[lease.job_id]] += seconds[lease.job_id]
    assert abs(used[10] - used[100]) <= 100


def test_usage_fades(store):
    ada, bob = store.user("ada"), store.user("bob")
    with store.database.write() as connection:
        for user, usage, hours in ((ada, 100, 1), (bob, 1000, 10)):
            row = update(t.users).where(t.users.c.id == user.id)
            connection.execute(row.values(usage=usage, usage_at=time.time() - hours * 3600))
    store.submit(ada)
    [later] = store.submit(bob)
    assert store.claim().job_id == later


def test_racing_slots_take_each_job_once_and_respect_the_running_limit(store):
    ada, bob = store.user("ada", running_jobs=3), store.user("bob")
    held_back, free = store.submit(ada, 10), store.submit(bob, 10)
    store.worker()
    with ThreadPoolExecutor(8) as pool:
        claimed = [lease.job_id for lease in pool.map(lambda _: store.claim(), range(30)) if lease]
    assert sorted(claimed) == sorted(held_back[:3] + free)
    assert "limit is 3 running" in store.view(held_back[3]).waiting_for


def test_the_short_slot_passes_over_long_jobs(store):
    ada = store.user("ada")
    store.submit(ada, 3, seconds=100)
    [short] = store.submit(ada, seconds=0.1)
    assert store.claim(short_only=True).job_id == short
    assert store.claim(short_only=True) is None


def test_a_job_goes_only_to_a_worker_with_the_memory(store):
    ada = store.user("ada")
    store.worker(memory_bytes=100)
    [large], [small] = store.submit(ada, memory_bytes=5 * 2**20), store.submit(ada)
    assert store.claim(memory_bytes=100).job_id == small
    assert store.claim(memory_bytes=100) is None
    assert store.view(large).waiting_for == "a worker with 5 MiB of memory"
    assert store.claim(memory_bytes=2**30, worker_id="large", machine_memory_bytes=2**30).job_id == large


def test_small_jobs_cannot_starve_one_that_waits_for_free_memory(store):
    ada = store.user("ada")
    store.submit(ada, memory_bytes=60)
    [large], _ = store.submit(ada, memory_bytes=60), store.submit(ada, 5)
    running = store.claim()
    assert store.claim() is None
    store.finish(running)
    assert store.claim().job_id == large


def test_workers_on_one_machine_share_its_memory(store):
    store.worker()
    store.submit(store.user("ada"), 2, memory_bytes=60)
    assert store.claim(machine_memory_bytes=100)
    assert store.claim(machine_memory_bytes=100, worker_id="neighbor") is None


@pytest.mark.parametrize("seed", range(3))
def test_queue_positions_foretell_the_order_in_which_jobs_start(store, seed):
    chance = random.Random(seed)
    people = [store.user(name) for name in "abc"]
    store.worker()
    seconds = {}
    for _ in range(15):
        duration = chance.uniform(50, 500)
        seconds[store.submit(chance.choice(people), seconds=duration)[0]] = duration
    views = sorted(map(store.view, seconds), key=lambda view: view.queue_position)
    assert [view.queue_position for view in views] == list(range(1, 16))
    elapsed = 0
    for view in views:
        lease = store.claim()
        assert lease.job_id == view.id
        waited = (view.estimated_start_at - views[0].estimated_start_at).total_seconds()
        assert waited == pytest.approx(elapsed, abs=2)
        store.finish(lease, seconds[view.id])
        elapsed += seconds[view.id]


def test_listing_polling_and_claiming_do_the_same_work_however_many_jobs_are_stored(new_lab):
    """Counted in SQLite's own steps, so that no clock is involved."""
    store, steps = Store(new_lab().database()), []
    ada = store.user("ada")
    event.listen(
        store.database.engine, "checkout", lambda c, *_: c.set_progress_handler(lambda: steps.append(1), 10)
    )

    def work_with(more_jobs):
        stored = store.submit(ada, more_jobs)
        with store.database.write() as connection:
            connection.execute(update(t.jobs).values(status="succeeded"))
        store.submit(ada, 5, tags=["rare"])
        steps.clear()
        store.view(stored[0])
        store.finish(store.claim())
        assert store.claim(short_only=True) is None
        with store.database.read() as connection:
            for wanted in (
                {},
                {"statuses": ["failed"]},
                {"type": "train"},
                {"tags": ["rare"]},
                {"sweep_id": "x"},
            ):
                jobs.page(connection, ada, access.PageRequest(20), jobs.Filter(**wanted), store.forecaster)
        return len(steps)

    few = work_with(100)
    assert work_with(5000) < 1.5 * few


@pytest.mark.parametrize("short_only", [False, True])
@pytest.mark.parametrize("obstacle", ["another's turn", "the owner's earlier job"])
def test_nothing_in_the_queue_keeps_a_cancel_from_reaching_ibm(store, short_only, obstacle):
    ada, bob = store.user("ada"), store.user("bob")
    earlier, at_ibm = store.submit(ada, 2, seconds=1)
    store.finish(store.claim(), seconds=1000)
    lease = store.claim()
    store.set(at_ibm, remote_open=True)
    with store.database.write() as connection:
        leases.set_aside(connection, leases.held(connection, lease), "IBM's queue", 60)
        lifecycle.cancel(connection, t.jobs.c.id == at_ibm)
    if obstacle == "another's turn":
        store.submit(bob, 5, seconds=1)
    else:
        store.set(earlier, status=t.Status.QUEUED)
    assert store.claim(short_only).job_id == at_ibm
    assert store.claim(short_only).job_id != at_ibm


def test_a_job_is_promised_no_start_while_the_only_worker_is_broken(store):
    store.worker(error="the engine died")
    view = store.view(*store.submit(store.user("ada")))
    assert view.waiting_for == "a worker that can run it: on host, the engine died"
    assert view.estimated_start_at is None
