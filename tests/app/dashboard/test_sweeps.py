"""Making a sweep in the form, and reading its page."""

import csv
import io
import re
import sys

from playwright.sync_api import expect

from tests.app.dashboard.form import estimated, run_as_shown, shown_spec, written
from tests.support.client import ok, training

SPIN = {"type": "gibbs", "hamiltonian": "Z", "preparation": "exact", "observables": ["Z"], "seed": 1}


def test_any_field_takes_several_values_and_the_sweep_runs_as_shown(tab, user):
    page = written(tab, SPIN | {"name": "Spin"})
    tab.press("Vary Beta")
    tab.field("/beta").fill("2, -1")
    expect(tab.field("/beta")).to_have_attribute("aria-invalid", "true")
    tab.field("/beta").fill("2, .5")
    tab.press("Vary Preparation")
    tab.press("Add a value")
    tab.field("/preparation/1").select_option("varqite")
    page.get_by_text("Sweep settings").click()
    tab.press("Vary a single term")
    page.get_by_label("Path").fill("hamiltonian.Z")
    page.get_by_label("Values", exact=True).fill("1, 2")
    expect(estimated(tab, "Jobs")).to_have_text("8")
    expect(estimated(tab, "Total time")).to_be_visible()
    grid = {"beta": [2, 0.5], "preparation": ["exact", "varqite"], "hamiltonian.Z": [1, 2]}
    assert shown_spec(tab)["grid"] == grid

    page.reload()
    expect(tab.field("/beta")).to_have_value("2, 0.5")
    tab.press("Vary Preparation")
    expect(tab.field("/preparation")).to_have_value("exact")
    run_as_shown(tab, user, "curl", "sh")
    run_as_shown(tab, user, "Python", sys.executable)
    tab.press("Submit the sweep")
    expect(tab.heading).to_have_text("Spin")
    del grid["preparation"]
    assert [sweep["grid"] for sweep in user.everything("/v1/sweeps")] == [grid] * 3


def test_a_pasted_sweep_fills_the_form_and_a_change_keeps_all_of_its_grid(tab):
    job = {"type": "train", "dataset": "bell", "optimizer": "adam"}
    grid = {"optimizer.learning_rate": [0.1, 0.2], "tags.0": ["a"]}
    written(tab, {"job": job, "grid": grid, "seeds": [1, 2], "name": "Rates"})
    expect(tab.field("/optimizer/learning_rate")).to_have_value("0.1, 0.2")
    tab.field("/seed").fill("1, 2, 3")
    job |= {"optimizer": {"type": "adam"}, "name": "Rates"}
    assert shown_spec(tab) == {"job": job, "grid": grid | {"seed": [1, 2, 3]}}
    tab.field("/optimizer").select_option("lbfgs")
    assert "optimizer.learning_rate" not in shown_spec(tab)["grid"]


def test_a_curve_ascends_and_the_csv_marks_the_row_that_the_page_marks(tab, user):
    sweep = user.sweep_ended(user.sweep(SPIN, grid={"beta": [2, 0.5, 1]})["id"])
    tab.visit(f"/sweeps/{sweep['id']}")
    expect(tab.card("Table").get_by_role("columnheader").filter(has_text="⟨Z⟩")).to_be_visible()
    assert tab.traces("Curve")[0]["x"] == [0.5, 1, 2]
    tab.card("Curve").get_by_label("Show").select_option("metrics.entropy")
    expect(tab.row("Best")).to_have_count(0)
    for goal, beta in ("max", "0.5"), ("min", "2"):
        tab.card("Curve").get_by_label("best is").select_option(goal)
        expect(tab.row("Best").get_by_role("cell").first).to_have_text(beta)
        lines = csv.DictReader(io.StringIO(tab.downloaded("Download CSV").decode()))
        assert [line["beta"] for line in lines if line["best"] == "true"] == [beta]


def test_a_deviation_has_two_digits(tab, user):
    sweep = user.sweep_ended(user.sweep(training(1), seeds=[1, 2])["id"])
    tab.visit(f"/sweeps/{sweep['id']}")
    assert ok(user.get(f"/v1/sweeps/{sweep['id']}/table"))["data"][0]["std"]["metrics.loss"] > 0
    shown = re.findall(r"± ([\d.]+)", tab.card("Table").inner_text())
    assert {len(digits.replace(".", "").lstrip("0")) for digits in shown} - {0} == {2}
