"""Scoring children by calling a `Fitness`: retries, failures, and when to give up."""

import collections
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import trio

from asyncgp._jit._compile import Record
from asyncgp.engine._results import Result
from asyncgp.engine.cluster._connection import ClusterError
from asyncgp.engine.saving._journal import Journal
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._allowance import MOST_PAID_REPEATS, MOST_REPEATS, Allowance
from asyncgp.engine.workers._breeding import BreedingCalls, BreedingFailed
from asyncgp.engine.workers._callers import Caller
from asyncgp.engine.workers._processes import Crashed, TimedOut
from asyncgp.problems._scoring import UNFIT, Attempt, Fitness, Scorer, Verdict, shown

# A run stops once this many of the latest scorings have failed.
_MOST_FAILURES, _LATEST = 196, 200
_SILENT_SECONDS = 60
_IF_IT_HANGS = "If it may hang, give the Objective a timeout= in seconds."

_log = logging.getLogger("asyncgp")


class FitnessError(Exception):
    """The loss or awaited breeding raised an exception, which is this one's cause, or nearly every scoring failed."""

    candidate: Any  # what the loss was given; None if breeding failed
    result: Result  # the run so far

    def __init__(self, message: str, candidate: Any = None) -> None:
        super().__init__(message)
        self.candidate = candidate


def seed_of(child: Record) -> int:
    return int(child["stream"]["state"]) >> 33


class Scoring:
    """Takes each brood through its calls of the loss, and records the verdicts."""

    def __init__(
        self,
        fitness: Fitness,
        evolution: Evolution,
        call: Caller,
        breeding: BreedingCalls | None,
        journal: Journal | None,
        in_birth_order: bool,
    ) -> None:
        left, self._in_birth_order = evolution.scorings_left, in_birth_order
        self._allowance = None if left is None else Allowance(left, MOST_PAID_REPEATS if breeding else MOST_REPEATS)
        self._fitness, self._call, self._breeding, self._journal = fitness, call, breeding, journal
        self._called = "breeding or the loss" if breeding else "the loss"
        self.record: Callable[[Brood, Sequence[Verdict]], None] = evolution.record
        self._flights, self._ledger = evolution.flights, evolution.ledger
        self._scorer: Scorer = evolution.setup.kind.scorer()
        self._last_out: dict[Any, trio.Event] = {}
        self._has_finite_score = False
        self._begun = self._scorings = self._successes = 0
        self._failed_at: collections.deque[int] = collections.deque(maxlen=_MOST_FAILURES)
        self._last_failure: tuple[Any, str, BaseException | None] | None = None

    def score(self, brood: Brood) -> Awaitable[bool]:
        """Gives False, and leaves the brood unscored, if `Stop(scorings=)` allows no more calls."""
        return (self._score_in_turn if self._fitness.noisy and self._in_birth_order else self._score)(brood)

    async def _score_in_turn(self, brood: Brood) -> bool:
        """A noisy item may be out twice at once. Its mean takes the scores in order of birth, not of arrival."""
        items, recorded = brood.deme.genomes[brood.cells].tolist(), trio.Event()
        earlier = [self._last_out[item] for item in items if item in self._last_out]
        self._last_out |= dict.fromkeys(items, recorded)
        was_scored = await self._score(brood, earlier)
        recorded.set()
        for item in items:
            if self._last_out.get(item) is recorded:
                del self._last_out[item]
        return was_scored

    async def _score(self, brood: Brood, after: Sequence[trio.Event] = ()) -> bool:
        cells, allowance = brood.cells.tolist(), self._allowance
        # In birth order retries are reserved too, or a race would decide who gets the last calls.
        each = 1 + self._fitness.retries * (allowance is None or self._in_birth_order)
        reserved = each * len(cells) if allowance is None else await allowance.reserve(each * len(cells))
        if not reserved:
            return False
        shares, started = [min(each, max(0, reserved - each * index)) for index in range(len(cells))], time.monotonic()
        verdicts = (
            [await self._try(brood, cells[0], reserved)] if len(cells) == 1 else await self._try_all(brood, shares)
        )
        for earlier in after:
            await earlier.wait()
        if self._journal is not None and self._journal.is_keeping_up:
            self._journal.add(self._flights, brood, verdicts, time.monotonic() - started)
        # Recorded together, so that a noisy member's mean changes at the moment that a birth log says.
        self.record(brood, verdicts)
        for verdict in verdicts:
            if verdict.failure:
                self._ledger.failures_in_flight[verdict.failure] -= 1
        if allowance is not None:
            calls = [verdict.calls for verdict in verdicts]
            allowance.settle(sum(map(max, shares, calls)), sum(calls))
        return True

    async def _try_all(self, brood: Brood, shares: list[int]) -> list[Verdict]:
        cells, answers = brood.cells.tolist(), {}

        async def answer(cell: int, share: int) -> None:
            answers[cell] = await self._try(brood, cell, share)

        async with trio.open_nursery() as nursery:
            for cell, share in zip(cells, shares, strict=True):
                nursery.start_soon(answer, cell, share)
        return [answers[cell] for cell in cells]

    async def _try(self, brood: Brood, cell: int, reserved: int) -> Verdict:
        deme = brood.deme
        fitness, scorer, child = self._fitness, self._scorer, deme.records[cell]
        if self._breeding and reserved and deme.breeder.is_unfinished(deme.genomes[cell]):
            self._begun, start = self._begun + 1, self._ledger.clock()
            try:
                await self._breeding.finish(brood, cell)
            except BreedingFailed as failed:
                self._fail(None, failed.cause, str(failed), failed.__cause__)
                await trio.lowlevel.checkpoint()
                return Verdict(None, 0, failed.cause, [Attempt(start, self._ledger.clock(), failed.cause, str(failed))])
            self._begun -= 1
        if not (scorer.needs_scoring(genome := deme.genomes[cell]) and reserved):
            await trio.lowlevel.checkpoint()
            return Verdict()
        argument, seed = scorer.argument(genome), (seed_of(child),) if fitness.noisy else ()
        self._begun += 1
        attempts: list[Attempt] = []
        for calls in range(1, fitness.retries + 2):
            error, start = None, self._ledger.clock()
            try:
                scoring = (scorer.call(child, genome),) if fitness.takes_scoring else ()
                outcome = scorer.read(answer := await self._call(argument, *seed, *scoring))
            except TimedOut:
                cause, account = "timeout", f"took more than {fitness.timeout} s"
            except Crashed as crash:
                cause, account = "crash", f"failed because {crash}"
            except ClusterError:  # no fault of the child's
                raise
            except Exception as raised:
                cause, account, error = "error", f"raised {raised!r}", raised
            else:
                attempts.append(Attempt.answered(start, self._ledger.clock(), answer, outcome))
                if outcome is not None:
                    self._scorings += 1
                    self._successes += 1
                    self._has_finite_score |= outcome.cost < UNFIT.cost
                    return Verdict(outcome, calls, None, attempts)
                cause, account = "nan", str(attempts[-1].error)
                break
            attempts.append(Attempt(start, self._ledger.clock(), cause, account))
            if reserved <= calls <= fitness.retries and not (self._allowance and self._allowance.take_spare()):
                error = None  # a retry might have worked, so the end of the budget is no reason to raise
                break
        self._fail(argument, cause, account, error)
        return Verdict(None, calls, cause, attempts)

    def _fail(self, argument: Any, cause: str, account: str, error: BaseException | None) -> None:
        """`argument` is None if breeding has failed."""
        self._scorings += 1
        self._ledger.failures_in_flight[cause] += 1
        self._failed_at.append(self._scorings)
        self._last_failure = (argument, account, error)
        if error is not None and self._fitness.on_error == "raise":
            self._raise("")
        if len(self._failed_at) == _MOST_FAILURES and self._scorings - self._failed_at[0] < _LATEST:
            self._raise(f"nearly every scoring fails (so far {self._ledger.all_failures}). Last, ")

    async def warn_of_silence(self) -> None:
        """Under a counted budget, a loss that hangs would hold the run up for ever."""
        while self._fitness.timeout is None:
            begun, scorings = self._begun, self._scorings
            await trio.sleep(_SILENT_SECONDS)
            if begun > scorings == self._scorings:
                _log.warning(
                    f"No call of {self._called} has returned for {_SILENT_SECONDS} s, and the run waits. {_IF_IT_HANGS}"
                )
                return

    def check_something_worked(self, has_best: bool, has_spent_budget: bool) -> None:
        if self._last_failure is not None and not (self._successes or has_best):
            self._raise(f"every scoring failed ({self._ledger.all_failures}). Last, ")
        if has_spent_budget and self._begun and not has_best:
            advice = f"If the loss is slow, give the run longer, as with stop=Stop(seconds=3600). {_IF_IT_HANGS}"
            if self._successes and not self._has_finite_score:
                advice = (
                    "Each was infeasible, infinitely bad or failed. "
                    "Give finite losses or violations, so that the search can tell them apart."
                )
            _log.warning(
                f"The run ended after {self._ledger.clock():.3g} s with no best: {self._scorings:,} of "
                f"{self._begun:,} calls of {self._called} had returned. {advice}"
            )

    def _raise(self, opening: str) -> None:
        assert self._last_failure is not None
        argument, account, error = self._last_failure
        if argument is None:
            failure = FitnessError(opening + account)
        else:
            candidate = self._fitness.present(argument)
            failure = FitnessError(f"{opening}the loss {account} on {shown(candidate)}", candidate)
        if isinstance(error, RuntimeError) and "event loop" in str(error):
            failure.add_note("A function that uses asyncio needs asyncgp.asyncio.evolve or asyncgp.asyncio.open_run.")
        raise failure from error
