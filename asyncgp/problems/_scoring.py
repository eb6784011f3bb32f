"""The scoring half of a kind that runs in Python."""

import functools
import math
import pickle
import reprlib
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import attrs
import numpy as np

from asyncgp._jit._annotations import signature_of
from asyncgp._jit._compile import Array, Record
from asyncgp._support._pickling import dumps
from asyncgp._support._plain import plain
from asyncgp.problems._call import Call
from asyncgp.problems._score import Score
from asyncgp.trees._tree import Tree

# Together they put every violation that a float can hold between 1e293 and 1e307, in order.
_INFEASIBLE, _SQUEEZE = 1e300, 0.02


def key_of(cost: float, violation: float) -> float:
    """One number that ranks the feasible by cost, and after them the others by violation."""
    return float(_INFEASIBLE * violation**_SQUEEZE) if violation else cost


class Outcome(NamedTuple):
    """What a loss returned, as costs: lower is better."""

    cost: float  # infinite if the candidate is infeasible or was stopped early; of several objectives, the first
    cases: Array | None = None
    score: Score | None = None  # in the user's own terms, if the loss gave one

    @property
    def violation(self) -> float:
        return self.score.violation if self.score else 0.0

    @property
    def niche(self) -> Any:
        return self.score.niche if self.score else None

    @property
    def key(self) -> float:
        return key_of(self.cost, self.violation)


UNFIT = Outcome(math.inf)


class Attempt(NamedTuple):
    """One call of the loss, or a breeding that failed, in plain values. The times are the run's seconds."""

    start: float | None = None
    finish: float | None = None
    failure: str | None = None
    error: str | None = None  # how it failed, in words
    score: dict[str, Any] | None = None  # the fields of a `Score` whose loss was NaN

    @classmethod
    def answered(cls, start: float | None, finish: float | None, answer: Any, outcome: Outcome | None) -> "Attempt":
        if outcome is not None:
            return cls(start, finish)
        score = answer._as_plain() if isinstance(answer, Score) else None
        return cls(start, finish, "nan", "gave NaN or an infinitely good score", score)


class Verdict(NamedTuple):
    """How one child's scoring went. There is no outcome if it failed, or if no call was needed."""

    outcome: Outcome | None = None
    calls: int = 0
    failure: str | None = None
    attempts: Sequence[Attempt] = ()


def takes_scoring(loss: Any) -> bool:
    """Whether it has the keyword-only parameter `scoring`. One with a default is the user's own."""
    try:
        parameter = signature_of(loss).parameters.get("scoring")
    except (TypeError, ValueError):  # some built-in functions do not say
        return False
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty


@attrs.frozen(slots=False)
class Fitness:
    """A loss as workers call it. The settings are those of `Objective`."""

    loss: Any
    present: Callable[[Any], Any] = lambda argument: argument  # makes the candidate, on the worker
    executor: str | Executor = "threads"
    timeout: float | None = None
    retries: int = 0
    on_error: str = "raise"
    noisy: bool = False

    def __call__(self, argument: Any, *more: Any) -> Any:
        """`more` is the seed if the loss is noisy, and then the `Call` if it `takes_scoring`."""
        if more and isinstance(more[-1], Call):
            return more[-1]._run(self.loss, self.present(argument), *more[:-1])
        return self.loss(self.present(argument), *more)

    @functools.cached_property
    def takes_scoring(self) -> bool:
        return takes_scoring(self.loss)

    @functools.cached_property
    def _pickled(self) -> bytes:
        try:
            return dumps((self.loss, self.present))
        except Exception as error:
            raise TypeError(f"the loss cannot be sent to another process: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets any pickler carry a lambda, and lets a worker load it once."""
        return _load_fitness, (self._pickled,)


@functools.lru_cache(maxsize=2)
def _load_fitness(pickled: bytes) -> Fitness:
    return Fitness(*pickle.loads(pickled))


def shown(candidate: Any) -> str:
    if isinstance(candidate, Tree):
        return str(candidate)
    brief = reprlib.Repr()
    brief.maxother = brief.maxstring = 2000
    brief.maxlist = brief.maxtuple = brief.maxdict = 200
    return brief.repr(candidate)


class Scorer:
    """Stands between the engine and a `Fitness`. As it is, it suits genomes that are rows of numbers."""

    def __init__(self, maximize: bool = False) -> None:
        self.sign = -1.0 if maximize else 1.0
        self.case_count: int | None = None

    def needs_scoring(self, genome: Any) -> bool:
        return True

    def argument(self, genome: Any) -> Any:
        """What is sent to the worker."""
        return genome.copy()

    def call(self, child: Record, genome: Any) -> Call:
        """What the loss gets as `scoring`."""
        return Call(int(child["serial"]))

    def as_plain(self, genome: Any) -> Any:
        """The candidate, as JSON's values, for the record."""
        return plain(genome)

    def checksum(self, genome: Any) -> int:
        """Keeps a score from the journal from going to another genome."""
        return zlib.crc32(genome.tobytes())

    def read(self, value: Any) -> Outcome | None:
        """Takes what the loss returned. Gives None if that is NaN, masked or infinitely good."""
        if not isinstance(value, Score):
            return self._read_loss(value)
        if math.isnan(value.violation):
            return None
        outcome = None if value.stopped else self._read_loss(value.loss)
        if value.violation or value.stopped:
            return Outcome(math.inf, None, value)
        return outcome and outcome._replace(score=value)

    def _read_loss(self, value: Any) -> Outcome | None:
        if isinstance(value, dict):
            raise TypeError(f"the loss gave {reprlib.repr(value)}, so the Objective needs objectives= to name those")
        if isinstance(value, float | int):
            outcome = Outcome(self.sign * float(value))
        elif np.ma.is_masked(value):  # numpy would drop the mask, and use whatever lies under it
            return None
        else:
            cases = np.asarray(value)
            if cases.dtype.kind not in "biuf" or cases.ndim > 1 or cases.size == 0:
                raise TypeError(f"the loss must be a number or a list of numbers, not {reprlib.repr(value)}")
            cases = self.sign * cases.astype(float)
            with np.errstate(all="ignore"):
                outcome = Outcome(float(cases.sum()) / cases.size, cases if cases.ndim else None)
        if outcome.cases is not None and self.case_count not in (None, len(outcome.cases)):
            raise ValueError(f"the loss gave {len(outcome.cases)} cases, but it gave {self.case_count} before")
        if outcome.cases is not None:
            self.case_count = len(outcome.cases)
        return outcome if outcome.cost > -math.inf else None

    def record(self, child: Record, genome: Any, verdict: Verdict) -> None:
        """Sets the child's `key`, `estimate`, `cost` and `work`."""
        outcome = verdict.outcome or UNFIT
        child["key"], child["estimate"], child["cost"] = outcome.key, outcome.cost, outcome.cost
        child["work"] = verdict.calls * child["size"]
