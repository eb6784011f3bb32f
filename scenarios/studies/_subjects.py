"""The problems that the studies of asynchrony share. Each keeps one set of data, so that losses can be compared."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

import asyncgp as gp
from asyncgp import study
from scenarios.papers import _relaxed_arms
from scenarios.papers._ramping_arms import CHOSEN
from scenarios.papers._ramping_problems import TASKS
from scenarios.papers._session import Session
from scenarios.programs import multiplexer

CAPACITY = 100

ASYNCHRONOUS, BARRIER, GENERATIONAL = "asynchronous", "barrier", "generational"
# A plan and the clock that it runs on.
Setting = tuple[gp.Plan, gp.SimulatedClock]


def steady(workers: int, **settings: Any) -> gp.SteadyState:
    return gp.SteadyState(capacity=CAPACITY, actors=workers, learning="off", **settings)


def fair_arms(workers: int) -> dict[str, gp.SteadyState | gp.Generational]:
    """The barrier differs from the first only in timing, and from the last only in replacement."""
    return {
        ASYNCHRONOUS: steady(workers),
        BARRIER: steady(workers, barrier=True),
        GENERATIONAL: gp.Generational(capacity=CAPACITY, actors=workers, elitism=1, learning="off"),
    }


@attrs.frozen
class Subject:
    name: str
    problem: gp.Regression | gp.Objective
    rounds: int = 60
    runs: int = 60
    most_workers: int = 10_000

    def run(
        self,
        session: Session,
        title: str,
        settings: Mapping[str, Setting],
        stop: gp.Stop | None = None,
        measures: Mapping[str, Callable[[gp.Result], float]] | None = None,
        seed: int = 1,
    ) -> study.Results:
        arms = [
            study.Arm(name, self.problem, plan, measures=measures or {}, options={"clock": clock})
            for name, (plan, clock) in settings.items()
        ]
        return session.run(f"{title}, {self.name}", arms, stop or gp.Stop(rounds=self.rounds), self.runs, seed)

    def pilot(self, session: Session) -> pd.DataFrame:
        """One worker's best loss by round and run, on seeds that no comparison uses. It sets targets and clocks."""
        results = self.run(session, "Pilot", {"1 worker": (steady(1), gp.SimulatedClock.constant())}, seed=0)
        return results.rounds.pivot(index="round", columns="run", values="best_loss")


async def _wrong_cases(program: gp.Program) -> int:
    """Async, which spares each scoring a hop to a thread."""
    return int(multiplexer.wrong_cases(program))


def ramping_problem(name: str) -> Subject:
    (task,) = (task for task in TASKS if task.name == name)
    return Subject(name, CHOSEN.problem(task, seed=0))


def usual_subjects() -> list[Subject]:
    """A problem from each paper, and a program task."""
    program = gp.Objective(_wrong_cases, genome=multiplexer.PROGRAMS)
    return [
        ramping_problem("Easy"),
        Subject("quartic", _relaxed_arms.problem(width=0, noise=0, seed=0)),
        Subject("multiplexer", program, rounds=30, runs=20, most_workers=1000),
    ]


def sized(session: Session, subjects: Sequence[Subject]) -> list[Subject]:
    return [attrs.evolve(each, rounds=4, most_workers=100) if session.quick else each for each in subjects]
