"""The form, and the requests that it writes."""

import json
import math
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.form import (
    drop,
    estimated,
    json_editor,
    run_as_shown,
    say_what_it_is,
    shown_spec,
    submitted,
    written,
)
from tests.support.client import BELL, GIBBS, ok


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
    tab.field("/preparation").select_option("varqite")
    hidden.fill("40")
    expect(tab.card("Estimate").locator(".callout")).to_contain_text(re.compile("The suggestion .*Use that"))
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


def test_nothing_is_submitted_while_the_json_is_invalid(tab):
    page = written(tab, GIBBS)
    submit = page.get_by_role("button", name="Submit")
    for text in '{"type": "gibbs", "beta": 2,', "[]", '{"type": "gibbs", "beta": 1e999}':
        json_editor(tab).fill(text)
        expect(tab.card("Estimate")).to_contain_text("is not valid")
        expect(submit).to_be_disabled()
    tab.press("curl")
    tab.press("JSON")
    expect(submit).to_be_disabled()
    tab.field("/beta").fill("3")
    expect(submit).to_be_enabled()
    assert shown_spec(tab) == GIBBS | {"beta": 3}


def test_a_hamiltonian_and_labels_are_typed_or_dropped_in_any_form(tab, user):
    page = written(tab, {"type": "gibbs", "preparation": "exact"})
    hamiltonian = tab.field("/hamiltonian")
    expect(hamiltonian).to_have_attribute("placeholder", re.compile("ZZI"))
    for text, sent, qubits in [
        ('{"ZZ": 1}', {"ZZ": 1}, 2),
        ('[["zzi", 1], ["X0", 2]]', [["zzi", 1], ["X0", 2]], 3),
        ("Z0 Z3 - 0.5 X1", "Z0 Z3 - 0.5 X1", 4),
    ]:
        hamiltonian.fill(text)
        expect(estimated(tab, "Qubits")).to_have_text(str(qubits))
        assert shown_spec(tab)["hamiltonian"] == sent
    drop(tab, "0.5 [Z0] +\n1 [X4]\n", "h.txt", on=hamiltonian)
    expect(estimated(tab, "Qubits")).to_have_text("5")
    drop(tab, "(-1+0j) [Z0] +\n-1 [Z1]\n", "h.txt")
    say_what_it_is(tab, "The Hamiltonian")
    expect(hamiltonian).to_have_value(re.compile("0j"))
    page.get_by_text("More settings").click()
    tab.field("/observables").fill("Z0\nZ1, ZZ")
    z = math.tanh(1)
    observed = user.result(submitted(tab, user)["id"])["observables"]
    assert observed == pytest.approx({"Z0": z, "Z1": z, "ZZ": z * z})


def test_a_table_dropped_on_a_gibbs_job_loses_nothing_of_it(tab):
    page = written(tab, GIBBS | {"preparation": "exact"})
    drop(tab)
    say_what_it_is(tab, "Training data")
    expect(tab.row("season")).to_be_visible()
    assert shown_spec(tab)["preparation"] == "exact"
    page.get_by_label("Type of job").select_option("gibbs")
    assert shown_spec(tab) == GIBBS | {"preparation": "exact", "name": "weather.csv"}


def test_devices_are_listed_and_given_has_an_example(tab):
    page = written(tab, {"type": "sample", "backend": "aer"})
    expect(tab.field("/given")).to_have_attribute("placeholder", re.compile(r"For example: \{"))
    page.get_by_text("Backend settings").click()
    tab.field("/backend/device").select_option(label="fake_manila (5 qubits)")
    assert shown_spec(tab)["backend"] == {"type": "aer", "device": "fake_manila"}


def test_a_setting_is_not_kept_for_a_type_in_which_it_means_something_else(tab):
    written(tab, {"dataset": {"type": "bars_and_stripes", "columns": 3}})
    tab.field("/dataset").select_option("stored")
    assert shown_spec(tab) == {"dataset": "stored"}
    tab.press("Choose a table")
    expect(tab.page.locator("[name=id]")).to_be_focused()
