"""The results of a `JointProblem`'s searches, as the result of one run."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import attrs

from asyncgp.engine._results import History, Report, Result
from asyncgp.problems._kind import JointProblem

_MOST_ON_FRONT = 60


class JointReports:
    """Turns a round of one search into a round of the whole: counts add up, and losses are the searches' mean."""

    def __init__(self, searches: int) -> None:
        self._searches = searches
        self._latest: dict[int, Report] = {}

    def after(self, search: int, report: Report) -> Report:
        self._latest[search] = report
        latest = [self._latest[each] for each in sorted(self._latest)]
        changes: dict[str, Any] = {"seconds": max(each.seconds for each in latest)}
        for name in ("round", "matings", "nodes_evaluated", "best_size", "mean_size"):
            changes[name] = sum(getattr(each, name) for each in latest)
        for name in ("best_loss", "leader_loss", "median_loss"):
            total = sum(getattr(each, name) for each in latest)
            changes[name] = total / self._searches if len(latest) == self._searches else math.inf
        return attrs.evolve(report, **changes)


def _history(results: Sequence[Result]) -> list[Report]:
    """As if the searches had taken turns round by round, so that it does not depend on the clock."""
    rounds = [(report.round, search, report) for search, each in enumerate(results) for report in each.history]
    reports = JointReports(len(results))
    history = [reports.after(search, report) for _, search, report in sorted(rounds)]
    return history[:: -math.ceil(max(len(history), 1) / (History.MOST + 1))][::-1]


def _gain(front: Sequence[Any]) -> float:
    """The most loss that a node can save, beyond the first of these formulas."""
    return max(((front[0].loss - each.loss) / (each.size - front[0].size) for each in front[1:]), default=-1.0)


def _path(fronts: list[Sequence[Any]]) -> list[list[Any]]:
    """From every front's first formula to every one's last. Each step grows the one that pays best."""
    path = [[front[0] for front in fronts]]
    gains = [_gain(front) for front in fronts]
    while any(len(front) > 1 for front in fronts):
        growing = max((at for at, front in enumerate(fronts) if len(front) > 1), key=gains.__getitem__)
        fronts[growing] = fronts[growing][1:]
        gains[growing] = _gain(fronts[growing])
        path.append([front[0] for front in fronts])
    return path


def _front(results: Sequence[Result]) -> list[list[Any]]:
    """It passes through the searches' own choices."""
    chosen = [[formula.size for formula in each.front].index(each.best.size) for each in results]
    below = _path([each.front[: at + 1] for each, at in zip(results, chosen, strict=True)])
    above = _path([each.front[at:] for each, at in zip(results, chosen, strict=True)])
    stride = 1 if len(results) == 1 else math.ceil((len(below) + len(above)) / _MOST_ON_FRONT)
    return [*below[:-1:stride], above[0], *above[:0:-stride][::-1]]


def joint_result(problem: JointProblem, results: Sequence[Result]) -> Result:
    matings = sum(each.matings for each in results)
    has_front = all(each.front for each in results)
    return attrs.evolve(
        results[0],
        best=joint_best(problem, [each.best for each in results]),
        front=list(map(problem._joined, _front(results))) if has_front else [],
        matings=matings,
        rounds=sum(each.rounds for each in results),
        nodes_evaluated=sum(each.nodes_evaluated for each in results),
        selection_lag=statistics.fmean(each.selection_lag for each in results),
        seconds=max(each.seconds for each in results),
        history=_history(results),
        checkpoint_error=next(filter(None, (each.checkpoint_error for each in results)), None),
    )


def joint_best(problem: JointProblem, bests: Sequence[Any]) -> Any:
    return None if any(each is None for each in bests) else problem._joined(bests)
