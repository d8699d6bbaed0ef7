"""What is drawn is what the API gives."""

import csv
import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.client import BELL, ok, refused

STRIPES = {"type": "train", "dataset": "bars_and_stripes", "seed": 1, "name": "stripes"}
POINTS = {"type": "points", "features": [[i % 7 + 10 * (i % 2), i % 5 + 1] for i in range(40)]}


def bars(trace):
    return dict(zip(trace["x"], trace["y"], strict=True))


def artifact(user, job, name):
    return user.get(f"/v1/jobs/{job['id']}/artifacts/{name}").content


def test_a_trained_machine_is_shown_whole_and_its_files_can_be_downloaded(tab, user):
    job = user.run(STRIPES)
    result, rows = user.result(job["id"]), user.metrics(job["id"])
    tab.visit(f"/jobs/{job['id']}", "stripes")
    data, model = map(bars, tab.traces("Model against data"))
    patterns = {"0000", "0011", "1100", "0101", "1010", "1111"}
    assert data == pytest.approx({string: (string in patterns) / 6 for string in model})
    assert model == result["probabilities"]
    assert tab.traces("Fidelity")[0]["customdata"] == [row["fidelity"] for row in rows]
    assert tab.traces("Energy along τ")[0]["y"] == result["evolution"]["energy"]
    assert tab.traces("Residual along τ")[0]["y"] == result["evolution"]["residual"]
    assert sum(trace["mode"] == "lines" for trace in tab.traces("Coupling map")) == 6
    strongest = max(result["hamiltonian"], key=lambda label: abs(result["hamiltonian"][label]))
    expect(tab.card("Hamiltonian").locator("tbody tr").first).to_contain_text(strongest)
    qasm = tab.downloaded("circuit.qasm")
    assert qasm == artifact(user, job, "circuit.qasm")
    expect(tab.card("Circuit")).to_contain_text(f"8 qubits; {len(qasm.splitlines()) - 3:,} gates")
    assert json.loads(tab.downloaded("result.json")) == result

    tab.page.get_by_role("link", name="Draw samples").click()
    tab.press("Submit")
    expect(tab.card("Samples")).to_be_visible()
    first = user.result(tab.page.url.rpartition("/")[2])["samples"][0]
    [mosaic] = tab.traces("Samples as images")
    assert "".join(str(bit) for line in mosaic["z"][:2] for bit in line[:2]) == first
    assert tab.downloaded("samples.csv").startswith(f'"bits"\r\n"{first}"'.encode())


def test_samples_are_saved_as_csv_in_which_no_text_is_a_formula(tab, user):
    table = ok(user.upload(b'=a,b\n"x,""y",-1\n@z,2\n'), 201)
    model = user.run({"dataset": {"id": table["id"]}, "preparation": "exact"})["model_id"]
    job = user.run({"type": "sample", "model_id": model, "count": 50, "seed": 1})
    tab.visit(f"/jobs/{job['id']}")
    header, *rows = csv.reader(io.StringIO(tab.downloaded("samples.csv").decode()))
    drawn = user.result(job["id"])["samples"]
    assert header == ["'=a", "b"]
    assert rows == [[row["=a"].replace("@", "'@"), str(row["b"])] for row in drawn]


def test_a_boltzmann_classifier_shows_its_features_and_leads_to_predictions(tab, user):
    table = ok(user.upload(), 201)["id"]
    job = user.run({"dataset": {"id": table, "target": "b"}, "model": "ising", "preparation": "exact"})
    page = tab.visit(f"/jobs/{job['id']}")
    features = tab.card("Features").locator("tbody td:first-child")
    expect(features).to_have_text(["a=1", "c=1"])  # b is a copy of a
    page.get_by_role("link", name="Predict").click()
    page.get_by_role("combobox", name="Table").select_option(table)
    tab.press("Submit")
    assert tab.downloaded("predictions.csv").startswith(b'"prediction"\r\n0\r\n1\r\n')


def test_a_figure_answers_the_pointer_and_is_saved_as_svg(tab, user):
    page = tab.visit(f"/jobs/{user.run(BELL)['id']}")
    for name, told in ("Progress", "0.69"), ("Model against data", "Model"):
        tab.traces(name)
        tab.plot(name).hover()
        expect(tab.plot(name).locator(".hoverlayer")).to_contain_text(told)
    with page.expect_download() as download:
        tab.plot(name).locator(".modebar-btn").first.click()
    assert download.value.suggested_filename.endswith(".svg")
    assert "Bit string" in download.value.path().read_text()
    ticks = "import('./static/plots/history.js').then(it => it.logarithmicScale([7e-5, 3e-3]).dtick)"
    assert page.evaluate(ticks) == "D2"  # every digit's label would overlap the next


def test_a_model_too_wide_for_labels_is_drawn_from_its_sparse_artifact(tab, user):
    spec = {
        "dataset": {"type": "bars_and_stripes", "rows": 3, "columns": 11},
        "model": {"type": "ising", "connectivity": "chain"},
    }
    job = user.run(spec | {"preparation": "markov_chain", "optimizer": {"max_iterations": 1}})
    terms = np.load(io.BytesIO(artifact(user, job, "hamiltonian.npz")))
    tab.visit(f"/jobs/{job['id']}")
    tab.traces("Coupling map")
    drawn = np.array(tab.plot("Coupling map").evaluate("plot => plot.data[0].z.map(line => [...line])"))
    edges = terms["letters"] == "ZZ"
    assert drawn[*terms["sites"][edges].T] == pytest.approx(terms["coefficients"][edges], rel=1e-6)
    assert np.count_nonzero(np.triu(drawn, 1)) == 32
    tab.press("Draw 32")
    pixels = [bit for line in tab.traces("Samples as images")[0]["z"] for bit in line if bit is not None]
    [drawing] = user.everything("/v1/jobs", type="sample")
    assert (len(pixels), sum(pixels)) == (32 * 33, "".join(user.result(drawing["id"])["samples"]).count("1"))


def test_the_data_of_a_table_is_its_training_rows_and_is_as_private_as_the_table(user, new_user):
    table = ok(user.upload(b"a,b\n0,1\n0,1\n1,1\n1,0\n,1\n"), 201)
    job = user.run({"dataset": {"id": table["id"]}, "preparation": "exact"})
    path, other = f"/v1/jobs/{job['id']}/data", new_user()
    data = ok(user.get(path))
    assert (data["probabilities"], data["complete"]) == (
        pytest.approx({"01": 0.5, "10": 0.25, "11": 0.25}),
        0.8,
    )
    ok(user.patch(f"/v1/jobs/{job['id']}", json={"shared": True}))
    refused(other.get(path), 404, "not_found")
    refused(user.get(f"/v1/jobs/{user.submit()}/data"), 409, "no_distribution")


def test_the_other_learners_are_drawn_beside_their_baselines(tab, user):
    job = user.run({"type": "kernel_svm", "dataset": "linear", "name": "svm"})
    plot = json.loads(artifact(user, job, "plot.json"))
    tab.visit(f"/jobs/{job['id']}", "svm")
    ground, *points = tab.traces("Decision regions")
    assert ground["z"] == plot["regions"]["model"]
    assert sorted(x for trace in points for x in trace["x"]) == sorted(plot["points"]["x"])
    assert tab.traces("The classical baseline's regions")[0]["z"] == plot["regions"]["baseline"]
    assert tab.traces("Kernel")[0]["z"] == plot["kernel"]["values"]

    job = user.run({"type": "kmeans", "dataset": POINTS, "clusters": 2, "name": "kmeans"})
    tab.visit(f"/jobs/{job['id']}", "kmeans")
    assert [len(trace["x"]) for trace in tab.traces("Clusters")] == [*user.result(job["id"])["sizes"], 2]

    job = user.run({"type": "pca", "dataset": POINTS, "name": "pca"})
    tab.visit(f"/jobs/{job['id']}", "pca")
    assert tab.traces("Spectrum")[0]["y"] == user.result(job["id"])["spectrum"]


def test_every_page_fits_a_narrow_screen_and_plots_follow_the_theme(tab, user):
    job = user.run(STRIPES | {"preparation": "exact", "tags": ["w" * 200]})["id"]
    table = ok(user.upload(), 201)["id"]
    tab.page.set_viewport_size({"width": 360, "height": 700})
    tab.page.emulate_media(color_scheme="dark")
    pages = {"/jobs": "Jobs", f"/new?dataset={table}": "New job", "/library": "Data and models"}
    pages |= {f"/compare?job={job}": "Compare 1 job", "/sweeps": "Sweeps", f"/jobs/{job}": "stripes"}
    for path, heading in pages.items():
        assert tab.visit(path, heading).evaluate("document.documentElement.scrollWidth") <= 360, path
    paper = tab.plot("Progress").locator(".main-svg").first
    expect(paper).to_have_css("background-color", "rgb(24, 28, 38)")
    tab.press("Switch between light and dark")
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
