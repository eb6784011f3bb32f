"""Where a loss is lowest on each row, and how it rises from there.

The search ranks by the *excess*: the loss above that lowest value. So a user may add to a loss, or scale it, and
nothing changes. A loss of the user's own is probed to find these things out.
"""

from collections.abc import Callable

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.problems.regression._targets import Targets

RowLosses = Callable[[Array, Array], Array]  # of predictions and targets

# In units of the targets' spread.
_NEAR, _FAR = 2.0**-7, 2.0**10
_EXACT = 1e-11  # what rounding leaves of an exact fit
_PROBED_ROWS = 512
_EPSILON = float(np.finfo(float).eps)


@attrs.frozen(eq=False)
class Profile:
    """What the search knows of a loss on one table."""

    targets: Targets  # the predictions to aim at
    degree: float  # the excess grows as the error to this power
    error_scale: float  # times an error, and raised to the degree, this is about its excess
    noise: float  # an excess that rounding alone may give
    is_flat: bool  # a whole range of predictions has no excess
    errors: Callable[[Array, Array], Array]  # the sizes of the errors of predictions for these rows, in any unit
    least: Array | None = None  # each row's lowest loss, if not 0
    jumps: bool = False  # at the edges of that range, so that its slope does not show the way in
    has_lowest_points: bool = True  # on every row, so that a fit can be exact

    @property
    def baseline(self) -> float:
        """The loss with no excess."""
        return 0.0 if self.least is None else float(np.average(self.least, weights=self.targets.weights))

    @property
    def has_intervals(self) -> bool:
        """Of the user's giving."""
        return self.is_flat and self.least is None

    def exact_excess(self, spread: float) -> float:
        """An excess this small is an exact fit of targets with this spread."""
        return float((_EXACT * spread * self.error_scale) ** self.degree + 100 * self.noise + 1e-300)


def _spread(values: Array) -> float:
    return float(np.mean(abs(values - np.median(values)))) or float(abs(values).max()) or 1.0


def _lowest_points(losses: RowLosses, targets: Array, spread: float) -> Array:
    """The target itself as a rule, and otherwise the end of a compass search from it."""
    at_target, is_lowest = losses(targets, targets), np.ones(len(targets), bool)
    for step in (_NEAR, -_NEAR, _NEAR**3, -(_NEAR**3)):
        is_lowest &= losses(targets + step * spread, targets) >= at_target - 1e3 * _EPSILON * abs(at_target)
    elsewhere, place = np.unique(targets[~is_lowest], return_inverse=True)
    points, lowest = elsewhere, losses(elsewhere, elsewhere)
    for step in np.outer(_FAR * spread / 2.0 ** np.arange(50), (1, -1)).ravel():
        is_lower = (tried := losses(points + step, elsewhere)) < lowest
        points, lowest = np.where(is_lower, points + step, points), np.where(is_lower, tried, lowest)
    aim = targets.copy()
    aim[~is_lowest] = points[place]
    return aim


def _edge(excess: Callable[[Array], Array], aim: Array, reach: float) -> tuple[Array, bool]:
    """How far the flat range goes in one direction, and whether the loss jumps there."""
    inside, outside = aim, aim + reach
    is_open = excess(outside) == 0
    for _ in range(36):
        is_inside = excess(middle := inside / 2 + outside / 2) == 0
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    jumps = ~is_open & (excess(outside) > 0.5 * excess(outside + reach * _NEAR / _FAR))
    return np.where(is_open, reach * np.inf, inside), bool(jumps.any())


def _degree(rises: Array) -> float:
    """From the excess at errors that double. Where that varies, as in Huber's loss, the nearest to 2 is the safest."""
    degrees = np.log2(rises[1:] / rises[:-1])
    degrees = degrees[np.isfinite(degrees)]
    return float(np.clip(np.round(4 * degrees[abs(degrees - 2).argmin()]) / 4, 1, 4)) if len(degrees) else 2.0


def _finite_mean(values: Array) -> float:
    return float(np.mean(values[np.isfinite(values)])) if np.isfinite(values).any() else 0.0


@np.errstate(all="ignore")
def probe(losses: RowLosses, targets: Targets) -> Profile:
    """`losses` gives infinity where the loss is not defined."""
    given, spread = targets.aim, _spread(targets.aim)
    aim = _lowest_points(losses, given, spread)
    least, at_target = losses(aim, given), losses(given, given)
    # Some losses only near their lowest value far away, as a log loss does. Others fall without end.
    is_open = abs(aim - given) > _FAR * spread / 2
    is_endless = is_open & ~(least - losses(2 * aim - given, given) < 0.01 * (at_target - least))
    least = np.nan_to_num(np.where(is_endless, at_target, least), posinf=0.0)
    lower, upper = (np.where(is_open & (side * (aim - given) > 0), side * np.inf, aim) for side in (-1, 1))
    aim = np.where(is_open, given, aim)
    spread, some = _spread(aim), slice(None, None, 1 + len(aim) // _PROBED_ROWS)

    def excess(predictions: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(losses(predictions, given[rows]) - least[rows])

    def rise(error: Array | float) -> float:
        return _finite_mean(abs(excess(aim[some] + error, some)) + abs(excess(aim[some] - error, some)))

    of_constant = _finite_mean(abs(excess(np.full(len(aim), np.median(aim)))) if np.ptp(aim) else excess(aim + spread))
    noise = _EPSILON * float(np.mean(abs(least))) + min(rise(4 * _EPSILON * aim[some]), 1e-14 * of_constant)
    rises = np.array([rise(spread / 2**halvings) for halvings in range(10, -1, -1)])
    degree = 2.0 if is_open.all() else _degree(np.where(rises > 1e4 * noise, rises, np.nan))

    is_flat = np.mean((excess(aim + _NEAR * spread) == 0) | (excess(aim - _NEAR * spread) == 0)) > 0.5
    jumps = False
    if is_flat:
        (low, jumps_below), (high, jumps_above) = (_edge(excess, aim, side * _FAR * spread) for side in (-1, 1))
        if jumps := jumps_below or jumps_above:
            # A margin, as in a support vector machine, keeps a fit from shrinking onto a threshold.
            margin = np.where(high - low < np.inf, (high - low) / 10, spread)
            lower, upper = low + margin, high - margin
            aim = np.clip(aim, lower, upper)
    return Profile(
        Targets(aim, lower, upper, targets.weights),
        degree,
        (of_constant or 1.0) ** (1 / degree) / spread,
        noise,
        bool(is_flat),
        lambda predictions, rows: np.maximum(excess(predictions, rows), 0.0) ** (1 / degree),
        least,
        jumps,
        not is_open.any(),
    )
