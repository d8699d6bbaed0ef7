"""The models that `compare` trains unless it is given others."""

from dataclasses import dataclass, field, replace

from qbm_engine.core.protocol import Json
from qbm_engine.data.shapes import WIDEST_MODEL, Shape

INDEPENDENT: Json = {"type": "independent"}
MOST_QUANTUM_HIDDEN = 8
LARGE_PER_UNIT, LARGE_ROWS_PER_UNIT = 2, 50
"""The large restricted machine has LARGE_PER_UNIT hidden units for each visible one, but at most one for
every LARGE_ROWS_PER_UNIT rows."""
LARGE_BATCH = 250
"""The rows in a minibatch of the large restricted machine, whose many couplings need less noisy steps."""
SPARSE_UNITS, SPARSE_L1 = 12, 0.5
"""From SPARSE_UNITS units on, a sparse pairwise model takes part. Its l1 starts at SPARSE_L1/√rows, which is
about half of the noise in the mean of a pair."""


@dataclass(frozen=True)
class Candidate:
    name: str
    model: Json
    objective: Json = field(default_factory=dict)
    sampling: Json = field(default_factory=dict)
    """Settings for its preparation, if that is a sampler."""


def default_candidates(shape: Shape) -> list[Candidate]:
    """Each quantum model has a classical one with as many parameters. The classical one comes first, and
    so do the simplest of each kind, so that a short budget still gives a verdict.

    A transverse field on each unit costs as many as one classical hidden unit does, and a quantum hidden unit
    as many as three.
    """
    units, rows = shape.units, shape.observations
    quantum = min(max(1, units // 8), MOST_QUANTUM_HIDDEN)
    large = min(LARGE_PER_UNIT * units, rows // LARGE_ROWS_PER_UNIT, WIDEST_MODEL)
    candidates = list(map(named, [{"type": "ising"}, _with_hidden("ising", 1), {"type": "transverse_ising"}]))
    if units >= SPARSE_UNITS:
        candidates.append(
            Candidate("classical, sparse", {"type": "ising"}, {"l1": float(f"{SPARSE_L1 / rows**0.5:.3g}")})
        )
    if large > 3 * quantum and shape.kind == "patterns":
        restricted = named({"type": "ising", "hidden": large, "connectivity": "restricted"})
        penalty = {"hidden_l2": float(f"{1 / rows:.3g}")}
        candidates.append(replace(restricted, objective=penalty, sampling={"batch_size": LARGE_BATCH}))
    models = _with_hidden("ising", 3 * quantum), _with_hidden("semi_quantum", quantum)
    return candidates + list(map(named, models))


def named(model: Json) -> Candidate:
    kind = {"ising": "classical", "transverse_ising": "quantum"}.get(model["type"], str(model["type"]))
    hidden, graph = model.get("hidden", 0), model.get("connectivity", "full")
    words = [kind.replace("_", "-")]
    if hidden:
        words.append(f"{hidden} hidden")
    if graph not in ("full", "semi_restricted"):
        words.append(graph if isinstance(graph, str) else f"{len(graph)} edges")
    return Candidate(", ".join(words), model)


def _with_hidden(kind: str, hidden: int) -> Json:
    return {"type": kind, "hidden": hidden, "connectivity": "semi_restricted"}
