"""The engine: Gibbs states and Boltzmann machines, usable without the service."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qbm_engine.core.job import Job
    from qbm_engine.core.protocol import Inputs, Remote
    from qbm_engine.core.result import Result


def solve(
    spec: "Job | Mapping[str, Any]", inputs: "Inputs | None" = None, remote: "Remote | None" = None
) -> "Result":
    """Run a job to its end. `inputs` holds the stored datasets and models that the spec names, by id.

    A job on IBM Quantum needs a `remote`, such as `qbm_engine.hosting.LocalRemote`.
    """
    # Imported here, so that the API can load the specs without the kernels.
    from qbm_engine.core.job import Job
    from qbm_engine.core.result import Result
    from qbm_engine.hosting import withdraw
    from qbm_engine.jobs.registry import parse_job
    from qbm_engine.jobs.running import run

    job = spec if isinstance(spec, Job) else parse_job(dict(spec))
    try:
        return next(event for event in run(job, inputs or {}, None, remote) if isinstance(event, Result))
    finally:
        if remote:
            withdraw(remote)
