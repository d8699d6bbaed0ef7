"""Running a job of any type."""

from collections import deque
from collections.abc import Iterator

from qbm_engine.backends import load_qiskit
from qbm_engine.backends.spec import runs_circuits
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Bundle, Event, Inputs, Remote, documents
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.jobs.inference.spec import Predict, Sample, Score
from qbm_engine.jobs.registry import Job, parse_job
from qbm_engine.jobs.train.spec import Train
from qbm_engine.learners.spec import Learner


def run(
    job: Job, inputs: Inputs, checkpoint: Bundle | None = None, remote: Remote | None = None
) -> Iterator[Event]:
    """Yield the job's progress and then its result, or raise a `JobError` or `SpecError`.

    Each family of jobs is imported when it is asked for, since that takes longer than a small job does.
    """
    _check(job, inputs)
    if runs_circuits(job):
        load_qiskit()
    match job:
        case Gibbs() | Train():
            from qbm_engine.boltzmann.jobs import prepare_or_train

            yield from prepare_or_train(job, inputs, checkpoint, remote)
        case Sample() | Score() | Predict():
            from qbm_engine.jobs.inference.job import use

            yield from use(job, inputs, remote)
        case Learner():
            from qbm_engine.learners.jobs import learn

            yield from learn(job, inputs, checkpoint, remote)


def _check(job: Job, inputs: Inputs) -> None:
    kinds = {name: "model" if "usage" in stored.document else "dataset" for name, stored in inputs.items()}
    for reference in job.references():
        if kinds.get(reference.id) != reference.kind:
            message = f"The inputs hold no {reference.kind} {reference.id!r}."
            raise SpecError(Fault(reference.pointer, message))
    job.estimate(documents(inputs))


def warm_up() -> None:
    """Compile the kernels, or load them from the cache, so that no job has to."""
    from qbm_engine.learners.classifiers import readout

    short = {"dataset": "bell", "optimizer": {"type": "adam", "max_iterations": 1}}
    chains = {"type": "markov_chain", "samples": 2, "sampling_temperatures": 1}
    for spec in (
        {"type": "gibbs", "hamiltonian": {"ZZ": 20, "ZI": -4, "XI": 6, "IX": 6}},  # its ansatz has to grow
        short,
        short | {"objective": "relative_entropy", "preparation": {"regularization": "l_curve"}},
        short | {"preparation": "exact"},
        short | {"preparation": "exact", "model": "two_local"},
        short | {"preparation": chains, "model": {"type": "ising", "hidden": 1}},
        short | {"type": "gan"},
    ):
        deque(run(parse_job(spec), {}), maxlen=0)
    readout.warm_up()
