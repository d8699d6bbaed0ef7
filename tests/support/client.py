"""A user of the HTTP API."""

import httpx

from tests.support.servers import until

GIBBS = {"type": "gibbs", "hamiltonian": {"ZZ": 1, "ZI": -0.2, "XI": 0.3}, "beta": 1}
SHAREABLE = ("jobs", "datasets", "models", "sweeps")
BELL = {"type": "train", "dataset": "bell", "preparation": "exact", "seed": 1}
TABLE = b"a,b,c\n" + b"0,0,1\n1,1,0\n1,1,1\n0,0,0\n" * 5
COPIES = b"a,b,c\n" + b"0,0,0\n1,1,1\n" * 90 + b"0,0,1\n1,1,0\n0,1,0\n1,0,1\n0,1,1\n1,0,0\n" * 3
"""Three columns that nearly always agree, so that independent columns are far below every other model."""


def training(iterations, seed=1, units=3, **fields):
    """A job that makes exactly so many iterations, each quick and each moving the coefficients."""
    optimizer = {"type": "amsgrad", "learning_rate": 0.002, "max_iterations": iterations, "tolerance": 0}
    dataset = {"type": "ghz", "units": units}
    return {
        "type": "train",
        "dataset": dataset,
        "preparation": "exact",
        "optimizer": optimizer,
        "seed": seed,
        **fields,
    }


ENDLESS = training(1_000_000)


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()


def comparable(result):
    """A result without what differs between two runs of one job."""
    return {name: value for name, value in result.items() if name not in ("seconds", "model_id", "artifacts")}


class Client(httpx.Client):
    def __init__(self, url, key, user_id="me", **options):
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(
            base_url=url, headers=headers, timeout=90, trust_env=False, **{"verify": False, **options}
        )
        self.key = key
        self.user_id = user_id

    def submit(self, spec=GIBBS, **params):
        return ok(self.post("/v1/jobs", json=spec, params=params), 201)["id"]

    def job(self, job_id, **params):
        return ok(self.get(f"/v1/jobs/{job_id}", params=params))

    def ended(self, job_id, status="succeeded"):
        job = self.job(job_id, wait=60)
        assert job["status"] == status, job
        return job

    def run(self, spec=GIBBS):
        return self.ended(self.submit(spec))

    def past(self, job_id, iteration=1):
        """The running job, once a checkpoint covers that iteration."""
        until(
            lambda: ok(self.get(f"/v1/jobs/{job_id}/metrics", params={"after": iteration - 1, "limit": 1}))[
                "data"
            ]
        )
        return self.job(job_id)

    def cancel(self, job_id):
        ok(self.post(f"/v1/jobs/{job_id}/cancel"))
        return self.ended(job_id, "cancelled")

    def result(self, job_id):
        return ok(self.get(f"/v1/jobs/{job_id}/result"))

    def metrics(self, job_id, **params):
        return self.everything(f"/v1/jobs/{job_id}/metrics", **params)

    def stop_sharing(self):
        """A user whose key the test has revoked gets no list, and is left alone."""
        for kind in SHAREABLE:
            for thing in self.get(f"/v1/{kind}", params={"mine": True}).json().get("data", []):
                if thing["shared"]:
                    self.patch(f"/v1/{kind}/{thing['id']}", json={"shared": False})

    def everything(self, path, **params):
        page = ok(self.get(path, params=params))
        items = page["data"]
        while page["next_cursor"]:
            page = ok(self.get(path, params={**params, "cursor": page["next_cursor"]}))
            items += page["data"]
        return items

    def upload(self, content=TABLE, name="table.csv", **fields):
        return self.post("/v1/datasets", files={"file": (name, content)}, data=fields)

    def sweep(self, job=GIBBS, **fields):
        return ok(self.post("/v1/sweeps", json={"job": job, **fields}), 201)

    def sweep_ended(self, sweep_id):
        for job_id in reversed(ok(self.get(f"/v1/sweeps/{sweep_id}"))["jobs"][-8:]):
            until(lambda job_id=job_id: self.job(job_id, wait=60)["finished_at"], 600)
        until(lambda: ok(self.get(f"/v1/sweeps/{sweep_id}"))["status"] not in ("queued", "running"))
        return ok(self.get(f"/v1/sweeps/{sweep_id}"))

    def stored_bytes(self):
        return ok(self.get("/v1/users/me"))["usage"]["storage_bytes"]
