"""Running a job of any type."""

from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext

from qbm_engine.backends import load_qiskit
from qbm_engine.boltzmann.gibbs import GibbsRun
from qbm_engine.boltzmann.sampled_gibbs import sampled_gibbs
from qbm_engine.boltzmann.training import train
from qbm_engine.exchange import Bundle, Event, Inputs, Remote, documents
from qbm_engine.specs import Job, parse_job
from qbm_engine.specs.backends import runs_circuits
from qbm_engine.specs.errors import Fault, SpecError
from qbm_engine.specs.gibbs import Gibbs
from qbm_engine.specs.learners import Learner
from qbm_engine.specs.preparations import Varqite
from qbm_engine.specs.sampling import Sampled
from qbm_engine.specs.train import Train
from qbm_engine.specs.using import Predict, Sample, Score
from qbm_engine.threads import take_over_threads
from qbm_engine.using import use


def run(
    job: Job, inputs: Inputs, checkpoint: Bundle | None = None, remote: Remote | None = None
) -> Iterator[Event]:
    """Yield the job's progress and then its result, or raise a `JobError` or `SpecError`."""
    for reference in job.references():
        if reference.id not in inputs or ("usage" in inputs[reference.id].document) != (
            reference.kind == "model"
        ):
            raise SpecError(
                Fault(reference.pointer, f"The inputs hold no {reference.kind} {reference.id!r}.")
            )
    job.estimate(documents(inputs))
    if runs_circuits(job):
        load_qiskit()
    own_kernels = isinstance(job, Gibbs | Train) and job.preparation.type != "exact"
    chains = isinstance(job, Sample | Score | Predict) and "base" in inputs[job.model_id].arrays
    with take_over_threads() if own_kernels or chains else nullcontext():
        yield from _events(job, inputs, checkpoint, remote)


def _events(job: Job, inputs: Inputs, checkpoint: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    match job:
        case Gibbs(preparation=Sampled() as method):
            yield from sampled_gibbs(job, method, remote)
        case Gibbs(preparation=Varqite(on_circuits=True) as varqite):
            from qbm_engine.boltzmann.measured_gibbs import MeasuredGibbsRun  # which imports Qiskit

            yield from MeasuredGibbsRun(job, varqite, checkpoint, remote).events()
        case Gibbs():
            yield from GibbsRun(job, checkpoint).events()
        case Train():
            yield from train(job, inputs, checkpoint, remote)
        case Sample() | Score() | Predict():
            yield from use(job, inputs, remote)
        case Learner():
            from qbm_engine.learners.jobs import learn  # which no other job has to wait for

            yield from learn(job, inputs, checkpoint, remote)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, so that no job has to."""
    cold = {"type": "gibbs", "hamiltonian": {"ZZ": 20, "ZI": -4, "XI": 6, "IX": 6}}
    short = {"type": "train", "dataset": "bell", "optimizer": {"type": "adam", "max_iterations": 1}}
    chains = {"type": "markov_chain", "samples": 2, "sampling_temperatures": 1}
    gan = short | {"type": "gan"}
    reduced = short | {"objective": "relative_entropy"}
    exact = [short | {"model": kind, "preparation": "exact"} for kind in ("transverse_ising", "two_local")]
    for spec in (
        cold,
        short,
        gan,
        reduced,
        *exact,
        short | {"model": {"type": "ising", "hidden": 1}, "preparation": chains},
    ):
        deque(run(parse_job(spec), {}), maxlen=0)
