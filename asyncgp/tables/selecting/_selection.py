"""Which columns become inputs, and which rows their gaps leave to be fitted."""

import collections
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asyncgp._support._text import counted, listed, quoted
from asyncgp.problems.regression.groups._labels import MOST_GROUPS
from asyncgp.tables._inputs import Amount, Category, Grouping, Number
from asyncgp.tables._limits import check_shape
from asyncgp.tables._table import Columns, Table, find_all
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import (
    choose_input,
    may_have_label_na,
)
from asyncgp.tables.selecting._codes import is_code, is_identifier, is_row_number
from asyncgp.tables.selecting._gaps import Candidate, any_of, rows_to_set_aside
from asyncgp.tables.selecting._outputs import Outputs
from asyncgp.tables.selecting._pilot import inputs_of_hidden_law
from asyncgp.tables.spellings._cells import NUMBER

_FEWEST_VALUES = 20


class Aside(NamedTuple):
    """The rows that are not fitted because an input is missing."""

    X: NDArray[np.float64]  # filled
    target: NDArray[np.float64]
    gaps: dict[str, NDArray[np.bool_]]  # by column


class Selection(Outputs):
    """The columns chosen so far, and the rows that each lacks."""

    def __init__(
        self, table: Table, categories: Columns, amounts: Columns, form: Any, law_inputs: list[str] | None = None
    ) -> None:
        super().__init__(table)
        self.aside: dict[str, NDArray[np.bool_]] = {}  # by input column: the gaps whose rows are not fitted
        self.candidates: dict[str, Candidate] = {}
        self._variables_added = 0
        self.categories, self.amounts = find_all(table, categories), find_all(table, amounts)  # as declared
        self.amounts += [name for name in _numbers_named_in(table, form) if name not in self.categories]
        self.has_form = form is not None
        self.law_inputs = law_inputs  # whose gaps would hide a law; None leaves it to a pilot search
        self.unused: dict[str, list[str]] = collections.defaultdict(list)  # by reason

    def _holds_codes(self, column: Column) -> bool:
        values, _, unit = column.numbers()
        target = self.outputs.get("target")
        return not unit and is_code(column.name, values, None if target is None or target.dtype.kind != "f" else target)

    def read_groups(self, name: str | None) -> dict[str, Candidate]:
        """The last of the inputs, which is never left out. A row with no label is."""
        if name is None:
            return {}
        column = Column(self.table, name)
        codes, labels = column.categories(keeps_na=may_have_label_na(column))
        if not 2 <= len(labels) <= MOST_GROUPS:
            raise ValueError(f"there must be from 2 to {MOST_GROUPS:,} groups, but {name!r} has {len(labels):,}")
        self.gaps[name] = codes < 0
        return {name: Candidate.of(Grouping(name, self.table.addresses[name], tuple(labels), fill=0.0), column)}

    def add_input(self, column: Column, *, is_chosen: bool) -> None:
        is_category, is_amount = column.name in self.categories, column.name in self.amounts
        if is_amount and (is_category or column.kind != NUMBER):
            raise ValueError(f"{column.name!r} is named in --amounts, so it must hold numbers and be no category")
        is_suspect = not (is_category or is_amount) and column.kind == NUMBER and self._holds_codes(column)
        choice = choose_input(column, is_category, is_suspect)
        if is_suspect and isinstance(choice, Category):
            self.notes.append(f"Took the numbers in {column.name!r} for codes. --amounts overrides that.")
        if isinstance(choice, str):
            if is_chosen and choice in ("free text", "too many rare labels"):
                raise ValueError(f"the input {column.name!r} is free text; --categories makes it categories anyway")
            self.unused[choice].append(column.name)
            return
        self._variables_added += choice.width
        check_shape(len(self.table), self._variables_added)
        self.candidates[column.name] = Candidate.of(choice, column)

    def leave_out(self, names: list[str], reason: str) -> None:
        """Unless nothing else is left."""
        if len(names) < len(self.candidates):
            for name in names:
                del self.candidates[name]
                self.unused[reason].append(name)

    def leave_out_row_numbers(self, are_such: Callable[[str, NDArray[np.float64]], bool]) -> None:
        inputs = [each.input for each in self.candidates.values()]
        bare = [each.column for each in inputs if isinstance(each, Number) and not each.unit]
        numbers = {name: self.candidates[name].variables[name] for name in bare if name not in self.amounts}
        self.leave_out([name for name, values in numbers.items() if are_such(name, values)], "row number")

    def leave_out_sparse_columns(self) -> None:
        """Those that are mostly empty, with too few values to learn from."""
        gaps = {name: each.gaps[self.whole_rows()] for name, each in self.candidates.items()}
        self.leave_out(
            [name for name, own in gaps.items() if (~own).sum() < min(own.sum(), _FEWEST_VALUES)], "mostly empty"
        )

    def fill_gaps(self, has_sigma: bool) -> None:
        """Gives every input its stand-ins, and sets aside the rows that those would spoil."""
        rows, target = self.whole_rows(), self.outputs.get("target")
        if rows.any() and (target is None or target.dtype.kind == "f"):
            # A filled cell would bias a form's constants, and gives its row a larger error than a sigma says.
            self.aside = rows_to_set_aside(self.candidates, rows, None if self.has_form or has_sigma else target)
            is_filled = self.fitted_rows() & any_of({name: each.gaps for name, each in self.candidates.items()}, rows)
            if self.law_inputs is None and target is not None and is_filled.any():
                self.law_inputs = inputs_of_hidden_law(self.candidates, rows, target)
            needed = self.law_inputs or ()
            self.aside |= {name: each.gaps & rows for name, each in self.candidates.items() if name in needed}
        rows = self.fitted_rows()
        self.candidates = {name: each.with_fill(rows) for name, each in self.candidates.items()}

    def choose_inputs(self, *, on_suspicion: bool, has_sigma: bool, keeps_counts: bool = False) -> None:
        if not self.candidates:
            raise ValueError(f"no column is left to predict from: {self.unused_columns() or 'all are outputs'}")
        if on_suspicion:
            self.leave_out_sparse_columns()
            self.leave_out_row_numbers(is_identifier if keeps_counts else is_row_number)
        self.fill_gaps(has_sigma)

    def rows_aside(self) -> Aside | None:
        rows, target = self.whole_rows() & ~self.fitted_rows(), self.outputs.get("target")
        if target is None or not rows.any():
            return None
        X = np.column_stack([values[rows] for each in self.candidates.values() for values in each.filled.values()])
        return Aside(X, target[rows], {name: each.gaps[rows] for name, each in self.candidates.items()})

    def leave_out_constants(self, rows: NDArray[np.bool_]) -> None:
        def is_constant(candidate: Candidate) -> bool:
            return all((values[rows] == values[rows.argmax()]).all() for values in candidate.filled.values())

        undeclared = [name for name in self.candidates if name not in self.amounts]
        self.leave_out([name for name in undeclared if is_constant(self.candidates[name])], "constant")

    def fitted_rows(self) -> NDArray[np.bool_]:
        aside = [gaps for name, gaps in self.aside.items() if name in self.candidates]
        return ~np.logical_or.reduce([~self.whole_rows(), *aside])

    def check_rows_left(self) -> None:
        if not self.fitted_rows().any():
            raise ValueError(f"every row has a missing cell: {_by_column(self.gaps)}")

    def unused_columns(self) -> str:
        return "; ".join(f"{quoted(names)} ({reason})" for reason, names in self.unused.items())

    def notes_on_gaps(self) -> list[str]:
        whole, fitted, notes = self.whole_rows(), self.fitted_rows(), []
        if not whole.all():
            notes.append(f"Left out {counted(int((~whole).sum()), 'row')} with missing cells: {_by_column(self.gaps)}.")
        if (aside := whole & ~fitted).any():
            notes.append(
                f"Left out {counted(int(aside.sum()), 'row')} with missing cells: {_by_column(self.aside)}. "
                "Filling them could hide a law, so they are neither fitted nor scored. The model still predicts them."
            )
        filled = {name: each.gaps & fitted for name, each in self.candidates.items()}
        if any(gaps.any() for gaps in filled.values()):
            notes.append(f"Filled missing cells with their column's median or average effect: {_by_column(filled)}.")
        inputs = [each.input for each in self.candidates.values()]
        if markers := [each.marker for each in inputs if isinstance(each, Amount) and each.marks_gaps]:
            notes.append(f"A gap may have an effect of its own, through {quoted(markers, 4)}.")
        return notes


def _by_column(gaps: Mapping[str, NDArray[np.bool_]]) -> str:
    counts = collections.Counter({name: int(own.sum()) for name, own in gaps.items() if own.any()})
    return listed((f"{count:,} in {name!r}" for name, count in counts.most_common()), 4)


def _numbers_named_in(table: Table, form: Any) -> list[str]:
    """Taken for codes, these would leave their names to the form's constants."""
    text = getattr(form, "text", form) or ""
    named = [name for name in table.names if name in text and re.search(rf"(?<!\w){re.escape(name)}(?![\w=])", text)]
    return [name for name in named if Column(table, name).kind == NUMBER]
