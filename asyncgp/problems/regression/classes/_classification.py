from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asyncgp._jit._compile import Array
from asyncgp._support._text import quoted
from asyncgp.population._plans import Scheme, VirtualRamping
from asyncgp.problems._kind import JointProblem
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classifier import Classifier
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


class Classification(JointProblem):
    """Find formulas in the columns of `X` that tell the classes in `y` apart. A run gives `Classifier`s.

    Two classes need one formula, for the log-odds of the second. With more, each has one against the rest.
    y: a label for each row, all text or all numbers.
    settings: `weights`, `variables`, `primitives`, `max_size` and so on, as for `Regression`. Limits bind each formula.
    """

    _usual_order = "birth"

    def __init__(self, X: Any, y: Any, **settings: Any) -> None:
        if refused := [name for name in _FOR_NUMBERS if name in settings]:
            raise ValueError(f"{refused[0]} is for a target of numbers; classes always have the logistic loss")
        self.classes, codes = _encoded(y)
        self._parts: list[Regression] = []
        for position in [1] if len(self.classes) == 2 else range(len(self.classes)):
            self._parts.append(Regression(X, codes == position, loss="logistic", **settings))
            self._parts[-1].X = self._parts[0].X  # one copy serves all
        first = self._parts[0]
        if not any(np.ptp(part._targets.aim) for part in self._parts):
            raise ValueError("the rows that weigh anything all have one class")
        self.X, self.variables, self.loss = first.X, first.variables, first.loss
        self.primitives, self.max_size, self.classic = first.primitives, first.max_size, first.classic
        self._space, self._fits_constants = (first._space, self.classes), first._fits_constants

    def _formulas_of(self, classifier: Any) -> tuple[Formula, ...]:
        if not isinstance(classifier, Classifier):
            raise TypeError(f"a solution to a Classification must be a Classifier, not {classifier!r}")
        if classifier.classes != self.classes:
            raise ValueError(f"the classifier must have the classes {self.classes}, not {classifier.classes}")
        return classifier.formulas

    def _checked(self, solution: Any) -> list[Array]:
        return [part._checked(each) for part, each in zip(self._parts, self._formulas_of(solution), strict=True)]

    def _joined(self, formulas: Iterable[Formula]) -> Classifier:
        """From a formula for each part."""
        formulas = tuple(formulas)
        losses: list[Any] = [each.loss for each in formulas]
        return Classifier(self.classes, formulas, None if None in losses else sum(losses) / len(losses))

    def _usual_plan(self) -> VirtualRamping:
        return self._parts[0]._usual_plan()

    def _check_plan(self, scheme: Scheme) -> None:
        self._parts[0]._check_plan(scheme)

    def __repr__(self) -> str:
        return f"<Classification on {len(self.X):,} rows of {', '.join(self.variables)}, {len(self.classes)} classes>"
