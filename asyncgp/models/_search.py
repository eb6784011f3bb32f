"""The steps around a run: choose rows and columns, hold some rows out, then judge and refit what was found."""

import functools
import operator
from collections.abc import Mapping
from typing import Any, cast

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import counted, listed
from asyncgp.engine._results import Result
from asyncgp.engine.running._blocking import run
from asyncgp.engine.running._options import Options
from asyncgp.fitting._form import as_form
from asyncgp.models._fit import Fit, Outlier
from asyncgp.models._forms import inputs_of, notes_on
from asyncgp.models._holdout import Division, choose_held_out, division_by
from asyncgp.models._judges import CensoredJudge, ClassJudge, IntervalJudge, Judge, NumberJudge, Rows
from asyncgp.models._model import Model
from asyncgp.models._resuming import resumable
from asyncgp.models._stand_ins import with_fitted_fills
from asyncgp.models._test_table import HeldOutTable
from asyncgp.models.uncertainty._assessment import Assessment, assess
from asyncgp.models.uncertainty._ranges import ranges_of
from asyncgp.population._plans import Plan
from asyncgp.problems.regression._refitter import FROM_A_SEARCH, Refitter
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.problems.regression.classes._classifier import Predictor
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Evidence, Rival, front_through
from asyncgp.problems.regression.groups._presenting import GroupFormula
from asyncgp.problems.regression.groups._weighing import weighed_against
from asyncgp.tables._dataset import Columns, Dataset, find_all, select
from asyncgp.tables._inputs import Category
from asyncgp.tables._reading import as_table
from asyncgp.tables._units import measured_columns, units_in, with_given_units

_LEAST_WEIGHT = 0.002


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
        single rows. By default a time series gives its end, and rows with the same inputs stay on one side.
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
        if settings.get("form") is not None:
            inputs = inputs_of(as_form(settings["form"]), table, inputs, ignore)
        if isinstance(by, Division) and by.labels and inputs is None:  # a new group's label would tell nothing
            ignore.append(by.column)
        if not isinstance(groups, str | int | None):
            raise TypeError(
                f"groups must name a column of the table, by name or position, not be a {type(groups).__name__}"
            )
        groups, form = None if groups is None else table.find(groups), settings.get("form")
        self._data = data = select(table, roles, inputs, ignore, categories, classify, amounts, form, groups)
        if groups and data.has_classes:
            raise ValueError("groups need a target of numbers; to classify, make their column one of the categories")
        self._test = None if test is None else HeldOutTable(test, data)
        self._holdout = choose_held_out(data, 0 if self._test else holdout, by, getattr(data.groups, "codes", None))
        self._settings, self._held_out = settings, self._holdout.rows
        self._row_word, self._row_numbers = table.row_word, table.cells.index
        self.notes = [*table.notes, *data.notes, *(self._test.notes if self._test else ())]
        if units is not None:
            settings["units"], notes = units_in(table, data, units)
            self._data = data = attrs.evolve(data, preparation=with_given_units(data.preparation, settings["units"]))
            self.notes += notes
        self.problem = self._whole = self._problem_on(slice(None))
        if self._whole.X.shape == data.X.shape:  # unless rows weigh nothing, the problem's copy can serve for both
            self._data = attrs.evolve(data, X=self._whole.X)
        if isinstance(self._whole, Regression) and self._whole._units and (obstacle := self._whole._units.obstacle):
            self.notes.append(f"Some constant must carry a unit: {obstacle}.")
        if self._held_out.any():
            if self._whole._rules:  # their ranges must cover the held-out rows too
                self._settings["constraints"] = self._whole._rules
            self.problem = self._problem_on(~self._held_out)
            self.notes.append(self._holdout.note)

    def _problem_on(self, rows: Rows) -> Regression | Classification:
        data = self._data
        outputs: Any = {"y" if role == "target" else role: values[rows] for role, values in data.outputs.items()}
        if self._settings.get("class_weight") is not None and not data.has_classes:
            raise ValueError("class_weight is for a target of classes; if its numbers are classes, also give classify")
        pose = Classification if data.has_classes else Regression
        return pose(**data.for_problem(rows), **outputs, **self._settings)

    def _judge(self, data: Dataset) -> Judge:
        if isinstance(self.problem, Classification):
            return ClassJudge(data, self.problem.classes, self.problem.class_weight)
        if "target" in (outputs := data.outputs):
            return NumberJudge(data)
        # No prediction can be expected to land inside an interval of no width.
        has_numbers = np.any(outputs.get("lower", -np.inf) == outputs.get("upper", np.inf))
        return CensoredJudge(data) if has_numbers else IntervalJudge(data)

    def _refitted(self, front: list[Any], best: Any, noise: Noise | None) -> dict[Predictor, Predictor]:
        whole = self._whole
        if isinstance(whole, Regression) and whole._groups:
            return {each: whole._mixer.refit(each, is_thorough=each is best) for each in front}
        if isinstance(whole, Regression):
            refitter = Refitter(whole, FROM_A_SEARCH)
            refitted: dict[Any, Any] = {each: refitter.refit(each) for each in front}
            if noise and best in refitted:  # the held-out rows may show outliers, or another kind of noise
                refitted[best] = refitter.refit_to_noise(refitted[best] if noise.suits_least_squares else best)
            return refitted
        if best.is_joint:
            return dict(zip(front, whole._refitted(front), strict=True))
        # Neighbours on a front differ in one formula.
        once = [functools.cache(Refitter(part, FROM_A_SEARCH).refit) for part in whole._parts]
        return {each: whole._joined(map(operator.call, once, each.formulas)) for each in front}

    def _rivals(self, best: Any, evidence: Evidence) -> list[Rival]:
        """Refitted and weighed again, if there are rows that the search did not see. None outweighs the best."""
        if not (self._held_out.any() and evidence.rivals and isinstance(self._whole, Regression)):
            return list(evidence.rivals)
        if self._whole._groups:
            finite = [each.formula for each in evidence.rivals if np.isfinite(each.formula.predict(self._data.X)).all()]
            return weighed_against(best, map(self._whole._mixer.refit, finite))
        refitter = Refitter(self._whole, FROM_A_SEARCH)
        finite = [each.formula for each in evidence.rivals if np.isfinite(each.formula.predict(self._whole.X)).all()]
        own = refitter.nats(best)
        odds = {each: np.exp(min(0, own - refitter.nats(each))) for each in map(refitter.refit_to_noise, finite)}
        odds = {each: float(ratio) for each, ratio in odds.items() if ratio > _LEAST_WEIGHT and each != best}
        return [Rival(each, odds[each] / (1 + sum(odds.values()))) for each in sorted(odds, key=lambda e: -odds[e])]

    def _assessed(self, best: Any, evidence: Evidence | None, unseen: Array | None) -> Assessment | None:
        if not isinstance(self._whole, Regression) or "target" not in self._data.outputs:
            return None
        counts = self._data.weights > 0
        rivals = None if evidence is None else self._rivals(best, evidence)
        unseen = None if unseen is None else unseen[counts[self._held_out]]
        return assess(self._whole, best, rivals, self._data.preparation, self._held_out[counts], unseen)

    def _outliers(self, noise: Noise) -> list[Outlier]:
        outliers = []
        for row in np.flatnonzero(self._data.weights > 0)[list(noise.outliers)].tolist():
            position = int(np.flatnonzero(self._data.is_used)[row])
            number = int(self._row_numbers[position])
            # A data frame's rows are numbered before any totals are left out.
            given = number - 1 if self._row_word == "data row" else position
            outliers.append(Outlier(row, given, f"{self._row_word} {number}"))
        return outliers

    def conclude(self, result: Result) -> Fit:
        """Scores the front on the held-out rows, and then fits its constants to all rows."""
        if result.best is None:
            raise ValueError("no formula tried was finite on every row; allow more time or other primitives")
        if self._data.groups and not isinstance(result.best, GroupFormula):  # pickled, or taken while its run went on
            mixer = cast(Regression, self.problem)._mixer
            result = attrs.evolve(
                result, **mixer.conclude([mixer.shared(each)._tree for each in (result.best, *result.front)])
            )
        data, judge, notes = self._data, self._judge(self._data), list(self.notes)
        found, evidence = Model.of(result), result.evidence
        best, front, unseen = found.best, found.front, {}
        if self._held_out.any():
            X = data.X[self._held_out]
            tried = {each: judge.predictions(each, X) for each in front}
            finite = [each for each in front if np.isfinite(tried[each]).all()]
            refitted = self._refitted(finite, best, evidence and evidence.noise)
            if not refitted:
                raise ValueError("no formula found is finite on the held-out rows; allow more time, or --holdout 0")
            if best not in refitted:
                evidence = None
                notes.append(
                    f"The search's choice, of size {best.size}, is not finite on every held-out row. A smaller "
                    "one takes its place, so the held-out scores may flatter it."
                )
            best = refitted[[finite[0], *(each for each in finite if each.size <= best.size)][-1]]
            front = tuple(front_through(best, refitted.values()))
            unseen = {new.size: tried[old] for old, new in refitted.items() if any(new is each for each in front)}
        loss = "squared" if self._whole.loss == "auto" else getattr(self._whole.loss, "__name__", str(self._whole.loss))
        assessment = self._assessed(best, evidence, unseen.get(best.size))
        outliers = self._outliers(assessment.noise) if assessment else []
        if outliers:
            places = listed((each.place for each in outliers), 12)
            fate = "are left out of the fit" if evidence else "have little say in the fit"
            notes.append(f"Outliers {fate}: {places}.")
        if self._whole._rules:
            formulas = [cast(Regression, self._whole)._mixer.shared(best)] if isinstance(best, GroupFormula) else [best]
            notes += dict.fromkeys(map(Guard(self._whole._rules).assurance, getattr(best, "formulas", formulas)))
        notes += notes_on(self._whole, best)
        predictive = assessment.predictive if assessment else None
        used = dict.fromkeys(name for each in front for name in each.used_variables)
        amounts = [each.column for each in data.preparation.inputs_behind(used) if not isinstance(each, Category)]
        ranges = ranges_of(self._whole.X, self._whole.variables, amounts)
        model = Model(best, front, data.target, with_fitted_fills(data, best), ranges, predictive)
        fit = Fit(
            model, result, notes, loss, judge, self._held_out, unseen, assessment, outliers, self._holdout.caution
        )
        return self._tested(fit, self._test) if self._test else fit

    def _tested(self, fit: Fit, test: HeldOutTable) -> Fit:
        """With the test table's rows as the held-out ones."""
        data, rows = test.appended(fit.model._reading)
        judge = self._judge(data)
        unseen = {each.size: judge.predictions(each, data.X[rows]) for each in fit.model.front}
        if failures := int((~np.isfinite(unseen[fit.best.size].reshape(rows.sum(), -1))).any(axis=1).sum()):
            fit.notes.append(f"The formula is not finite on {counted(failures, 'row')} of the test table.")
        return attrs.evolve(fit, judge=judge, held_out=rows, unseen=unseen, is_tested=True)


def fit_table(table: Any, target: str | int | None = None, *, plan: Plan | None = None, **options: Any) -> Fit:
    """What `asyncgp fit` does. The options are those of `TableSearch` and of `run`.

    Ctrl-C raises a KeyboardInterrupt whose `fit` attribute holds the fit so far, or None.
    """
    for_run: Any = {name: options.pop(name) for name in Options.__annotations__ if name in options}
    table, options = as_table(table, keeps_totals=False), options | {"target": target}
    search = resumable(TableSearch, table, options, for_run.get("checkpoint"), for_run.get("resume", False))
    try:
        return search.conclude(run(search.problem, plan, **for_run))
    except KeyboardInterrupt as interruption:
        interruption.fit = fit_so_far(search, interruption)  # type: ignore[attr-defined]
        raise


def fit_so_far(search: TableSearch, interruption: BaseException) -> Fit | None:
    result = getattr(interruption, "result", None)
    return None if result is None or result.best is None else search.conclude(result)
