"""The engine process: runs one job after another for its slot, and knows nothing of the database."""

import importlib
import time
from collections.abc import Callable
from dataclasses import replace

import orjson
from structlog.contextvars import bound_contextvars

from app.arrays import pack, unpack
from app.child import Parent
from app.encoding import as_text, encode
from app.logs import logger
from app.startup import begin_loading, end_loading
from app.store.updates import ARRAYS, ARTIFACTS, MODEL, RESULT, STATE, STATE_ARRAYS, JobUpdate
from qbm_engine.core.compiler import watch_compiling
from qbm_engine.core.errors import SpecError
from qbm_engine.core.events import Checkpoint, JobError, Progress
from qbm_engine.core.figures import summarize
from qbm_engine.core.pace import Pace
from qbm_engine.core.protocol import Bundle, Json
from qbm_engine.core.result import Result
from qbm_engine.core.threads import lend_cores
from qbm_engine.hosting import withdraw
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import load_kernels, run
from worker.host import Host, LeaveSlot
from worker.protocol import Assignment, Ending, Failure, Packed, Ready
from worker.transfer import send_large_files

REPORT_SECONDS = 0.5
CHECKPOINT_SHARE = 0.1
"""Checkpoints come less often if building and storing them would take more of the time than this."""
LOADED_WHEN_IDLE = ("qbm_engine.backends.aer", "qbm_engine.methods.varqite.measured.opening")
"""Qiskit takes most of a second to import, which neither the start nor a job should wait for."""
IDLE_SECONDS = 3

log = logger("engine")


class Execution:
    """One attempt at a job. Metrics rows wait here for the checkpoint or the result that covers them."""

    def __init__(self, parent: Parent, assignment: Assignment) -> None:
        self._parent = parent
        self._host = Host(parent, assignment.cores)
        self._assignment = assignment
        self._rows: list[tuple[int, str]] = []
        self._iteration = assignment.iteration
        self._pace = Pace()
        self._progress: Json = {
            "message": "Starting",
            "fraction": None,
            "remaining_seconds": None,
            "iteration": self._iteration,
            "metrics": None,
        }
        self._latest_checkpoint: tuple[Callable[[], Checkpoint], int] | None = None
        self._checkpoint_due = self._report_due = time.monotonic() + REPORT_SECONDS / 2
        """When the first checkpoint is due. A job that ends sooner stores only its result."""

    def run(self) -> None:
        ending = self._ending()
        self._parent.send(replace(ending, job_update=send_large_files(self._parent, ending.job_update)))

    def _ending(self) -> Ending:
        try:
            with lend_cores(self._host.free_cores), watch_compiling(self._host.compiling):
                return self._consume_events()
        except LeaveSlot as leaving:  # rows past the checkpoint are made again
            return Ending(JobUpdate(), pause=leaving.pause)
        except JobError as error:
            return Ending(self._job_update(error.best), failure=Failure(error.code, error.message))
        except SpecError as error:
            failure = Failure(error.code, str(error))
        except MemoryError:
            failure = Failure("memory_limit", "The machine refused the memory that the job asked for.")
        except Exception as error:
            log.exception("the engine failed")
            failure = Failure(
                "internal_error", f"The engine failed with {error!r:.500}. This is a bug in it."
            )
        return Ending(JobUpdate(), failure=failure)

    def _consume_events(self) -> Ending:
        assignment = self._assignment
        if assignment.withdrawing:
            withdraw(self._host)
            return Ending(JobUpdate(), finished=True)
        inputs = {input_id: _unpacked(packed) for input_id, packed in assignment.inputs.items()}
        state = _unpacked(assignment.checkpoint) if assignment.checkpoint else None
        for event in run(parse_job(orjson.loads(assignment.spec)), inputs, state, self._host):
            if isinstance(event, Result):
                self._progress.update(message="Finished", fraction=1.0, remaining_seconds=0.0)
                return Ending(self._checkpoint(event), finished=True)
            self._note(event)
            if self._host.stopping and (event.checkpoint or not self._rows):
                return Ending(self._checkpoint() if event.checkpoint else JobUpdate())
            self._report(event)
        raise RuntimeError("The job ended without a result.")

    def _note(self, event: Progress) -> None:
        remaining = self._pace.remaining(event.fraction, time.monotonic())
        self._progress.update(message=event.message, fraction=event.fraction, remaining_seconds=remaining)
        if event.metrics:
            self._iteration = event.metrics["iteration"]
            self._rows.append((self._iteration, as_text(event.metrics)))
            self._progress.update(iteration=self._iteration, metrics=event.metrics)
        if event.checkpoint:
            self._latest_checkpoint = event.checkpoint, self._iteration

    def _report(self, event: Progress) -> None:
        started = time.monotonic()
        if event.checkpoint and started >= self._checkpoint_due:
            self._store(self._checkpoint())
            self._checkpoint_due = started + max(
                REPORT_SECONDS, (time.monotonic() - started) / CHECKPOINT_SHARE
            )
        elif started >= self._report_due:
            self._store(JobUpdate(as_text(self._progress)))

    def _store(self, job_update: JobUpdate) -> None:
        self._host.ask(send_large_files(self._parent, job_update))
        self._report_due = time.monotonic() + REPORT_SECONDS

    def _checkpoint(self, final: Result | None = None) -> JobUpdate:
        """The latest checkpoint, with its best result unless there is a final one."""
        if self._latest_checkpoint is None:
            return self._job_update(final)
        build, covered = self._latest_checkpoint
        checkpoint = build()
        job_update = self._job_update(final or checkpoint.best)
        state = {STATE: encode(checkpoint.state.document), STATE_ARRAYS: pack(checkpoint.state.arrays)}
        return replace(job_update, checkpoint_iteration=covered, files={**job_update.files, **state})

    def _job_update(self, result: Result | None) -> JobUpdate:
        rows, self._rows = self._rows, []
        if result is None:
            return JobUpdate(as_text(self._progress), rows)
        files = {ARTIFACTS + name: content for name, content in result.artifacts.items()}
        files[RESULT] = encode(result.document)
        if result.model:
            files |= {MODEL: encode(result.model.document), ARRAYS: pack(result.model.arrays)}
        return JobUpdate(
            as_text(self._progress), rows, summary=as_text(summarize(result.document)), files=files
        )


def _unpacked(packed: Packed) -> Bundle:
    return Bundle(orjson.loads(packed.document), unpack(packed.arrays))


def main() -> None:
    parent = Parent()
    compiled = load_kernels()
    end_loading()
    parent.send(Ready(compiled))
    unloaded = list(LOADED_WHEN_IDLE)
    while True:
        message = parent.receive(IDLE_SECONDS if unloaded else None)
        if message is None:
            begin_loading()
            importlib.import_module(unloaded.pop(0))
            end_loading()
        elif isinstance(message, Assignment):  # else a `Stop` or `Cores` that came too late
            with bound_contextvars(job_id=message.job_id):
                Execution(parent, message).run()


if __name__ == "__main__":
    main()
