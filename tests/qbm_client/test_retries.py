"""The client behind a relay that loses answers, in front of the real service."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from qbm_client import ApiError, Client, Unreachable
from tests.support.client import BELL, ENDLESS, TABLE
from tests.support.marks import ON_SQLITE

pytestmark = ON_SQLITE

LOST, CUT_OFF = "lost", "cut off"


class Relay(BaseHTTPRequestHandler):
    """Passes requests on. The server's `faults` replace the next answers: by none, a part, or a status."""

    def relay(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = self.server.service.request(
            self.command, self.path, content=content, headers=dict(self.headers)
        )
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == CUT_OFF:
            self.send_response(answer.status_code)
            self.send_header("Content-Length", len(answer.content))
            self.end_headers()
            self.wfile.write(answer.content[:-9])
        elif fault != LOST:
            self.send_response(fault or answer.status_code)
            self.send_header("Content-Type", "text/html" if fault else answer.headers.get("content-type", ""))
            self.end_headers()
            self.wfile.write(b"<h1>A proxy</h1>" if fault else answer.content)

    do_GET = do_POST = do_DELETE = relay


@pytest.fixture
def relay(lab):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.faults, server.url = [], f"http://127.0.0.1:{server.server_port}"
        with httpx.Client(base_url=lab.url, trust_env=False, verify=False) as server.service:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            yield server
            server.shutdown()


def test_a_request_whose_answer_is_lost_takes_effect_once(relay, user, tmp_path):
    client = Client(relay.url, user.key)
    (path := tmp_path / "table.csv").write_bytes(TABLE)

    def through_trouble(request, *arguments):
        relay.faults += [LOST, 502]
        answer = request(*arguments)
        assert not relay.faults
        return answer

    dataset = through_trouble(client.upload, path)
    assert [(each.id, each.rows) for each in client.datasets.list(mine=True)] == [(dataset.id, 20)]
    job = through_trouble(client.submit, ENDLESS)
    assert [each.id for each in client.jobs.list(mine=True)] == [job.id]
    assert through_trouble(job.cancel).wait().status == "cancelled"
    through_trouble(job.delete)
    with pytest.raises(ApiError, match=job.id):
        job.delete()
    assert through_trouble(client.submit(BELL).result).stop_reason == "converged"


def test_a_download_that_is_cut_off_starts_again_and_never_leaves_half_a_file(relay, user, tmp_path):
    result = Client(relay.url, user.key, patience=0.5).run(BELL)
    relay.faults += [CUT_OFF]
    [path] = result.download(tmp_path, "probabilities.npy")
    whole = user.get(f"/v1/jobs/{result.job.id}/artifacts/probabilities.npy").content
    assert path.read_bytes() == whole
    relay.faults += [CUT_OFF] * 20
    with pytest.raises(Unreachable):
        result.download(tmp_path, "probabilities.npy")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [whole]


def test_a_key_is_never_made_twice(relay, user):
    me = Client(relay.url, user.key).users.me()
    relay.faults.append(LOST)
    with pytest.raises(Unreachable):
        me.add_key()
    assert len(me.list_keys()) == 2


def test_patience_ends_and_a_stranger_is_named(relay, user):
    client = Client(relay.url, user.key, patience=0.3)
    relay.faults += [200]
    with pytest.raises(Unreachable, match="not as the service does"):
        client.users.me()
    relay.faults += [503] * 20
    with pytest.raises(Unreachable, match="503"):
        client.users.me()
    assert 10 < len(relay.faults) < 19


def test_an_address_that_never_answered_fails_quickly(relay, user):
    relay.shutdown()
    relay.server_close()
    began = time.monotonic()
    with pytest.raises(Unreachable, match="Is the service running"):
        Client(relay.url, user.key).users.me()
    assert time.monotonic() - began < 20


def test_the_rate_limit_is_waited_out_but_a_full_queue_is_raised(lab, new_user):
    client = Client(lab.url, new_user(requests_per_minute=60).key)
    assert len({client.users.me().id for _ in range(61)}) == 1
    client = Client(lab.url, new_user(queued_jobs=1).key)
    with pytest.raises(ApiError) as refusal:
        client.sweep(BELL, seeds=[1, 2])
    assert refusal.value.code == "queue_limit"
