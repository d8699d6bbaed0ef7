"""A learned model, as it is stored and exported."""

import io
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import orjson

from qbm_engine.core.paulis import LETTERS, Terms
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Spelling
from qbm_engine.jobs.inference.spec import Usage
from qbm_engine.methods.markov_chain.cost import Size, judging_cost
from qbm_engine.methods.registry import Exact
from qbm_engine.methods.spec import Workload
from qbm_engine.models import storing

LABELED_UNITS = 32
"""Past this, labels are mostly I, and only the sparse form is given."""


@dataclass(frozen=True, eq=False)
class Machine:
    terms: Terms
    visible: int
    weights: Array
    """A column for each term. The first row holds the coefficients; each feature adds a row of slopes."""
    codec: Codec | None = None
    base: Array | None = None
    """If it was trained on samples: the fields of independent spins like its data, where annealing starts."""

    @classmethod
    def load(cls, stored: Bundle) -> Self:
        document, arrays = stored.document, stored.arrays
        terms = Terms(document["visible"] + document["hidden"], arrays["sites"], arrays["letters"])
        codec = Codec.model_validate(document["codec"]) if document["codec"] else None
        return cls(terms, document["visible"], arrays["weights"], codec, arrays.get("base"))

    @property
    def spellings(self) -> list[Spelling]:
        return self.codec.spellings if self.codec else []

    @property
    def features(self) -> list[str]:
        return self.codec.feature_names if self.codec and self.codec.target else []

    def by_label(self, values: Array) -> dict[str, float] | None:
        if self.terms.units > LABELED_UNITS:
            return None
        return dict(zip(self.terms.labels, values.tolist(), strict=True))

    def by_feature(self, weights: Array) -> Json:
        return dict(zip(self.features, map(self.by_label, weights[1:]), strict=True))

    def document(self) -> Json:
        """What a result says of the model."""
        document: Json = {"hamiltonian": self.by_label(self.weights[0])}
        if self.codec and self.codec.origin != "strings":
            document["unit_names"] = self.codec.unit_names
        if self.codec and self.codec.target:
            document["classes"] = self.codec.classes
            document["feature_coefficients"] = self.by_feature(self.weights)
            for name, values in (
                ("feature_centers", self.codec.centers),
                ("feature_scales", self.codec.scales),
            ):
                document[name] = dict(zip(self.features, values, strict=True))
        return document

    def bundle(self) -> Bundle:
        own = self.document() | {
            "visible": self.visible,
            "hidden": self.terms.units - self.visible,
            "features": self.features,
        }
        arrays = {"sites": self.terms.sites, "letters": self.terms.letters, "weights": self.weights}
        arrays |= {} if self.base is None else {"base": self.base}
        return storing.stored("boltzmann_machine", self.codec, self.usage(), own, arrays)

    @property
    def sampled(self) -> bool:
        """Whether it is used through Markov chains, since its exact state is out of reach."""
        return self.base is not None and not judging_cost(self.terms, self.visible)

    def usage(self) -> Usage:
        if self.sampled:
            return Usage.of_network(Size.of(self.terms, self.visible), self.terms.units)
        work = Workload(self.terms, self.visible, norm=0.0)
        one, two = Exact().estimate(work), Exact().estimate(replace(work, states=2))
        return Usage(
            jobs=["score", "predict"] if self.features else ["sample", "score", "predict"],
            units=self.visible,
            qubits=one.qubits,
            memory_bytes=one.memory_bytes,
            seconds=one.seconds,
            row_seconds=two.seconds - one.seconds if self.features else 0.0,
        )

    def exports(self) -> dict[str, bytes]:
        terms, coefficients, sparse = self.terms, self.weights[0], io.BytesIO()
        letters = np.array(list(LETTERS), "S1")[terms.letters].view(f"S{terms.letters.shape[1]}").ravel()
        np.savez(
            sparse,
            units=terms.units,
            sites=terms.sites,
            letters=letters.astype(str),
            coefficients=coefficients,
        )
        exports = {"hamiltonian.npz": sparse.getvalue()}
        if labeled := self.by_label(coefficients):
            exports["sparse_pauli_op.json"] = orjson.dumps(list(labeled.items()))
        if terms.diagonal and terms.weights.max() <= 2:
            exports["dimod_bqm.json"] = orjson.dumps(self._quadratic_model())
        return exports

    def _quadratic_model(self) -> Json:
        """What dimod's `BinaryQuadraticModel.from_serializable` reads. Variable i is unit i's value of Z."""
        terms, coefficients = self.terms, self.weights[0]
        fields, edges = terms.weights == 1, terms.weights == 2
        return {
            "type": "BinaryQuadraticModel",
            "version": {"bqm_schema": "3.0.0"},
            "use_bytes": False,
            "index_type": "int32",
            "bias_type": "float64",
            "num_variables": terms.units,
            "num_interactions": int(edges.sum()),
            "variable_labels": list(range(terms.units)),
            "variable_type": "SPIN",
            "offset": float(coefficients[terms.weights == 0].sum()),
            "info": {},
            "linear_biases": np.bincount(terms.sites[fields, 0], coefficients[fields], terms.units).tolist(),
            "quadratic_biases": coefficients[edges].tolist(),
            "quadratic_head": terms.sites[edges, 0].tolist(),
            "quadratic_tail": terms.sites[edges, -1].tolist(),
        }
