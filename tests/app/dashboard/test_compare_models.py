"""The job `compare`, the baselines of `train`, and the method that `auto` chooses."""

import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.form import estimated, shown_spec, written
from tests.support.client import COPIES, ok

OVERFITTED = "a,b,c,d\n" + "".join(f"{i % 2},{i // 2 % 2},{i // 4 % 2},{i // 8}\n" for i in range(16))


def test_one_click_compares_the_models_of_a_table(tab, user):
    ok(user.upload(COPIES, "copies.csv"), 201)
    tab.visit("/library")
    tab.press("Compare models", tab.row("copies.csv"))
    tab.page.wait_for_url("**/#/jobs/*")
    result = user.result(user.ended(tab.page.url.rpartition("/")[2])["id"])
    rows = result["comparison"]
    expect(tab.page.get_by_role("link", name="Draw samples")).to_be_visible()
    expect(tab.page.locator(".callout").first).to_have_text("Verdict" + result["verdict"])
    expect(tab.card("Models").locator("tbody tr")).to_have_count(len(rows))
    saved = csv.DictReader(io.StringIO(tab.downloaded("comparison.csv").decode()))
    assert [(row["name"], float(row["difference"])) for row in saved] == [
        (row["name"], row["difference"]) for row in rows
    ]
    assert tab.on_a_phone().off_screen() == []


def test_a_winners_hidden_units_are_known_without_its_model_as_while_the_job_runs(tab, user):
    dataset, models = {"id": ok(user.upload(COPIES), 201)["id"]}, [{"type": "ising", "hidden": 1}]
    job = user.run({"type": "compare", "dataset": dataset, "models": models, "seed": 1})
    ok(user.delete(f"/v1/models/{job['model_id']}"), 204)
    tab.visit(f"/jobs/{job['id']}")
    expect(tab.card("Coupling map")).to_contain_text("Squares are hidden units.")


def test_a_model_far_below_the_rest_does_not_flatten_the_plot(tab, user):
    dataset = {"id": ok(user.upload(COPIES), 201)["id"]}
    job = user.run(
        {"type": "compare", "dataset": dataset, "models": ["ising", "transverse_ising"], "seed": 1}
    )
    rows = {row["name"]: row for row in user.result(job["id"])["comparison"]}
    tab.visit(f"/jobs/{job['id']}")
    quantum, classical = tab.traces("Difference from the winner")
    assert quantum["x"] == [rows["quantum"]["difference"]]
    assert quantum["error_x"]["array"] == [rows["quantum"]["difference_error"]]
    assert classical["marker"]["symbol"] == ["circle", "triangle-left"]
    assert classical["x"][-1] > rows["independent"]["difference"] / 3


def test_a_model_below_independent_columns_says_so_first_and_leads_to_a_comparison(tab, user):
    table = ok(user.upload(OVERFITTED.encode()), 201)
    spec = {"dataset": {"id": table["id"]}, "preparation": "exact", "test_fraction": 0.5, "seed": 1}
    job = user.run(spec | {"type": "train", "objective": {"l2": 1e-4}})
    independent = user.result(job["id"])["baselines"]["independent"]
    tab.visit(f"/jobs/{job['id']}")
    expect(tab.page.locator(".callout > div").nth(1)).to_contain_text("worse than independent columns")
    value, error = tab.row("Independent columns").locator("td").nth(2).inner_text().split(" ± ")
    assert float(value.replace("−", "-")) == pytest.approx(independent["test_log_likelihood"], abs=0.01)
    assert float(error) == pytest.approx(independent["test_log_likelihood_sampling_error"], rel=0.05)

    tab.press("Compare models")
    tab.page.wait_for_url(lambda url: job["id"] not in url)
    started = user.job(tab.page.url.rpartition("/")[2])["spec"]
    assert (started["type"], started["dataset"]) == ("compare", job["spec"]["dataset"])
    assert (started["test_fraction"], started["seed"]) == (0.5, 1)


def test_a_clone_keeps_only_the_optimizers_fields_that_were_chosen(tab, user):
    job = user.run({"type": "train", "dataset": "bell", "optimizer": {"max_iterations": 1}, "seed": 1})
    ok(user.post(f"/v1/jobs/{job['id']}/resume", json={"iterations": 1}))
    assert user.ended(job["id"])["spec"]["optimizer"]["type"] == "lbfgs"
    tab.visit("/jobs")
    expect(tab.row("Bell")).to_contain_text("VarQITE")
    tab.visit(f"/new?clone={job['id']}", "New job")
    expect(estimated(tab, "Method")).to_have_text("VarQITE")
    clone = shown_spec(tab)
    assert (clone["preparation"], clone["optimizer"]) == ("auto", {"max_iterations": 2})

    bits = np.random.default_rng(0).integers(2, size=(50, 40))
    table = ok(user.upload("\n".join(",".join(map(str, row)) for row in bits).encode()), 201)
    written(tab, clone | {"dataset": {"type": "stored", "id": table["id"]}})
    expect(estimated(tab, "Method")).to_have_text("Quantum Monte Carlo")


def test_the_form_offers_the_sampler_and_leaves_the_method_and_penalty_open(tab):
    tab.visit("/new", "New job")
    expect(tab.field("/preparation").locator("option:checked")).to_have_text("Default: Auto")
    expect(tab.field("/optimizer").locator("option:checked")).to_have_text("Default")
    expect(tab.page.get_by_text("the job picks one that suits its preparation")).to_be_visible()
    tab.page.get_by_text("Objective settings").click()
    expect(tab.field("/objective/l2")).to_have_value("")
    tab.field("/objective/l1").fill("0.01")
    tab.field("/preparation").select_option("quantum_monte_carlo")
    expect(estimated(tab, "Method")).to_have_text("Quantum Monte Carlo")
    assert shown_spec(tab)["objective"] == {"l1": 0.01}
    written(tab, {"type": "gibbs", "hamiltonian": "ZZ", "preparation": {"integrator": "euler"}})
    expect(tab.field("/preparation")).to_have_value("varqite")
