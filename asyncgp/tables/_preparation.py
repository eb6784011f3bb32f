"""How a table's columns became a formula's variables, kept so that it can be done again."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp._support._pickling import gains_defaults
from asyncgp._support._spreadsheets import first_cell
from asyncgp._support._text import counted
from asyncgp.tables._inputs import Amount, Category, Encoded, Grouping, Input, Number, gaps_in
from asyncgp.tables._names import match_name, nearest_names
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column

_CELLS_AT_A_TIME = 4_000_000


@gains_defaults
@attrs.frozen
class Preparation:
    """A model's inputs, and the columns of the table that it was fitted to."""

    inputs: tuple[Input, ...]
    columns: tuple[str, ...]  # all of the table's, in order
    outputs: tuple[str, ...] = ()  # those that a table of new rows may lack
    # For a spreadsheet that has the file open.
    decimal_commas: tuple[str, ...] = ()  # the columns of numbers that are written so
    has_separator_line: bool = False  # such as sep=;

    @classmethod
    def of_numbers(cls, variables: Sequence[str]) -> "Preparation":
        return cls(tuple(Number(name, first_cell(at)) for at, name in enumerate(variables)), tuple(variables))

    @property
    def meanings(self) -> dict[str, str]:
        return {name: meaning for each in self.inputs for name, meaning in each.meanings.items()}

    @property
    def stand_ins(self) -> dict[str, float]:
        return {name: value for each in self.inputs for name, value in each.stand_ins.items()}

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for each in self.inputs for name in each.meanings)

    @property
    def stored(self) -> tuple[str, ...]:
        """The columns of rows as they are kept: the variables, but for one column of codes in place of any groups'."""
        return tuple(name for each in self.inputs for name in each.stored)

    @property
    def grouping(self) -> Grouping | None:
        return next((each for each in self.inputs[-1:] if isinstance(each, Grouping)), None)

    def columns_of(self, each: Input) -> list[int]:
        """Its places among the `stored` columns."""
        return list(range(first := self.stored.index(each.stored[0]), first + len(each.stored)))

    def expanded(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """Stored rows as a formula takes them."""
        if (last := self.grouping) is None:
            return X
        rows = np.column_stack([X[:, :-1], X[:, -1:] == np.arange(last.width)])
        rows[np.isnan(X[:, -1]), -last.width :] = np.nan  # their column was not read
        return rows

    def in_blocks(self, function: Callable[[Any], Any], X: NDArray[np.float64]) -> NDArray[np.float64]:
        """`function(expanded(X))`, with so few rows at a time that the groups' indicators take little memory."""
        if (last := self.grouping) is None:
            return np.asarray(function(X))
        blocks = np.array_split(X, 1 + len(X) * last.width // _CELLS_AT_A_TIME)
        return np.concatenate([function(self.expanded(each)) for each in blocks], axis=-1)

    @property
    def amounts(self) -> list[str]:
        """The variables that are no indicators."""
        return [each.column for each in self.inputs if isinstance(each, Amount)]

    def inputs_behind(self, variables: Collection[str]) -> list[Input]:
        return [each for each in self.inputs if any(name in variables for name in each.meanings)]

    def with_tables_over(self, tested: Collection[str]) -> "Preparation":
        """For a formula that looks these indicators up in tables. A table's last value is for a row that has none."""
        inputs = (
            attrs.evolve(each, shares=())
            if isinstance(each, Category) and any(name in tested for name in each.indicators)
            else each
            for each in self.inputs
        )
        return attrs.evolve(self, inputs=tuple(inputs))

    def with_labelled_gaps(self, variables: Collection[str]) -> list[str]:
        """Those of these variables' columns in which an empty cell is a label of its own."""
        return [
            each.column for each in self.inputs_behind(variables) if isinstance(each, Category) and each.labels_gaps
        ]

    def filling(self, variables: Collection[str]) -> list[str]:
        """A sentence for each of these variables' columns that had gaps, on what stands in them."""
        labelled = self.with_labelled_gaps(variables)
        return [
            f"Where {each.column!r} is missing, {name!r} is {value:.15g}."
            for each in self.inputs_behind(variables)
            if each.had_gaps and each.column not in labelled
            for name, value in each.stand_ins.items()
            if name in variables
        ]

    def _by_position(self, table: Table) -> dict[str, str]:
        without_outputs = [name for name in self.columns if name not in self.outputs]
        for names in (self.columns, without_outputs):
            if len(names) == len(table.names):
                return dict(zip(names, table.names, strict=True))
        raise ValueError(
            f"a table with no header must have the {counted(len(self.columns), 'column')} that the model was fitted "
            f"to, with or without the target, but it has {len(table.names)}; name them with --names or --header"
        )

    def _by_name(self, table: Table, wanted: Sequence[str]) -> dict[str, str]:
        # Where both t and T were columns, one must not stand in for the other.
        strangers = [name for name in table.names if name not in self.columns]
        found = {name: name if name in table.names else match_name("column", name, strangers) for name in wanted}
        if missing := [name for name in wanted if found[name] is None]:
            raise ValueError(
                f"the formula needs the column{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}, "
                f"which the table lacks{nearest_names(missing[0], table.names)}"
            )
        if len(set(found.values())) < len(found):
            raise ValueError(f"the formula needs a column for each of {', '.join(map(repr, wanted))}, spelled exactly")
        return {name: match for name, match in found.items() if match is not None}

    def encode(self, table: Table, variables: Collection[str]) -> dict[Input, Encoded]:
        """The inputs behind these variables, with NaN in their gaps. It needs only their columns."""
        needed = self.inputs_behind(variables)
        names = self._by_name(table, [each.column for each in needed]) if table.has_names else self._by_position(table)
        return {each: each.encode(Column(table, names[each.column])) for each in needed}

    def apply(self, table: Table, variables: Collection[str], *, only_unforeseen: bool = False) -> Encoded:
        """These variables as stored, with gaps filled, and notes. Gaps are foreseen where they have a variable."""
        arrays: dict[str, Any] = {}
        notes = []
        for each, (encoded, complaints) in self.encode(table, variables).items():
            filled = each.filled(encoded)
            arrays |= filled if each is self.grouping else {name: filled[name] for name in filled if name in variables}
            notes += complaints
            if not (only_unforeseen and isinstance(each, Amount) and each.marks_gaps):
                notes += _note_on_filling(each, gaps_in(encoded), table)
        return arrays, notes


def _note_on_filling(each: Input, gaps: NDArray[np.bool_], table: Table) -> list[str]:
    if each.fill is None or not gaps.any():
        return []
    where = f"on {counted(int(gaps.sum()), 'row')}, from {table.place(int(gaps.argmax()))}"
    if isinstance(each, Amount):
        return [f"Column {each.column!r} has no value {where}, so {each.as_cell(each.fill)} stands in."]
    return [f"Column {each.column!r} has no known label {where}, so the average effect stands in."]
