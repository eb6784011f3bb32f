"""Describing each arm, and testing the differences between arms."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_choice, check_real
from asyncgp.study._results import Results, count_runs, values_by_arm

CORRECTIONS = ("holm", "bonferroni", "fdr", "none")
_TESTS = ("z", "mann_whitney", "wilcoxon")
_DIFFERENCES = ("difference", "difference_low", "difference_high", "z", "a12")


def check_confidence(confidence: float) -> None:
    check_real("confidence", confidence)
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}")


@contextlib.contextmanager
def _undefined_is_nan() -> Iterator[None]:
    """Infinite losses and identical runs are ordinary, and leave some statistics undefined."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


def _describe(values: pd.Series, confidence: float) -> dict[str, float]:
    described = {"counted": len(values), "mean": values.mean(), "variance": values.var()}
    margin = scipy.stats.t.ppf((1 + confidence) / 2, len(values) - 1) * values.sem()
    described |= {"mean_low": values.mean() - margin, "mean_high": values.mean() + margin, "median": values.median()}
    low = high = math.nan
    if len(values):
        low, high = scipy.stats.quantile_test(values.to_numpy()).confidence_interval(confidence)
    return described | {"median_low": low, "median_high": high}


def summarise(results: Results, measure: str = "loss", *, confidence: float = 0.95) -> pd.DataFrame:
    """A row for each arm: the mean with Student's interval, the variance, and the median with its own interval.

    `counted` is the number of runs that gave a value.
    """
    check_confidence(confidence)
    with _undefined_is_nan():
        rows = [
            {"arm": arm, **count_runs(results, arm), **_describe(values, confidence)}
            for arm, values in values_by_arm(results, measure).items()
        ]
    return pd.DataFrame(rows).set_index("arm")


def z_statistic(one: tuple[float, float, int], other: tuple[float, float, int]) -> float:
    """The z statistic of two samples, each given as (mean, variance, size), as a paper would print them."""
    (mean, variance, size), (other_mean, other_variance, other_size) = one, other
    with _undefined_is_nan():
        return float((mean - other_mean) / np.sqrt(variance / size + other_variance / other_size))


def _paired_p(one: pd.Series, other: pd.Series) -> float:
    one, other = one.align(other, join="inner")
    gaps = (one - other)[one != other].to_numpy()  # equal infinities are a tie
    if len(gaps) == 0:
        return 1.0 if len(one) else math.nan
    return float(scipy.stats.wilcoxon(gaps).pvalue)


def _contrast(one: pd.Series, other: pd.Series, confidence: float) -> dict[str, float]:
    if one.empty or other.empty:
        return {}
    z = z_statistic(*((values.mean(), values.var(), len(values)) for values in (one, other)))
    low, high = scipy.stats.ttest_ind(one, other, equal_var=False).confidence_interval(confidence)
    ranks = scipy.stats.mannwhitneyu(one, other)
    return {
        "difference": one.mean() - other.mean(),
        "difference_low": low,
        "difference_high": high,
        "z": z,
        "a12": ranks.statistic / len(one) / len(other),
        "p_z": 2 * scipy.stats.norm.sf(abs(z)),
        "p_mann_whitney": 1.0 if math.isnan(ranks.pvalue) else ranks.pvalue,  # NaN when every value ties
        "p_wilcoxon": _paired_p(one, other),
    }


def _corrected(p: Array, correction: str) -> Array:
    """A test that could not be made still counts towards the family's size."""
    known = np.nan_to_num(p, nan=1.0)
    if correction == "fdr":
        known = scipy.stats.false_discovery_control(known)
    elif correction == "bonferroni":
        known = known * len(p)
    elif correction == "holm":
        order = np.argsort(known)
        known[order] = np.maximum.accumulate(known[order] * np.arange(len(p), 0, -1))
    return np.where(np.isnan(p), np.nan, np.minimum(known, 1.0))


def compare(
    results: Results,
    measure: str = "loss",
    *,
    baseline: str | None = None,
    correction: str = "holm",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """A row for each pair of arms, or for each arm against `baseline`. Negative means that `arm` is the lower.

    difference: of the means, with Welch's interval.
    a12: the chance that a run of `arm` is higher than a run of `against`, with ties counted as half.
    p_z, p_mann_whitney, p_wilcoxon: two-sided, and corrected for the number of rows by "holm", "bonferroni",
        "fdr" (Benjamini and Hochberg) or "none". Wilcoxon's test pairs the runs that share a seed.
    """
    check_choice("correction", correction, CORRECTIONS)
    check_confidence(confidence)
    values = values_by_arm(results, measure)
    if len(values) < 2:
        raise ValueError(f"a comparison needs two or more arms, but there is only {results.names[0]!r}")
    if baseline is None:
        pairs = [(later, earlier) for earlier, later in itertools.combinations(values, 2)]
    else:
        check_choice("arm", baseline, values)
        pairs = [(arm, baseline) for arm in values if arm != baseline]
    with _undefined_is_nan():
        rows = [_contrast(values[arm], values[against], confidence) for arm, against in pairs]
    tests = [f"p_{test}" for test in _TESTS]
    index = pd.MultiIndex.from_tuples(pairs, names=["arm", "against"])
    table = pd.DataFrame(rows, index=index, columns=[*_DIFFERENCES, *tests], dtype=float)
    table.insert(0, "failed", [sum(count_runs(results, arm)["failed"] for arm in pair) for pair in pairs])
    return table.assign(**{test: _corrected(table[test].to_numpy(), correction) for test in tests})
