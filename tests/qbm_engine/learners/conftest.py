import json
from itertools import islice

import numpy as np
import pytest
from sklearn.datasets import load_iris

from app.arrays import pack, unpack
from qbm_engine import solve
from qbm_engine.core.events import Progress
from qbm_engine.core.protocol import Bundle
from qbm_engine.core.result import Result
from qbm_engine.jobs.registry import parse_job
from qbm_engine.jobs.running import run


def stored(bundle):
    """As it comes back from the store."""
    return Bundle(json.loads(json.dumps(bundle.document, allow_nan=False)), unpack(pack(bundle.arrays)))


@pytest.fixture(scope="session")
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture
def points():
    def dataset(features, labels=None):
        classes = {} if labels is None else {"labels": np.asarray(labels).tolist()}
        return {"type": "points", "features": np.asarray(features).tolist(), **classes}

    return dataset


@pytest.fixture
def use():
    def job(kind, result, **fields):
        return solve(
            {"type": kind, "model_id": "m", "seed": 0, **fields}, {"m": stored(result.model)}
        ).document

    return job


@pytest.fixture
def check_resume():
    def check(spec, after):
        """Resumed from its checkpoint number `after`, a job ends exactly as it would have."""
        job = parse_job({"seed": 3, **spec})
        offers = (event for event in run(job, {}) if isinstance(event, Progress) and event.checkpoint)
        checkpoint = next(islice(offers, after, None)).checkpoint()
        json.dumps(checkpoint.best and checkpoint.best.document, allow_nan=False)
        *_, resumed = run(parse_job(job.model_dump(mode="json")), {}, stored(checkpoint.state))
        whole = solve(job)
        assert isinstance(resumed, Result)
        assert resumed.document | {"seconds": None} == whole.document | {"seconds": None}
        assert resumed.artifacts == whole.artifacts

    return check
