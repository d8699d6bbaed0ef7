"""Loading the data that a dataset's spec describes, and splitting it for training, validation and testing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Job
from qbm_engine.core.protocol import Array, Inputs, documents
from qbm_engine.data.codec import Codec
from qbm_engine.data.column_codes import MISSING
from qbm_engine.data.data import Data, Examples, Patterns
from qbm_engine.data.example_spec import ExampleSet
from qbm_engine.data.generators import QuantumData, quantum
from qbm_engine.data.rows import Subset
from qbm_engine.data.shapes import Shape
from qbm_engine.data.shots import Shots
from qbm_engine.data.sources import Draw, LoadedRows
from qbm_engine.data.spec import Dataset, check_compatible, check_fractions
from qbm_engine.data.splitting import split
from qbm_engine.data.tabular import Tabular


@dataclass(frozen=True)
class Loaded:
    data: Data
    codec: Codec | None
    """The codec that encoded the rows, or None for quantum data."""
    row_of: Array
    """Each original row's position among the distinct rows."""
    notes: tuple[str, ...] = ()
    numbers: Mapping[str, Array] = field(default_factory=dict)
    """The original numbers of each binned column, by the column's name."""


@dataclass(frozen=True)
class Splits:
    train: Data
    validation: Data | None
    test: Data | None
    codec: Codec | None
    notes: tuple[str, ...] = ()
    """Notes for the user on which columns are not modeled, and why."""

    def of_rows(self) -> "Splits":
        """The splits without any held-out data that is a quantum state or measurements of one."""
        validation, test = (
            data if isinstance(data, Patterns | Examples) else None for data in (self.validation, self.test)
        )
        return replace(self, validation=validation, test=test)


def load(
    dataset: Dataset,
    inputs: Inputs,
    seed: int,
    codec: Codec | None = None,
    *,
    numeric: bool = False,
    blank_row: bool = False,
) -> Loaded:
    """Load a whole dataset. It is encoded by a trained model's `codec`, or else by a newly fitted one.

    An example without a class has the label −1. `blank_row` adds an empty last row to a table.
    """
    if codec:
        check_compatible(dataset, documents(inputs), "/dataset", codec)
    else:
        _shape(dataset, inputs, numeric)
    if isinstance(dataset, QuantumData):
        return Loaded(quantum(dataset, inputs, seed), None, np.empty(0, np.intp))
    draw = Draw.TEST if codec else Draw.TRAINING
    source = LoadedRows.of(dataset, inputs, seed, codec, "/dataset", draw, numeric, blank_row)
    every = Subset(slice(None), source.weights)
    rows, codec = source.encoded(every)
    data, row_of = rows.distinct(every)
    return Loaded(data, codec, row_of, source.notes, source.numbers)


def splits_for(job: Job, inputs: Inputs, *, numeric: bool = False, codec: Codec | None = None) -> Splits:
    """Load a job's `dataset`, split by whichever test and validation fields that type of job has."""
    parts = {name: part for name, part in job if name.endswith(("dataset", "_fraction"))}
    return load_splits(inputs=inputs, seed=job.seed, numeric=numeric, codec=codec, **parts)


def load_splits(
    dataset: Dataset,
    inputs: Inputs,
    seed: int,
    *,
    test_dataset: Dataset | None = None,
    test_fraction: float | None = None,
    validation_dataset: Dataset | None = None,
    validation_fraction: float | None = None,
    numeric: bool = False,
    codec: Codec | None = None,
) -> Splits:
    """Load training data with test and validation data: datasets of their own, or fractions of the rows.

    A dataset overrides a fraction. Examples without a class say nothing about p(class | features), so
    they are left out. `codec` is given when training continues from a stored model.
    A `numeric` learner takes rows one by one, so it gets each as often as its count says.
    """
    shape = _shape(dataset, inputs, numeric)
    if numeric:
        shape.repeated("/dataset")
    if isinstance(dataset, ExampleSet) and not (test_dataset or test_fraction):
        test_dataset, test_fraction = dataset.default_test
    fractions = (None if test_dataset else test_fraction, None if validation_dataset else validation_fraction)
    check_fractions(shape, *fractions)
    if isinstance(dataset, QuantumData):
        splits = _quantum_splits(quantum(dataset, inputs, seed), seed, *fractions)
    else:
        splits = _encoded_splits(
            LoadedRows.of(dataset, inputs, seed, codec, "/dataset", Draw.TRAINING, numeric), seed, *fractions
        )
    trained = splits.codec or Codec.of_strings(shape.units)
    if test_dataset:
        splits = replace(splits, test=_held_out(test_dataset, inputs, seed, trained, Draw.TEST))
    if validation_dataset:
        splits = replace(
            splits, validation=_held_out(validation_dataset, inputs, seed, trained, Draw.VALIDATION)
        )
    return splits


def _shape(dataset: Dataset, inputs: Inputs, numeric: bool) -> Shape:
    if isinstance(dataset, Tabular):
        shape = dataset.view(documents(inputs), "/dataset", numeric)[1]
    else:
        shape = dataset.shape(documents(inputs), "/dataset")
    shape.check_size("/dataset")
    return shape


def _quantum_splits(
    data: Data, seed: int, test_fraction: float | None, validation_fraction: float | None
) -> Splits:
    """Only shots can be divided. The test shots are the same with or without validation."""
    held: dict[str, Shots] = {}
    random, left = np.random.default_rng([seed, 3]), 1.0
    for name, fraction in ("test_fraction", test_fraction), ("validation_fraction", validation_fraction):
        if fraction and isinstance(data, Shots):
            taken = data.held_out(min(1.0, fraction / left), random)
            if not 0 < taken.sum() < data.total:
                message = (
                    f"This fraction of {data.total:,.0f} shots holds out none of them, or all. Change it."
                )
                raise SpecError(Fault(f"/{name}", message))
            held[name], data, left = (
                data.with_counts(taken),
                data.with_counts(data.counts - taken),
                left - fraction,
            )
    return Splits(data, held.get("validation_fraction"), held.get("test_fraction"), None)


def _encoded_splits(
    source: LoadedRows, seed: int, test_fraction: float | None, validation_fraction: float | None
) -> Splits:
    training, *held = _split(source, "/dataset", seed, test_fraction, validation_fraction)
    (rows, codec), notes = source.encoded(training), source.notes
    if unlabeled := np.count_nonzero(source.strata == MISSING):
        notes += (f"{unlabeled} rows have no class, so they add nothing to the likelihood of the classes.",)
    test, validation = (rows.distinct(part)[0] if part else None for part in held)
    return Splits(rows.distinct(training)[0], validation, test, codec, notes)


def _held_out(dataset: Dataset, inputs: Inputs, seed: int, trained: Codec, draw: Draw) -> Data:
    """Load a test or validation dataset, encoded by the training data's codec."""
    pointer = f"/{draw.name.lower()}_dataset"
    shape = check_compatible(dataset, documents(inputs), pointer, trained, labeled=True)
    if trained.numeric:
        shape.repeated(pointer)
    if isinstance(dataset, QuantumData):
        return quantum(dataset, inputs, seed)
    source = LoadedRows.of(dataset, inputs, seed, trained, pointer, draw)
    whole = _split(source, pointer, seed, None, None)[0]
    return source.encoded(whole)[0].distinct(whole)[0]


def _split(
    source: LoadedRows,
    pointer: str,
    seed: int,
    test_fraction: float | None,
    validation_fraction: float | None,
) -> tuple[Subset, Subset | None, Subset | None]:
    if source.weights is not None and not source.weights[source.strata != MISSING].any():
        raise SpecError(
            Fault(
                f"{pointer}/weights",
                "Expected a row with a class and a weight above 0, got none. Check the column of weights.",
            )
        )
    training, test, validation = split(
        source.strata, source.weights, source.categories, seed, test_fraction, validation_fraction
    )
    if source.codec.numeric and source.weights is not None:
        return training.repeated(), test and test.repeated(), validation and validation.repeated()
    return training, test, validation
