"""Measurements in the dashboard: from a dropped file to coefficients with their errors."""

import json

import numpy as np
from playwright.sync_api import expect

from tests.app.dashboard.form import drop, estimated, shown_spec, submitted
from tests.support import plain, shots


def test_a_dropped_file_of_counts_is_learned_with_error_bars(tab, user):
    state = plain.gibbs({"ZZI": -0.7, "XII": -0.5, "YYI": 0.4})
    counts = shots.counts(state, shots.every_basis(3), 1000, np.random.default_rng(0))
    page = tab.visit("/new", "New job")
    drop(tab, json.dumps(counts), "lab.json")
    expect(page.get_by_text("27,000 shots of 3 units in 27 settings")).to_be_visible()
    tab.field("/dataset/subsystem").fill("[0, 1]")
    expect(estimated(tab, "Qubits")).to_have_text("2")
    dataset = shown_spec(tab)["dataset"]
    assert dataset == {"type": "measurements", "id": dataset["id"], "subsystem": [0, 1]}
    result = user.result(submitted(tab, user)["id"])
    marked, others = tab.traces("Coefficients")
    assert marked["y"][:1] == [result["hamiltonian"]["ZZ"]]
    assert others["error_y"]["array"][0] == result["coefficient_errors"]["ZI"]
    assert (marked["name"], others["name"]) == ("More than 3 errors from 0", "At most 3 errors from 0")
    expect(tab.card("Goodness of fit").get_by_role("row").nth(1)).to_contain_text("YY")

    tab.visit(f"/new?dataset={dataset['id']}", "New job")
    expect(estimated(tab, "Qubits")).to_have_text("3")
