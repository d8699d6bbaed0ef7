"""Data and models, and a model's own page."""

import pytest
from playwright.sync_api import expect

from tests.support.client import BELL, TABLE, ok


def test_a_table_is_renamed_found_and_deleted_under_its_new_name(tab, user):
    ok(user.upload(TABLE, "first.csv"), 201)
    size = ok(user.upload(b"x,y\n0,1\n1,0\n", "second.csv"), 201)["size_bytes"]
    page = tab.visit("/library", "Data and models")
    expect(tab.row("second.csv")).to_contain_text(f"{size} B" if size < 1000 else f"{size / 1024:.3g} KiB")
    tab.press("Rename", tab.row("second.csv"))
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Élan")
    tab.confirm("Rename")
    expect(tab.row("Élan")).to_be_visible()
    page.get_by_label("Search datasets").fill("élan ")
    expect(tab.row("first.csv")).to_have_count(0)
    tab.press("Delete", tab.row("Élan"))
    expect(page.get_by_role("dialog")).to_contain_text("Delete “Élan”?")
    tab.confirm("Delete")
    page.reload()
    expect(tab.card("Datasets")).to_contain_text("None matches.")


def test_a_model_has_a_page_whether_its_job_is_there_private_or_gone(tab, user, new_user):
    job = user.run(BELL)
    probabilities = user.result(job["id"])["probabilities"]
    page = tab.visit(f"/jobs/{job['id']}")
    page.get_by_role("link", name="its model").click()
    expect(tab.heading).to_have_text("transverse ising on bell")
    expect(page.locator(f'a[href="#/jobs/{job["id"]}"]')).to_be_visible()

    ok(user.delete(f"/v1/jobs/{job['id']}"), 204)
    tab.visit("/library", "Data and models")
    page.locator(f'a[href="#/models/{job["model_id"]}"]').click()
    expect(page.get_by_text("its job was deleted")).to_be_visible()
    [trace] = tab.traces("Distribution")
    assert dict(zip(trace["x"], trace["y"], strict=True)) == pytest.approx(probabilities)
    stored = user.get(f"/v1/models/{job['model_id']}/artifacts/hamiltonian.npz").content
    assert tab.downloaded("hamiltonian.npz") == stored
    tab.press("Delete")
    tab.confirm("Delete")
    expect(tab.heading).to_have_text("Data and models")

    other = new_user()
    shared = other.run({"type": "kernel_svm", "dataset": "linear"})["model_id"]
    ok(other.patch(f"/v1/models/{shared}", json={"shared": True}))
    tab.visit(f"/models/{shared}", "kernel svm on linear")
    expect(page.get_by_role("link", name="Predict")).to_be_visible()
    expect(page.get_by_role("button", name="Rename")).to_have_count(0)
    ok(other.delete(f"/v1/models/{shared}"), 204)
