"""How often runs reach a target, and what it costs. Runs that never do, or that fail, count against an arm."""

import math

import numpy as np
import pandas as pd
import scipy

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp.study._comparison import check_confidence
from asyncgp.study._direction import sign_for
from asyncgp.study._results import Results, count_runs, is_maximized, round_column, rows_of, values_by_arm

_RESAMPLES = 2000


def success_rate(
    results: Results,
    target: float,
    measure: str = "lowest_loss",
    *,
    maximize: bool | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The share of each arm's runs whose measure is `target` or better, with Clopper and Pearson's interval.

    maximize: whether higher is better. By default a loss follows the arm's problem, and any other measure is a cost.
    """
    check_real("target", target)
    check_confidence(confidence)
    rows = []
    for arm, values in values_by_arm(results, measure).items():
        sign = sign_for(is_maximized(results, arm, measure) if maximize is None else maximize)
        counts, reached = count_runs(results, arm), int((sign * values <= sign * target).sum())
        rate = low = high = math.nan
        if runs := counts["runs"]:
            rate, (low, high) = reached / runs, scipy.stats.binomtest(reached, runs).proportion_ci(confidence)
        rows.append({"arm": arm, **counts, "reached": reached, "rate": rate, "rate_low": low, "rate_high": high})
    return pd.DataFrame(rows).set_index("arm")


def _spending(results: Results, arm: str, loss: float, work: str) -> tuple[Array, Array]:
    """Each run's work up to the end of the round that reached `loss`, or else all of it; and whether it did."""
    runs, rounds = rows_of(results.runs, arm).set_index("run"), rows_of(results.rounds, arm)
    sign = sign_for(is_maximized(results, arm, "loss"))
    reached, reaching = sign * runs["lowest_loss"] <= sign * loss, rounds[sign * rounds["best_loss"] <= sign * loss]
    first = reaching.groupby("run")[round_column(work)].min().reindex(runs.index)
    # A success can come in a last, unfinished round. A search that failed is charged as the arm's longest.
    spent = first.astype(float).where(reached).fillna(runs[work]).fillna(runs[work].max())
    return spent.to_numpy(float), reached.to_numpy(bool)


def _expected(spent: Array, reached: Array, axis: int = -1) -> Array:
    successes = reached.sum(axis)
    return np.where(successes > 0, spent.sum(axis) / np.maximum(successes, 1), np.inf)


def _work_statistics(spent: Array, reached: Array, confidence: float) -> dict[str, float]:
    median, low, high = math.inf, math.nan, math.nan
    if reached.any():
        curve = scipy.stats.ecdf(scipy.stats.CensoredData.right_censored(spent, ~reached)).cdf
        median = curve.quantiles[curve.probabilities >= 0.5 - 1e-12].min(initial=math.inf)
        # Not scipy's bootstrap, which interpolates: a resample with no success is infinite.
        draws = np.random.default_rng(0).integers(len(spent), size=(_RESAMPLES, len(spent)))
        ends = [(1 - confidence) / 2, (1 + confidence) / 2]
        low, high = np.quantile(_expected(spent[draws], reached[draws]), ends, method="inverted_cdf")
    expected = float(_expected(spent, reached))
    return {"median_work": median, "expected_work": expected, "expected_low": low, "expected_high": high}


def work_to_reach(
    results: Results, loss: float, work: str = "nodes_evaluated", *, confidence: float = 0.95
) -> pd.DataFrame:
    """Each arm's success rate, and its "nodes_evaluated", "matings", "rounds" or "seconds" to reach a loss.

    median_work: by Kaplan and Meier, for whom a run that ended short needed more than it spent.
        It is infinite if the estimated share that succeed never gets to a half.
    expected_work: all work spent divided by the successes, which is the cost of restarting until one succeeds.
        Its interval is from a percentile bootstrap.
    """
    rates = success_rate(results, loss, confidence=confidence)
    rows = [_work_statistics(*_spending(results, arm, loss, work), confidence) for arm in results.names]
    return rates.join(pd.DataFrame(rows, index=rates.index))
