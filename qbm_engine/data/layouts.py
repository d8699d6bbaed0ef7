"""Which columns of a table a model sees, and how; and where the same columns are in another table."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from qbm_engine.core.errors import Fault, SpecError, nearest, shown
from qbm_engine.data.encodings import Binary, Bins, Encoding, Listed, Value, bits_for, key
from qbm_engine.data.shapes import Shape
from qbm_engine.data.table_spec import Column, Names, Table


class Variable(BaseModel):
    """A column as a model sees it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    position: int
    """In the table that the model was trained on."""
    encoding: Encoding
    gaps: bool = False
    """Whether it had missing cells there, which earns a feature an indicator."""

    @property
    def feature_names(self) -> list[str]:
        match self.encoding:
            case Listed(values=values):
                names = [f"{self.name}={value}" for value in values[len(values) == 2 :]]
            case Bins(levels=levels):
                names = [f"{self.name} in bin {level}" for level in range(levels == 2, levels)]
            case _:
                names = [self.name]
        return names + [f"{self.name} is missing"] * self.gaps

    def codes(self, values: Sequence[Value], pointer: str) -> list[int]:
        """Where each of these values stands in the encoding's list."""
        assert isinstance(self.encoding, Listed)
        codes = self.encoding.codes()
        for value in values:
            if key(value) not in codes:
                advice = nearest(str(value), map(str, self.encoding.values))
                message = f"Unknown value {shown(value)} in column {shown(self.name)}. {advice}"
                raise SpecError(Fault(pointer, message))
        return [codes[key(value)] for value in values]

    def check(self, column: Column, pointer: str) -> None:
        """Refuse a column that this encoding cannot hold, as far as its description shows."""
        if column.kind == "text" and not isinstance(self.encoding, Listed):
            words = [value for value in column.values or () if isinstance(key(value), str)]
            found = shown(words[0]) if words else "text"
            raise SpecError(Fault(pointer, f"Expected numbers in column {shown(column.name)}, got {found}."))
        if column.kind == "text" and column.values is None:
            message = f"Column {shown(column.name)} holds too many different texts to model. Leave it out."
            raise SpecError(Fault(pointer, message))
        if isinstance(self.encoding, Listed):
            if column.values is None and self.encoding.levels == 2:
                message = f"Expected two values in column {shown(column.name)}, got many numbers."
                raise SpecError(Fault(pointer, message))
            self.codes(column.values or (), pointer)


class Layout(BaseModel):
    """A model's view of its training data. The variables are units or features."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    origin: Literal["strings", "positions", "names"]
    """Bit strings, a table without a header, or one with."""
    width: int
    """How many columns the table had, modeled or not."""
    variables: list[Variable]
    target: Variable | None = None
    numeric: bool = False
    """Whether the model takes rows of numbers one by one, with a target or without."""

    @classmethod
    def of_strings(cls, units: int) -> Self:
        bit = Binary(values=[0, 1])
        variables = [Variable(name=str(unit), position=unit, encoding=bit) for unit in range(units)]
        return cls(origin="strings", width=units, variables=variables)

    @property
    def classes(self) -> list[Value]:
        return self.target.encoding.values if self.target and isinstance(self.target.encoding, Listed) else []

    @property
    def has_features(self) -> bool:
        return self.numeric or self.target is not None

    @property
    def units(self) -> int:
        if self.target:
            return bits_for(len(self.classes))
        return sum(variable.encoding.units for variable in self.variables)

    @property
    def feature_names(self) -> list[str]:
        variables = self.variables if self.has_features else []
        return [name for variable in variables for name in variable.feature_names]

    def shape(self, table: Table, positions: Sequence[int]) -> Shape:
        """That of a table which has the variables at these positions."""
        shares = [table.columns[position].missing / table.rows for position in positions]
        if self.has_features:
            features, classes = len(self.feature_names), len(self.classes)
            return Shape("examples", self.units, table.rows, sum(shares), features, classes, table.rows)
        patterns, gaps = 1, 0.0
        for variable, share in zip(self.variables, shares, strict=True):
            assert isinstance(variable.encoding, Listed | Bins)
            patterns = min(patterns * (variable.encoding.levels + bool(share)), table.rows)
            gaps += share * variable.encoding.units
        return Shape("patterns", self.units, patterns, gaps, count=table.rows)

    def locate(
        self, table: Table, chosen: list[int] | None, target: int | None, pointer: str
    ) -> tuple[list[int], int | None]:
        """The positions of the variables, and of the target if it is there, in another table.

        `chosen` and `target` are the columns that the other table's spec names, if it does.
        """
        by_name = self.origin == "names" and table.header
        find = self._by_name if by_name else self._by_position
        positions, target = find(table, chosen, target, pointer)
        for variable, position in zip([*self.variables, self.target], [*positions, target], strict=True):
            if variable and position is not None:
                variable.check(table.columns[position], pointer)
        return positions, target

    def _by_name(
        self, table: Table, chosen: list[int] | None, target: int | None, pointer: str
    ) -> tuple[list[int], int | None]:
        names = Names([column.name for column in table.columns])
        positions = []
        for variable in self.variables:
            position = names.get(variable.name)
            lacks = f"The model needs the column {shown(variable.name)}, which"
            if position is None:
                message = f"{lacks} this table lacks. {nearest(variable.name, names.names)}"
                raise SpecError(Fault(pointer, message))
            if chosen is not None and position not in chosen:
                raise SpecError(Fault(f"{pointer}/columns", f"{lacks} is not among these. Add it."))
            positions.append(position)
        return positions, names.get(self.target.name) if self.target and target is None else target

    def _by_position(
        self, table: Table, chosen: list[int] | None, target: int | None, pointer: str
    ) -> tuple[list[int], int | None]:
        trained = [variable.position for variable in self.variables]
        label = self.target.position if self.target else None
        width = len(table.columns)
        if width == self.width and target is None and label not in (chosen or ()):
            target = label
        offered = [position for position in chosen or range(width) if position != target]
        if set(offered) == set(trained) and width == self.width:
            return trained, target
        if chosen is None and width == self.width and target == label:
            return trained, target
        if chosen is None and label is not None and target is None and width == self.width - 1:
            return [position - (position > label) for position in trained], None
        if len(offered) == len(trained):
            return offered, target
        message = (
            f"Expected the model's {len(trained)} columns, or all {self.width} of its training table, "
            f"got {len(offered)}. Without names they go by position: list them in order, in `columns`."
        )
        raise SpecError(Fault(pointer, message))
