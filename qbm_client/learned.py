"""What a result and a model have in common: files, a Hamiltonian, and jobs that use the model."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from qbm_client.datasets import Data, described
from qbm_client.errors import QbmError
from qbm_client.records import Record
from qbm_client.tables import as_frame

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from pandas import DataFrame
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

    from qbm_client.results import Result


class Term(NamedTuple):
    letters: str
    units: list[int]
    coefficient: float


class Learned(Record, ABC):
    hamiltonian: dict[str, float] | None
    """Coefficients by Pauli label, up to 32 units."""
    artifacts: list[str]

    @abstractmethod
    def artifact(self, name: str) -> bytes:
        """One of the files that `artifacts` names."""

    def array(self, name: str) -> "NDArray[Any]":
        """An artifact that is a NumPy array, such as `probabilities`, `density_matrix` or `kernel`."""
        import numpy as np

        return np.asarray(np.load(io.BytesIO(self.artifact(name.removesuffix(".npy") + ".npy"))))

    def download(self, folder: str | os.PathLike[str], *names: str) -> list[Path]:
        """Save these artifacts, or all of them, in a folder."""
        paths = {name: Path(folder, Path(name).name) for name in names or self.artifacts}
        for name, path in paths.items():
            content = self.artifact(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return list(paths.values())

    def terms(self) -> "DataFrame":
        """The Hamiltonian: each term's Pauli letters, the units that they act on, and its coefficient."""
        import pandas as pd

        units, terms = self.sparse_hamiltonian()
        names = self.unit_names_of(units)
        rows = [(term.letters, tuple(names[unit] for unit in term.units), term.coefficient) for term in terms]
        return pd.DataFrame(rows, columns=list(Term._fields))

    def to_qiskit(self) -> "SparsePauliOp":
        """The Hamiltonian, with the same labels: unit i of n is Qiskit's qubit n − 1 − i."""
        from qiskit.quantum_info import SparsePauliOp

        units, terms = self.sparse_hamiltonian()
        listed = [(letters, [units - 1 - unit for unit in on], value) for letters, on, value in terms]
        return SparsePauliOp.from_sparse_list(listed, units)

    def circuit(self) -> "QuantumCircuit":
        """The circuit that VarQITE found. Its upper half of the qubits holds the Gibbs state."""
        from qiskit import qasm3

        return qasm3.loads(self.artifact("circuit.qasm").decode())

    def sample(
        self, count: int = 1000, given: Mapping[Any, object] | None = None, **fields: Any
    ) -> "DataFrame":
        """Rows drawn from the model, in its table's own values. `given` fixes some of the columns."""
        given = None if given is None else {str(column): value for column, value in given.items()}
        return as_frame(self.ask("sample", count=count, given=given, **fields).samples)

    def predict(self, data: Data, **fields: Any) -> "NDArray[Any] | DataFrame":
        """Each row's class, cluster or coordinates; from a model of whole rows, the rows with gaps filled."""
        import numpy as np

        result = self.ask("predict", data, **fields)
        if "classes" in result or not isinstance(result.predictions[0], dict | str):
            return np.array(result.predictions)
        return as_frame(result.predictions, like=data)

    def predict_proba(self, data: Data, **fields: Any) -> "DataFrame":
        """From a classifier, a column of probabilities for each class."""
        result = self.ask("predict", data, **fields)
        if "classes" not in result:
            raise QbmError("This model was trained without a target, so it has no classes.")
        return as_frame(result["class_probabilities"], like=data).set_axis(result.classes, axis="columns")

    def score(self, data: Data, labels: "ArrayLike | None" = None, **fields: Any) -> dict[str, float]:
        """The model's metrics on other data, such as `test_log_likelihood` and `test_accuracy`."""
        return self.ask("score", data, labels, **fields).metrics

    def ask(
        self, job: str, data: "Data | None" = None, labels: "ArrayLike | None" = None, **fields: Any
    ) -> "Result":
        """The whole result of a job on the model. Rows that it had to upload are deleted afterwards."""
        given = {name: value for name, value in fields.items() if value is not None}
        spec, upload = {"type": job, "model_id": self._model_id(), **given}, None
        if data is not None:
            spec["dataset"], upload = described(self._client, data, labels, reuse=False)
        try:
            return self._client.run(spec, progress=False)
        finally:
            if upload:
                with suppress(QbmError):  # an interrupted job still needs them
                    upload.delete()

    def sparse_hamiltonian(self) -> tuple[int, list[Term]]:
        """The number of units, and the terms."""
        if labeled := self._labeled():
            units = len(next(iter(labeled)))
            return units, [_term(label, range(units), value) for label, value in labeled.items()]
        if "hamiltonian.npz" not in self.artifacts:
            raise QbmError("Only a Boltzmann machine or a Gibbs state has a Hamiltonian.")
        import numpy as np

        with np.load(io.BytesIO(self.artifact("hamiltonian.npz"))) as file:
            columns = (file[name].tolist() for name in ("letters", "sites", "coefficients"))
            return int(file["units"]), list(map(_term, *columns))

    def unit_names_of(self, units: int) -> list[str]:
        """A table's columns name the visible units. The others go by number."""
        names = self.document.get("unit_names", [])
        return [*names, *(f"hidden {unit}" if names else str(unit) for unit in range(len(names), units))]

    def _labeled(self) -> dict[str, float] | None:
        return self.document.get("hamiltonian")

    @abstractmethod
    def _model_id(self) -> str: ...


def _term(letters: str, units: range | list[int], coefficient: float) -> Term:
    acting = [unit for letter, unit in zip(letters, units, strict=True) if letter != "I"]
    return Term(letters.replace("I", ""), acting, coefficient)
