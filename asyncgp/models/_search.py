"""The steps before a run: choose rows and columns, hold some rows out, and pose the problem."""

from collections.abc import Mapping
from typing import Any

import attrs

from asyncgp.engine._results import Result
from asyncgp.engine.running._blocking import run
from asyncgp.engine.running._options import Options
from asyncgp.fitting._form import as_form
from asyncgp.models._concluding import Conclusion
from asyncgp.models._fit import Fit
from asyncgp.models._forms import inputs_of
from asyncgp.models._holdout import Division, choose_held_out, division_by
from asyncgp.models._judges import Rows
from asyncgp.models._resuming import resumable
from asyncgp.models._test_table import HeldOutTable
from asyncgp.population._plans import Plan
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.tables._dataset import select
from asyncgp.tables._reading import as_table
from asyncgp.tables._table import Columns, Table, find_all
from asyncgp.tables._units import measured_columns, units_in, with_given_units


class TableSearch:
    """A table made ready for a run. Run its `problem` in any way, and give the result to `conclude`.

    table: a `Table`, a path, a data frame or a dict of columns.
    target: a column, by name in any letter case or by position from 1. Or give `lower` and `upper`.
        A cell such as `<0.01` is a bound.
    weights: a column that says how much each row counts.
    sigma: in its place, a column of each target's known standard deviation.
    groups: a column of labels. One form is found for all, and those of its constants that need to differ by group.
    inputs: the columns to predict from; by default all that are usable, less those in `ignore`, or those that a
        `form` names.
    categories: columns whose numbers are only codes.
    amounts: columns whose numbers are amounts, although they look like codes or row numbers.
    classify: the target's numbers are classes. A target of words always is.
    holdout: the share of the rows that the search does not see; by default 0.2 from 50 rows up.
    holdout_by: a column of times, to hold out the latest rows, or of labels, to hold out whole groups. "random" draws
        single rows. By default a time series gives its end, and near-duplicates stay on one side.
    test: a second table to judge by, in place of a holdout. Nothing is fitted to its rows.
    units: by column, as in {"force": "N", "speed": "km/h"}. Other columns have the units that the table states, in
        headers such as `speed (km/h)`, in a row below them or in the cells. "header" takes them all from there.
    settings: for `Regression` or `Classification`.
    """

    def __init__(
        self,
        table: Any,
        target: str | int | None = None,
        *,
        lower: str | int | None = None,
        upper: str | int | None = None,
        weights: str | int | None = None,
        sigma: str | int | None = None,
        groups: str | int | None = None,
        inputs: Columns | None = None,
        ignore: Columns = (),
        categories: Columns = (),
        amounts: Columns = (),
        classify: bool = False,
        holdout: float | None = None,
        holdout_by: str | int | None = None,
        test: Any = None,
        units: Mapping[Any, Any] | str | None = None,
        **settings: Any,
    ) -> None:
        table = as_table(table, keeps_totals=False)
        roles = {"target": target, "lower": lower, "upper": upper, "weights": weights, "sigma": sigma}
        if settings.get("loss") == "logistic":  # log-odds are judged as classes, not by R^2
            classify = True
            del settings["loss"]
        if test is not None and (holdout or holdout_by is not None):
            raise ValueError("a test table takes the place of a holdout, so it cannot go with holdout or holdout_by")
        ignore, categories, amounts = (find_all(table, each) for each in (ignore, categories, amounts))
        if units is not None:
            amounts += [name for name in measured_columns(table, units) if name not in categories]
        by = division_by(table, holdout_by, categories, amounts)
        if (form := settings.get("form")) is not None:
            inputs = inputs_of(as_form(form), table, inputs, ignore)
        if isinstance(by, Division) and by.labels and inputs is None:  # a new group's label would tell nothing
            ignore.append(by.column)
        groups = _column_of_groups(table, groups)
        law_inputs = settings.pop("_law_inputs", None)  # as a saved run found them
        self._data = data = select(
            table, roles, inputs, ignore, categories, classify, amounts, form, groups, law_inputs
        )
        if groups and data.has_classes:
            raise ValueError("groups need a target of numbers; to classify, make their column one of the categories")

        self._test = None if test is None else HeldOutTable(test, data)
        self._holdout = choose_held_out(data, 0 if self._test else holdout, by, getattr(data.groups, "codes", None))
        self._settings, self._held_out = settings, self._holdout.rows
        self._row_word, self._row_numbers = table.row_word, table.cells.index
        self.notes = [*table.notes, *data.notes, *(self._test.notes if self._test else ())]
        if units is not None:
            self._read_units(table, units)
        self._pose_problems()

    def _read_units(self, table: Table, units: Mapping[Any, Any] | str) -> None:
        self._settings["units"], notes = units_in(table, self._data, units)
        preparation = with_given_units(self._data.preparation, self._settings["units"])
        self._data = attrs.evolve(self._data, preparation=preparation)
        self.notes += notes

    def _pose_problems(self) -> None:
        """One on all rows, to refit by, and one on those that the search may see."""
        self.problem = self._whole = self._problem_on(slice(None))
        if self._whole.X.shape == self._data.X.shape:  # unless rows weigh nothing, its copy can serve for both
            self._data = attrs.evolve(self._data, X=self._whole.X)
        self.notes += self._whole._notes()
        if self._held_out.any():
            if self._whole._rules:  # their ranges must cover the held-out rows too
                self._settings["constraints"] = self._whole._rules
            self.problem = self._problem_on(~self._held_out)
            self.notes.append(self._holdout.note)
        # A pilot search found these, and another version's might not find the same.
        self.problem._origin = {"law_inputs": self._data.law_inputs}

    def _problem_on(self, rows: Rows) -> Regression | Classification:
        data = self._data
        outputs: Any = {"y" if role == "target" else role: values[rows] for role, values in data.outputs.items()}
        if self._settings.get("class_weight") is not None and not data.has_classes:
            raise ValueError("class_weight is for a target of classes; if its numbers are classes, also give classify")
        pose = Classification if data.has_classes else Regression
        return pose(**data.for_problem(rows), **outputs, **self._settings)

    def conclude(self, result: Result) -> Fit:
        """Scores the front on the held-out rows, and then fits its constants to all rows."""
        return Conclusion(self, result).fit()


def _column_of_groups(table: Table, groups: Any) -> str | None:
    if not isinstance(groups, str | int | None):
        raise TypeError(
            f"groups must name a column of the table, by name or position, not be a {type(groups).__name__}"
        )
    return None if groups is None else table.find(groups)


def fit_table(table: Any, target: str | int | None = None, *, plan: Plan | None = None, **options: Any) -> Fit:
    """What `asyncgp fit` does. The options are those of `TableSearch` and of `run`.

    Ctrl-C raises a KeyboardInterrupt whose `fit` attribute holds the fit so far, or None.
    """
    for_run: Any = {name: options.pop(name) for name in Options.__annotations__ if name in options}
    options, search = options | {"target": target}, None
    try:
        table = as_table(table, keeps_totals=False)
        search = resumable(TableSearch, table, options, for_run.get("checkpoint"), for_run.get("resume", False))
        return search.conclude(run(search.problem, plan, **for_run))
    except KeyboardInterrupt as interruption:
        interruption.fit = search and fit_so_far(search, interruption)  # type: ignore[attr-defined]
        raise


def fit_so_far(search: TableSearch, interruption: BaseException) -> Fit | None:
    result = getattr(interruption, "result", None)
    return None if result is None or result.best is None else search.conclude(result)
