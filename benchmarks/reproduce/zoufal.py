"""Zoufal, Lucchi and Woerner (2021): five Gibbs states, and training on Bell and GHZ data."""

from benchmarks.reproduce.page import Page, fidelity, learning_curve, number, seconds, spread
from benchmarks.reproduce.sweeps import Service, euler, uniform_starts
from qbm_engine.core.protocol import Json

STATES = [
    ("Z", "≈ 0.996", {"Z": 1}),
    (
        "ZZ − 0.2 (ZI + IZ) + 0.3 (XI + IX)",
        "≈ 0.999",
        {"ZZ": 1, "ZI": -0.2, "IZ": -0.2, "XI": 0.3, "IX": 0.3},
    ),
    ("2 ZZI + IZZ − 0.5 IZI", "not found", {"ZZI": 2, "IZZ": 1, "IZI": -0.5}),
    ("2 ZZII + IZZI − 0.5 IZIZ", "not found", {"ZZII": 2, "IZZI": 1, "IZIZ": -0.5}),
    ("2 ZZIII + IZZII − 0.5 IZIIZ", "> 0.936", {"ZZIII": 2, "IZZII": 1, "IZIIZ": -0.5}),
]
"""Each Hamiltonian with its published fidelity."""
TARGETS = [("Bell", 2, 0.09), ("GHZ", 3, 0.04)]
"""Each with its units and its published L1 distance."""
AMSGRAD = {"type": "amsgrad", "learning_rate": 0.1, "beta1": 0.7, "beta2": 0.99, "tolerance": 0}


def their_varqite(layers: int = 2) -> Json:
    return euler({"type": "hardware_efficient", "layers": layers}, 10, {"type": "l_curve"})


def reproduce(service: Service, page: Page) -> None:
    _prepare(service, page)
    _train(service, page)


def _prepare(service: Service, page: Page) -> None:
    states, depths = service.sized(STATES, STATES[:2]), service.sized([2, 3, 5], [2])
    preparations = [*map(their_varqite, depths), "varqite"]
    grid = {"hamiltonian": [terms for *_, terms in states], "preparation": preparations}
    runs = iter(service.sweep({"type": "gibbs", "beta": 1}, grid))
    page.table(
        "zoufal-gibbs",
        ["Hamiltonian", "published", *(f"{layers} layers" for layers in depths), "our defaults"],
        [[name, published, *(fidelity(next(runs)) for _ in preparations)] for name, published, _ in states],
    )


def _train(service: Service, page: Page) -> None:
    count, rows = service.sized(10, 2), []
    theirs = {
        "model": "ising",
        "objective": {"type": "likelihood", "l2": 0},
        "preparation": their_varqite(),
        "optimizer": AMSGRAD | {"max_iterations": service.sized(50, 3)},
    }
    with page.figure("zoufal", len(TARGETS), sharey=True) as panels:
        for axes, (name, units, published) in zip(panels, TARGETS, strict=True):
            job = {"type": "train", "dataset": {"type": "ghz", "units": units}}
            trained = {
                "their settings": service.sweep(
                    job | theirs, {"model.initial": uniform_starts(units, 1, count)}
                ),
                "our defaults": service.sweep(job, {"seed": list(range(1, count + 1))}),
            }
            for settings, runs in trained.items():
                reported, true = (
                    spread([run[path] for run in runs])
                    for path in ("metrics.l1_distance", "quality.exact_l1_distance")
                )
                reference = f"≈ {published}" if settings == "their settings" else ""
                worst = number(max(run["metrics.l1_distance"] for run in runs))
                rows.append([f"{name}, {settings}", reference, reported, worst, true, seconds(runs)])
                learning_curve(axes, runs, "l1_distance", label=settings)
            axes.plot(50, published, "k*", markersize=10, label="published")
            axes.set(title=f"{name}: mean and range of {count} starts", xlabel="iteration", yscale="log")
        panels[0].set(ylabel="L1 distance, reported")
        panels[0].legend()
    page.table(
        "zoufal-training", ["", "published L1", "reported L1", "its greatest", "true L1", "seconds"], rows
    )
