import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._html import Markup, element
from asyncgp._support._output import PathLike, open_output
from asyncgp._support._pickling import gains_defaults
from asyncgp._support._text import counted, listed
from asyncgp.engine._results import Result
from asyncgp.exports._export import write
from asyncgp.exports._mathml import to_mathml
from asyncgp.exports._subject import Subject
from asyncgp.models._saving import Parts, from_file, to_json
from asyncgp.models._stand_ins import interval_over_gaps
from asyncgp.models.uncertainty._intervals import Predictive
from asyncgp.models.uncertainty._ranges import Range, notes_on_range
from asyncgp.problems.regression.classes._classifier import Classifier, Predictor, equations_of
from asyncgp.tables._inputs import gaps_in
from asyncgp.tables._preparation import Preparation
from asyncgp.tables._reading import as_table
from asyncgp.tables._table import Table
from asyncgp.trees._custom import Primitive
from asyncgp.trees.formulas._formula import Formula


def typeset(predictor: Predictor, target: str) -> Markup:
    lines = [element("div", to_mathml(formula, name)) for name, formula in equations_of(predictor, target).items()]
    return element("div", *lines, class_="typeset tex2jax_ignore mathjax_ignore")


def front_with(best: Predictor, front: Iterable[Predictor]) -> tuple[Predictor, ...]:
    by_size = {each.size: each for each in [*front, best]}
    return tuple(by_size[size] for size in sorted(by_size))


@gains_defaults
@attrs.frozen(eq=False, repr=False)
class Model:
    """A formula or a classifier, the others on its front, and how a table's columns become their variables."""

    best: Predictor
    front: tuple[Predictor, ...]
    target: str
    _preparation: Preparation
    _ranges: Mapping[str, Range] = attrs.field(factory=dict)
    _predictive: Predictive | None = None

    @classmethod
    def of(cls, found: Result | Predictor, *, target: str = "y") -> "Model":
        """From a run's result, or from one formula or classifier. Each variable is a column of numbers."""
        best, front = (found.best, found.front) if isinstance(found, Result) else (found, [])
        if not isinstance(best, Formula | Classifier):
            raise TypeError(f"a model needs a formula or a classifier, not {best!r}")
        return cls(best, front_with(best, front), target, Preparation.of_numbers(best.variables))

    @classmethod
    def load(cls, path: PathLike, primitives: Iterable[Primitive] = ()) -> "Model":
        """Runs no code from the file. `primitives` are any of your own that its formulas use."""
        return cls(*from_file(path, tuple(primitives)))

    def save(self, path: PathLike) -> None:
        """Writes it as a JSON file, which holds no rows of the table."""
        text = to_json(Parts(*attrs.astuple(self, recurse=False)))
        with open_output(path) as file:
            file.write(text)

    def at_size(self, size: int) -> "Model":
        """The same model, with the front's formula of this size as its `best`."""
        for each in self.front:
            if each.size == size:
                return attrs.evolve(self, best=each)
        sizes = listed((str(each.size) for each in self.front), 60)
        raise ValueError(f"the front has no formula of size {size}; its sizes are {sizes}")

    @property
    def classes(self) -> tuple[Any, ...]:
        """Empty unless it classifies."""
        return self.best.classes if isinstance(self.best, Classifier) else ()

    @property
    def _reading(self) -> Preparation:
        """The preparation, with the stand-ins that give an unseen category the average effect in `best`."""
        nodes = (node for formula in equations_of(self.best, self.target).values() for node in formula.root.walk())
        return self._preparation.with_tables_over({node.arguments[0].label for node in nodes if node.label == "ifgtz"})

    def _variables(self, table: Table, *, only_far: bool) -> tuple[dict[str, Array], list[str]]:
        """Those that `best` uses, and notes on filled cells and on extrapolation."""
        reading = self._reading
        variables, notes = reading.apply(table, self.best.used_variables, only_unforeseen=only_far)
        notes += notes_on_range(self._ranges, variables, reading.stand_ins, table.place, only_far=only_far)
        return variables, notes

    def _as_rows(self, variables: Mapping[str, Array], rows: int) -> Array:
        missing = np.full(rows, np.nan)
        return np.stack([variables.get(name, missing) for name in self._preparation.stored]).T

    def _values(self, rows: Mapping[str, Array]) -> Array:
        """Of `best`, on what `_rows` gave."""
        if self._preparation.grouping:
            return self._preparation.in_blocks(self.best.predict, self._as_rows(rows, len(next(iter(rows.values())))))
        return self.best.predict_proba(rows) if isinstance(self.best, Classifier) else self.best.predict(rows)

    def _rows(self, table: Table, *, only_far: bool = True) -> tuple[dict[str, Array], list[str]]:
        """What to give `_values`, and what to warn of. Even a constant needs a column, to count the rows."""
        variables, notes = self._variables(table, only_far=only_far)
        return variables or dict.fromkeys(self.best.variables or ["unused"], np.zeros(len(table))), notes

    def _apply(self, table: Table, *, only_far: bool = False) -> tuple[Array, list[str]]:
        """Each row's prediction or probabilities, NaN where there is none, and notes on those and on extrapolation."""
        rows, notes = self._rows(table, only_far=only_far)
        values = self._values(rows)
        is_gap = {name: np.isnan(column) for name, column in rows.items()}
        is_whole = ~functools.reduce(np.logical_or, is_gap.values())
        is_finite = np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
        gaps = listed(repr(name) for name, own in is_gap.items() if own.any())
        causes = {f"there is no value for {gaps}": ~is_whole, "the formula is not finite": is_whole & ~is_finite}
        for cause, failed in causes.items():
            if failed.any():
                first = table.place(int(failed.argmax()))
                notes.append(f"No prediction for {counted(int(failed.sum()), 'row')}, from {first}: {cause}.")
                values[failed] = np.nan
        return values, notes

    def _labels(self, probabilities: Array) -> Array:
        likeliest = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        return np.asarray(np.fromiter((*self.classes, None), object)[likeliest])

    def _apply_and_warn(self, rows: Any, more_notes: Iterable[str] = ()) -> Array:
        values, notes = self._apply(as_table(rows), only_far=True)
        if notes := [*notes, *more_notes]:
            warnings.warn(" ".join(notes), stacklevel=3)
        return values

    def predict(self, rows: Any) -> Array:
        """For each row of a table, a file, a data frame or an array. Columns are matched by name.

        A missing cell is filled, and an unseen category gets the average effect. A warning counts them, unless the
        model was fitted to such gaps. There is also one for a row that lies far outside the range that was fitted.
        """
        values = self._apply_and_warn(rows)
        return self._labels(values) if self.classes else values

    def _checked_predictive(self) -> Predictive:
        if self.classes:
            raise ValueError("this model predicts classes, so it has probabilities and no intervals")
        if self._predictive is None:
            raise ValueError(
                "this model holds no intervals: it was saved by version 0.1.0, made by Model.of, or fitted to bounds; "
                "fit it again to a target of numbers, with fit_table or `asyncgp fit`"
            )
        if (own := self._predictive.explanations[0].formula) != self.best:
            raise ValueError(f"this model holds intervals only for its recommended formula, of size {own.size}")
        return self._predictive

    def _interval(self, table: Table, level: float) -> tuple[Array, Array, list[str]]:
        """The bounds, and notes on any columns that only rivals use and that could not be read."""
        predictive, notes = self._checked_predictive(), []
        reading, unread = self._reading, set(predictive.variables) - set(self.best.used_variables)
        variables = reading.apply(table, self.best.used_variables)[0]
        for each in reading.inputs_behind(unread):
            try:
                variables |= reading.apply(table, each.meanings)[0]
            except ValueError as error:
                notes.append(f"The intervals leave out a rival, for which {error}.")
        gaps = {
            self.best.variables.index(each.column): (is_gap, self._ranges[each.column])
            for each, (encoded, _) in self._preparation.encode(table, self.best.used_variables).items()
            if each.width == 1 and each.fill is not None and each.column in self._ranges
            if (is_gap := gaps_in(encoded)).any()
        }
        return *interval_over_gaps(predictive, reading, self._as_rows(variables, len(table)), level, gaps), notes

    def predict_interval(self, rows: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The low and the high bound between which this share of new targets should fall. It warns as `predict` does.

        They allow for the noise, the errors of the constants, and the formula's rivals.
        """
        low, high, notes = self._interval(table := as_table(rows), level)
        self._apply_and_warn(table, notes)
        return low, high

    def predict_proba(self, rows: Any) -> Array:
        """Rows by `classes`."""
        if not self.classes:
            raise TypeError(f"this model predicts the number {self.target!r}, so it has no probabilities")
        return self._apply_and_warn(rows)

    def export(self, language: str) -> str:
        """As "python", "c", "latex", "sympy", "spreadsheet" or "text"."""
        return write(Subject(self.best, self.target, self._reading), language)

    @property
    def filling(self) -> list[str]:
        """Sentences on what the formula's variables are in the gaps of the table that it was fitted to."""
        return self._reading.filling(self.best.used_variables)

    def __repr__(self) -> str:
        return f"<Model of {self.target!r}: {self.best}>"

    def _repr_html_(self) -> str:
        return str(typeset(self.best, self.target)) + "".join(str(element("p", each)) for each in self.filling)
