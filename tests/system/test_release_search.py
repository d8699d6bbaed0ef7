"""What the first release stored can be searched and has sizes and times, though it was stored without."""

import pytest

from tests.support.client import ok
from tests.support.release import RELEASES
from tests.system.test_releases import unpack


def test_the_first_releases_rows_have_what_was_added_since(new_lab, backend):
    lab = new_lab(**backend)
    kept = unpack(RELEASES / "0.1.0.zip", lab)["users"][0]
    lab.serve()
    ada = lab.client(kept["key"])
    for filters in {"search": "WÄRME "}, {"name": "wärme"}, {"tag": "Kept"}, {"search": "KEPT"}:
        assert [job["name"] for job in ada.everything("/v1/jobs", **filters)] == ["Wärme"]
    tables = ada.everything("/v1/datasets", search="TABLE.csv")
    assert [table["size_bytes"] > 0 for table in tables] == [True, True]

    resumed = ada.everything("/v1/jobs", status="queued")
    totals = [job["summary"]["seconds.total"] for job in resumed]
    assert [job["run_seconds"] for job in resumed] == pytest.approx(totals, abs=1e-3)
    sampled = next(job for job in resumed if job["spec"].get("preparation", {}).get("type") == "markov_chain")
    season = ok(ada.get(f"/v1/jobs/{sampled['id']}/columns"))["columns"][-1]
    assert sorted(season["values"].values()) == ["spring", "summer", "été"]
    data = ok(ada.get(f"/v1/jobs/{sampled['id']}/data"))
    assert (data["complete"], list(data["probabilities"].values())) == (0.8, pytest.approx([0.25] * 4))
