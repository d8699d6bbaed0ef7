"""Which columns of a table a model uses and how they are encoded, and finding them in another table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from qbm_engine.core.errors import Fault, SpecError, nearest, shown
from qbm_engine.data.encodings import Binary, Bins, Encoding, Listed, bits_for
from qbm_engine.data.shapes import Shape
from qbm_engine.data.table_spec import Column, Table
from qbm_engine.data.values import Value, key, matches


class Variable(BaseModel):
    """A column that a model uses, with its encoding."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    position: int
    """The column's position, from 0, in the table that the model was trained on."""
    encoding: Encoding
    gaps: bool = False
    """Whether the training column had missing cells. If so, a further feature marks the missing ones."""
    dates: bool = False
    """Whether its numbers are dates, as days since 1970."""
    reading: int = 1
    """The version of the rules that read the table. Version 1 ignored letter case and a closing period."""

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
        """Each value's code, which is its position in the encoding's list. Unknown values are refused."""
        assert isinstance(self.encoding, Listed)
        codes = []
        for value, code in zip(values, matches(values, self.encoding.values, self.reading == 1), strict=True):
            if code is None:
                advice = nearest(str(value), map(str, self.encoding.values))
                message = f"Unknown value {shown(value)} in column {shown(self.name)}. {advice}"
                raise SpecError(Fault(pointer, message))
            codes.append(code)
        return codes

    def check(self, column: Column, pointer: str) -> None:
        """Refuse a column whose kind or listed values do not suit this variable's encoding."""
        name, values = shown(column.name), column.spellings or column.values
        if column.kind == "text" and values is None:
            message = f"Column {name} holds too many different texts to model. Leave it out."
            raise SpecError(Fault(pointer, message))
        if isinstance(self.encoding, Listed):
            if values is None and (self.encoding.levels == 2 or column.kind == "date"):
                message = f"Expected {self.encoding.levels} values in column {name}, got many {column.kind}s."
                raise SpecError(Fault(pointer, f"{message} Correct the column, or encode it as bins."))
            self.codes(values or (), pointer)
        elif self.dates and column.kind != "date" and values != []:
            found = shown(values[0]) if values else "numbers"
            message = f"Expected dates in column {name}, got {found}. The upload's notes say how it was read."
            raise SpecError(Fault(pointer, message))
        elif column.kind != "number" and not self.dates:
            words = [value for value in values or ["dates"] if isinstance(key(value), str)]
            if words:
                message = f"Expected numbers in column {name}, got {shown(words[0])}."
                raise SpecError(Fault(pointer, f"{message} Correct it, or add it to the upload's `missing`."))


class Layout(BaseModel):
    """The columns that a model was trained on. They become its units or, if it has a target, its features."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    origin: Literal["strings", "positions", "names"]
    """What the training data was: bit strings, a table without a header, or a table with named columns."""
    width: int
    """How many columns the table had, modeled or not."""
    variables: list[Variable]
    target: Variable | None = None
    numeric: bool = False
    """Whether the model takes each row as plain numbers, as the classifiers, kmeans and pca do."""
    weights: str | None = None
    """The name of the column that held the training rows' weights."""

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

    def shape(self, table: Table, positions: Sequence[int], weights: int | None) -> Shape:
        """The shape of a table that has the variables, and the rows' weights, at these positions."""
        shape = self._unweighted_shape(table, positions)
        if weights is None:
            return shape
        return replace(shape, weighted=True, total=table.columns[weights].counts)

    def _unweighted_shape(self, table: Table, positions: Sequence[int]) -> Shape:
        located = zip(self.variables, positions, strict=True)
        shares = [table.columns[at].gaps(variable.encoding) / table.rows for variable, at in located]
        if self.has_features:
            features, classes = len(self.feature_names), len(self.classes)
            return Shape("examples", self.units, table.rows, sum(shares), features, classes, table.rows)
        patterns, gaps, unused = 1, 0.0, False
        for variable, share in zip(self.variables, shares, strict=True):
            assert isinstance(variable.encoding, Listed | Bins)
            patterns = min(patterns * (variable.encoding.levels + bool(share)), table.rows)
            gaps += share * variable.encoding.units
            unused |= variable.encoding.levels < 2**variable.encoding.units
        return Shape("patterns", self.units, patterns, gaps, count=table.rows, unused_codes=unused)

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
        names, positions = table.names, []
        for variable in self.variables:
            position = names.get(variable.name)
            lacks = f"The model needs the column {shown(variable.name)}, which"
            if position is None:
                message = f"{lacks} this table lacks. {nearest(variable.name, names.names)}"
                raise SpecError(Fault(pointer, message))
            if chosen is not None and position not in chosen:
                raise SpecError(Fault(f"{pointer}/columns", f"{lacks} is not in `columns`. Add it."))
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
        if chosen is None and len(offered) > len(trained):
            offered = [at for at in offered if table.columns[at].name not in (table.weights, table.id_column)]
        if len(offered) == len(trained):
            return offered, target
        message = (
            f"Expected the model's {len(trained)} columns, or all {self.width} of its training table, "
            f"got {len(offered)}. Unnamed columns are matched by position: list them in order in `columns`."
        )
        raise SpecError(Fault(pointer, message))
