"""The base of datasets with columns: choosing a new model's columns, and finding a trained model's."""

from abc import abstractmethod
from typing import ClassVar, Literal

from qbm_engine.core.errors import Fault, SpecError, shown
from qbm_engine.core.protocol import Documents
from qbm_engine.data.encodings import Binary, Bins, Category, Encoding, Ignored, Listed, Number
from qbm_engine.data.layouts import Layout, Variable
from qbm_engine.data.shapes import DatasetSpec, Shape
from qbm_engine.data.table_spec import Column, Table
from qbm_engine.data.values import BLANK


class Tabular(DatasetSpec):
    target_field: ClassVar[str] = "labels"
    """The name of the spec's field that gives the classes, for errors to point at."""

    @abstractmethod
    def table(self, documents: Documents, pointer: str) -> Table: ...

    @abstractmethod
    def selection(
        self, table: Table, pointer: str, labeled: bool = True
    ) -> tuple[list[int] | None, int | None]:
        """The positions of the columns and of the target that the spec names.

        Unless `labeled`, it is no error if the table lacks the target.
        """

    def overrides(self, table: Table, pointer: str) -> dict[int, tuple[Encoding, str]]:
        """The encodings that the spec sets, by column position, each with its JSON pointer for errors."""
        return {}

    def weights_column(self, table: Table, pointer: str, trained: Layout | None = None) -> int | None:
        """The position of the column of weights, if any. `trained` is a stored model's layout."""
        return None

    def layout(self, table: Table, pointer: str, numeric: bool = False) -> Layout:
        """The layout of a model that is trained on this dataset.

        A `numeric` layout takes every number as it is, with no features that mark missing cells. Without a
        target, it takes columns of words or dates only if the spec names them.
        """
        chosen, target = self.selection(table, pointer)
        overrides = self.overrides(table, pointer)
        weights, variables = self.weights_column(table, pointer), []
        for index, position in enumerate(chosen or range(len(table.columns))):
            if position in (target, weights):
                continue
            column = table.columns[position]
            named = chosen or position in overrides
            if numeric and column.kind != "number" and target is None and not named:
                continue
            default = _as_feature(column, numeric) if numeric or target is not None else column.encoding
            if isinstance(default, Bins) and table.reading > 1:
                default = Bins(count=default.levels)  # the edges are fitted to the training rows
            encoding, where = overrides.get(position, (default, pointer))
            if not isinstance(encoding, Ignored):
                variable = _variable(table, position, encoding, where)
                variables.append(variable.model_copy(update={"gaps": False}) if numeric else variable)
            elif chosen and position not in overrides:
                message = f"Column {shown(column.name)} is not modeled by default: {encoding.reason}."
                advice = "Leave it out, or set its rule in `encodings`."
                raise SpecError(Fault(f"{pointer}/columns/{index}", f"{message} {advice}"))
            if isinstance(encoding, Number) and target is None and not numeric:
                message = "The encoding `number` needs a dataset with a target. Use bins, or set a target."
                raise SpecError(Fault(where, message))
        if not variables:
            wanted = "of numbers" if numeric else "to model"
            message = f"Expected a column {wanted}, got none. The upload's notes say how each was read."
            raise SpecError(Fault(pointer, message))
        label = None
        if target is not None:
            encoding, where = overrides.get(target, (Category(), f"{pointer}/target"))
            label = _target(table, target, encoding, where)
        origin: Literal["names", "positions"] = "names" if table.header else "positions"
        return Layout(
            origin=origin,
            width=len(table.columns),
            variables=variables,
            target=label,
            numeric=numeric,
            weights=None if weights is None else table.columns[weights].name,
        )

    def locate(self, layout: Layout, table: Table, pointer: str) -> tuple[list[int], int | None]:
        """The positions in this table of a trained model's variables, and of its target if present."""
        chosen, target = self.selection(table, pointer, labeled=False)
        if target is not None and not layout.target:
            message = f"The model was trained without a target. Remove `{self.target_field}`."
            raise SpecError(Fault(f"{pointer}/{self.target_field}", message))
        positions, target = layout.locate(table, chosen, target, pointer)
        in_force = dict(zip([*positions, target], [*layout.variables, layout.target], strict=True))
        for position, (encoding, where) in self.overrides(table, pointer).items():
            if (variable := in_force.get(position)) and not _agrees(encoding, variable.encoding):
                message = "This encoding differs from the one that the training data has. Remove it."
                raise SpecError(Fault(where, message))
        return positions, target

    def view(self, documents: Documents, pointer: str, numeric: bool) -> tuple[Layout, Shape]:
        table = self.table(documents, pointer)
        layout = self.layout(table, pointer, numeric)
        positions = [variable.position for variable in layout.variables]
        return layout, layout.shape(table, positions, self.weights_column(table, pointer))

    def _unchecked_shape(self, documents: Documents, pointer: str) -> Shape:
        return self.view(documents, pointer, numeric=False)[1]


def _agrees(asked: Encoding, used: Encoding) -> bool:
    return all(getattr(used, name, None) == value for name, value in asked if value)


def _as_feature(column: Column, numeric: bool) -> Encoding:
    if column.kind == "text" or isinstance(column.encoding, Ignored):
        return column.encoding
    is_tick_box = isinstance(column.encoding, Binary) and BLANK in column.encoding.values
    return (
        column.encoding if is_tick_box or (isinstance(column.encoding, Binary) and not numeric) else Number()
    )


def _variable(table: Table, position: int, encoding: Encoding, pointer: str) -> Variable:
    """Fill in the values that an encoding leaves open, and check it against the column."""
    column = table.columns[position]
    name = shown(column.name)
    if isinstance(encoding, Listed) and not encoding.values:
        values = column.encoding.values if isinstance(column.encoding, Listed) else column.values
        if not values:
            found = "too many different values" if values is None else "no values"
            message = f"Column {name} has {found} to list. Give the encoding's `values`, or use bins."
            raise SpecError(Fault(pointer, message))
        encoding = encoding.model_copy(update={"values": values})
    if isinstance(encoding, Binary) and encoding.levels != 2:
        message = f"Expected two values for column {name}, got {encoding.levels}. Use category or bins."
        raise SpecError(Fault(pointer, message))
    if column.values == [] and not isinstance(encoding, Listed):
        raise SpecError(Fault(pointer, f"Column {name} is empty. Leave it out."))
    if isinstance(encoding, Bins) and not encoding.edges:
        encoding = Bins(count=encoding.levels)
    variable = Variable(
        name=column.name,
        position=position,
        encoding=encoding,
        gaps=column.gaps(encoding) > 0,
        dates=column.kind == "date",
        reading=table.reading,
    )
    variable.check(column, pointer)
    return variable


def _target(table: Table, position: int, encoding: Encoding, pointer: str) -> Variable:
    column = table.columns[position]
    if not isinstance(encoding, Listed):
        raise SpecError(Fault(pointer, f"Expected binary or category for the target, got {encoding.type}."))
    if column.values is None and not encoding.values:
        message = f"Expected classes in {shown(column.name)}, got too many values. Choose another target."
        raise SpecError(Fault(pointer, message))
    blank_is_class = column.gaps(encoding if encoding.values else column.encoding) < column.gaps(Number())
    if (
        column.values is not None
        and len((encoding.values and column.spellings) or column.values) + blank_is_class < 2
    ):
        message = f"Expected two or more classes in {shown(column.name)}, got {len(column.values)}."
        raise SpecError(Fault(pointer, f"{message} Choose another target."))
    return _variable(table, position, encoding, pointer)
