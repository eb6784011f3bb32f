"""The engine with no loop of its own."""

import collections
import numbers
import time
from collections.abc import Iterable
from typing import Any

import attrs

from asyncgp.engine._results import Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.running._options import Request, usual_plan
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._allowance import MOST_REPEATS
from asyncgp.engine.workers._fitness import seed_of
from asyncgp.population._plans import Plan
from asyncgp.problems._call import Call
from asyncgp.problems._kind import SingleProblem
from asyncgp.problems._scoring import Scorer, Verdict

_MOST_OUT = 1000


@attrs.frozen(eq=False)
class Trial:
    """One candidate to score."""

    number: int  # counts up from 0; `tell` takes it in place of the trial
    candidate: Any
    seed: int  # for a noisy scoring
    scoring: Call  # as a loss would get it. If its `report` raises `StoppedEarly`, tell that as the loss


class _Request(Request):
    """Whoever scores by hand has a slow loss, whatever the budget."""

    _usual_learning = "full"


class AskTell:
    """Evolution for callers who do the scoring themselves, and answer in any order. Use it from one thread.

    problem: an `Objective`, whose `loss` may be None, since it is never called.
    plan: its `actors`, is how many trials may be out at once: by default its capacity, or 1,000 for the usual plan.

    The other arguments are those of `open_run`.
    """

    def __init__(
        self,
        problem: SingleProblem,
        plan: Plan | None = None,
        *,
        stop: Stop | None = None,
        seed: int | None = None,
        initial: Iterable[Any] = (),
    ) -> None:
        if (fitness := getattr(problem, "_fitness", None)) is None:
            raise TypeError(f"problem must be an Objective, not {problem!r}")
        if problem._breeding_awaits:
            raise ValueError("AskTell has no event loop, so its Genome's operators must be plain, with no executor")
        self._request = request = _Request(problem, plan, stop=stop, seed=seed, initial=initial)
        scheme = request.plan._scheme
        self._most_out = scheme.actors or (_MOST_OUT if request.named_plan == usual_plan(problem) else scheme.capacity)
        # In birth order the actors are part of the algorithm, so their default stays what it is in a run.
        actors = self._most_out if request.order == "arrival" else scheme.actors
        plan = request.plan._with_scheme(attrs.evolve(scheme, actors=actors, brood=1))
        kind, self._present = problem._kind(), fitness.present
        self._scorer: Scorer = kind.scorer()
        self._evolution = Evolution(kind, plan, stop, request.seed, request.initial, self._elapsed, lambda _: None)
        self._order = new_order(self._evolution, request.order)
        self._out: dict[int, tuple[Trial, Brood]] = {}
        self._ready: collections.deque[Brood] = collections.deque()
        self._asked, self._started_at = 0, time.perf_counter()

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started_at

    @property
    def best(self) -> Any:
        return self._evolution.archive.best()

    @property
    def result(self) -> Result:
        self._evolution.publish(is_final=self.finished)
        return self._evolution.result()

    @property
    def finished(self) -> bool:
        """Whether `stop` has been reached."""
        self._look_ahead()
        stop = self._request.stop
        return (
            self._order.finished
            or (self._has_asked_all and not self._out)
            or (stop is not None and stop.seconds is not None and self._elapsed() >= stop.seconds)
        )

    @property
    def _has_asked_all(self) -> bool:
        left = self._evolution.scorings_left
        return left is not None and left <= len(self._out)

    def _look_ahead(self) -> None:
        """With no trial out, only breeding the next one shows whether the budget has one left."""
        if self._has_asked_all:
            # In birth order a child is admitted only to make room for another.
            while self._request.order == "birth" and (brood := self._order.ask()):
                self._ready.append(brood)
        elif not (self._out or self._ready) and (brood := self._next_to_score()):
            self._ready.append(brood)

    def _next_to_score(self) -> Brood | None:
        for _ in range(MOST_REPEATS):
            if (brood := self._order.ask()) is None:
                return None
            if self._scorer.needs_scoring(brood.deme.genomes[brood.cells[0]]):
                return brood
            self._evolution.record(brood, [Verdict()])
            self._order.tell(brood)
        raise RuntimeError(f"{MOST_REPEATS:,} children in a row were in the cache, so there is nothing new to ask")

    def ask(self) -> Trial | None:
        """The next candidate. None if the search has `finished`, or if it needs an answer before it can go on."""
        if self.finished or self._has_asked_all or len(self._out) == self._most_out:
            return None
        if (brood := self._ready.popleft() if self._ready else self._next_to_score()) is None:
            return None
        (deme, (cell,)), number = brood, self._asked
        candidate = self._present(self._scorer.argument(deme.genomes[cell]))
        trial = Trial(
            number,
            candidate,
            seed_of(deme.individuals[cell]),
            self._scorer.call(deme.records[cell], deme.genomes[cell]),
        )
        self._out[number], self._asked = (trial, brood), number + 1
        return trial

    def tell(self, trial: Trial | int, loss: Any) -> None:
        """Answers a trial, once, as a loss function would. NaN says that scoring failed."""
        if not isinstance(trial, Trial | numbers.Integral):
            raise TypeError(f"trial must be a Trial or its number, not {trial!r}")
        number = trial.number if isinstance(trial, Trial) else trial
        if number not in self._out or (isinstance(trial, Trial) and trial.seed != self._out[number][0].seed):
            raise ValueError(f"trial {number!r} is not waiting for an answer: it has had one, or was never asked")
        outcome = self._scorer.read(self._out[number][0].scoring._concluded(loss))
        _, brood = self._out.pop(number)
        self._evolution.record(brood, [Verdict(outcome, 1, None if outcome else "nan")])
        self._order.tell(brood)
