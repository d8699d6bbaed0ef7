"""The types of dataset, and whether one fits a model that was trained on another."""

import re
from collections.abc import Iterable
from typing import Annotated, TypeAlias

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.protocol import Documents, Json
from qbm_engine.core.spec import Choice
from qbm_engine.data.bit_spec import (
    BarsAndStripes,
    Bell,
    BernoulliMixture,
    Distribution,
    Ghz,
    Parity,
    Samples,
)
from qbm_engine.data.example_spec import AdHoc, BreastCancer, Linear
from qbm_engine.data.layouts import Layout
from qbm_engine.data.measurement_spec import Measurements
from qbm_engine.data.quantum_spec import DensityMatrix, PauliExpectations, Thermal
from qbm_engine.data.shapes import DatasetSpec, Shape
from qbm_engine.data.stored_spec import Points, Stored
from qbm_engine.data.tabular import Tabular


class DatasetChoice(Choice):
    def advice(self, name: object, members: Iterable[str]) -> str:
        if isinstance(name, str) and re.search(r"[./\\]", name):
            return (
                "Text in a spec is never read as a file. In Python, give the file as a `pathlib.Path`. "
                'Otherwise upload it, and give {"id": …}.'
            )
        return super().advice(name, members)


Dataset: TypeAlias = Annotated[
    Stored
    | Samples
    | Distribution
    | BarsAndStripes
    | Bell
    | Ghz
    | Parity
    | BernoulliMixture
    | DensityMatrix
    | Thermal
    | PauliExpectations
    | Measurements
    | Points
    | AdHoc
    | Linear
    | BreastCancer,
    DatasetChoice(),
]
NumericDataset: TypeAlias = Annotated[Stored | Points | AdHoc | Linear | BreastCancer, DatasetChoice()]


def check_compatible(
    dataset: Dataset,
    documents: Documents,
    pointer: str,
    trained: Dataset | Layout | Json | int,
    *,
    labeled: bool = False,
) -> Shape:
    """Check that a model can read the dataset, and return the dataset's shape in the model's encoding.

    `trained` describes the model: it is the training dataset, or the model's codec (also as JSON), or the
    number of visible units if there is no codec. With `labeled`, examples must have their classes.
    """
    model = _view(trained, documents)
    if isinstance(dataset, Tabular):
        layout = Layout.of_strings(model) if isinstance(model, int) else model
        table = dataset.table(documents, pointer)
        positions, target = dataset.locate(layout, table, pointer)
        if labeled and layout.target and (target is None or table.columns[target].missing == table.rows):
            message = (
                f"Expected each row's class, as in the training column {layout.target.name!r}, got none."
            )
            raise SpecError(Fault(pointer, f"{message} Add that column."))
        shape = layout.shape(table, positions, dataset.weights_column(table, pointer, layout))
    else:
        shape = dataset.shape(documents, pointer)
        if isinstance(model, Layout) and model.has_features:
            message = f"The model takes features. Expected the type stored or points, got {dataset.type}."
            raise SpecError(Fault(pointer, message))
        if shape.units != (units := model if isinstance(model, int) else model.units):
            raise SpecError(Fault(pointer, f"Expected {units} units, as in training, got {shape.units}."))
    shape.check_size(pointer)
    return shape


def _view(trained: Dataset | Layout | Json | int, documents: Documents) -> Layout | int:
    if isinstance(trained, Tabular):
        return trained.layout(trained.table(documents, "/dataset"), "/dataset")
    if isinstance(trained, DatasetSpec):
        return trained.shape(documents, "/dataset").units
    return Layout.model_validate(trained) if isinstance(trained, dict) else trained


def check_fractions(shape: Shape, test_fraction: float | None, validation_fraction: float | None) -> None:
    """Refuse fractions that would leave too few rows to train on, and any fraction of a state."""
    left = shape.observations
    for name, fraction in ("test_fraction", test_fraction), ("validation_fraction", validation_fraction):
        if fraction and not shape.observations:
            raise SpecError(Fault(f"/{name}", "Quantum data has no rows to hold out. Remove this field."))
        left -= held_out(shape.observations, fraction)
        if fraction and left < max(1, shape.classes):
            raise too_few_left(shape.observations, name)


def too_few_left(rows: int, field: str) -> SpecError:
    message = f"Holding out this fraction of {rows} rows leaves too few to train on. Lower {field}."
    return SpecError(Fault(f"/{field}", message))


def held_out(rows: int, fraction: float | None) -> int:
    return max(1, round(rows * fraction)) if fraction else 0
