import itertools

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


def _first_member(members: Members, random: object) -> int:
    members.solution(0)
    return 0


def warm_up() -> None:
    """Compiles every kernel into the cache, so that no later run has to, even if the cache is then read-only.

    The cache serves this kind of processor only. Users' own primitives and row losses are compiled on each start.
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
    for order in orders:
        rehearse(Objective(lambda formula: [0.0], ["x"]), order=order, selection="lexicase")
    run(Objective(lambda formula: 0.0, ["x"]), stop=Stop(matings=1), seed=0)
