from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._plain import Plain
from asyncgp.trees.formulas._formula import Formula


def softmax(scores: Array) -> Array:
    """Each row's probabilities. An infinite score is a certainty, and NaN spoils its row."""
    bounded = np.clip(scores, -1e300, 1e300)
    odds = np.exp(bounded - bounded.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def probabilities_of(log_odds: Array) -> Array:
    """Each class's own probability against the rest, scaled so that a row's add up to 1."""
    with np.errstate(invalid="ignore"):
        return softmax(-np.logaddexp(0, -log_odds))


@np.errstate(invalid="ignore")
def _against_the_rest(scores: Array) -> Array:
    """The log-odds that the softmax of these scores gives each class."""
    scores = np.clip(scores, -1e300, 1e300)
    scores = scores - scores.max(axis=1, keepdims=True)
    rows, first = np.arange(len(scores)), scores.argmax(axis=1)
    others = scores.copy()
    others[rows, first] = -np.inf
    rest = np.logaddexp.reduce(others, axis=1)  # apart, since it may be lost beside the first
    log_odds = scores - np.log1p(np.exp(rest)[:, np.newaxis] - np.exp(others))
    log_odds[rows, first] = -rest
    return np.where(np.isnan(scores), np.nan, log_odds)


def _as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


@attrs.frozen(repr=False)
class Classifier(Plain):
    """Formulas that tell classes apart.

    With two classes there is one formula: the log-odds of the second. With more, each class has a formula for its
    log-odds against the rest, and the probabilities that they give are scaled to add up to 1.
    `loss` is the mean of the formulas' log losses, or None for a classifier that no run has scored.
    A run ends with `JointClassifier`s, which have the same methods.
    """

    is_joint: ClassVar[bool] = False

    classes: tuple[Any, ...] = attrs.field(converter=_as_tuple)
    formulas: tuple[Formula, ...] = attrs.field(converter=_as_tuple)
    loss: float | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        if len(set(self.classes)) < max(2, len(self.classes)):
            raise ValueError(f"classes must be two or more different labels, not {self.classes!r}")
        if len(self.formulas) != (wanted := 1 if len(self.classes) == 2 else len(self.classes)):
            raise ValueError(f"{len(self.classes)} classes need {wanted} formula(s), not {len(self.formulas)}")
        if len({formula.variables for formula in self.formulas}) > 1:
            raise ValueError("a classifier's formulas must have the same variables")

    @property
    def variables(self) -> tuple[str, ...]:
        return self.formulas[0].variables

    @property
    def used_variables(self) -> tuple[str, ...]:
        used = {name for formula in self.formulas for name in formula.used_variables}
        return tuple(name for name in self.variables if name in used)

    @property
    def size(self) -> int:
        return sum(formula.size for formula in self.formulas)

    @property
    def is_softmax(self) -> bool:
        """Whether its formulas are scores, which have a meaning only beside each other."""
        return self.is_joint and len(self.classes) > 2

    @property
    def equations(self) -> dict[str, Formula]:
        """Each formula under a name for what it gives."""
        labels, meaning = self.classes[-len(self.formulas) :], "score" if self.is_softmax else "log-odds"
        return {f"{meaning} of {label}": formula for label, formula in zip(labels, self.formulas, strict=True)}

    def log_odds(self, X: Any) -> Array:
        """Rows by classes: each one's against the rest."""
        columns = [formula.predict(X) for formula in self.formulas]
        values = np.column_stack(columns if len(columns) > 1 else [-columns[0], columns[0]])
        return _against_the_rest(values) if self.is_softmax else values

    def predict_proba(self, X: Any) -> Array:
        """Rows by classes. A row on which a formula is NaN is all NaN."""
        return probabilities_of(self.log_odds(X))

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class, or None where a formula is NaN."""
        scores = self.log_odds(X)
        is_known = ~np.isnan(scores).any(axis=1)
        is_plain = is_known.all() and len(set(map(type, self.classes))) == 1 and np.isscalar(self.classes[0])
        labels = np.array(self.classes) if is_plain else np.fromiter((*self.classes, None), object)
        return np.asarray(labels[np.where(is_known, scores.argmax(axis=1), -1)])

    def sympy(self) -> Any:
        """The one formula of two classes, or a list."""
        return self._each(Formula.sympy)

    def latex(self) -> Any:
        return self._each(Formula.latex)

    def _each(self, show: Callable[[Formula], Any]) -> Any:
        return show(self.formulas[0]) if len(self.formulas) == 1 else list(map(show, self.formulas))

    def rounded(self, digits: int) -> "Classifier":
        return type(self)(self.classes, [formula.rounded(digits) for formula in self.formulas])

    def _as_fields(self) -> dict[str, Any]:
        return {**Plain._as_fields(self), "is_joint": self.is_joint}

    def __str__(self) -> str:
        if len(self.classes) == 2:
            return str(self.formulas[0])
        return "; ".join(f"{label}: {formula}" for label, formula in zip(self.classes, self.formulas, strict=True))

    def __repr__(self) -> str:
        loss = "" if self.loss is None else f", loss {self.loss:.6g}"
        equations = "; ".join(f"{name} = {formula}" for name, formula in self.equations.items())
        return f"<{type(self).__name__} {equations} (size {self.size}{loss})>"


@attrs.frozen(repr=False)
class JointClassifier(Classifier):
    """A classifier whose weights were fitted together, and shrunk.

    With two classes there is one formula: the log-odds of the second. With more, each class has a formula for its
    score, and its probability is in proportion to exp(score). `loss` is the log loss of those probabilities.
    """

    is_joint: ClassVar[bool] = True


Predictor = Formula | Classifier


def equations_of(predictor: Predictor, target: str) -> dict[str, Formula]:
    return predictor.equations if isinstance(predictor, Classifier) else {target: predictor}
