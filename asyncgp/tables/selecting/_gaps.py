"""What stands in an input's empty cells, and whether the rows that have them are fitted.

A filled cell is a wrong value. Where the target is noisy that is one more small error, and the row is worth having.
Where the complete rows follow a law, it would hide the law. Such rows are then predicted, but not fitted.
"""

from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from asyncgp.tables._inputs import MISSING_LABEL, Amount, Category, Input, gaps_in
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import FEWEST_ALIKE
from asyncgp.tables.selecting._smoothing import smooth, trimmed_variance

Rows = NDArray[np.bool_]

_FEW_ROWS, _SMALL_SHARE = 10, 0.05  # a fit hardly misses so few, and they could hide a law that no smoother sees
_CLEAN = 0.03  # the share of the target's variance that a smoother may leave, where there is a law
AS_NOISY = 3.0  # times the complete rows' variance
_STANDARD_ERRORS = 4.0
_ROWS_FOR_A_COLUMN = 200


class Candidate(NamedTuple):
    """A column that may become an input, already encoded."""

    input: Input
    source: Column
    variables: dict[str, NDArray[np.float64]]
    notes: list[str]

    @classmethod
    def of(cls, input: Input, source: Column) -> "Candidate":
        return cls(input, source, *input.encode(source))

    @property
    def gaps(self) -> Rows:
        return gaps_in(self.variables)

    @property
    def filled(self) -> dict[str, NDArray[np.float64]]:
        return self.input.filled(self.variables)

    def with_fill(self, rows: Rows | slice) -> "Candidate":
        """Ready to be fitted on these rows. Only the column itself decides, so no target can leak into it."""
        input, gaps = self.input, self.gaps
        if input.fill is not None:
            return self
        input = attrs.evolve(input, had_gaps=input.had_gaps or bool(gaps.any()))
        count = int(gaps[rows].sum())
        if isinstance(input, Amount):
            values = self.variables[input.column]
            known = values[~gaps]
            median = float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0
            input = attrs.evolve(input, fill=median, marks_gaps=count >= FEWEST_ALIKE)
            return self._replace(input=input, variables=input.variables_of(values))
        assert isinstance(input, Category)
        labelled = self
        if count >= (FEWEST_ALIKE if input.width == 1 else 1):
            labels = tuple(dict.fromkeys([MISSING_LABEL, *input.labels]))
            labelled = self.of(input := attrs.evolve(input, labels=labels), self.source)
        shares = tuple(float(np.nanmean(values)) for values in labelled.variables.values())
        if input.width == 1:
            return labelled._replace(input=attrs.evolve(input, fill=shares[0]))
        # The pooled labels have all indicators 0, and an unseen one is as rare as they.
        return labelled._replace(input=attrs.evolve(input, fill=0.0, shares=() if input.pooled else shares))


def any_of(gaps: Mapping[str, Rows], rows: Rows) -> Rows:
    return rows & np.logical_or.reduce([np.zeros(len(rows), bool), *gaps.values()])


def gaps_leaving(candidates: Mapping[str, Candidate], rows: Rows, fewest: float) -> dict[str, Rows]:
    """The gaps by column, less those of the emptiest columns, until so many of the `rows` have none."""
    gaps = {name: own for name, each in candidates.items() if (own := each.gaps & rows).any()}
    for name in sorted(gaps, key=lambda name: -gaps[name].sum()):
        if rows.sum() - any_of(gaps, rows).sum() < fewest:
            del gaps[name]
    return gaps


def rows_to_set_aside(
    candidates: Mapping[str, Candidate], rows: Rows, target: NDArray[np.float64] | None
) -> dict[str, Rows]:
    """By column, the gaps whose rows are better kept out of a fit to numbers. They are at most half of the `rows`.

    Without a target to go by, that is as many as can be spared.
    """
    gaps = gaps_leaving(candidates, rows, rows.sum() / 2)
    incomplete = any_of(gaps, rows)
    are_few = incomplete.sum() < _FEW_ROWS or incomplete.sum() <= _SMALL_SHARE * rows.sum()
    if target is None or (are_few and all(own.sum() < FEWEST_ALIKE for own in gaps.values())):
        return gaps

    random = np.random.default_rng(0)
    samples = {name: random.permutation(np.flatnonzero(own))[:_ROWS_FOR_A_COLUMN] for name, own in gaps.items()}
    wanted = np.unique(np.concatenate(list(samples.values())))
    columns = [values for each in candidates.values() for values in each.with_fill(rows).filled.values()]
    smoothed = smooth(columns, target, np.flatnonzero(rows & ~incomplete), wanted)

    def are_worth_fitting(errors: NDArray[np.float64]) -> bool:
        shift = float(np.median(errors))
        variance = trimmed_variance(errors - shift)
        # The trimming loses a third of the variance, and a median varies half as much again as a mean.
        standard_error = 1.6 * np.sqrt(max(variance, smoothed.variance) / len(errors))
        has_effect = len(errors) >= FEWEST_ALIKE and abs(shift) > _STANDARD_ERRORS * standard_error + 1e-9
        if smoothed.unexplained < _CLEAN:
            return bool(has_effect and variance <= AS_NOISY * smoothed.variance + 1e-18)
        return bool(has_effect or not are_few)

    errors = {name: smoothed.errors[np.searchsorted(wanted, sample)] for name, sample in samples.items()}
    return {name: own for name, own in gaps.items() if not are_worth_fitting(errors[name])}
