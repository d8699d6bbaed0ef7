"""The job `gan`: a game, the same game between two classical players, and the generator that it leaves."""

import time
from collections.abc import Generator as Steps
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Bundle, Inputs, Json, Remote
from qbm_engine.core.result import Figures, Part, Report, Result, Source, Stop, Summary, Values, npy
from qbm_engine.data.loading import Splits, splits_for
from qbm_engine.jobs.description import INLINE_UNITS, by_string
from qbm_engine.learners.adversarial.game import Game, Imitation, Target
from qbm_engine.learners.adversarial.players import Critic, Forger
from qbm_engine.learners.adversarial.spec import PACE, ClassicalDiscriminator, Gan
from qbm_engine.learners.devices import Device, Exact, device_for
from qbm_engine.learners.gates import cx_layers, ising_layers
from qbm_engine.learners.training import timed, with_one_blas_thread
from qbm_engine.models.storing import stored
from qbm_engine.models.usage import Usage
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Point


@dataclass(eq=False)
class Match(Game):
    """A game that can report and be saved."""

    reader: Device
    """Where the final generator is measured."""
    spec: Gan
    splits: Splits
    settings: Json

    def result(self, point: Point, summary: Summary, baseline: Sequence[Figures] = ()) -> Result:
        """With shots, the metrics are of one more run, in which every string is given half a count."""
        units, codec, exact = self.target.units, self.splits.codec, self.imitation(point.parameters)
        imitation = exact
        if (shots := self.reader.shots) and self.forger.circuit and summary.stop != Stop.INTERRUPTED:
            seen = self.reader.run(self.forger.circuit.at(point.parameters), units).probabilities[0]
            imitation = Imitation((seen * shots + 0.5) / (shots + 2**units / 2), exact.root)
        names = {"unit_names": codec.unit_names} if codec and codec.origin != "strings" else {}
        scores = self.scores(imitation, Source.MODEL)
        figures = [
            Figures({"loss": point.loss}),
            *scores,
            *baseline,
            Figures(self.target.metrics(exact), Source.REFERENCE),
        ]
        warnings = [*self.splits.notes, *(_doubts(scores[0].values, baseline[0].values) if baseline else [])]
        listed = by_string(imitation.table) if units <= INLINE_UNITS else None
        details = names | {"probabilities": listed, "baseline": {"type": "classical_gan"}}
        arrays = {"parameters": point.parameters, "probabilities": exact.table}
        artifacts = {"probabilities.npy": npy(imitation.table)}
        if exact.root is not None:
            arrays["root"] = exact.root
            artifacts["density_matrix.npy"] = npy(exact.root @ exact.root.conj().T)
        usage = Usage(
            jobs=["sample", "score", "predict"],
            units=units,
            qubits=units,
            memory_bytes=64 << units,
            seconds=0.01,
            row_seconds=1e-6,
        )
        model = stored(self.spec.type, codec, usage, names | {"settings": self.settings}, arrays)
        return Result(
            Report(figures, warnings, self.settings, details, artifacts) + self.reader.report(),
            summary,
            model,
        )

    def scores(self, imitation: Imitation, source: Source) -> list[Figures]:
        figures = [Figures(self.target.metrics(imitation), source)]
        if self.splits.test:
            figures.append(Figures(Target(self.splits.test).metrics(imitation), source, Part.TEST))
        return figures

    def save(self) -> Bundle:
        return Bundle(self.reader.save(), self.critic.save())


def _doubts(metrics: Values, baseline: Values) -> list[str]:
    own, theirs = metrics["kl_divergence"], baseline["kl_divergence"]
    if own < theirs + 0.1:
        return []
    return [
        f"The KL is {own:.2f}, where classical players reach {theirs:.2f}. Try more layers or iterations."
    ]


def _match(spec: Gan, splits: Splits, saved: Bundle | None, device: Device) -> Match:
    target, quantum = Target(splits.train), spec.opponent.type == "quantum"
    units = target.units
    ancillas, layers, lens_layers = spec.circuits(units, len(target.mixture.weights) if quantum else 1)
    settings = {"generator": spec.generator.model_dump(), "discriminator": spec.opponent.model_dump()}
    circuit = lens = None
    if spec.generator.type == "circuit":
        circuit = cx_layers(units + ancillas, layers, "YZ" if quantum else "Y")
        settings["generator"] |= {"layers": layers, "ancillas": ancillas}
    if quantum:
        lens = ising_layers(units, lens_layers)
        settings["discriminator"]["layers"] = lens_layers
    critic = Critic(spec.opponent, units, lens, saved.arrays if saved else {})
    trainer = device if spec.sampled else Exact()
    return Match(target, Forger(units, circuit), critic, trainer, device, spec, splits, settings)


def _baseline(match: Match) -> Steps[Progress, None, list[Figures]]:
    """The metrics of the same game between two classical players."""
    spec, units = match.spec, match.target.units
    critic = Critic(ClassicalDiscriminator(hidden=spec.opponent.hidden), units, None, {})
    classical = replace(match, forger=Forger(units, None), critic=critic, device=Exact(), reader=Exact())
    optimizer = PACE.model_copy(update={"max_iterations": spec.optimizer.max_iterations})
    game = Minimization(
        classical, optimizer, tolerance=0.0, patience=spec.patience, seed=spec.seed, saved=None
    )
    for _ in game.run():
        yield Progress("Training the baseline", 1.0)
    return classical.scores(classical.imitation(game.points["best"].parameters), Source.BASELINE)


@with_one_blas_thread
def gan(spec: Gan, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    began = time.perf_counter()
    splits = splits_for(spec, inputs)
    state = saved and saved_problem(saved)
    match = _match(spec, splits, state, device_for(spec, inputs, state, remote))
    tolerance = spec.optimizer.tolerance or 0.0
    own = Minimization(
        match, spec.optimizer, tolerance=tolerance, patience=spec.patience, seed=spec.seed, saved=saved
    )
    prepared = time.perf_counter() - began
    best, summary = yield from own.run()
    baseline = yield from _baseline(match)
    yield timed(match.result(best, summary, baseline), own, prepared)
