"""The job `gan`: training, the baseline with two classical players, and the result."""

import time
from collections.abc import Generator as Steps
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qbm_engine.backends.runners import Runner, StatevectorRunner
from qbm_engine.circuits.library import cx_layers, ising_layers
from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Bundle, Inputs, Json, Remote
from qbm_engine.core.result import (
    Figures,
    Part,
    Report,
    Result,
    Source,
    Summary,
    flattened,
    npy,
)
from qbm_engine.data.loading import Splits, splits_for
from qbm_engine.jobs.description import INLINE_UNITS, by_string
from qbm_engine.learners.gan.game import Game, Generated, RealData
from qbm_engine.learners.gan.players import Discriminator, GanGenerator
from qbm_engine.learners.gan.spec import GENERATOR_ADAM, ClassicalDiscriminator, Gan
from qbm_engine.learners.running import runner_for, with_one_blas_thread, with_total_time
from qbm_engine.models.storing import stored
from qbm_engine.models.usage import Usage
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Point


@dataclass(eq=False)
class GanTraining(Game):
    """The game, with its results and checkpoints."""

    readout: Runner
    """Runs the trained generator. It has shots even if only the readout does."""
    spec: Gan
    splits: Splits
    settings: Json

    def result(self, point: Point, summary: Summary, baseline: Sequence[Figures] = ()) -> Result:
        """With shots, the metrics come from one more run, with half a count added to every string."""
        units, codec, exact = self.data.units, self.splits.codec, self.generated(point.parameters)
        generated = exact
        if (shots := self.readout.shots) and self.generator.circuit and summary.final:
            seen = self.readout.run(self.generator.circuit.at(point.parameters), units).value[0]
            generated = Generated((seen * shots + 0.5) / (shots + 2**units / 2), exact.root)
        names = {"unit_names": codec.unit_names} if codec and codec.origin != "strings" else {}
        scores = self.scores(generated, Source.MODEL)
        figures = [
            Figures({"loss": point.loss}),
            *scores,
            *baseline,
            Figures(self.data.metrics(exact), Source.REFERENCE),
        ]
        warnings = [*self.splits.notes, *(_warnings(scores[0], baseline[0]) if baseline else [])]
        listed = by_string(generated.table) if units <= INLINE_UNITS else None
        details = names | {"probabilities": listed, "baseline": {"type": "classical_gan"}}
        arrays = {"parameters": point.parameters, "probabilities": exact.table}
        artifacts = {"probabilities.npy": npy(generated.table)}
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
            Report(figures, warnings, self.settings, details, artifacts) + self.readout.report(),
            summary,
            model,
        )

    def scores(self, generated: Generated, source: Source) -> list[Figures]:
        figures = [Figures(self.data.metrics(generated), source)]
        if self.splits.test:
            figures.append(Figures(RealData(self.splits.test).metrics(generated), source, Part.TEST))
        return figures

    def save(self) -> Bundle:
        return Bundle(self.readout.save(), self.discriminator.save())


def _warnings(scores: Figures, baseline: Figures) -> list[str]:
    own, classical = (flattened(figures.values)["kl_divergence"] for figures in (scores, baseline))
    message = f"The KL divergence is {own:.2f}, and a classical GAN reaches {classical:.2f}."
    return [] if own < classical + 0.1 else [f"{message} Try more layers or iterations."]


def _training(spec: Gan, splits: Splits, saved: Bundle | None, runner: Runner) -> GanTraining:
    data, quantum = RealData(splits.train), spec.chosen_discriminator.type == "quantum"
    units = data.units
    ancillas, layers, measurement_layers = spec.circuits(units, len(data.mixture.weights) if quantum else 1)
    settings = {
        "generator": spec.generator.model_dump(),
        "discriminator": spec.chosen_discriminator.model_dump(),
    }
    circuit = measurement = None
    if spec.generator.type == "circuit":
        circuit = cx_layers(units + ancillas, layers, "YZ" if quantum else "Y")
        settings["generator"] |= {"layers": layers, "ancillas": ancillas}
    if quantum:
        measurement = ising_layers(units, measurement_layers)
        settings["discriminator"]["layers"] = measurement_layers
    discriminator = Discriminator(
        spec.chosen_discriminator, units, measurement, saved.arrays if saved else {}
    )
    trainer = runner if spec.sampled else StatevectorRunner()
    return GanTraining(
        data, GanGenerator(units, circuit), discriminator, trainer, runner, spec, splits, settings
    )


def _baseline(training: GanTraining) -> Steps[Progress, None, list[Figures]]:
    """The metrics of the same game between two classical players."""
    spec, units = training.spec, training.data.units
    discriminator = Discriminator(
        ClassicalDiscriminator(hidden=spec.chosen_discriminator.hidden), units, None, {}
    )
    classical = replace(training, generator=GanGenerator(units, None), discriminator=discriminator)
    classical.runner = classical.readout = StatevectorRunner()
    optimizer = GENERATOR_ADAM.model_copy(update={"max_iterations": spec.optimizer.max_iterations})
    game = Minimization(
        classical, optimizer, tolerance=0.0, patience=spec.patience, seed=spec.seed, saved=None
    )
    for _ in game.run():
        yield Progress("Training the baseline", 1.0)
    return classical.scores(classical.generated(game.points["best"].parameters), Source.BASELINE)


@with_one_blas_thread
def gan(spec: Gan, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    began = time.perf_counter()
    splits = splits_for(spec, inputs)
    state = saved and saved_problem(saved)
    training = _training(spec, splits, state, runner_for(spec, inputs, state, remote))
    tolerance = spec.optimizer.tolerance or 0.0
    own = Minimization(
        training, spec.optimizer, tolerance=tolerance, patience=spec.patience, seed=spec.seed, saved=saved
    )
    setup_seconds = time.perf_counter() - began
    best, summary = yield from own.run()
    baseline = yield from _baseline(training)
    yield with_total_time(training.result(best, summary, baseline), own, setup_seconds)
