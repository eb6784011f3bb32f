"""Checked training data."""

from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp.trees._inputs import as_column, as_rows, checked_names, default_names, named_columns, stack_columns


def refuse_first(bad: Array, values: Array, what: str, rule: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(f"{what} is {values[row]} in row {row} (counting from 0), but {rule}")


def checked_inputs(X: Any, variables: Any) -> tuple[Array, tuple[str, ...]]:
    """A private copy of X, and its columns' names."""
    columns = named_columns(X)
    rows = np.array(as_rows(X)) if columns is None else stack_columns(columns)
    if rows.shape[1] == 0 or len(rows) == 0:
        raise ValueError(f"X must have at least one row and one column, but its shape is {rows.shape}")
    if variables is not None:
        names = checked_names(variables)
    elif columns is not None:
        names = tuple(columns)
    else:
        series_name = getattr(X, "name", None)
        names = (series_name,) if isinstance(series_name, str) else default_names(rows.shape[1])
    if len(names) != rows.shape[1]:
        raise ValueError(f"variables must name each of X's {rows.shape[1]} column(s), but it has {len(names)} name(s)")
    if not np.isfinite(rows).all():
        for name, column in zip(names, rows.T, strict=True):
            refuse_first(~np.isfinite(column), column, f"column {name!r}", "every cell must be a finite number")
    rows.flags.writeable = False
    return rows, names


def _checked_column(what: str, values: Any, rows: int) -> Array:
    column = np.array(as_column(what, values))
    if len(column) != rows:
        raise ValueError(f"X has {rows:,} row(s) and {what} has {len(column):,}, but they must have the same number")
    return column


def checked_sigma(sigma: Any, rows: int) -> Array:
    """From one deviation for each row, or one for all."""
    sigma = _checked_column("sigma", np.full(rows, sigma) if np.ndim(sigma) == 0 else sigma, rows)
    refuse_first(~((sigma > 0) & (sigma < np.inf)), sigma, "sigma", "a deviation must be finite and above 0")
    return sigma


def precisions(sigma: Array) -> Array:
    """The weights that these deviations call for. None is 0, since that would leave its row out."""
    return np.asarray(np.maximum((sigma.min() / sigma) ** 2, 1e-300))


@attrs.frozen(eq=False)
class Targets:
    """What each row's prediction should be, and how much it counts."""

    aim: Array  # each row's target; for an interval its midpoint, or its only bound
    lower: Array | None = None
    upper: Array | None = None
    weights: Array | None = None  # positive, with a mean of 1

    @classmethod
    def checked(cls, rows: int, y: Any, lower: Any, upper: Any, relax: float) -> "Targets":
        check_real("relax", relax, 0)
        has_bounds = lower is not None or upper is not None
        if (y is None) != has_bounds:
            raise ValueError("give the targets either as y, or as lower= and upper=")
        if has_bounds:
            if relax:
                raise ValueError(f"relax={relax} widens y, so it cannot go with lower= and upper=")
            return cls._from_bounds(_bound("lower", lower, -np.inf, rows), _bound("upper", upper, np.inf, rows))
        aim = _checked_column("y", y, rows)
        refuse_first(~np.isfinite(aim), aim, "y", "every target must be a finite number")
        if not relax:
            return cls(aim)
        margin = relax * aim.max() - relax * aim.min()
        return cls(aim, aim - margin, aim + margin)

    @classmethod
    def _from_bounds(cls, lower: Array, upper: Array) -> "Targets":
        refuse_first(~(lower < np.inf), lower, "lower", "it must be a finite number, or -inf for no bound")
        refuse_first(~(upper > -np.inf), upper, "upper", "it must be a finite number, or inf for no bound")
        crossed = lower > upper
        refuse_first(crossed, lower, "lower", f"it must not be above upper, which is {upper[crossed.argmax()]}")
        refuse_first(np.isinf(lower) & np.isinf(upper), lower, "lower", "so is upper: a row needs one bound")
        low, high = np.where(np.isinf(lower), upper, lower), np.where(np.isinf(upper), lower, upper)
        return cls(low / 2 + high / 2, lower, upper)

    def weighted(self, weights: Any) -> tuple["Targets", Array]:
        """The targets of the rows that weigh anything, and a mask of those rows."""
        weights = _checked_column("weights", weights, len(self.aim))
        refuse_first(~((weights >= 0) & (weights < np.inf)), weights, "weights", "it must be finite and not negative")
        if not (kept := weights > 0).any():
            raise ValueError("weights must not all be zero")
        weights = weights[kept] / weights.max()
        lower, upper = (None if each is None else each[kept] for each in (self.lower, self.upper))
        return Targets(self.aim[kept], lower, upper, weights / weights.mean()), kept

    def as_classes(self) -> "Targets":
        """Log-odds that least squares can aim at, for targets of 0 and 1."""
        if self.lower is not None:
            raise ValueError("the logistic loss takes one class for each row, so it cannot go with intervals")
        refuse_first((self.aim != 0) & (self.aim != 1), self.aim, "y", "the logistic loss needs 0 or 1")
        return attrs.evolve(self, aim=4 * self.aim - 2)

    def check_midpoints(self) -> None:
        for name, bound in (("lower", self.lower), ("upper", self.upper)):
            if bound is not None:
                refuse_first(np.isinf(bound), bound, name, "distance='midpoint' needs both bounds on every row")


def _bound(what: str, values: Any, missing: float, rows: int) -> Array:
    if values is None or np.ndim(values) == 0:
        values = np.full(rows, missing if values is None else values)
    return _checked_column(what, values, rows)
