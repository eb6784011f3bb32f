"""The steps after a run: judge what was found on the held-out rows, refit it to all, and say how sure it is."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._text import counted, listed
from asyncgp.engine._results import Result
from asyncgp.models._fit import Fit, Outlier
from asyncgp.models._judges import CensoredJudge, ClassJudge, IntervalJudge, Judge, NumberJudge
from asyncgp.models._model import Model
from asyncgp.models._stand_ins import with_fitted_fills
from asyncgp.models._test_table import HeldOutTable
from asyncgp.models.uncertainty._assessment import Assessment, assess
from asyncgp.models.uncertainty._ranges import ranges_of
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Evidence, Rival, front_through
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._inputs import Category

if TYPE_CHECKING:
    from asyncgp.models._search import TableSearch


class Conclusion:
    """Turns the result of a `TableSearch`'s run into a `Fit`."""

    def __init__(self, search: "TableSearch", result: Result) -> None:
        if result.best is None:
            raise ValueError("no formula tried was finite on every row; allow more time or other primitives")
        if concluded := search.problem._late_conclusion(result.best, result.front):
            result = attrs.evolve(result, **concluded)
        self._search, self._data, self._whole, self._held_out = search, search._data, search._whole, search._held_out
        self._result, self._judge, self._notes = result, self._judge_of(search._data), list(search.notes)
        found = Model.of(result)
        self._best: Any = found.best
        self._front: tuple[Any, ...] = found.front
        self._evidence = result.evidence
        self._unseen: dict[int, Array] = {}  # by size: the predictions for the held-out rows, from before the refit

    def fit(self) -> Fit:
        if self._held_out.any():
            self._refit_to_all_rows()
        assessment = self._assessment()
        outliers = self._outliers(assessment.noise) if assessment else []
        if outliers:
            places = listed((each.place for each in outliers), 12)
            fate = "are left out of the fit" if self._evidence else "have little say in the fit"
            self._notes.append(f"Outliers {fate}: {places}.")
        self._notes += self._whole._notes_on(self._best)
        loss = self._whole.loss
        fit = Fit(
            self._model(assessment),
            self._result,
            self._notes,
            "squared" if loss == "auto" else getattr(loss, "__name__", str(loss)),
            self._judge,
            self._held_out,
            self._unseen,
            assessment,
            outliers,
            self._search._holdout.caution,
        )
        return self._tested(fit, self._search._test) if self._search._test else fit

    def _judge_of(self, data: Dataset) -> Judge:
        if isinstance(problem := self._search.problem, Classification):
            return ClassJudge(data, problem.classes, problem.class_weight)
        if "target" in (outputs := data.outputs):
            return NumberJudge(data)
        # No prediction can be expected to land inside an interval of no width.
        has_numbers = np.any(outputs.get("lower", -np.inf) == outputs.get("upper", np.inf))
        return CensoredJudge(data) if has_numbers else IntervalJudge(data)

    def _refit_to_all_rows(self) -> None:
        """Each formula first predicts the held-out rows, and is dropped if it is not finite there."""
        choice, X = self._best, self._data.X[self._held_out]
        tried = {each: self._judge.predictions(each, X) for each in self._front}
        finite = [each for each in self._front if np.isfinite(tried[each]).all()]
        refitted = self._whole._refit_front(finite, choice, self._evidence and self._evidence.noise)
        if not refitted:
            raise ValueError("no formula found is finite on the held-out rows; allow more time, or --holdout 0")
        if choice not in refitted:
            self._evidence = None
            self._notes.append(
                f"The search's choice, of size {choice.size}, is not finite on every held-out row. A smaller "
                "one takes its place, so the held-out scores may flatter it."
            )
        self._best = refitted[[finite[0], *(each for each in finite if each.size <= choice.size)][-1]]
        self._front = front = tuple(front_through(self._best, refitted.values()))
        self._unseen = {new.size: tried[old] for old, new in refitted.items() if any(new is each for each in front)}

    def _rivals(self, evidence: Evidence) -> list[Rival]:
        """Refitted and weighed again, if there are rows that the search did not see."""
        if not (self._held_out.any() and evidence.rivals):
            return list(evidence.rivals)
        X = self._data.X if self._data.groups else self._whole.X  # a problem holds its groups apart
        finite = [each for each, _ in evidence.rivals if np.isfinite(self._judge.predictions(each, X)).all()]
        return self._whole._rivals_of(self._best, finite)

    def _assessment(self) -> Assessment | None:
        """Only a target of numbers has one."""
        if not isinstance(self._whole, Regression) or "target" not in self._data.outputs:
            return None
        counts, unseen = self._data.weights > 0, self._unseen.get(self._best.size)
        rivals = None if self._evidence is None else self._rivals(self._evidence)
        unseen = None if unseen is None else unseen[counts[self._held_out]]
        return assess(self._whole, self._best, rivals, self._data.preparation, self._held_out[counts], unseen)

    def _outliers(self, noise: Noise) -> list[Outlier]:
        outliers, row_word = [], self._search._row_word
        for row in np.flatnonzero(self._data.weights > 0)[list(noise.outliers)].tolist():
            position = int(np.flatnonzero(self._data.is_used)[row])
            number = int(self._search._row_numbers[position])
            # A data frame's rows are numbered before any totals are left out.
            given = number - 1 if row_word == "data row" else position
            outliers.append(Outlier(row, given, f"{row_word} {number}"))
        return outliers

    def _model(self, assessment: Assessment | None) -> Model:
        data, predictive = self._data, assessment.predictive if assessment else None
        used = dict.fromkeys(name for each in self._front for name in each.used_variables)
        amounts = [each.column for each in data.preparation.inputs_behind(used) if not isinstance(each, Category)]
        ranges = ranges_of(self._whole.X, self._whole.variables, amounts)
        return Model(self._best, self._front, data.target, with_fitted_fills(data, self._best), ranges, predictive)

    def _tested(self, fit: Fit, test: HeldOutTable) -> Fit:
        """With the test table's rows as the held-out ones."""
        data, rows = test.appended(fit.model._reading)
        judge = self._judge_of(data)
        unseen = {each.size: judge.predictions(each, data.X[rows]) for each in fit.model.front}
        if failures := int((~np.isfinite(unseen[fit.best.size].reshape(rows.sum(), -1))).any(axis=1).sum()):
            fit.notes.append(f"The formula is not finite on {counted(failures, 'row')} of the test table.")
        return attrs.evolve(fit, judge=judge, held_out=rows, unseen=unseen, is_tested=True)
