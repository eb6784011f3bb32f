import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp._jit._compile import Array
from asyncgp._support._text import quoted
from asyncgp.fitting._form_notes import named_values, notes_on_form
from asyncgp.population._plans import Scheme, VirtualRamping
from asyncgp.problems._kind import JointProblem, Kind
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression._table_problem import TableProblem
from asyncgp.problems.regression._targets import Targets
from asyncgp.problems.regression.classes._classifier import Classifier, JointClassifier
from asyncgp.problems.regression.classes._effort import seconds_to_join
from asyncgp.problems.regression.classes._weights import ClassWeight, weights_of_classes
from asyncgp.problems.regression.constraints._guard import Guard
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.terms._kind import TermKind
from asyncgp.trees.evaluation._between_rows import two_valued
from asyncgp.trees.formulas._formula import Formula

MOST_CLASSES = 50
_FOR_NUMBERS = ("loss", "lower", "upper", "relax", "distance", "sigma")


def _encoded(y: Any) -> tuple[tuple[Any, ...], NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    labels = np.asarray(y, object)  # or numpy would make text of a NaN among words
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must be one class for each row, but its shape is {labels.shape}")
    for row, label in enumerate(labels):
        # NaN differs from itself, and pandas' NA will not say.
        if label is None or not isinstance(is_same := label == label, bool | np.bool_) or not is_same:
            raise ValueError(f"y is {label} in row {row} (counting from 0), but every row needs a class")
    try:
        classes = sorted({each.item() if isinstance(each, np.generic) else each for each in set(labels)})
    except TypeError as error:
        raise TypeError(f"the classes in y must be all text or all numbers: {error}") from None
    if not 2 <= len(classes) <= MOST_CLASSES:
        found = f"{len(classes):,} class{'es' * (len(classes) != 1)}: {quoted(map(str, classes), 4)}"
        raise ValueError(f"y must have from 2 to {MOST_CLASSES} classes, but it has {found}")
    positions = {label: position for position, label in enumerate(classes)}
    return tuple(classes), np.array([positions[label] for label in labels])


class Classification(JointProblem, TableProblem):
    """Find formulas in the columns of `X` that tell the classes in `y` apart. A run gives `JointClassifier`s.

    Two classes need one formula, for the log-odds of the second. With more, each has one, under a softmax.
    The weights of all the formulas are fitted together, and shrunk.
    y: a label for each row, all text or all numbers.
    class_weight: "balanced" makes all classes count alike. A mapping gives the weight of a row of each class, or 1.
    settings: `weights`, `variables`, `primitives`, `max_size` and so on, as for `Regression`. Limits bind each formula.
    """

    def __init__(self, X: Any, y: Any, *, class_weight: ClassWeight = None, **settings: Any) -> None:
        if refused := [name for name in _FOR_NUMBERS if name in settings]:
            raise ValueError(f"{refused[0]} is for a target of numbers; classes always have the logistic loss")
        self.classes, codes = _encoded(y)
        self.class_weight, weights = class_weight, np.ones(len(codes))
        if settings.get("weights") is not None:
            weighted, is_kept = Targets(weights).weighted(settings["weights"])
            weights[is_kept], weights[~is_kept] = weighted.weights, 0.0
        if class_weight is not None:
            weights *= weights_of_classes(class_weight, self.classes, np.bincount(codes, weights))[codes]
            settings["weights"] = weights
        self._codes, self._weights = codes[weights > 0], weights[weights > 0]
        self._totals = np.bincount(codes, weights)
        self._parts: list[Regression] = []
        for position in [1] if len(self.classes) == 2 else range(len(self.classes)):
            self._parts.append(Regression(X, codes == position, loss="logistic", **settings))
            self._parts[-1].X = self._parts[0].X  # one copy serves all
        first = self._parts[0]
        if not any(np.ptp(part._targets.aim) for part in self._parts):
            raise ValueError("the rows that weigh anything all have one class")
        if len(self._parts) > 1 and first._rules and first._rules.claims:
            raise ValueError(
                f"{first._rules.claims[0].source} is about the log-odds of the second of two classes, "
                f"but there are {len(self.classes)} classes"
            )
        self.X, self.variables, self.loss = first.X, first.variables, first.loss
        self.primitives, self.max_size, self.classic = first.primitives, first.max_size, first.classic
        self._rules = first._rules
        self._space, self._fits_constants = (first._space, self.classes), first._fits_constants
        # Terms from elsewhere might break any of these.
        is_free = not (first._template or first._groups or first._units or first._rules)
        self._is_fitted_jointly = self._fits_constants and "add" in self.primitives and is_free

    def _formulas_of(self, classifier: Any) -> tuple[Formula, ...]:
        if not isinstance(classifier, Classifier):
            raise TypeError(f"a solution to a Classification must be a Classifier, not {classifier!r}")
        if classifier.classes != self.classes:
            raise ValueError(f"the classifier must have the classes {self.classes}, not {classifier.classes}")
        return classifier.formulas

    def _scored(self, classifier: Classifier) -> Classifier:
        """With the log loss of its probabilities on all rows."""
        own = np.take_along_axis(classifier.log_odds(self.X), self._codes[:, np.newaxis], axis=1)[:, 0]
        return attrs.evolve(classifier, loss=float(np.average(np.logaddexp(0, -own), weights=self._weights)))

    def _gets_all_right(self, classifier: Classifier) -> bool:
        return np.array_equal(classifier.log_odds(self.X).argmax(axis=1), self._codes)

    def _is_a_truth_table(self, classifier: Classifier) -> bool:
        used = np.isin(self.variables, classifier.used_variables)
        return bool(two_valued(self.X[:, used]).all()) and self._gets_all_right(classifier)

    def _checked(self, solution: Any) -> list[Array]:
        return [part._checked(each) for part, each in zip(self._parts, self._formulas_of(solution), strict=True)]

    def _joined(self, formulas: Iterable[Formula]) -> Classifier:
        """From a formula for each part."""
        formulas = tuple(formulas)
        losses: list[Any] = [each.loss for each in formulas]
        return Classifier(self.classes, formulas, None if None in losses else sum(losses) / len(losses))

    def _seconds_to_search(self, seconds: float) -> float:
        return seconds - min(seconds_to_join(self) * self._is_fitted_jointly, seconds / 2)

    def _concluded(self, kinds: Sequence[Kind], best: Any, front: list[Any]) -> tuple[Any, list[Any]]:
        if not (self._is_fitted_jointly and all(isinstance(each, TermKind) and each.shares_terms for each in kinds)):
            return best, front
        from asyncgp.problems.regression.classes._joining import joined  # it loads scipy

        answer = joined(self, best, front)
        # A line of a truth table is no accident, though it may be only one row.
        return (best, front) if self._is_a_truth_table(best) and not self._gets_all_right(answer[0]) else answer

    def _refit(self, solution: Any) -> Classifier:
        if isinstance(solution, JointClassifier):
            return self._refit_jointly([solution])[0]
        return self._joined(map(Regression._refit, self._parts, self._formulas_of(solution)))

    def _refit_front(self, front: Sequence[Any], best: Any, noise: Noise | None) -> dict[Any, Any]:
        if best.is_joint:
            return dict(zip(front, self._refit_jointly(front), strict=True))
        # Neighbours on a front differ in one formula.
        once = [functools.cache(part._refitter_of_finds().refit) for part in self._parts]
        return {each: self._joined(map(operator.call, once, each.formulas)) for each in front}

    def _refit_jointly(self, classifiers: Sequence[Classifier]) -> list[Classifier]:
        if not self._is_fitted_jointly:
            for each in classifiers:
                self._checked(each)
            return list(map(self._scored, classifiers))
        from asyncgp.problems.regression.classes._joining import refitted

        return refitted(self, classifiers)

    def _notes_on(self, solution: Classifier) -> list[str]:
        notes = list(dict.fromkeys(map(Guard(self._rules).assurance, solution.formulas))) if self._rules else []
        if template := self._parts[0]._template:
            for label, formula in zip(self.classes[-len(self._parts) :], solution.formulas, strict=True):
                # Classes have no table of constants.
                own = named_values(template, formula) + notes_on_form(template, formula)
                notes += [f"In the log-odds of {label!r}, {each}" for each in own]
        return notes

    def _usual_plan(self) -> VirtualRamping:
        return self._parts[0]._usual_plan()

    def _check_plan(self, scheme: Scheme) -> None:
        self._parts[0]._check_plan(scheme)

    def __repr__(self) -> str:
        return f"<Classification on {len(self.X):,} rows of {', '.join(self.variables)}, {len(self.classes)} classes>"
