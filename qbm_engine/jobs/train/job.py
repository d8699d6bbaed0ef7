"""The job `train`."""

from collections.abc import Iterator
from contextlib import ExitStack

from qbm_engine.core.protocol import Bundle, Event, Inputs, Remote, documents
from qbm_engine.data.codec import Codec
from qbm_engine.data.loading import splits_for
from qbm_engine.jobs.train.minibatches import SampledFitting
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import Fitting
from qbm_engine.methods.markov_chain.spec import Sampled
from qbm_engine.methods.registry import Varqite
from qbm_engine.models.parameters import Parameters
from qbm_engine.optimizers.epochs import Epochs
from qbm_engine.optimizers.minimization import Minimization
from qbm_engine.optimizers.position import saved_problem
from qbm_engine.optimizers.problem import Problem


def train(spec: Train, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    shape, inherited = spec.shape(documents(inputs)), spec.inherited_codec(documents(inputs))
    splits = splits_for(spec, inputs, codec=Codec.model_validate(inherited) if inherited else None)
    parameters = Parameters(spec, spec.model.build(shape.units), shape.units, shape.features, inputs)
    state = saved and saved_problem(saved)
    with ExitStack() as opened:
        problem: Problem
        if isinstance(spec.preparation, Sampled):
            problem = SampledFitting(spec, spec.preparation, splits, parameters, state, remote)
            opened.callback(problem.sampler.close)
        elif isinstance(spec.preparation, Varqite) and spec.preparation.on_circuits:
            from qbm_engine.boltzmann import measured_fitting as measured  # which imports Qiskit

            work = spec.workload(shape, parameters.terms)
            kind = measured.MeasuredFitting if spec.preparation.noisy else measured.ReadoutFitting
            problem = kind(spec, work, splits, parameters, state, remote)
        else:
            problem = Fitting(spec, splits, parameters, state)
        loop = Epochs if isinstance(spec.preparation, Sampled) else Minimization
        minimization = loop(
            problem,
            spec.optimizer,
            tolerance=spec.tolerance,
            patience=spec.patience,
            seed=spec.seed,
            saved=saved,
        )
        best, summary = yield from minimization.run()
        yield problem.result(best, summary)
