"""Each solver gives a row of objectives for each scoring, in order. An infeasible one's row is infinite."""

import collections

import numpy as np

import asyncgp as gp

IN_FLIGHT = 8


class Logged:
    """A problem that remembers what it was asked."""

    def __init__(self, problem):
        self.problem, self.rows = problem, []

    def __call__(self, x):
        objectives, constraints = self.problem.scored(x)
        self.rows.append(objectives if (constraints <= 0).all() else np.full(len(objectives), np.inf))
        return objectives, constraints


def keep_in_flight(ask, answer, scorings):
    """Answers the oldest trial each time, so that every proposal is made without the latest seven scores."""
    out = collections.deque()
    for told in range(scorings):
        while len(out) < min(IN_FLIGHT, scorings - told) and (trial := ask()) is not None:
            out.append(trial)
        answer(out.popleft())


def asyncgp(problem, scorings, seed, **settings):
    logged, names = Logged(problem), [f"f{index}" for index in range(len(problem.ideal))]
    genome = gp.RealVector(problem.lower, problem.upper)
    objective = gp.Objective(None, genome=genome, objectives=dict.fromkeys(names, "min"))
    search = gp.AskTell(objective, gp.usual_plan(objective, actors=IN_FLIGHT, **settings), seed=seed)

    def answer(trial):
        objectives, constraints = logged(trial.candidate)
        search.tell(trial, gp.Score(dict(zip(names, objectives, strict=True)), violation=[0, *constraints]))

    keep_in_flight(search.ask, answer, scorings)
    return logged.rows


def cheap(problem, scorings, seed):
    return asyncgp(problem, scorings, seed, learning="cheap")


def _pymoo(algorithm, problem, scorings, seed):
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.optimize import minimize

    logged = Logged(problem)

    class Posed(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = logged(x)

    sizes = {"n_var": len(problem.lower), "n_obj": len(problem.ideal), "n_ieq_constr": problem.constraints}
    posed = Posed(**sizes, xl=np.array(problem.lower), xu=np.array(problem.upper))
    minimize(posed, algorithm, ("n_eval", scorings), seed=seed)
    return logged.rows[:scorings]


def nsga2(problem, scorings, seed):
    from pymoo.algorithms.moo.nsga2 import NSGA2

    return _pymoo(NSGA2(), problem, scorings, seed)


def sms_emoa(problem, scorings, seed):
    from pymoo.algorithms.moo.sms import SMSEMOA

    return _pymoo(SMSEMOA(), problem, scorings, seed)


def tpe(problem, scorings, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logged, bounds = Logged(problem), zip(problem.lower, problem.upper, strict=True)
    space = {f"x{index}": optuna.distributions.FloatDistribution(*pair) for index, pair in enumerate(bounds)}
    study = optuna.create_study(
        directions=["minimize"] * len(problem.ideal), sampler=optuna.samplers.TPESampler(seed=seed)
    )

    def answer(trial):
        objectives, constraints = logged([trial.params[name] for name in space])
        for index, value in enumerate(constraints.tolist()):
            trial.set_constraint(f"g{index}", value)
        study.tell(trial, objectives.tolist())

    keep_in_flight(lambda: study.ask(space), answer, scorings)
    return logged.rows
