"""One run of the web app, and what its page draws."""

import asyncio
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

import asyncgp as gp

MOST_SECONDS = 600
_ROWS = 2000


def _problem(law: Any, seed: int) -> gp.Regression:
    if not isinstance(law, str):
        raise ValueError(f"law must be a formula in x and y, not {law!r}")
    X = np.random.default_rng(seed).uniform(0.5, 3, (_ROWS, 2))
    target = gp.Formula.parse(law, variables=["x", "y"]).predict(X)
    if not np.isfinite(target).all():
        raise ValueError(f"{law} is not finite for every x and y from 0.5 to 3")
    # The default search finds most laws at once, which would leave the page nothing to draw.
    return gp.Regression(X, target, variables=["x", "y"], classic=True)


def _extend(curve: list[tuple[int, float]], number: int, loss: float) -> None:
    """Keeps the points 2% apart, and the latest, so that a curve stays short and is even on a logarithmic axis."""
    if len(curve) > 1 and curve[-1][0] < 1.02 * curve[-2][0]:
        curve.pop()
    if math.isfinite(loss):
        curve.append((number, loss))


def check_seed(seed: Any) -> None:
    if type(seed) is not int or seed < 0:
        raise ValueError(f"seed must be a whole number from 0, not {seed!r}")


class Followed(ABC):
    """A run in a task of its own, which any number of viewers may watch."""

    def __init__(self, problem: gp.Problem, plan: gp.Plan | None, stop: gp.Stop, seed: int) -> None:
        self._run: gp.Run | None = None
        self._has_reported = False
        self.task = asyncio.create_task(self._follow(problem, plan, stop, seed))

    async def _follow(self, problem: gp.Problem, plan: gp.Plan | None, stop: gp.Stop, seed: int) -> None:
        async with gp.asyncio.open_run(problem, plan, stop=stop, seed=seed, threads=1) as self._run:
            async for report in self._run.rounds:
                self._has_reported = True
                self._note(report)

    def _note(self, report: gp.Report) -> None:  # noqa: B027
        """Sees each report."""

    @abstractmethod
    def _picture(self, result: gp.Result | None) -> dict[str, Any]: ...

    async def cancel(self) -> None:
        self.task.cancel()
        await asyncio.wait([self.task])

    @property
    def state(self) -> str:
        if not self.task.done():
            return "running" if self._has_reported else "preparing"
        if self.task.cancelled():
            return "cancelled"
        return "finished" if self.task.exception() is None else f"failed: {self.task.exception()}"

    def view(self) -> dict[str, Any]:
        result = self._run and self._run.result
        seconds = result.seconds if result else 0
        return {"state": self.state, "ended": self.task.done(), "seconds": seconds, **self._picture(result)}


class LawSearch(Followed):
    """Its page shows convergence above the phases of the ramping."""

    def __init__(self, law: Any, seconds: Any = 30, seed: Any = 1) -> None:
        check_seed(seed)
        if type(seconds) not in (int, float) or not 0 < seconds <= MOST_SECONDS:
            raise ValueError(f"seconds must be above 0 and at most {MOST_SECONDS}, not {seconds!r}")
        self._law = law
        self._best: list[tuple[int, float]] = []
        self._epochs: dict[tuple[str, int], list[tuple[int, float]]] = {}
        super().__init__(_problem(law, seed), gp.VirtualRamping(), gp.Stop(seconds=seconds), seed)

    def _note(self, report: gp.Report) -> None:
        _extend(self._best, report.round, report.best_loss)
        _extend(self._epochs.setdefault((report.phase, report.step), []), report.round, report.leader_loss)

    def _picture(self, result: gp.Result | None) -> dict[str, Any]:
        return {
            "title": self._law,
            "formula": result and result.best and result.best.to_dict(),
            "matings": result.matings if result else 0,
            "best": self._best,
            "epochs": [{"phase": phase, "step": step, "curve": curve} for (phase, step), curve in self._epochs.items()],
        }
