"""The form, and the requests that it writes."""

import json
import re
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.client import BELL, ok
from tests.support.lab import clean_environment

WEATHER = "rain;wet;degrees;season\n" + "".join(
    f"{'yes' if i % 2 else 'no'};{i % 4 // 3};{i},5;{'abc'[i % 3]}\n" for i in range(40)
)
DRAG = """text => {
    const drag = new DataTransfer();
    drag.items.add(new File([text], "weather.csv"));
    return drag;
}"""


def shown_spec(tab):
    return json.loads(tab.page.get_by_label("The spec as JSON").input_value())


def run_as_shown(tab, user, language, interpreter, folder=None):
    tab.press(language)
    code = tab.page.get_by_role("group", name="Request").inner_text()
    environment = clean_environment() | {"QBM_KEY": user.key, "no_proxy": "*"}
    subprocess.run([interpreter, "-c", code], env=environment, cwd=folder, check=True)


def submitted(tab, user):
    tab.press("Submit")
    tab.page.wait_for_url("**/#/jobs/*")
    return user.ended(tab.page.url.rpartition("/")[2])


def test_a_dropped_file_shows_its_columns_and_the_picked_ones_are_trained_on(tab, user, tmp_path):
    page = tab.visit("/new", "New job")
    tab.card("Settings").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(DRAG, WEATHER)})
    expect(tab.row("season")).to_contain_text("a, b, c")
    page.get_by_label("Use season").uncheck()
    page.get_by_label("Encoding of degrees").select_option("bins")
    tab.field("/preparation").select_option("exact")
    expect(tab.card("Estimate").get_by_role("definition").first).to_have_text("3")
    (tmp_path / "weather.csv").write_text(WEATHER)
    run_as_shown(tab, user, "Python", sys.executable, tmp_path)
    submitted(tab, user)
    units = [user.result(job["id"])["unit_names"] for job in user.everything("/v1/jobs")]
    assert units == [["rain", "wet", "degrees"]] * 2
    expect(tab.plot("Model against data")).to_be_visible()


def test_a_file_that_was_misread_can_be_read_again_in_its_place(tab, user):
    page = tab.visit("/new", "New job")
    page.locator("[type=file]").set_input_files(
        {"name": "w.csv", "mimeType": "text/csv", "buffer": b"7,8\n0,1\n1,0\n"}
    )
    page.get_by_text("Say how to read w.csv").click()
    page.get_by_label("Header").fill("true")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        tab.press("Read it again")
    expect(page.get_by_label("Use 7")).to_be_checked()
    assert [table["rows"] for table in user.everything("/v1/datasets")] == [2]


def test_the_form_has_every_type_of_job_and_every_field_of_each(tab, user):
    api = ok(user.get("/openapi.json"))
    body = api["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    page = tab.visit("/new", "New job")
    jobs = [
        api["components"]["schemas"][job["$ref"].rpartition("/")[2]] for job in body["anyOf"] if "$ref" in job
    ]
    assert len(jobs) >= 10
    for job in jobs:
        page.get_by_label("Type of job").select_option(job["properties"]["type"]["const"])
        pointers = page.locator("[data-pointer]").evaluate_all("all => all.map(each => each.dataset.pointer)")
        assert {f"/{name}" for name in job["properties"] if name != "type"} <= set(pointers)


def test_a_fault_is_shown_at_its_field_and_a_job_too_large_offers_one_that_fits(tab, user):
    page = tab.visit("/new", "New job")
    page.get_by_text("Model settings").click()
    hidden = tab.field("/model/hidden")
    hidden.fill("two")
    expect(hidden).to_have_attribute("aria-invalid", "true")
    expect(hidden).to_have_accessible_description(re.compile("'two'"))
    hidden.fill("40")
    tab.press("Use that")
    expect(tab.card("Estimate")).to_contain_text("Qubits")
    ok(user.post("/v1/estimates", json=shown_spec(tab)))


def test_an_example_fills_the_form_and_so_does_editing_the_json(tab, user):
    examples = {example["name"]: example["spec"] for example in user.everything("/v1/examples")}
    page = tab.visit("/new", "New job")
    page.get_by_label("Or an example").select_option("bars-and-stripes")
    assert shown_spec(tab) == examples["bars-and-stripes"]
    page.get_by_label("The spec as JSON").fill('{"type": "gibbs", "hamiltonian": {"Z": 1}, "beta": 3}')
    expect(tab.field("/beta")).to_have_value("3")
    half_typed = {"dataset": {"id": ok(user.upload(), 201)["id"], "columns": "a"}}
    page.get_by_label("The spec as JSON").fill(json.dumps(half_typed))
    expect(page.get_by_label("Use a", exact=True)).to_be_visible()


def test_a_clone_its_curl_and_its_python_all_make_the_same_job(tab, user):
    name = 'it\'s "$HOME" `date` \\ true \N{GRINNING FACE}'
    dataset = {"type": "bars_and_stripes", "solid": False}
    original = user.run(BELL | {"name": name, "dataset": dataset, "optimizer": {"max_iterations": 3}})
    page = tab.visit(f"/jobs/{original['id']}")
    page.get_by_role("link", name="Clone").click()
    run_as_shown(tab, user, "curl", "sh")
    run_as_shown(tab, user, "Python", sys.executable)
    submitted(tab, user)
    assert [job["spec"] for job in user.everything("/v1/jobs")] == [original["spec"]] * 4
