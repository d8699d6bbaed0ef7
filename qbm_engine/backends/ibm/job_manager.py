"""Sending submissions to IBM and collecting their results, across outages and restarts of this process.

Every wait goes through the host, which may suspend the job. All that must survive that is in the log.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from qiskit.primitives import PrimitiveResult

from qbm_engine.backends.ibm.account import Account, TransientError
from qbm_engine.backends.ibm.submission_log import PROVIDER, LoggedSubmission, SubmissionLog
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Remote

Returned = TypeVar("Returned")

SUBMISSIONS_A_MINUTE = 5
SETTLING_SECONDS = 10.0
"""A submission that got no answer is looked for this long before it counts as lost."""
MAX_POSTS, MAX_FAILED_CALLS = 4, 6
SHORTEST_POLL, LONGEST_POLL = 0.2, 60.0


class JobManager:
    def __init__(self, remote: Remote) -> None:
        self.remote, self.log = remote, SubmissionLog.of(remote)
        self.account = Account(remote.credentials(PROVIDER))

    def record(self) -> None:
        self.log.record(self.remote)

    def call(self, action: Callable[[], Returned]) -> Returned:
        """Repeat an idempotent call until IBM answers. While a submission is open, this never gives up."""
        self._pause(self.log.not_before, "IBM, before it is asked again")
        while True:
            try:
                with self.account.translated_errors():
                    answer = action()
            except TransientError as error:
                self._back_off(error)
            else:
                if self.log.troubles:
                    self.log.troubles = 0
                    self.record()
                return answer

    def send(self, entry: LoggedSubmission, wiring: list[list[int]], submit: Callable[[], str]) -> None:
        """Make sure that IBM has the entry's job, without ever sending it while IBM might have it."""
        while not self._find(entry):
            if len(entry.posts) >= MAX_POSTS:
                message = f"IBM lost {MAX_POSTS} submissions in a row. Resume the job to try again."
                raise JobError("remote_unavailable", message)
            posts = sorted(post for other in self.log.entries for post in other.posts)
            if len(posts) >= SUBMISSIONS_A_MINUTE:
                limit = f"IBM's limit of {SUBMISSIONS_A_MINUTE} submissions a minute"
                self._pause(posts[-SUBMISSIONS_A_MINUTE] + 60, limit)
            self._pause(self.log.not_before, "IBM, before it is asked again")
            entry.posts.append(time.time())
            entry.wiring = wiring
            self.record()
            try:
                with self.account.translated_errors():
                    entry.job_ids.append(submit())
            except JobError:  # refused outright, so IBM surely does not have it
                entry.posts.pop()
                self.record()
                raise
            except TransientError as error:
                if error.retry_after is not None:
                    entry.posts.pop()
                    self._back_off(error)
            else:
                self.record()
                return

    def collect(self, entry: LoggedSubmission) -> PrimitiveResult:
        job = self.call(partial(self.account.job, entry.job_ids[0]))
        where = f"job {job.job_id()} on {self.log.device}"
        while (status := self.call(job.status)) != "DONE":
            if status.startswith(("ERROR", "CANCELLED")):
                why = self.call(job.error_message) or "It was cancelled there."
                advice = "Resuming this job submits those circuits again."
                raise JobError("remote_job_failed", f"IBM's {where} did not finish. {why[:500]}\n{advice}")
            self._cancel_duplicates(entry)
            age = time.time() - entry.posts[-1]
            reason = f"IBM to run {where}" if status == "RUNNING" else f"IBM's queue: {where}"
            self.remote.wait(reason, min(max(age / 10, SHORTEST_POLL), LONGEST_POLL))
        self._cancel_duplicates(entry)

        def result() -> PrimitiveResult:
            if (found := job.result()) is None:
                raise TransientError(f"IBM to hand over the results of {where}")
            return found

        return self.call(result)

    def fetch_charge(self, entry: LoggedSubmission) -> None:
        """Note what IBM charged for the entry. IBM reports 0 until it has finished counting."""
        if entry.seconds is None and entry.job_ids:
            charges = self.call(lambda: [self.account.job(job_id).usage() or 0 for job_id in entry.job_ids])
            entry.seconds = float(sum(charges)) or None

    def withdraw(self) -> None:
        """Cancel whatever is open. What IBM has finished stays in the log, for a resume to use."""
        for entry in self.log.open:
            self._find(entry)
            self._cancel_duplicates(entry)
            finished = bool(entry.job_ids) and self.call(partial(self._stop, entry.job_ids[0]))
            self.fetch_charge(entry)
            entry.state = "done" if finished else "void"
            self.record()

    def _stop(self, job_id: str) -> bool:
        """Cancel one of IBM's jobs, and return whether it had already finished."""
        self.account.cancel(job := self.account.job(job_id))
        return bool(job.status() == "DONE")

    def _find(self, entry: LoggedSubmission) -> bool:
        if entry.posts and not entry.job_ids:
            self._look_up(entry)
            if not entry.job_ids:
                self._pause(entry.posts[-1] + SETTLING_SECONDS, "IBM to say whether a submission arrived")
                self._look_up(entry)
        return bool(entry.job_ids)

    def _look_up(self, entry: LoggedSubmission) -> None:
        found = self.call(partial(self.account.tagged, entry.tag))
        if new := [job_id for job_id in found if job_id not in entry.job_ids]:
            entry.job_ids += new
            self.record()

    def _cancel_duplicates(self, entry: LoggedSubmission) -> None:
        """A submission that seemed lost, and was sent again, can still turn up."""
        if len(entry.posts) > 1:
            self._look_up(entry)
        for job_id in entry.job_ids[1:]:
            self.call(partial(self._stop, job_id))

    def _back_off(self, error: TransientError) -> None:
        log, seconds = self.log, error.retry_after
        if seconds is None:
            seconds = min(2.0**log.troubles, LONGEST_POLL)
            log.troubles = min(log.troubles + 1, MAX_FAILED_CALLS)
            if log.troubles == MAX_FAILED_CALLS and not any(entry.posts for entry in log.open):
                log.troubles = 0
                self.record()
                raise JobError("remote_unavailable", f"{error}. Resume the job to try again.")
        seconds = max(seconds, SHORTEST_POLL)
        log.not_before = time.time() + seconds
        self.record()
        self.remote.wait(str(error), seconds)

    def _pause(self, until: float, reason: str) -> None:
        if (seconds := until - time.time()) > 0:
            self.remote.wait(reason, seconds)
