"""What is drawn is what the API gives."""

import csv
import html
import io
import json
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.client import BELL, ok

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
    assert tab.downloaded("predictions.csv").startswith(b'"row","prediction","p(0)","p(1)"\r\n2,0,')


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


def test_a_model_of_a_table_is_drawn_as_it_is_sampled_and_in_the_tables_values(tab, user):
    counts = {"red,yes": 12, "red,no": 2, "green,yes": 3, "green,no": 9, "<b>,yes": 4, "<b>,no": 10}
    content = "color,wet\n" + "".join(f"{row}\n" * count for row, count in counts.items())
    table = ok(user.upload(content.encode()), 201)["id"]
    untrained = {"preparation": "exact", "optimizer": {"max_iterations": 0}, "seed": 1}
    model = {"type": "ising", "initial": {"ZZI": -0.5, "ZIZ": -0.8}}
    job = user.run({"dataset": {"id": table}, "model": model, **untrained})
    assert job["summary"]["metrics.valid_probability"] < 0.7
    drawing = user.run({"type": "sample", "model_id": job["model_id"], "count": 20_000, "seed": 1})
    sampled = Counter(f"{row['color']} · {row['wet']}" for row in user.result(drawing["id"])["samples"])
    ok(user.delete(f"/v1/models/{job['model_id']}"), 204)
    tab.visit(f"/jobs/{job['id']}")
    data, drawn = (
        dict(zip(map(html.unescape, trace["y"]), trace["x"], strict=True))
        for trace in tab.traces("Model against data")
    )
    assert data == pytest.approx({row.replace(",", " · "): count / 40 for row, count in counts.items()})
    assert drawn == pytest.approx({row: count / 20_000 for row, count in sampled.items()}, abs=0.015)
    expect(tab.plot("Model against data")).to_contain_text("<b> · yes")
    pairs = tab.card("Coupling map").get_by_role("listitem")
    expect(pairs).to_have_text(["color (red) goes with wet (yes)"])


def test_the_coupling_map_says_which_units_agree_and_which_differ(tab, user):
    job = user.run(
        {"type": "gibbs", "hamiltonian": {"ZZI": -2, "IZZ": 1, "XIX": 0.1}, "preparation": "exact"}
    )
    likeliest = max((probabilities := user.result(job["id"])["probabilities"]), key=probabilities.get)
    assert likeliest[0] == likeliest[1] != likeliest[2]
    tab.visit(f"/jobs/{job['id']}")
    expect(tab.card("Coupling map").get_by_role("listitem")).to_have_text(
        ["Units 0 and 1 favor equal bits", "Units 1 and 2 favor opposite bits"]
    )


def test_on_a_phone_the_toolbar_leaves_the_legend_free_and_a_swipe_scrolls_until_zoom_is_on(tab, user):
    tab.page.set_viewport_size({"width": 390, "height": 700})
    screen = tab.page.context.new_cdp_session(tab.page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    page = tab.visit(f"/jobs/{user.run(BELL)['id']}")
    tab.traces("Model against data")
    plot = tab.plot("Model against data")
    toolbar, legend = (plot.locator(part).bounding_box() for part in (".modebar", ".legend"))
    assert toolbar["y"] + toolbar["height"] <= legend["y"]

    def swipe():
        """Whether it scrolled the page, and whether it zoomed the figure."""
        plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
        before, area = page.evaluate("scrollY"), plot.bounding_box()
        for step in range(6):
            point = {"x": 150 + 8 * step, "y": area["y"] + 170 - 20 * step}
            kind = "touchMove" if step else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        outcome = f"plot => [scrollY > {before}, !plot.layout.yaxis.autorange]"
        page.wait_for_function(f"plot => ({outcome})(plot).includes(true)", arg=plot.element_handle())
        return plot.evaluate(outcome)

    assert swipe() == [True, False]
    plot.get_by_role("button", name="Zoom").click()
    assert swipe() == [False, True]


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
    pages |= {f"/compare?job={job}": "1 job side by side", "/sweeps": "Sweeps", f"/jobs/{job}": "stripes"}
    for path, heading in pages.items():
        assert tab.visit(path, heading).evaluate("document.documentElement.scrollWidth") <= 360, path
    paper = tab.plot("Progress").locator(".main-svg").first
    expect(paper).to_have_css("background-color", "rgb(24, 28, 38)")
    tab.press("Switch between light and dark")
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")


def test_an_unticked_box_is_named_and_long_names_fit_the_coupling_map_on_a_phone(tab, user):
    rows = "vegan,x\n" * 8 + "fish,\n" * 8 + "meat,\nmeat,x\nvegan,\nfish,x\n"
    table = ok(user.upload(f"Dietary preference of the guest,wants the newsletter\n{rows}".encode()), 201)
    job = user.run({"type": "train", "dataset": {"id": table["id"]}, "preparation": "exact"})
    tab.on_a_phone().visit(f"/jobs/{job['id']}")
    assert "fish · (blank)" in tab.traces("Model against data")[0]["y"]
    expect(tab.card("Coupling map")).not_to_contain_text("()")
    names = [name.strip() for name in tab.traces("Coupling map")[-1]["text"]]
    assert names == ["Dietar…[0]", "Dietar…[1]", "wants the…"]
    frame = tab.plot("Coupling map").bounding_box()
    for label in tab.plot("Coupling map").locator(".textpoint").all():
        box = label.bounding_box()
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]
