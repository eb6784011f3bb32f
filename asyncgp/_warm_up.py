import itertools
from collections.abc import Iterator

import numpy as np

from asyncgp.engine._stop import Stop
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.running._blocking import run
from asyncgp.engine.scheduling._rules import Members
from asyncgp.population._islands import Islands
from asyncgp.population._plans import SteadyState, VirtualRamping
from asyncgp.problems.objective._objective import Objective
from asyncgp.problems.regression._losses import DISTANCES, LOGISTIC, LOSSES
from asyncgp.problems.regression._refit import refit
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.constraints._declaring import Increasing, Through


def _first_member(members: Members, random: object) -> int:
    members.solution(0)
    return 0


def _with_knowledge() -> Iterator[Regression]:
    """A problem for each set of kernels that a form, groups, units and constraints need."""
    x = np.linspace(1, 2, 20)
    y, units = x + np.sin(40 * x) / 10, {"x0": "m", "y": "m"}
    for form, known in itertools.product((None, "x0*f(x0)"), (None, units)):
        yield Regression(x, y, form=form, units=known, constraints=[Increasing("x0"), Through({"x0": 0}, 0)])
    yield Regression(x, y, groups=np.arange(len(x)) % 2, units=units)


def warm_up(*, everything: bool = False) -> None:
    """Compiles the kernels into the cache, so that no later run has to, even if the cache is then read-only.

    The cache serves this kind of processor only. Users' own primitives and row losses are compiled on each start.

    everything: also those for `form`, `groups`, `units` and `constraints`, which takes a few times as long.
    """

    def rehearse(problem: Regression | Objective, **scheme: object) -> None:
        plan = VirtualRamping(SteadyState(capacity=2, **scheme))  # type: ignore[arg-type]
        run(problem, plan, stop=Stop(rounds=3), seed=0)

    orders = ("birth", "arrival")
    # The two sizes of table use different block widths.
    for rows, classic in itertools.product((10, 100), (False, True)):
        x = np.linspace(1, 2, rows)
        rehearse(Regression(x, x > 1.5, loss=LOGISTIC.name, classic=classic))
        for loss in LOSSES:
            rehearse(Regression(x, x, loss=loss, classic=classic))
            for distance in DISTANCES:
                rehearse(Regression(x, x, loss=loss, relax=0.1, distance=distance, classic=classic))
        problem = Regression(x, x, classic=classic)
        run(problem, SteadyState(capacity=2), stop=Stop(rounds=1), clock=SimulatedClock.constant())
        run(problem, Islands(SteadyState(capacity=4), count=2), stop=Stop(rounds=1))
        refit(problem, "x0")
        for order in orders:
            rehearse(problem, order=order, selection=_first_member)
    for problem, order in itertools.product(_with_knowledge() if everything else (), orders):
        rehearse(problem, order=order)
        run(problem, Islands(SteadyState(capacity=4), count=2), stop=Stop(rounds=1))
    for order in orders:
        rehearse(Objective(lambda formula: [0.0], ["x"]), order=order, selection="lexicase")
    run(Objective(lambda formula: 0.0, ["x"]), stop=Stop(matings=1), seed=0)
