"""One user's IBM account. It overrides those defaults of IBM's client that could cost money or leak a key."""

import logging
import math
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from ibm_cloud_sdk_core import ApiException
from qiskit.exceptions import QiskitError
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import IBMBackend, QiskitRuntimeService, RuntimeJobV2, SamplerV2
from qiskit_ibm_runtime.accounts import InvalidAccountError
from qiskit_ibm_runtime.exceptions import IBMInputValueError, RuntimeInvalidStateError
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits
from requests import PreparedRequest, RequestException, Response
from requests.adapters import HTTPAdapter

from qbm_engine.backends.submission import Submission
from qbm_engine.core.errors import nearest, shown
from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Json

CONNECT_SECONDS, READ_SECONDS = 10, 120
MAX_JOB_SECONDS = 3 * 3600
HOST_VARIABLES = ("IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL")
"""The variables that name IBM's hosts. The client can be given these only through the environment."""
CRN = re.compile(r"crn(:[^:]*){4}:[a-z0-9-]+:")
"""The last part here is the region, which the client makes part of a host name."""
STORE_AGAIN = "Store a valid key and instance in your account."

_connecting = threading.Lock()
logging.getLogger("qiskit_ibm_runtime").setLevel(logging.ERROR)  # it warns of every account that it loads


class TransientError(Exception):
    """IBM asked for a wait of `retry_after` seconds, or gave no answer to a request that may have arrived."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoRetryAdapter(HTTPAdapter):
    """Sends each request once, with a time limit.

    The client's own adapter repeats a POST after a 5xx, which can buy a job twice, and waits forever.
    """

    def __init__(self) -> None:
        super().__init__()
        self.last: Response | None = None

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        self.last = None
        options["timeout"] = CONNECT_SECONDS, READ_SECONDS
        self.last = super().send(request, *arguments, **options)
        return self.last


class Account:
    """`credentials` hold a `key` and an `instance`, and a `url` if something else stands in for IBM."""

    def __init__(self, credentials: Mapping[str, str] | None) -> None:
        # Without these, the client would look in the environment and home folder, or pick a paid instance.
        if not (credentials and credentials.get("key") and credentials.get("instance", "auto") != "auto"):
            raise JobError("no_credentials", f"This job's owner has no IBM Quantum account. {STORE_AGAIN}")
        self._key, self._instance = credentials["key"], credentials["instance"]
        self._url = credentials.get("url")
        if self._instance.startswith("crn:") and not CRN.match(self._instance):
            raise _invalid_credentials(f"The instance {shown(self._instance)} is not a complete CRN.")
        self._adapter = NoRetryAdapter()

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        """Turn the client's errors into a `TransientError`, which a retry may fix, or else a `JobError`."""
        try:
            yield
        except InvalidAccountError as error:
            cause = error.__cause__
            if isinstance(cause, ApiException) and cause.status_code in (400, 401, 403):
                raise _invalid_credentials("IBM did not accept the API key.") from None
            raise TransientError("IBM's login service does not answer") from None
        except (QiskitError, RequestException) as error:
            response, said = self._adapter.last, str(error).replace(self._key, "…")[:500]
            if response is None or response.status_code >= 500 or (response.ok and _in_transit(error)):
                raise TransientError("IBM does not answer") from None
            if response.status_code == 429:
                asked = response.headers.get("Retry-After", "")
                raise TransientError("IBM's rate limit", float(asked) if asked.isdigit() else 15.0) from None
            if response.status_code == 401:
                raise _invalid_credentials("IBM no longer accepts the API key.") from None
            raise JobError("remote_refused", f"IBM refused a request: {said}") from None

    @cached_property
    def service(self) -> QiskitRuntimeService:
        url = self._url
        elsewhere = {"url": url, "url_resolver": lambda *_: url} if url else {}
        with _connecting, _environment(dict.fromkeys(HOST_VARIABLES, url) if url else {}):
            try:
                service = QiskitRuntimeService(
                    channel="ibm_quantum_platform", token=self._key, instance=self._instance, **elsewhere
                )
            except IBMInputValueError:
                cause = f"The IBM API key has no access to the instance {shown(self._instance)}."
                raise _invalid_credentials(cause) from None
        for scheme in "http://", "https://":
            service._active_api_client._session.mount(scheme, self._adapter)
        return service

    def devices(self) -> list[Json]:
        """The devices, least busy first. The client's own method would hide an error as an empty list."""
        listed = self.service._active_api_client.list_backends()
        devices = [
            {
                "device": device["name"],
                "qubits": device["qubits"],
                "online": device["status"]["name"] == "online",
                "queue_length": device["queue_length"],
            }
            for device in listed
        ]
        return sorted(devices, key=lambda device: (not device["online"], device["queue_length"]))

    def choose(self, name: str | None, qubits: int) -> str:
        devices = {device["device"]: device for device in self.devices()}
        if name and name not in devices:
            message = f"This IBM instance has no {shown(name)}. {nearest(name, devices)}"
            raise JobError("unknown_device", message)
        wide = [other for other, device in devices.items() if device["qubits"] >= qubits]
        if name in wide or (wide and not name):
            return name or wide[0]
        has = f"{name} has {devices[name]['qubits']}" if name else "no device of this instance has as many"
        advice = f"Use {wide[0]}." if wide else 'Use the backend "aer", or fewer units.'
        raise JobError("too_large", f"The circuits need {qubits} qubits, and {has}. {advice}")

    def backend(self, name: str) -> IBMBackend:
        try:
            backend = self.service.backend(name)
        except QiskitBackendNotFoundError:  # which is also what it makes of a request that failed
            self.choose(name, 0)
            raise TransientError(f"IBM does not describe {name}") from None
        _ = backend.target  # fetched here, where a failure is handled
        return backend

    def submit(self, backend: IBMBackend, submission: Submission, tag: str, most_seconds: float) -> str:
        """Create a job and return its id. IBM itself ends the job if it runs longer than `most_seconds`."""
        validate_isa_circuits([circuit for circuit, _ in submission.pubs], backend.target)
        options = {
            "max_execution_time": min(max(math.ceil(most_seconds), 1), MAX_JOB_SECONDS),
            "environment": {"job_tags": [tag]},
        }
        return str(SamplerV2(backend, options).run(submission.pubs, shots=submission.shots).job_id())

    def tagged(self, tag: str) -> list[str]:
        jobs = self.service.jobs(job_tags=[tag], limit=None, descending=False)
        return [job.job_id() for job in jobs]

    def job(self, job_id: str) -> RuntimeJobV2:
        return self.service.job(job_id)

    def cancel(self, job: RuntimeJobV2) -> None:
        with suppress(RuntimeInvalidStateError):  # it has ended already
            job.cancel()


def _invalid_credentials(cause: str) -> JobError:
    return JobError("invalid_credentials", f"{cause} {STORE_AGAIN}")


def _in_transit(error: BaseException | None) -> bool:
    """Whether a response was cut off or malformed. The client wraps that in errors of its own."""
    return error is not None and (isinstance(error, RequestException) or _in_transit(error.__context__))


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
