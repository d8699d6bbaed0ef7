import pickle
from importlib.metadata import version
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from qiskit.quantum_info import SparsePauliOp

from qbm_client import QbmError
from qbm_engine import JobError, SpecError, solve, train

GARDEN = Path(__file__).parents[3] / "examples/garden.csv"
EXACT = {"model": "ising", "preparation": "exact", "seed": 1}


def test_a_path_a_frame_and_an_array_of_the_same_rows_give_the_same_model():
    frame = pd.read_csv(GARDEN)
    bits = np.column_stack([pd.factorize(frame[name], sort=True)[0] for name in frame])
    expected = train(str(GARDEN), **EXACT).hamiltonian
    for dataset in GARDEN, frame, bits, {"type": "stored", "id": frame}:
        assert solve({"dataset": dataset, **EXACT}).hamiltonian == pytest.approx(expected)
    assert solve({"dataset": {"id": "g"}, **EXACT}, {"g": frame}).hamiltonian == pytest.approx(expected)
    with pytest.raises(SpecError):  # text in a spec is never a path
        solve({"dataset": str(GARDEN)})


def test_an_operator_goes_in_and_comes_out_and_progress_shows(capsys):
    operator = SparsePauliOp(["ZZ", "XI"], [1, 0.3])
    spec = {"type": "gibbs", "hamiltonian": operator, "beta": np.float32(2), "preparation": "exact"}
    result = solve(spec, progress=True)
    assert result.to_qiskit() == operator
    assert result.metrics["energy"] == pytest.approx(-np.hypot(1, 0.3) * np.tanh(2 * np.hypot(1, 0.3)))
    assert (result.versions["numpy"], result.versions["qbm-service"]) == (
        np.__version__,
        version("qbm-service"),
    )
    assert "Done in" in capsys.readouterr().err
    with pytest.raises(QbmError, match="leaves no model"):
        result.sample()


def test_a_pickled_result_is_whole_and_does_not_grow_with_the_rows():
    result = train(pd.concat([pd.read_csv(GARDEN)] * 200), **EXACT)
    copy = pickle.loads(pickled := pickle.dumps(result))
    assert len(pickled) < 30_000
    assert copy.distribution().equals(result.distribution())
    assert copy.sample(seed=1).equals(result.sample(seed=1))
    assert len(copy.history()) == result["iterations"]


def test_a_results_spec_repeats_it():
    first = train(frame := pd.read_csv(GARDEN), model={"hidden": 1}, preparation="exact")
    spec = first.job.spec
    assert solve(spec, {spec["dataset"]["id"]: frame}).hamiltonian == first.hamiltonian


def test_a_bare_function_is_pointed_to_loss():
    with pytest.raises(TypeError, match="of_probabilities"):
        train("bell", objective=lambda model, data: (0, model))


def test_a_result_without_rows_or_probabilities_says_why_it_has_no_frame():
    result = solve({"type": "gibbs", "hamiltonian": "ZZ + XI", "preparation": "tensor_network"})
    with pytest.raises(QbmError, match="its job or its method gives none"):
        result.to_frame()


def test_errors_pickle_and_a_failed_job_keeps_its_best_result():
    crude = {"target_fidelity": 0.9999999, "integrator": {"type": "euler", "steps": 1}}
    with pytest.raises(JobError) as failure:
        solve({"type": "gibbs", "hamiltonian": "ZZ + XI", "preparation": crude})
    assert pickle.loads(pickle.dumps(failure.value)).best.hamiltonian == {"ZZ": 1, "XI": 1}
    with pytest.raises(SpecError) as refusal:
        solve({"type": "gibbs"})
    assert pickle.loads(pickle.dumps(refusal.value)).faults == refusal.value.faults


def test_a_notebook_shows_tables_in_which_names_stay_text():
    html = train({"<b>": [0, 1, 1], "c": [0, 1, 0]}, name="<script>", **EXACT)._repr_html_()
    assert "<script>" not in html
    assert all(text in html for text in ("&lt;script&gt;", "<td>&lt;b&gt;, c</td>", "independent columns"))


def test_panels_go_on_the_users_own_axes():
    result, figure = train(GARDEN, **EXACT), Figure()
    first, *others = figure.subplots(1, 3)
    assert result.plot(ax=first) is first
    result.plot(panels=["history", "hamiltonian"], ax=others)
    titles = [axes.get_title().split(",")[0] for axes in figure.axes]
    assert titles == ["Model against data", "Training", "Hamiltonian"]
    with pytest.raises(QbmError, match="It has: distribution, "):
        result.plot(panels="kernel")


def test_an_arrays_plots_are_not_labeled_by_bare_column_numbers():
    result, (bars, terms) = train(np.eye(2)[[0, 0, 1]], **EXACT), Figure().subplots(1, 2)
    result.plot(panels=["distribution", "hamiltonian"], ax=[bars, terms])
    assert bars.get_xlabel() == "bit string"
    assert {label.get_text() for label in terms.get_yticklabels()} == {"Z0", "Z1", "Z0 Z1"}


def test_long_names_neither_overlap_nor_leave_the_figure(tmp_path):
    answers = ["very satisfied with it", "somewhat satisfied with it", "not at all"]
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"How satisfied are you with part {n}?": random.choice(answers, 99) for n in "AB"})
    frame.assign(age=random.normal(40, 10, 99)).to_csv(path := tmp_path / "survey.csv", index=False)
    figure = train(path, **EXACT).plot(tmp_path / "plot.png")
    assert figure.get_suptitle() == "Ising model on survey.csv"
    figure.draw_without_rendering()
    texts = list(figure.texts)
    for axes in figure.axes:
        texts += [axes.xaxis.label, axes.yaxis.label]
        for axis in axes.xaxis, axes.yaxis:
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
            texts += [label for place, label in ticks if low <= place <= high]
    boxes = {text: text.get_window_extent() for text in texts if text.get_text()}
    assert [text for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])] == []
