"""`qbm run`: the engine alone, with local files as its inputs."""

from pathlib import Path

import orjson

from app.arrays import pack, unpack
from app.cli.display import print_json
from app.cli.exits import REFUSED, Stop
from app.cli.specs import SpecFile
from app.encoding import encode
from app.store.advance import ARRAYS, MODEL, RESULT
from qbm_client.progress import progress_bar
from qbm_engine.core.events import JobError
from qbm_engine.core.job import Job
from qbm_engine.core.protocol import Bundle, Inputs
from qbm_engine.core.result import Result
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.jobs import running as jobs
from qbm_engine.jobs.registry import parse_job


def run(spec_path: str, changes: list[str] | None, output: Path | None) -> None:
    job, inputs = _load(SpecFile.read(spec_path).changed(changes))
    if output:
        output.mkdir(parents=True, exist_ok=True)
    try:
        _hand_over(_solve(job, inputs), output)
    except JobError as error:
        if error.best:
            _hand_over(error.best, output)
        raise Stop(f"{error.code}: {error.message}") from None


def _load(spec: SpecFile) -> tuple[Job, Inputs]:
    inputs: dict[str, Bundle] = {}

    def keep(path: Path, bundle: Bundle) -> str:
        name = f"{len(inputs) + 1}:{path.name}"[:64]
        inputs[name] = bundle
        return name

    def dataset(path: Path) -> str:
        from qbm_engine.data.tables import read_table

        if not path.is_file():
            raise Stop(
                f"Without a service, a stored dataset's id is a file's path. There is no {path}.", REFUSED
            )
        return keep(path, read_table(path, path.name, TableOptions()))

    def model(folder: Path) -> str:
        if not (folder / MODEL).is_file():
            raise Stop(f"Without a service, a model_id is a folder from --output. {folder} is none.", REFUSED)
        return keep(
            folder,
            Bundle(orjson.loads((folder / MODEL).read_bytes()), unpack((folder / ARRAYS).read_bytes())),
        )

    job = parse_job(spec.resolved(dataset, model))
    job.estimate({name: bundle.document for name, bundle in inputs.items()})
    return job, inputs


def _solve(job: Job, inputs: Inputs) -> Result:
    with progress_bar() as show:
        for event in jobs.run(job, inputs, None):
            if isinstance(event, Result):
                return event
            show(event.message, event.fraction)
    raise RuntimeError("The job ended without a result.")


def _hand_over(result: Result, output: Path | None) -> None:
    print_json(result.document)
    if output:
        files = {RESULT: encode(result.document), **result.artifacts}
        if result.model:
            files |= {MODEL: encode(result.model.document), ARRAYS: pack(result.model.arrays)}
        for name, content in files.items():
            (output / name).write_bytes(content)
