"""The way in to the jobs `gibbs` and `train`."""

from collections.abc import Iterator
from contextlib import nullcontext

from qbm_engine.boltzmann.sampled_gibbs import sampled_gibbs
from qbm_engine.core.protocol import Bundle, Event, Inputs, Remote
from qbm_engine.core.threads import take_over_threads
from qbm_engine.jobs.gibbs.job import GibbsRun
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.jobs.train.job import train
from qbm_engine.jobs.train.spec import Train
from qbm_engine.methods.markov_chain.spec import Sampled
from qbm_engine.methods.registry import Exact, Varqite


def prepare_or_train(
    spec: Gibbs | Train, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    """Only exact states have matrices large enough for the libraries' own threads."""
    with nullcontext() if isinstance(spec.preparation, Exact) else take_over_threads():
        match spec:
            case Train():
                yield from train(spec, inputs, saved, remote)
            case Gibbs(preparation=Sampled() as method):
                yield from sampled_gibbs(spec, method, remote)
            case Gibbs(preparation=Varqite(on_circuits=True) as varqite):
                from qbm_engine.boltzmann.measured_gibbs import MeasuredGibbsRun  # which imports Qiskit

                yield from MeasuredGibbsRun(spec, varqite, saved, remote).events()
            case Gibbs():
                yield from GibbsRun(spec, saved).events()
