import gzip
import io
import zipfile

import psutil
import pytest

from tests.support.client import GIBBS, ok, refused


def gibbs(**fields):
    return {"type": "gibbs", "hamiltonian": {"Z": 1}, **fields}


def train(**dataset):
    return {"type": "train", "dataset": dataset}


TOO_LARGE = train(type="bars_and_stripes", rows=4, columns=4) | {"preparation": "varqite"}


@pytest.mark.parametrize(
    ("spec", "code", "where", "hint"),
    [
        (gibbs(hamiltonian={"ZZ": 1, "Z": 1}), "invalid_spec", "/hamiltonian", ""),
        (gibbs(hamiltonian={"ZQ": 1}), "invalid_spec", "/hamiltonian", "Q"),
        (gibbs(hamiltonian={"X": "1+2j"}), "invalid_spec", "/hamiltonian/X", "real"),
        (gibbs(hamiltonian={}), "invalid_spec", "/hamiltonian", ""),
        (gibbs(beta=-1), "invalid_spec", "/beta", "-1"),
        (gibbs(betta=2), "invalid_spec", "/betta", "'beta'"),
        (gibbs(name="a\0b"), "invalid_spec", "/name", "NUL"),
        (train(type="samples", rows=["01", "011"]), "invalid_spec", "/dataset/rows/1", ""),
        (train(type="distribution", probabilities={"00": 1.2, "11": -0.2}), "invalid_spec", "/dataset", ""),
        (TOO_LARGE, "too_large", "", "32"),
        (train(type="ghz", units=10**9), "too_large", "", ""),
    ],
)
def test_a_refused_spec_points_at_its_fault_and_queues_nothing(user, spec, code, where, hint):
    problem = refused(user.post("/v1/jobs", json=spec), 422, code)
    assert problem["errors"][0]["pointer"].startswith(where)
    assert hint in problem["detail"]
    assert user.everything("/v1/jobs", mine=True) == []


def test_the_suggestion_for_a_spec_that_is_too_large_is_accepted(user):
    problem = refused(user.post("/v1/estimates", json=TOO_LARGE), 422, "too_large")
    assert "The suggestion changes the preparation" in problem["detail"]
    assert ok(user.post("/v1/estimates", json=problem["suggestion"]))["seconds"] > 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "nothing"),
        (b'{"type": "gibbs",', "line 1"),
        (b'{"type": "gibbs", "hamiltonian": {"Z": NaN}}', "NaN"),
        (b'{"type": "gibbs", "hamiltonian": {"Z": 1, "Z": 2}}', "'Z' twice"),
        (b'{"name": "\\ud800"}', "Unicode"),
        (b'{"name": "\xff"}', "Unicode"),
        (b"9" * 5000, "digits"),
        (b"[" * 40 + b"]" * 40, "nested"),
        (b"[" * 500_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_json_is_refused_with_its_cause(user, body, cause):
    assert cause in refused(user.post("/v1/jobs", content=body), 422, "invalid_json")["detail"]


def test_oversized_and_compressed_bodies_are_refused(user):
    refused(user.post("/v1/jobs", content=bytes(17 * 2**20)), 413, "body_too_large")
    refused(user.post("/v1/jobs", content=(bytes(2**20) for _ in range(17))), 413, "body_too_large")
    refused(user.post("/v1/jobs", content=b"[" + b"[]," * 4_000_000 + b"[]]"), 422, "too_large")
    bomb = gzip.compress(bytes(2**24))
    refused(user.post("/v1/jobs", content=bomb, headers={"Content-Encoding": "gzip"}), 415, "compressed_body")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/jobs", train(type="samples", rows=[1] * 1000)),
        ("/v1/jobs", gibbs(hamiltonian=dict.fromkeys(map(str, range(1000)), "x"))),
        ("/v1/sweeps", {"job": train(type="samples", rows=[1] * 1000)}),
        ("/v1/sweeps", {"job": GIBBS, "seeds": ["x"] * 1000}),
    ],
)
def test_validation_stops_at_the_first_bad_item_of_a_list_or_mapping(user, path, body):
    assert len(refused(user.post(path, json=body), 422, "invalid_spec")["errors"]) == 1


def test_bad_urls_get_problem_documents(user):
    refused(user.get("/v1/jobs/a%00b"), 400, "invalid_url")
    refused(user.get("/v1/jobs?name=%00"), 400, "invalid_url")
    refused(user.get("/v1/nothing"), 404, "not_found")
    refused(user.put("/v1/jobs"), 405, "method_not_allowed")
    assert (
        refused(user.get("/v1/jobs/x?wait=61"), 422, "invalid_parameter")["errors"][0]["pointer"]
        == "/query/wait"
    )


def zip_bomb(megabytes):
    archive = io.BytesIO()
    zipped = zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with zipped, zipped.open("xl/sharedStrings.xml", "w") as member:
        for _ in range(megabytes):
            member.write(b" " * 2**20)
    return archive.getvalue()


def test_no_upload_can_exhaust_the_api(new_lab):
    lab = new_lab(max_upload_bytes="30MB", upload_memory_bytes="200MiB")
    api = psutil.Process(lab.serve().pid)
    idle, user = api.memory_info().rss, lab.user()
    refused(user.upload(bytes(31_000_000)), 413, "body_too_large")
    assert "200 MiB" in refused(user.upload(b"0,1,0,1,1,0,1\n" * 2_000_000), 422, "too_large")["detail"]
    assert user.upload(zip_bomb(300), "bomb.xlsx").status_code == 422
    assert user.upload(gzip.compress(b"0,1\n" * 2**26, 1), "bomb.csv.gz").status_code == 422
    assert user.upload(b"[" * 1_000_000, "deep.json").status_code == 422
    assert api.memory_info().rss - idle < 50 * 2**20
    assert ok(user.upload(), 201)["rows"] == 20
    assert user.job(user.submit(GIBBS))["waiting_for"] == "a worker: none is running"
