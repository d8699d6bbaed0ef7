"""Lehtonen (2021): the precision of VarQITE, and what it does to training on bars and stripes.

The published figures are from the notebooks of github.com/leevilehtonen/tfq-varqbm. His steps are half as
long as he says, so his states are those of β = 1/2: a coefficient of his is twice one of ours.
"""

import statistics
from collections.abc import Sequence

from matplotlib.axes import Axes

from benchmarks.reproduce.lehtonen_circuit import generators
from benchmarks.reproduce.page import Page, fidelity, number, seconds, spread
from benchmarks.reproduce.sweeps import Run, Service, euler, ising_labels, label, uniform_starts
from qbm_engine.core.protocol import Json

UNITS, DEPTH, BETA = 4, 3, 0.5
RIDGE = 1e-4
MATCHED_RIDGE = RIDGE**0.5 / 4
"""He solves (F² + λ)ω̇ = −F∇E with F = 4A, which damps by half where A is √λ/4. So does this ridge."""

HAMILTONIAN = dict(
    zip(
        [*ising_labels(UNITS), *(label("X", [unit], UNITS) for unit in range(UNITS))],
        [
            -0.68,
            1.521,
            -0.917,
            -1.057,
            -0.674,
            1.532,
            1.122,
            -1.404,
            -0.719,
            -1.043,
            1.449,
            -0.645,
            -1.674,
            1.714,
        ],
        strict=True,
    )
)
FIDELITY = 0.971
ENERGIES = {9: -0.875, 19: -1.803, 29: -2.646, 39: -3.384, 49: -4.012, 59: -4.540, 69: -4.981}
ENERGIES |= {79: -5.350, 89: -5.663, 99: -5.931}
"""By the steps made, of 101 that would reach β. His log prints each beside the step that follows."""

TRAINED = [-0.13697, -0.15983, 1.17022, 2.61914, -0.29886, -0.29585, -0.07853, -0.25768, -0.25909, -0.01444]
TRAINED_KL = 0.514
"""His trained coefficients, and the KL of his circuit at the angles that he saved with them."""

GIBBS = {"type": "gibbs", "hamiltonian": HAMILTONIAN, "beta": BETA}
TRAIN = {"type": "train", "dataset": {"type": "bars_and_stripes", "rows": 2, "columns": 2, "solid": False}}
UNPENALIZED = TRAIN | {"model": "ising", "objective": {"type": "likelihood", "l2": 0}}
KLS = {"reported": "metrics.kl_divergence", "true": "quality.exact_kl_divergence"}


def his_circuit(depth: int = DEPTH) -> Json:
    return {"type": "generators", "labels": generators(UNITS, depth)}


def our_circuit(depth: int = DEPTH) -> Json:
    return {"type": "hamiltonian", "layers": depth}


def varqite(ansatz: Json, steps: int, ridge: float) -> Json:
    return euler(ansatz, steps, {"type": "ridge", "strength": ridge})


def _prepare(service: Service, preparations: Sequence[Json | str]) -> list[Run]:
    """A preparation takes milliseconds, so each is repeated and the fastest is kept."""
    repeats = service.sized(5, 1)
    runs = service.sweep(GIBBS, {"seed": list(range(repeats)), "preparation": preparations})
    count = len(preparations)
    return [min(runs[k::count], key=lambda run: run["seconds.compute"]) for k in range(count)]


def reproduce(service: Service, page: Page) -> None:
    _repeat_his_run(service, page)
    _vary_settings(service, page)
    _repeat_his_training(service, page)
    _vary_precision(service, page)


def _repeat_his_run(service: Service, page: Page) -> None:
    preparations = {
        "his circuit, ridge 1e-4": varqite(his_circuit(), 100, RIDGE),
        "his circuit, matched ridge": varqite(his_circuit(), 100, MATCHED_RIDGE),
        "`hardware_efficient`, 4 layers, ridge 1e-4": varqite(
            {"type": "hardware_efficient", "layers": DEPTH + 1}, 100, RIDGE
        ),
        "our defaults": "varqite",
    }
    runs = _prepare(service, list(preparations.values()))
    rows = [
        [name, run["evolution.angles"], run["evolution.steps"], fidelity(run), seconds([run])]
        for name, run in zip(preparations, runs, strict=True)
    ]
    header = ["", "angles", "steps", "fidelity", "seconds"]
    page.table("lehtonen-gibbs", header, [["published", 85, 100, FIDELITY, ""], *rows])

    with page.figure("lehtonen-path", 1) as axes:
        for name, run in zip(preparations, runs, strict=True):
            energies = [*run["evolution.energy"], run["metrics.energy"]]
            axes.plot([*run["evolution.tau"], BETA / 2], energies, label=name.replace("`", ""))
        times = [steps / 101 * BETA / 2 for steps in ENERGIES]
        axes.plot(times, list(ENERGIES.values()), "k*", markersize=8, label="published")
        axes.set(xlabel="imaginary time τ", ylabel="energy")
        axes.legend()


def _vary_settings(service: Service, page: Page) -> None:
    """One setting at a time, with the others as he had them."""
    his = {"steps": 100, "depth": DEPTH, "ridge": RIDGE}
    varied = {
        "steps": service.sized([2, 5, 10, 20, 50, 100, 200], [2, 5]),
        "depth": service.sized([1, 2, 3, 4, 6, 8], [1]),
        "ridge": service.sized([1e-8, 1e-6, 1e-4, MATCHED_RIDGE, 1e-2, 1e-1, 1], [1e-2]),
    }
    rows = []
    with page.figure("lehtonen-settings", 3, 2, sharex="col", sharey="row") as panels:
        for (errors, times), (setting, values) in zip(panels.T, varied.items(), strict=True):
            points, results = [his | {setting: value} for value in values], []
            for name, circuit in ("his circuit", his_circuit), ("`hamiltonian`", our_circuit):
                preparations = [varqite(circuit(p["depth"]), p["steps"], p["ridge"]) for p in points]
                results.append(runs := _prepare(service, preparations))
                errors.plot(
                    values, [1 - run["quality.fidelity"] for run in runs], "o-", label=name.strip("`")
                )
                times.plot(values, [run["seconds.compute"] for run in runs], "o-")
            errors.plot(his[setting], 1 - FIDELITY, "k*", markersize=10, label="published")
            times.set(xlabel=setting, xscale="linear" if setting == "depth" else "log")
            rows += [
                [f"{setting} {value:g}", fidelity(a), seconds([a]), fidelity(b), seconds([b])]
                for value, a, b in zip(values, *results, strict=True)
            ]
        panels[0, 0].set(ylabel="1 − fidelity", yscale="log")
        panels[1, 0].set(ylabel="seconds", yscale="log")
        panels[0, 0].legend()
    page.table("lehtonen-settings", ["", "his circuit", "seconds", "`hamiltonian`", "seconds"], rows)


def _his_training(service: Service, ansatz: Json, steps: int, ridge: float) -> list[Run]:
    """His rate of 1 and his starts in [−1, 1], in our units."""
    descent = {"type": "gradient_descent", "learning_rate": BETA**2, "tolerance": 0}
    job = {
        "preparation": varqite(ansatz, steps, ridge),
        "optimizer": descent | {"max_iterations": service.sized(40, 2)},
    }
    starts = uniform_starts(UNITS, BETA, service.sized(5, 2))
    return service.sweep(UNPENALIZED | job, {"model.initial": starts})


def _repeat_his_training(service: Service, page: Page) -> None:
    initial = {term: BETA * value for term, value in zip(ising_labels(UNITS), TRAINED, strict=True)}
    evaluation = {"model": {"type": "ising", "initial": initial}, "optimizer": {"max_iterations": 0}}
    (his,) = service.sweep(TRAIN | evaluation | {"preparation": varqite(his_circuit(), 40, MATCHED_RIDGE)})
    trained = {
        "trained as he did, ridge 1e-4": _his_training(service, his_circuit(), 40, RIDGE),
        "trained as he did, matched ridge": _his_training(service, his_circuit(), 40, MATCHED_RIDGE),
        "our defaults": service.sweep(TRAIN, {"seed": list(range(1, 1 + service.sized(5, 2)))}),
    }
    rows = [
        ["published", TRAINED_KL, "", "several hours"],
        ["his coefficients, matched ridge", *(number(his[path]) for path in KLS.values()), ""],
        *(
            [name, *(spread([run[path] for run in runs]) for path in KLS.values()), seconds(runs)]
            for name, runs in trained.items()
        ),
    ]
    page.table("lehtonen-training", ["", "reported KL", "true KL", "seconds"], rows)


def _vary_precision(service: Service, page: Page) -> None:
    counts, seeds = service.sized([1, 2, 5, 10, 20, 40], [2]), list(range(1, 1 + service.sized(5, 2)))
    converging = UNPENALIZED | {"optimizer": {"max_iterations": service.sized(100, 2)}}
    studies = {
        "his training, ridge 1e-4": [_his_training(service, his_circuit(), n, RIDGE) for n in counts],
        "his training, matched ridge": [
            _his_training(service, his_circuit(), n, MATCHED_RIDGE) for n in counts
        ],
        "`hamiltonian`, L-BFGS": [
            service.sweep(converging | {"preparation": varqite(our_circuit(), n, RIDGE)}, {"seed": seeds})
            for n in counts
        ],
    }
    cells = [[_both_medians(runs) for runs in study] for study in studies.values()]
    page.table("lehtonen-precision", ["steps", *studies], zip(counts, *cells, strict=True))
    with page.figure("lehtonen-training", len(studies), sharey=True) as panels:
        for axes, (name, study) in zip(panels, studies.items(), strict=True):
            _plot_divergences(axes, counts, study)
            axes.set(title=name.replace("`", ""), xlabel="Euler steps", xscale="log", yscale="log")
            axes.set_xticks(counts, map(str, counts))
        panels[0].set(ylabel="KL after training")
        panels[0].legend()


def _both_medians(runs: Sequence[Run]) -> str:
    medians = " / ".join(number(statistics.median(run[path] for run in runs)) for path in KLS.values())
    diverged = sum(run.diverged for run in runs)
    return f"{medians} ({diverged} diverged)" if diverged else medians


def _plot_divergences(axes: Axes, counts: Sequence[int], study: Sequence[Sequence[Run]]) -> None:
    for name, path in KLS.items():
        values = [[run[path] for run in runs] for runs in study]
        (line,) = axes.plot(counts, list(map(statistics.median, values)), "o-", label=name)
        axes.plot(counts, values, ".", color=line.get_color(), alpha=0.35)
