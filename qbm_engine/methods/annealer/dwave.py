"""D-Wave's quantum annealers, through their own client."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from qbm_engine.core.events import JobError
from qbm_engine.core.protocol import Array, Remote
from qbm_engine.methods.annealer.devices import spins_of
from qbm_engine.methods.annealer.spec import Dwave

if TYPE_CHECKING:
    from dimod import BinaryQuadraticModel

EMBEDDING_SECONDS = 120


class Qpu:
    """One embedding serves the whole job, and nothing is rescaled, so that the temperature stays put."""

    def __init__(self, spec: Dwave, units: int, edges: Array, seed: int, remote: Remote | None) -> None:
        import networkx
        from dwave.system import DWaveSampler, FixedEmbeddingComposite
        from minorminer import find_embedding

        account = _account(remote)
        with _reported():
            self.qpu = DWaveSampler(**account, **({"solver": {"name": spec.solver}} if spec.solver else {}))
        graph = networkx.empty_graph(units)
        graph.add_edges_from(edges.tolist())
        embedding = find_embedding(graph, self.qpu.edgelist, random_seed=seed, timeout=EMBEDDING_SECONDS)
        if not embedding:
            self.close()
            message = (
                f"No embedding of these {units:,} units and {len(edges):,} edges on the annealer was found. "
                "Use fewer units, or a sparser connectivity."
            )
            raise JobError("no_embedding", message)
        self.sampler = FixedEmbeddingComposite(self.qpu, embedding)
        field, coupling = (float(np.abs(self.qpu.properties[name]).min()) for name in ("h_range", "j_range"))
        self.limits = field, coupling
        self.options: dict[str, Any] = {"auto_scale": False, "chain_strength": coupling, "answer_mode": "raw"}
        if spec.annealing_time:
            self.options["annealing_time"] = spec.annealing_time

    def read(self, problem: "BinaryQuadraticModel", reads: int, seed: int) -> tuple[Array, float]:
        with _reported():
            samples = self.sampler.sample(problem, num_reads=reads, **self.options)
            return spins_of(samples), samples.info["timing"]["qpu_access_time"] / 1e6

    def close(self) -> None:
        self.qpu.close()


def _account(remote: Remote | None) -> dict[str, Any]:
    """Given no key, the client would take one from the environment or the home folder: the server's."""
    if remote is None:
        return {}
    if key := (remote.credentials("dwave") or {}).get("key"):
        return {"token": key, "config_file": False, "cache_home": "off"}
    raise JobError("no_credentials", "You have no D-Wave key here. Store one in your account.")


@contextmanager
def _reported() -> Iterator[None]:
    from dwave.cloud import exceptions
    from dwave.cloud.api.exceptions import RequestError
    from dwave.cloud.config.exceptions import ConfigFileError

    refusals = exceptions.SolverError, exceptions.Timeout, RequestError, ConfigFileError
    try:
        yield
    except exceptions.SolverAuthenticationError as error:
        raise JobError("invalid_credentials", "D-Wave refused your key. Store a valid one.") from error
    except (*refusals, OSError, ValueError) as error:
        raise JobError("remote_refused", f"D-Wave's client reports: {error!s:.500}") from error
