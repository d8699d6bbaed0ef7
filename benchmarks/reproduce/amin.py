"""Amin et al. (2018): classical, bound-trained and quantum machines on mixtures of Bernoulli modes."""

from typing import NamedTuple

import numpy as np

from benchmarks.reproduce.page import Page, learning_curve, number, seconds, spread
from benchmarks.reproduce.sweeps import Run, Service, label
from qbm_engine.core.protocol import Json

MODES, AGREEMENT, FIELD = 8, 0.9, -2.0
KL = "metrics.kl_divergence"


class Machine(NamedTuple):
    name: str
    published: float | None
    fields: Json


def machines(units: int, iterations: int) -> list[Machine]:
    model = {"initial": {label("X", [unit], units): FIELD for unit in range(units)}}
    likelihood, bound = ({"type": kind, "l2": 0} for kind in ("likelihood", "likelihood_bound"))
    capped = {"max_iterations": iterations}
    return [
        Machine("classical", 0.62, {"model": "ising", "objective": likelihood}),
        Machine("bound", 0.50, {"model": model, "objective": bound, "optimizer": {"tolerance": 0.02}}),
        Machine("quantum", 0.42, {"model": model, "objective": likelihood, "optimizer": capped}),
        Machine("quantum, our defaults", None, {"optimizer": capped, "objective": {"l2": 1e-5}}),
    ]


def whole_mixture(units: int, seed: int) -> Json:
    """A mixture's own probabilities, in place of rows drawn from it."""
    modes = np.random.default_rng(seed).integers(2**units, size=MODES)
    flipped = np.bitwise_count(np.arange(2**units)[:, None] ^ modes)
    chances = (AGREEMENT ** (units - flipped) * (1 - AGREEMENT) ** flipped).mean(axis=1)
    return {"type": "distribution", "probabilities": {f"{k:0{units}b}": p for k, p in enumerate(chances)}}


def reproduce(service: Service, page: Page) -> None:
    units, seeds = service.sized(10, 4), list(range(1, 1 + service.sized(8, 2)))
    dataset = {"type": "bernoulli_mixture", "units": units, "modes": MODES, "p": AGREEMENT, "rows": 1000}
    job = {"type": "train", "dataset": dataset, "preparation": "exact"}
    compared = machines(units, service.sized(40, 5))
    trained = [service.sweep(job | machine.fields, {"seed": seeds}) for machine in compared]
    _compare(page, compared, trained)

    classical, many = job | compared[0].fields, list(range(1, 1 + service.sized(40, 2)))
    readings = {
        "1,000 rows drawn from the mixture": service.sweep(classical, {"seed": many}),
        "the mixture itself": service.sweep(classical, {"dataset": [whole_mixture(units, s) for s in many]}),
    }
    divergences = {name: [run[KL] for run in runs] for name, runs in readings.items()}
    page.table(
        "amin-data",
        ["data", f"classical KL, {len(many)} sets of modes", "least", "greatest"],
        [[name, spread(kl), number(min(kl)), number(max(kl))] for name, kl in divergences.items()],
    )


def _compare(page: Page, compared: list[Machine], trained: list[list[Run]]) -> None:
    divergences = np.array([[run[KL] for run in runs] for runs in trained])
    gains, count = divergences[0] - divergences, len(trained[0])
    rows = []
    for k, (machine, runs) in enumerate(zip(compared, trained, strict=True)):
        published = machine.published
        rows.append(
            [
                machine.name,
                f"{published:.2f}" if published else "",
                spread(divergences[k]),
                f"{compared[0].published - published:.2f}" if k and published else "",
                spread(gains[k]) if k else "",
                f"{np.sum(divergences[k] < divergences[min(k - 1, 1)])} of {count}" if k else "",
                seconds(runs),
            ]
        )
    header = ["machine", "published KL", "our KL", "published gain", "our gain", "in order", "seconds"]
    page.table("amin", header, rows)

    with page.figure("amin", 2, sharey=True) as (curves, ends):
        for machine, runs in zip(compared, trained, strict=True):
            learning_curve(curves, runs, "kl_divergence", label=machine.name)
        curves.set(xlabel="iteration", ylabel="KL", title=f"Mean and range over {count} sets of modes")
        curves.set(xlim=(1, len(trained[2][0].history)), ylim=(0.2, 1.3))
        curves.legend(ncols=2)
        names = [machine.name for machine in compared]
        ends.plot(
            names, divergences, "o-", color="0.7", lw=0.8, label=["one set of modes", *"_" * (count - 1)]
        )
        ends.plot(names, divergences.mean(axis=1), "o-", color="C0", lw=2, label="our mean")
        ends.plot(names[:3], [m.published for m in compared[:3]], "k*--", markersize=10, label="published")
        ends.set(title="After training")
        ends.legend(ncols=3)
