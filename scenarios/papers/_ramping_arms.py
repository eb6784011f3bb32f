"""The Virtual Ramping paper's settings, and our choices where it leaves one open."""

import functools
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import asyncgp as gp
from asyncgp import study
from scenarios.papers._ramping_problems import (
    ROWS,
    Array,
    Observations,
    Task,
    misclassified,
    misclassified_strictly,
    three_sets,
)
from scenarios.papers._session import Session

WITH, WITHOUT = "with Virtual Ramping", "without"


@attrs.frozen(kw_only=True)
class Reading:
    """One way to read the paper. The defaults were fixed before any test score was seen."""

    loss: str = "exponential"
    replacement: str = "tournament"
    only_if_better: bool = False
    reproduction: str = "crossover"
    halving: str = "pairs"
    constants: tuple[float, float] = (-10, 10)
    numeric_step: str = "loss"  # a tenth of the fitness, with w_e = 1
    numeric_share: float = 0.1
    first_rounds: int = 1
    counts_each_row: bool = True
    normalising: str = "nothing"
    data_seed: int | None = None  # None gives each run fresh data

    def data(self, task: Task, seed: int) -> list[Observations]:
        return three_sets(task, seed if self.data_seed is None else self.data_seed, self.normalising)

    def problem(self, task: Task, seed: int) -> gp.Regression:
        breeding = gp.Breeding(
            operators={self.reproduction: 0.98, "subtree": 0.02},
            start="ramped",
            start_depth=(2, 5),  # 3 to 6 levels
            inner_bias=0.9,
            numeric_step=self.numeric_step,
            numeric_share=self.numeric_share,
        )
        return gp.Regression(
            *self.data(task, seed)[0],
            loss=self.loss,
            primitives=["add", "sub", "mul", "pdiv", "ifgtz"],
            constants=self.constants,
            max_size=1024,
            max_depth=None,
            breeding=breeding,
            classic=True,
        )

    def scheme(self, capacity: int) -> gp.SteadyState:
        return gp.SteadyState(
            capacity=capacity,
            actors=4,
            brood=1,
            order="birth",
            tournament=2,
            parsimony=False,
            sweep=0.1,
            replacement=self.replacement,
            only_if_better=self.only_if_better,
            barrier=False,
        )

    def virtual_ramping(self, capacity: int) -> gp.VirtualRamping:
        return gp.VirtualRamping(self.scheme(capacity), **self._strict_sequence)

    def ramping(self, capacity: int, max_capacity: int) -> gp.Ramping:
        return gp.Ramping(self.scheme(capacity), max_capacity=max_capacity, **self._strict_sequence)

    @property
    def _strict_sequence(self) -> dict[str, Any]:
        return {"first_rounds": self.first_rounds, "max_rounds": None, "overlap": False, "halving": self.halving}

    def stop(self, task: Task, quick: bool) -> gp.Stop:
        """The engine counts a node once for each row."""
        nodes = task.million_nodes * 10**6 * (1 if self.counts_each_row else ROWS)
        return gp.Stop(nodes=nodes // (200 if quick else 1))

    def measures(self, task: Task) -> dict[str, Callable[[gp.Result], float]]:
        def score(rule: Callable[[Array, Array, float], float], *sets: int) -> Callable[[gp.Result], float]:
            def measure(result: gp.Result) -> float:
                tests = [self.data(task, result.seed)[index] for index in sets]
                return float(np.mean([rule(y, result.best.predict(X), task.threshold) for X, y in tests]))

            return measure

        return {
            "Test 1": score(misclassified, 1),
            "Test 2": score(misclassified, 2),
            "misclassified": score(misclassified, 1, 2),
            "strictly": score(misclassified_strictly, 1, 2),
        }

    def arm(self, name: str, task: Task, plan: gp.Plan) -> study.Arm:
        return study.Arm(name, functools.partial(self.problem, task), plan, measures=self.measures(task))

    def run(self, session: Session, title: str, task: Task, runs: int, seed: int) -> study.Results:
        """The paper's experiment on one problem."""
        plans = {WITH: self.virtual_ramping(task.capacity), WITHOUT: self.scheme(task.capacity)}
        arms = [self.arm(name, task, plan) for name, plan in plans.items()]
        return session.run(f"{title}, {task.name}", arms, self.stop(task, session.quick), runs, seed)


CHOSEN = Reading()


def table_runs(session: Session, number: int, task: Task) -> study.Results:
    """The runs behind Table 1, or behind its repetition in Table 2."""
    return CHOSEN.run(session, f"Table {number}", task, runs=100, seed=number)
