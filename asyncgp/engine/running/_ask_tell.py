"""The engine with no loop of its own."""

import collections
import numbers
import os
import time
from collections.abc import Iterable
from typing import Any

import attrs

from asyncgp.engine._results import Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.running._options import Request, usual_plan
from asyncgp.engine.saving._trials import SavedTrials
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._allowance import MOST_REPEATS
from asyncgp.engine.workers._fitness import seed_of
from asyncgp.population._plans import USUAL_ACTORS, Plan
from asyncgp.problems._call import Call
from asyncgp.problems._kind import SingleProblem
from asyncgp.problems._scoring import Attempt, Scorer, Verdict

_MOST_OUT = 1000


@attrs.frozen(eq=False)
class Trial:
    """One candidate to score.

    number: counts up from 0. `tell` takes it in place of the trial.
    candidate: what a loss would be given.
    seed: for a noisy scoring.
    scoring: the `Call` that a loss would get. If its `report` raises `StoppedEarly`, tell that as the loss.
    """

    number: int
    candidate: Any
    seed: int
    scoring: Call


class _Request(Request):
    """Whoever scores by hand has a slow loss, whatever the budget."""

    _usual_learning = "full"

    def settle_crew(self) -> int:
        """Gives how many trials may be out at once."""
        scheme, named = self.plan._scheme, self.named_plan._scheme
        if self.place and self.place.continues and scheme.brood != 1:
            raise ValueError(f"a trial is one child, but the checkpoint's run had broods of {scheme.brood}")
        usual = USUAL_ACTORS if self.counts_scorings else _MOST_OUT
        most_out = named.actors or (usual if self.named_plan == usual_plan(self.problem) else named.capacity)
        # In birth order the actors are part of the algorithm, so their default stays what it is in a run.
        actors = (scheme.actors or most_out) if self.order == "arrival" else scheme.actors
        self.plan = self.plan._with_scheme(attrs.evolve(scheme, actors=actors, brood=1))
        return most_out * self.plan._crews


class AskTell:
    """Evolution for callers who do the scoring themselves, and answer in any order. Use it from one thread.

    problem: an `Objective`, whose `loss` may be None, since it is never called.
    plan: its `actors` is how many trials may be out at once. By default that is its capacity, but for the usual plan
        it is 8 under `Stop(scorings=)`, and otherwise 1,000.
    checkpoint: a file that is saved after every `ask` and `tell`, so a trial may be answered by a later process.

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
        log: bool | str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
    ) -> None:
        if (fitness := getattr(problem, "_fitness", None)) is None:
            raise TypeError(f"problem must be an Objective, not {problem!r}")
        if problem._breeding_awaits:
            raise ValueError("AskTell has no event loop, so its Genome's operators must be plain, with no executor")
        saving: dict[str, Any] = {"log": log, "checkpoint": checkpoint, "resume": resume, "overwrite": overwrite}
        self._request = request = _Request(problem, plan, stop=stop, seed=seed, initial=initial, **saving)
        self._most_out = request.settle_crew()
        kind, self._present = problem._kind(), fitness.present
        self._scorer: Scorer = kind.scorer()
        self._saved = SavedTrials(request, request.place, self._elapsed) if request.place else None
        if self._saved is None:
            arguments = (request.plan, stop, request.seed, request.initial, self._elapsed)
            self._evolution, seconds, self._asked = Evolution(kind, *arguments, lambda _: None), 0.0, 0
            self._out: dict[int, Brood] = {}
        else:
            self._evolution, seconds, self._asked, self._out = self._saved.open(problem, kind)
        request.start_log(self._evolution)
        self._order = new_order(self._evolution, request.order)
        if request.order == "arrival":
            self._most_out = self._order.actors
        self._ready: collections.deque[Brood] = collections.deque()
        self._trials = {number: self._trial(number) for number in self._out}
        self._started_at = time.perf_counter() - seconds
        self._save()

    def _save(self) -> None:
        if self._saved is not None:
            self._saved.save(self._evolution, self._asked, self._out)

    def _trial(self, number: int) -> Trial:
        deme, (cell,) = self._out[number]
        child, genome = deme.records[cell], deme.genomes[cell]
        candidate = self._present(self._scorer.argument(genome))
        return Trial(number, candidate, seed_of(child), self._scorer.call(child, genome))

    @property
    def pending(self) -> list[Trial]:
        """The trials that have been asked and not yet answered, also from before a resume."""
        return list(self._trials.values())

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started_at

    @property
    def best(self) -> Any:
        """The best so far, or None before anything has been told."""
        return self._evolution.archive.best()

    @property
    def result(self) -> Result:
        """The result so far."""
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
        raise RuntimeError(
            f"{MOST_REPEATS:,} children in a row were in the cache or failed feasible=, so there is nothing new to ask"
        )

    def ask(self) -> Trial | None:
        """The next candidate. None if the search has `finished`, or if it needs an answer before it can go on."""
        if self.finished or self._has_asked_all or len(self._out) >= self._most_out:
            return None
        if (brood := self._ready.popleft() if self._ready else self._next_to_score()) is None:
            return None
        self._out[self._asked] = brood
        trial = self._trials[self._asked] = self._trial(self._asked)
        self._asked += 1
        self._save()
        return trial

    def tell(self, trial: Trial | int, loss: Any) -> None:
        """Answers a trial, once, as a loss function would. NaN says that scoring failed."""
        if not isinstance(trial, Trial | numbers.Integral):
            raise TypeError(f"trial must be a Trial or its number, not {trial!r}")
        number = trial.number if isinstance(trial, Trial) else int(trial)
        if number not in self._out or (isinstance(trial, Trial) and trial.seed != self._trials[number].seed):
            raise ValueError(f"trial {number!r} is not waiting for an answer: it has had one, or was never asked")
        outcome = self._scorer.read(answer := self._trials[number].scoring._concluded(loss))
        del self._trials[number]
        brood, attempt = self._out.pop(number), Attempt.answered(None, None, answer, outcome)
        self._evolution.record(brood, [Verdict(outcome, 1, attempt.failure, [attempt])])
        self._order.tell(brood)
        self._save()
