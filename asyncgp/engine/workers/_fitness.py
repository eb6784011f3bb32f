"""Scoring an `Objective`'s children: retries, failures, and when to give up."""

import collections
import reprlib
import time
from collections.abc import Sequence
from typing import Any

import trio

from asyncgp._jit._compile import Record
from asyncgp.engine._results import Result
from asyncgp.engine.cluster._connection import ClusterError
from asyncgp.engine.saving._scorings import Scorings
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.engine.workers._callers import Caller
from asyncgp.engine.workers._processes import Crashed, TimedOut
from asyncgp.problems.objective._genomes import Solution
from asyncgp.problems.objective._items import Item, Verdict
from asyncgp.problems.objective._objective_kind import ObjectiveKind

# A run stops once this many of the latest scorings have failed.
_MOST_FAILURES, _LATEST = 196, 200


class FitnessError(Exception):
    """The loss raised an exception, which is this one's cause, or nearly every scoring failed."""

    candidate: Any  # what the loss was given
    result: Result  # the run so far

    def __init__(self, message: str, candidate: Any = None) -> None:
        super().__init__(message)
        self.candidate = candidate


def seed_of(child: Record) -> int:
    return int(child["stream"]["state"]) >> 33


def _shown(candidate: Any, is_tree: bool) -> str:
    if is_tree:
        return str(candidate)
    brief = reprlib.Repr()
    brief.maxother = brief.maxstring = 2000
    brief.maxlist = brief.maxtuple = brief.maxdict = 200
    return brief.repr(candidate)


class Judge:
    def __init__(self, kind: ObjectiveKind, evolution: Evolution, call: Caller, journal: Scorings | None) -> None:
        self._kind, self._problem, self._call, self._journal = kind, kind.problem, call, journal
        self._flights, ledger = evolution.flights, evolution.ledger
        self._failures, self._failures_in_flight = ledger.failures, ledger.failures_in_flight
        self._last_out: dict[Item, trio.Event] = {}
        self._scorings = self._successes = 0
        self._failed_at: collections.deque[int] = collections.deque(maxlen=_MOST_FAILURES)
        self._last_failure: tuple[Item, str, Exception | None] | None = None

    async def score_in_turn(self, brood: Brood) -> None:
        """A noisy item may be out twice at once. Its mean takes the scores in order of birth, not of arrival."""
        items, recorded = brood.deme.genomes[brood.cells].tolist(), trio.Event()
        earlier = [self._last_out[item] for item in items if item in self._last_out]
        self._last_out |= dict.fromkeys(items, recorded)
        await self.score(brood, earlier)
        recorded.set()
        for item in items:
            if self._last_out.get(item) is recorded:
                del self._last_out[item]

    async def score(self, brood: Brood, after: Sequence[trio.Event] = ()) -> None:
        deme, cells = brood.deme, brood.cells.tolist()
        started = time.monotonic()
        if len(cells) == 1:
            answers = [await self._try(deme.genomes[cells[0]], deme.records[cells[0]])]
        else:
            answers = await self._try_all(brood)
        for earlier in after:
            await earlier.wait()
        if self._journal is not None and self._journal.is_keeping_up:
            self._journal.add(self._kind, self._flights, brood, answers, time.monotonic() - started)
        # Recorded together, so that a noisy member's mean changes at the moment that a birth log says.
        for index, (outcome, calls, failure) in enumerate(answers):
            self._kind.record(deme.records[cells[index]], deme.genomes[cells[index]], outcome, calls, failure)
            if failure:
                self._failures_in_flight[failure] -= 1

    async def _try_all(self, brood: Brood) -> list[Verdict]:
        deme, cells, answers = brood.deme, brood.cells.tolist(), {}

        async def answer(cell: int) -> None:
            answers[cell] = await self._try(deme.genomes[cell], deme.records[cell])

        async with trio.open_nursery() as nursery:
            for cell in cells:
                nursery.start_soon(answer, cell)
        return [answers[cell] for cell in cells]

    async def _try(self, item: Item, child: Record) -> Verdict:
        if not self._kind.needs_scoring(item):
            await trio.lowlevel.checkpoint()
            return None, 0, None
        problem = self._problem
        seed = (seed_of(child),) if problem.noisy else ()
        for calls in range(1, problem.retries + 2):
            error = None
            try:
                outcome = self._kind.read(await self._call(item.genome, *seed))
            except TimedOut:
                cause, account = "timeout", f"took more than {problem.timeout} s"
            except Crashed as crash:
                cause, account = "crash", f"failed because {crash}"
            except ClusterError:  # no fault of the child's
                raise
            except Exception as raised:
                cause, account, error = "error", f"raised {raised!r}", raised
            else:
                if outcome is not None:
                    self._scorings += 1
                    self._successes += 1
                    return outcome, calls, None
                cause, account = "nan", "gave NaN or an infinitely good score"
                break
        self._fail(item, cause, account, error)
        return None, calls, cause

    def _fail(self, item: Item, cause: str, account: str, error: Exception | None) -> None:
        self._scorings += 1
        self._failures[cause] += 1
        self._failures_in_flight[cause] += 1
        self._failed_at.append(self._scorings)
        self._last_failure = (item, account, error)
        if error is not None and self._problem.on_error == "raise":
            self._raise("")
        if len(self._failed_at) == _MOST_FAILURES and self._scorings - self._failed_at[0] < _LATEST:
            self._raise(f"nearly every scoring fails (so far {dict(self._failures)}). Last, ")

    def check_something_worked(self, has_best: bool) -> None:
        if self._last_failure is not None and not (self._successes or has_best):
            self._raise(f"every scoring failed ({dict(self._failures)}). Last, ")

    def _raise(self, opening: str) -> None:
        assert self._last_failure is not None
        item, account, error = self._last_failure
        solution = self._kind.breeder.solution(item.genome, None)
        candidate = solution.genome if isinstance(solution, Solution) else solution
        failure = FitnessError(f"{opening}the loss {account} on {_shown(candidate, candidate is solution)}", candidate)
        if isinstance(error, RuntimeError) and "event loop" in str(error):
            failure.add_note("A loss that uses asyncio needs asyncgp.asyncio.evolve or asyncgp.asyncio.open_run.")
        raise failure from error
