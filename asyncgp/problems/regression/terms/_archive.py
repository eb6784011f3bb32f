"""The default search's archive under `loss="auto"`.

The front holds the lowest squared error at each size. The most probable formula is often not there: a wave may imitate
it in fewer nodes, or the noise may be uneven. So the leaders of each population that ends are kept as contenders.
"""

import collections
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, cast

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp.population._archive import Archive
from asyncgp.population._layout import Population
from asyncgp.problems.regression.evidence._candidates import Candidate
from asyncgp.problems.regression.evidence._weighing import Evidence, Rival, front_through, nats_of, noise_of, weigh
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.simplifying._textbook import divides_by_exponential

_LEADERS, _MOST_CONTENDERS, _MOST_WAITING = 5, 24, 64
_REFITS_AT_THE_END, _REFITS_MEANWHILE = 16, 1


class Presenter(Protocol):
    """What the archive needs of its kind."""

    weighs_noise: bool
    exact_cost: float

    def decode(self, genome: Array, cost: float) -> Formula: ...
    def choose(self, sizes: Any, costs: Any, genomes: Any) -> int: ...
    def loss_of(self, cost: float) -> float: ...
    def candidates_on_front(self, genomes: list[Array]) -> list[Candidate]: ...
    def candidate_of_model(self, genome: Array) -> Candidate: ...
    def present(self, candidate: Candidate) -> Formula: ...


class _Verdict(NamedTuple):
    """The best formula, and what it was chosen from."""

    grounds: tuple[Any, ...]
    best: Formula | None
    evidence: Evidence | None


def _leaders(population: Population, genomes: Array) -> list[Array]:
    """The few best members, and each that no smaller one beats."""
    members = population.slots[: population.book["members"]]
    members = members[np.argsort(members["key"], kind="stable")]
    is_smallest_yet = members["size"] < np.minimum.accumulate(np.append(np.inf, members["size"]))[:-1]
    is_leader = (is_smallest_yet | (np.arange(len(members)) < _LEADERS)) & (members["key"] < np.inf)
    return [genomes[cell : cell + 1].copy()[0] for cell in members["cell"][is_leader].tolist()]


class ContenderArchive(Archive):
    """A front, and the most probable models that populations have ended with."""

    def __init__(self, kind: Presenter, cost_limit: float) -> None:
        # Weighing them takes milliseconds on the host's loop, so it is done for one population at a time.
        self._harvests: collections.deque[list[Array]] = collections.deque()
        self._contenders: list[Array] = []
        self._sifting = threading.Lock()
        super().__init__(kind.decode, kind.choose, cost_limit)
        self._kind = kind
        # These are not saved, so that a resumed run goes on as if it had never stopped.
        self._closing: list[Array] = []
        self._candidates: dict[int, tuple[Array, Candidate]] = {}
        self._verdict = _Verdict((), None, None)

    @property
    def _is_weighing(self) -> bool:
        """An exact law has no noise, and a run that has met its limit promises a formula within it."""
        if not self._kind.weighs_noise or self.has_met_limit:
            return False
        exact_cost = self._kind.exact_cost
        return self.lowest_cost > exact_cost or getattr(self._best_entry(), "cost", 0.0) > exact_cost

    def _candidate(self, genome: Array) -> Candidate:
        known = self._candidates.get(id(genome)) or (genome, self._kind.candidate_of_model(genome))
        return self._candidates.setdefault(id(genome), known)[1]

    def _likeliest(self, genomes: list[Array]) -> list[Array]:
        by_shape: dict[Any, Array] = {}
        for genome in sorted(genomes, key=lambda each: nats_of(self._candidate(each))):
            by_shape.setdefault(self._candidate(genome).shape, genome)
        return [each for each in by_shape.values() if nats_of(self._candidate(each)) < np.inf][:_MOST_CONTENDERS]

    def harvest(self, population: Population, genomes: Array) -> None:
        if self._kind.weighs_noise:
            self._harvests.append(_leaders(population, genomes))
            self._sift(len(self._harvests) - _MOST_WAITING)

    def _sift(self, count: int) -> None:
        with self._sifting:
            for _ in range(min(count, len(self._harvests))):
                self._contenders = self._likeliest([*self._contenders, *self._harvests.popleft()])
                self._candidates = {id(each): self._candidates[id(each)] for each in self._contenders}

    @property
    def contenders(self) -> list[Array]:
        self._sift(len(self._harvests))
        return self._contenders

    @contenders.setter
    def contenders(self, genomes: list[Array]) -> None:
        self._contenders = genomes

    def review(self, population: Population, genomes: Array, rescore: Callable[..., None] | None) -> None:
        self._sift(1)
        if rescore is None and self._is_weighing:
            self._closing = self._likeliest([*self._closing, *_leaders(population, genomes)])

    def _respelt_exact_law(self) -> Formula | None:
        """In its usual spelling, if that is as exact and no longer to write."""
        entry, kind = self._best_entry(), self._kind
        if entry is None or not kind.weighs_noise or self.has_met_limit:
            return None
        (found,) = kind.candidates_on_front([entry.genome])
        for digits in range(1, 16) if (usual := found.in_usual_spelling) is not found else ():
            formula = kind.present(rounded := attrs.evolve(usual, tree=kind.present(usual).rounded(digits)._tree))
            if cast(float, formula.loss) <= kind.loss_of(kind.exact_cost) and rounded.keeps_constraints:
                room = len(str(self._solution(entry))) + divides_by_exponential(found.tree)  # for a minus sign
                return formula if len(str(formula)) <= room else None
        return None

    def _most_probable(self, entries: list[Any], others: list[Array], refits: int) -> tuple[Formula, Evidence] | None:
        front = self._kind.candidates_on_front([entry.genome for entry in entries])
        if not (weighed := weigh(front, list(map(self._candidate, others)), refits)):
            return None
        (best, weight), *rivals = weighed
        formula = self._solution(entries[front.index(best)]) if best in front else self._kind.present(best)
        # In a very short run, it could push the lowest loss ever scored off the front.
        if formula.size < (closest := self._solution(entries[-1])).size or formula.loss <= closest.loss:
            presented = tuple(Rival(self._kind.present(each), share) for each, share in rivals)
            return formula, Evidence(noise_of(best, best.scatter), weight, presented)
        return None

    def _weighed(self) -> _Verdict:
        entries, contenders, closing = grounds = (self._entries, self.contenders, self._closing)
        if any(now is not then for now, then in zip(grounds, self._verdict.grounds or [None] * 3, strict=True)):
            if entries and self._is_weighing:
                refits = _REFITS_AT_THE_END if closing else _REFITS_MEANWHILE
                found = self._most_probable(entries, [*contenders, *closing], refits)
                self._verdict = _Verdict(grounds, *found or (None, None))
            else:
                self._verdict = _Verdict(grounds, self._respelt_exact_law(), None)
        return self._verdict

    def best(self) -> Any:
        return self._weighed().best or super().best()

    def evidence(self) -> dict[str, Any]:
        return {"evidence": self._weighed().evidence}

    def _with_decays(self, entries: list[Any], front: list[Formula]) -> list[Formula]:
        """With c*exp(-x) for each c/exp(x), which is on the front only because that saves a node."""
        respelt = list(front)
        places = [at for at, formula in enumerate(front) if divides_by_exponential(formula._tree)]
        if self._kind.weighs_noise and places:
            # The kind remembers only the candidates that it was last asked for, so it is asked for them all.
            candidates = self._kind.candidates_on_front([entry.genome for entry in entries])
            for at in places:
                if (usual := candidates[at].in_usual_spelling).keeps_constraints:
                    respelt[at] = self._kind.present(usual)
        return respelt

    def front(self) -> list[Any]:
        found = list(map(self._solution, entries := self._entries))
        front, best = self._with_decays(entries, found), self._weighed().best
        if best is None and front == found:
            return front
        return front_through(best or super().best(), front)
