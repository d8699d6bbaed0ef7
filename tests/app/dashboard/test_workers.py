from playwright.sync_api import expect

from tests.support.store import Store

ERROR = "the engine exited with status 1 while starting. The worker's log says why"


def test_a_worker_that_cannot_start_is_shown_with_the_job_that_waits_for_it(new_lab, new_tab):
    lab = new_lab()
    lab.serve()
    Store(lab.database()).worker(error=ERROR)
    job_id, tab = lab.admin.submit(), new_tab(lab.url, key=lab.admin.key)
    for width in 1280, 390:
        tab.page.set_viewport_size({"width": width, "height": 800})
        workers = tab.visit("/jobs").get_by_role("group", name="Workers")
        expect(workers.get_by_text(f"host cannot run jobs: {ERROR}")).to_be_in_viewport(ratio=1)
        expect(tab.visit(f"/jobs/{job_id}").get_by_text(f"on host, {ERROR}")).to_be_in_viewport(ratio=1)
