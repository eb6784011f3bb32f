from collections.abc import Callable, Iterable
from typing import Any

from asyncgp._checks import check_choice
from asyncgp.problems._identity import answers_of, described, public_settings
from asyncgp.problems._kind import Kind, Problem
from asyncgp.problems._losses import DISTANCES, LOSSES, Loss
from asyncgp.problems._own_loss import OwnLoss
from asyncgp.problems._targets import Targets, checked_inputs
from asyncgp.problems._tree_kind import TreeKind
from asyncgp.trees._breeding import Breeding
from asyncgp.trees._custom import Primitive
from asyncgp.trees._space import USUAL_CONSTANTS, USUAL_MAX_SIZE, USUAL_PRIMITIVES, FormulaSpace


class Regression(Problem):
    """Find a formula in the columns of `X` that predicts `y`.

    X: rows by columns, as an array, a data frame or a dict of columns. It is copied.
    y: a target for each row. Or give `lower` and `upper`, either of which may be left out or be infinite.
    relax: widens each target both ways by this share of the targets' range.
    distance: a prediction's error is 0 inside its interval, and otherwise is measured to the nearest "edge"
        or to the "midpoint".
    loss: the mean of the "squared" or "absolute" error, or "exponential", the mean of 2**|error| - 1.
        Or the mean of your own function of (prediction, target), which numba must be able to compile.
    variables: names for the columns, if X has none or others are wanted.
    primitives, max_size, max_depth: limits on the whole printed formula.
    constants: where random constants come from: a pair (low, high), a `range`, a list of those, or None.
    breeding: how trees are created and varied.
    classic: plain Koza-style GP, with no solved scale and offset and no charge for size.
    """

    _usual_order = "birth"

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        lower: Any = None,
        upper: Any = None,
        relax: float = 0.0,
        distance: str = "edge",
        loss: str | Callable[[float, float], float] = "squared",
        variables: Iterable[str] | None = None,
        primitives: Iterable[str | Primitive] = USUAL_PRIMITIVES,
        max_size: int = USUAL_MAX_SIZE,
        max_depth: int | None = None,
        constants: Any = USUAL_CONSTANTS,
        breeding: Breeding | None = None,
        classic: bool = False,
    ) -> None:
        if not callable(loss):
            check_choice("loss", loss, LOSSES)
        check_choice("distance", distance, DISTANCES)
        self.loss, self.distance, self.classic = loss, distance, bool(classic)
        self.X, self.variables = checked_inputs(X, variables)
        self._targets = Targets.checked(len(self.X), y, lower, upper, relax)
        if distance == "midpoint":
            self._targets.check_midpoints()
        self._space = FormulaSpace(
            variables=self.variables,
            primitives=primitives,
            constants=constants,
            max_size=max_size,
            max_depth=max_depth,
            breeding=breeding,
        )
        self.primitives, self.max_size = self._space.primitives, int(max_size)
        self.max_depth, self.constants, self.breeding, self.relax = max_depth, constants, self._space.breeding, relax
        if callable(loss) and self._targets.lower is not None:
            raise ValueError("a loss of your own takes one target for each row, so it cannot go with intervals")
        self._own_loss = OwnLoss.of(loss) if callable(loss) else None

    @property
    def _loss(self) -> Loss:
        return self._own_loss or LOSSES[str(self.loss)]

    def _checked(self, solution: Any) -> Any:
        return self._space.tree_of(solution)

    def _kind(self) -> Kind:
        return TreeKind(self)

    def _identity(self) -> dict[str, Any]:
        loss = answers_of(self.loss, 2) if callable(self.loss) else self.loss
        return described({"type": type(self).__name__, **public_settings(self), "loss": loss, "targets": self._targets})

    def __repr__(self) -> str:
        return f"<Regression on {len(self.X):,} rows of {', '.join(self.variables)}, {self.loss} loss>"
