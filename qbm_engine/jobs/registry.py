"""Specs: what a job is, whether it has a meaning, and what it will cost. Light to import."""

from typing import Annotated, TypeAlias

from qbm_engine.core.errors import SpecError
from qbm_engine.core.job import Estimate, Job
from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.spec import Choice
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.jobs.inference.spec import Predict, Sample, Score
from qbm_engine.jobs.train.spec import Train
from qbm_engine.learners.adversarial.spec import Gan
from qbm_engine.learners.classifiers.spec import KernelSvm, VariationalClassifier
from qbm_engine.learners.unsupervised.spec import Kmeans, Pca

__all__ = ["Estimate", "Job", "JobSpec", "SpecError", "parse_job"]

JobSpec: TypeAlias = Annotated[
    Train | Gibbs | Sample | Score | Predict | KernelSvm | VariationalClassifier | Kmeans | Pca | Gan,
    Choice(),
]


def parse_job(document: object) -> Job:
    """Validate decoded JSON as a job, or raise a `SpecError`."""
    job: Job = parse(adapter_for(JobSpec), document)
    return job
