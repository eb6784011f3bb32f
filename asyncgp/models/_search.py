"""The steps around a run: choose rows and columns, hold some rows out, then judge and refit what was found."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from asyncgp._support._text import counted
from asyncgp.engine._results import Result
from asyncgp.engine.running._blocking import run
from asyncgp.engine.running._options import Options
from asyncgp.models._fit import Fit
from asyncgp.models._holdout import choose_held_out
from asyncgp.models._judges import CensoredJudge, ClassJudge, IntervalJudge, Judge, NumberJudge, Rows
from asyncgp.models._model import Model
from asyncgp.population._plans import Plan
from asyncgp.problems.regression._classification import Classification
from asyncgp.problems.regression._classifier import Predictor
from asyncgp.problems.regression._refitter import FROM_A_SEARCH, Refitter
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.evidence._weighing import front_through
from asyncgp.tables._dataset import Columns, select
from asyncgp.tables._reading import as_table
from asyncgp.trees.formulas._formula import Formula


class TableSearch:
    """A table made ready for a run. Run its `problem` in any way, and give the result to `conclude`.

    table: a `Table`, a path, a data frame or a dict of columns.
    target: a column, by name in any letter case or by position from 1. Or give `lower` and `upper`.
        A cell such as `<0.01` is a bound.
    weights: a column that says how much each row counts.
    inputs: the columns to predict from; by default all that are usable, less those in `ignore`.
    categories: columns whose numbers are only codes.
    classify: the target's numbers are classes. A target of words always is.
    holdout: the share of the rows that the search does not see; by default 0.2 from 50 rows up.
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
        inputs: Columns | None = None,
        ignore: Columns = (),
        categories: Columns = (),
        classify: bool = False,
        holdout: float | None = None,
        **settings: Any,
    ) -> None:
        table = as_table(table, keeps_totals=False)
        roles = {"target": target, "lower": lower, "upper": upper, "weights": weights}
        if settings.get("loss") == "logistic":  # log-odds are judged as classes, not by R^2
            classify = True
            del settings["loss"]
        self._data = data = select(table, roles, inputs, ignore, categories, classify)
        self._settings, self._held_out = settings, choose_held_out(data, holdout)
        self.notes = [*table.notes, *data.notes]
        self.problem = self._whole = self._problem_on(slice(None))
        if len(self._whole.X) == len(data.X):  # unless rows weigh nothing, the problem's copy can serve for both
            self._data = attrs.evolve(data, X=self._whole.X)
        if self._held_out.any():
            self.problem = self._problem_on(~self._held_out)
            self.notes.append(f"Keeping {counted(int(self._held_out.sum()), 'row')} from the search, to judge it by.")

    def _problem_on(self, rows: Rows) -> Regression | Classification:
        data = self._data
        outputs: Any = {"y" if role == "target" else role: values[rows] for role, values in data.outputs.items()}
        pose = Classification if data.has_classes else Regression
        return pose(data.X[rows], variables=data.preparation.variables, **outputs, **self._settings)

    def _judge(self) -> Judge:
        if isinstance(self.problem, Classification):
            return ClassJudge(self._data, self.problem.classes)
        if "target" in (outputs := self._data.outputs):
            return NumberJudge(self._data)
        # No prediction can be expected to land inside an interval of no width.
        has_numbers = np.any(outputs.get("lower", -np.inf) == outputs.get("upper", np.inf))
        return CensoredJudge(self._data) if has_numbers else IntervalJudge(self._data)

    def _refitted(self, front: Iterable[Any], likeliest: Formula | None) -> dict[Predictor, Predictor]:
        whole = self._whole
        if isinstance(whole, Regression):
            refitter = Refitter(whole, FROM_A_SEARCH)
            return {each: (refitter.refit_to_noise if each == likeliest else refitter.refit)(each) for each in front}
        # Neighbours on a front differ in one formula.
        once = [functools.cache(Refitter(part, FROM_A_SEARCH).refit) for part in whole._parts]
        return {each: whole._joined(map(operator.call, once, each.formulas)) for each in front}

    def conclude(self, result: Result) -> Fit:
        """Scores the front on the held-out rows, and then fits its constants to all rows."""
        if result.best is None:
            raise ValueError("no formula tried was finite on every row; allow more time or other primitives")
        data, judge, notes = self._data, self._judge(), list(self.notes)
        found, noise = Model.of(result), result.evidence and result.evidence.noise
        notes += [str(noise)] * bool(noise)
        best, front, unseen = found.best, found.front, {}
        if self._held_out.any():
            X = data.X[self._held_out]
            tried = {each: judge.predictions(each, X) for each in front}
            finite = [each for each in front if np.isfinite(tried[each]).all()]
            refitted = self._refitted(finite, result.best if noise and not noise.suits_least_squares else None)
            if not refitted:
                raise ValueError("no formula found is finite on the held-out rows; allow more time, or --holdout 0")
            if best not in refitted:
                notes.append(
                    f"The search's choice, of size {best.size}, is not finite on every held-out row. A smaller "
                    "one takes its place, so the held-out scores may flatter it."
                )
            best = refitted[[finite[0], *(each for each in finite if each.size <= best.size)][-1]]
            front = tuple(front_through(best, refitted.values()))
            unseen = {new.size: tried[old] for old, new in refitted.items() if any(new is each for each in front)}
        loss = "squared" if self._whole.loss == "auto" else getattr(self._whole.loss, "__name__", str(self._whole.loss))
        return Fit(
            Model(best, front, data.target, data.preparation), result, notes, loss, judge, self._held_out, unseen
        )


def fit_table(table: Any, target: str | int | None = None, *, plan: Plan | None = None, **options: Any) -> Fit:
    """What `asyncgp fit` does. The options are those of `TableSearch` and of `run`.

    Ctrl-C raises a KeyboardInterrupt whose `fit` attribute holds the fit so far, or None.
    """
    for_run: Any = {name: options.pop(name) for name in Options.__annotations__ if name in options}
    search = TableSearch(table, target, **options)
    try:
        return search.conclude(run(search.problem, plan, **for_run))
    except KeyboardInterrupt as interruption:
        interruption.fit = fit_so_far(search, interruption)  # type: ignore[attr-defined]
        raise


def fit_so_far(search: TableSearch, interruption: BaseException) -> Fit | None:
    result = getattr(interruption, "result", None)
    return None if result is None or result.best is None else search.conclude(result)
