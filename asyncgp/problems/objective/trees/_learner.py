"""Proposes trees that are worth a scoring, and learns from their costs in whatever order they come."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._blas import one_blas_thread
from asyncgp._support._columns import as_column, joined, parted, require, within
from asyncgp.problems.objective._variation import Evidence
from asyncgp.problems.objective.learning._credit import Credit
from asyncgp.problems.objective.learning._state import restore, state_of
from asyncgp.problems.objective.trees._fingerprints import Fingerprints, Ranges, TreeSpace, can_probe
from asyncgp.problems.objective.trees._nursery import USUAL_BOLDNESS, Nursery, draw
from asyncgp.problems.objective.trees._pool import Pool
from asyncgp.problems.objective.trees._screen import Screen
from asyncgp.problems.objective.trees._tuning import MOST_CONSTANTS, Tuning, real_constants, shape_of
from asyncgp.trees._nodes import NODE
from asyncgp.trees.evaluation._probes import NOWHERE_FINITE
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._breeding import COPY
from asyncgp.trees.variation._litters import LITTER_OPERATORS, RANDOM

TREE_OPERATORS = (*LITTER_OPERATORS, "tune")
_TUNE = len(LITTER_OPERATORS)
_PLAIN, _SCREENED, _LATE = _SOURCES = range(3)  # a late child was in flight when its pool stalled

_FOUNDERS = 24
_TIE, _LEAST_GAIN = 0.03, 0.05  # shares of the pool's scale
_LEAST_PATIENCE, _PATIENCE_PER_NEIGHBOUR = 100, 2.5
_TUNING_SHARE, _CHILDREN_BEFORE_TUNING = 0.25, 8
_SOURCE_RATES = np.array([0.3, 1.0])
_LITTER, _MOST_LITTERS = 8, 20
_MOST_REMEMBERED = 200_000
_LEADERS = 16
_MOST_CONFIRMING = 0.03  # the share of all scorings that one noisy tree may get
_INFEASIBLE = 1e290  # below every key of an infeasible candidate
_SAVED_FROM_EACH, _MERGED_PATIENCE = 16, 0.1
_LEAST_SIZE_LIMIT, _SIZE_LIMIT_GROWTH = 14, 1.25


@attrs.define(eq=False)
class _Progress:
    """How the search stands. Times are counted in scorings."""

    now: int = 0
    began: int = 0  # the latest restart
    improved: int = 0
    fresh_starts: int = 0
    merged_at: int = 0
    is_merged: bool = False  # the pool is that of the saved trees
    milestone: float = math.inf  # the cost then
    best: float = math.inf  # of the whole run
    scale: float = 0.0  # the pool's, at the latest litter
    bar: float = math.inf  # a child that costs less joins the leaders


class TreeLearner:
    """Evolves a pool of its own, and starts afresh when that stalls. A genome is the bytes of a tree's nodes.

    Its course depends only on the generators that it is given and on the order of calls.

    model: use models of the loss, which save many scorings and cost about a millisecond for each.
    noisy: a parent is scored again and again, the more often the more children it has.
    """

    def __init__(
        self, space: TreeSpace, ranges: Ranges, fingerprints: Fingerprints, *, model: bool, noisy: bool
    ) -> None:
        self._grammar, self._fingerprints, self._model, self._noisy = space.grammar(), fingerprints, model, noisy
        self._nursery, self._progress = Nursery(space), _Progress()
        # Real constants give endless near copies, and so near ties. Under noise, tuning them was found to gain nothing.
        self._tunes = self._nursery.has_reals and not noisy
        self._pool = Pool(space.max_size, noisy, _TIE * self._tunes)
        self._saved = Pool(space.max_size, noisy, _TIE * self._tunes)  # the best of the pools that have stalled
        self._screen: Screen | None = None
        self._tuning: Tuning | None = None
        if model and not noisy and isinstance(space, FormulaSpace) and can_probe(space):
            self._screen = Screen(space, ranges, self._nursery, fingerprints)
        self._operators, self._sources = Credit(self._nursery.rates, 1000), Credit(_SOURCE_RATES, 200)
        # The cost of each fingerprint, infinite until it is known. The shapes that have been tuned are here too.
        self._seen: dict[int, float] = {}
        self._flying: dict[int, tuple[int, int]] = {}  # the operator and the source of each child in flight
        self._ready: list[tuple[bytes, int]] = []

    def propose(self, random: np.random.Generator) -> tuple[bytes, int]:
        """A genome and its operator. It is a repeat only if it needs another scoring, or nothing new can be found."""
        # A run may end among the founders, and must not then report one draw.
        is_founding = self._noisy and 0 < len(self._pool) < _FOUNDERS
        if is_founding and (self._pool.entries["asked"] - 1).sum() < math.sqrt(self._progress.now):
            self._confirm()
        for failures in range(_MOST_LITTERS):
            if not self._ready:
                with np.errstate(all="ignore"):
                    self._prepare_litter(random, failures)
            if self._ready:
                return self._ready.pop()
        founders = self._nursery.founders(random, _LITTER)
        is_finite = np.not_equal(self._fingerprints.of_rows(founders), NOWHERE_FINITE)
        return _tree_in(founders[is_finite.argmax()]).tobytes(), RANDOM

    def learn(self, genome: bytes, cost: float) -> None:
        """Takes the cost of any tree of the space, proposed or not. It is infinite if scoring failed."""
        tree, progress = np.frombuffer(genome, NODE), self._progress
        # The infeasible breed only until something is feasible, since their keys would swamp every scale.
        if progress.best < _INFEASIBLE <= cost:
            cost = math.inf
        elif cost < _INFEASIBLE <= progress.best < math.inf:
            self._pool.clear()
            self._saved.clear()
        fingerprint, least_gain = self._fingerprints.of(tree), _LEAST_GAIN * progress.scale * bool(self._pool)
        progress.now += 1
        self._remember(fingerprint, cost)
        operator, source = self._flying.pop(fingerprint, (COPY, _PLAIN))
        if operator == _TUNE:
            is_best = self._tuning is not None and self._tuning.learn(tree, cost, least_gain)
            if not (is_best or cost < progress.best):
                return  # the pool would fill with near copies
        elif operator != COPY and source != _LATE:
            has_won = cost < progress.bar and not self._has_equal(len(tree), cost)
            self._operators.note(operator, has_won)
            self._sources.note(source, has_won)
        # A late child would take over the fresh pool, and lead it straight back to where the last one stalled.
        pool = self._saved if source == _LATE else self._pool
        if cost < progress.milestone - least_gain and source != _LATE:
            progress.milestone, progress.improved = cost, progress.now
        progress.best = min(progress.best, cost)
        with np.errstate(all="ignore"):
            pool.add(tree, fingerprint, cost, progress.now)

    def evidence(self, genome: bytes) -> Evidence | None:
        fingerprint = self._fingerprints.of(np.frombuffer(genome, NODE))
        slot = self._pool.slots.get(fingerprint)
        if slot is None or self._pool.tree(slot).tobytes() != genome:
            return None
        return Evidence(*self._pool.entries[slot][["scorings", "later_mean", "squares"]].item())

    def _has_equal(self, size: int, cost: float) -> bool:
        """Whether a tree that is no larger has about this cost."""
        is_near = np.abs(self._pool.entries["cost"] - cost) <= self._pool.tolerance * self._progress.scale
        return bool((is_near & (self._pool.sizes <= size)).any())

    def _remember(self, fingerprint: int, cost: float) -> None:
        self._seen[fingerprint] = cost
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen = dict(itertools.islice(self._seen.items(), _MOST_REMEMBERED // 2, None))
            self._flying = {key: ticket for key, ticket in self._flying.items() if key in self._seen}

    def _queue(self, fingerprint: int, tree: Array, operator: int, source: int = _PLAIN) -> None:
        self._remember(fingerprint, math.inf)
        self._flying[fingerprint] = operator, source
        self._ready.append((tree.tobytes(), operator))

    def _is_new(self, fingerprint: int, row: Array) -> bool:
        """A repeat is still of use: if it is no larger than its twin in the pool, it breeds in that one's place."""
        if fingerprint not in self._seen:
            return fingerprint != NOWHERE_FINITE
        pool, tree, cost = self._pool, _tree_in(row), self._seen[fingerprint]
        if (slot := pool.slots.get(fingerprint)) is None:
            if len(pool) < _FOUNDERS and cost < math.inf and not self._noisy:
                pool.add(tree, fingerprint, cost, self._progress.now)
        elif (saving := len(pool.tree(slot)) - len(tree)) >= 0 and not self._noisy:
            pool.rewrite(slot, tree)
            # Only what has been scored is reported, so a shorter way to write the run's best is paid for.
            if saving and cost <= self._progress.best:
                self._flying.setdefault(fingerprint, (COPY, _PLAIN))
                self._ready.append((tree.tobytes(), COPY))
        return False

    def _queue_new(self, litter: Array, operators: Array, failures: int) -> None:
        if failures < _MOST_LITTERS // 2:  # after that, it may be that nothing new is so small
            fits = litter["span"][:, 0] <= self._size_limit()
            litter, operators = (litter, operators) if fits.all() else (litter[fits], operators[fits])
        fingerprints = self._fingerprints.of_rows(litter)
        for fingerprint, row, operator in zip(fingerprints, litter, operators.tolist(), strict=True):
            if self._is_new(fingerprint, row):
                self._queue(fingerprint, _tree_in(row), operator)

    def _prepare_litter(self, random: np.random.Generator, failures: int) -> None:
        pool, nursery, progress = self._pool, self._nursery, self._progress
        if not pool or (len(pool) < _FOUNDERS and failures < _MOST_LITTERS // 4):
            return self._queue_new(nursery.founders(random, _LITTER), np.full(_LITTER, RANDOM), failures)
        ranking = pool.ranking()
        progress.scale, progress.bar = pool.scale(), float(pool.entries["estimate"][ranking[:_LEADERS]].max())
        if self._has_stalled(ranking[0]):
            return self._start_again()
        if self._tunes and random.random() < _TUNING_SHARE:
            self._tune(random, ranking)
        if self._noisy and not failures:
            self._confirm()
        chances, rates = pool.chances(ranking), self._operators.rates()
        if self._screen is not None and not failures and draw(random, self._sources.rates(), 1)[0] == _SCREENED:
            with one_blas_thread():
                chosen = self._screen.candidates(random, pool, chances, rates, self._is_new)
            for each in reversed(chosen):
                self._queue(each.fingerprint, _tree_in(each.row), each.operator, _SCREENED)
            pool.entries["children"] += len(chosen) * chances
            return None
        recipes = nursery.recipes(
            random, _LITTER, chances, chances, rates, USUAL_BOLDNESS * (1 + self._noisy + failures)
        )
        recipes = (
            recipes[[not self._rescores(mother) for mother in recipes["mother"].tolist()]] if self._noisy else recipes
        )
        np.add.at(pool.entries["children"], recipes["mother"], 1)
        return self._queue_new(nursery.breed(random, recipes, pool.trees, pool.trees), recipes["first"], failures)

    def _size_limit(self) -> float:
        """Keeps a fresh pool's programs small, where one changed step alters all that follow and growth is a trap.

        Every second pool gets a higher limit, every fourth a higher one still, and so on, so that no size is ruled out.
        """
        starts = self._progress.fresh_starts
        if not starts or self._progress.is_merged or not self._fingerprints.follows_control_flow:
            return math.inf
        halvings = (starts & -starts).bit_length() - 1
        return _LEAST_SIZE_LIMIT * _SIZE_LIMIT_GROWTH**halvings

    def _has_stalled(self, leader: int) -> bool:
        """A larger tree has more neighbours to try, and a pool that took long to get this far is given longer."""
        progress = self._progress
        neighbours = len(self._pool.tree(leader)) * len(self._grammar.symbols)
        patience = _LEAST_PATIENCE + _PATIENCE_PER_NEIGHBOUR * neighbours + (progress.improved - progress.began) / 2
        patience += progress.is_merged * _MERGED_PATIENCE * progress.now
        return progress.now - progress.improved > patience and not self._noisy

    def _start_again(self) -> None:
        """Saves a stalled pool's best, and starts a fresh one. Whenever the run has doubled, the saved trees breed."""
        progress = self._progress
        self._saved.absorb(self._pool, None if progress.is_merged else _SAVED_FROM_EACH)
        self._flying = {key: (operator, _LATE) for key, (operator, _) in self._flying.items()}
        progress.began = progress.improved = progress.now
        progress.milestone, progress.bar, progress.scale = math.inf, math.inf, 0.0
        progress.is_merged = not progress.is_merged and progress.now >= 2 * progress.merged_at > 0
        progress.fresh_starts += not progress.is_merged
        if progress.is_merged:
            self._pool, self._saved, progress.milestone = self._saved, self._pool, progress.best
        if progress.is_merged or not progress.merged_at:
            progress.merged_at = progress.now

    def _confirm(self) -> None:
        """Queues the likeliest best that has not yet had enough scorings for its mean to be reported."""
        entries = self._pool.entries
        doubted = entries["cost"] + (entries["cost"].mean() - entries["cost"]) * 3 / (entries["scorings"] + 3)
        doubted[entries["asked"] > 5 + _MOST_CONFIRMING * self._progress.now] = math.inf
        self._repeat(int(doubted.argmin()))

    def _repeat(self, slot: int) -> None:
        self._pool.entries["asked"][slot] += 1
        self._ready.append((self._pool.tree(slot).tobytes(), COPY))

    def _rescores(self, slot: int) -> bool:
        """Queues a noisy parent in place of its child, if it has had too few scorings for its children."""
        entry = self._pool.entries[slot]
        if is_due := bool(entry["asked"] < 1 + (entry["children"] + 1) ** 0.7 / 2):
            self._repeat(slot)
        return is_due

    def _tune(self, random: np.random.Generator, ranking: Array) -> None:
        """Tunes the leader, once for each shape, if it has led for a while."""
        leader, entry = self._pool.tree(ranking[0]), self._pool.entries[ranking[0]]
        if self._tuning is not None and self._tuning.has_ended:
            self._tuning = None
        if self._tuning is None:
            if (
                entry["children"] < _CHILDREN_BEFORE_TUNING
                or not 0 < len(real_constants(leader, self._grammar)) <= MOST_CONSTANTS
            ):
                return
            if (shape := shape_of(leader)) in self._seen:
                return
            self._remember(shape, math.inf)
            self._tuning = self._new_tuning(leader, float(entry["cost"]))
        for _ in range(_LITTER // 2):
            fingerprint = self._fingerprints.of(tree := self._tuning.propose(random))
            if fingerprint in self._seen or fingerprint == NOWHERE_FINITE:
                self._tuning.learn(tree, self._seen.get(fingerprint, math.inf), math.inf)
            else:
                self._queue(fingerprint, tree, _TUNE)

    def _new_tuning(self, tree: Array, cost: float) -> Tuning:
        return Tuning(tree, cost, self._grammar, model=self._model)

    def _parts(self) -> dict[str, Any]:
        parts = {"progress": self._progress, "operators": self._operators, "sources": self._sources}
        return parts | ({"view": self._screen.view} if self._screen else {})

    def state(self) -> dict[str, Any]:
        """All that has been learnt, as nested dicts of arrays."""
        tuning = self._tuning
        return {
            **{name: state_of(part) for name, part in self._parts().items()},
            "pools": [self._pool.state(), self._saved.state()],
            "seen": np.array(list(self._seen), np.int64),
            "costs": np.array(list(self._seen.values()), float),
            "flying": np.array([(key, *ticket) for key, ticket in self._flying.items()], np.int64).reshape(-1, 3),
            "ready": joined([genome for genome, _ in self._ready]),
            "ready_operators": np.array([operator for _, operator in self._ready], np.int64),
            "tuning": tuning and {"tree": joined([tuning.tree.tobytes()]), **tuning.state()},
        }

    def restore(self, state: dict[str, Any], checked: Callable[[list[bytes]], list[bytes]]) -> None:
        """Takes back a `state`, or raises a ValueError. `checked` raises unless it is given genomes of the space."""
        for name, part in self._parts().items():
            restore(part, state[name])
        for pool, saved in zip((self._pool, self._saved), state["pools"], strict=True):
            pool.restore(saved, self._grammar)
        seen, costs = as_column(state["seen"], np.int64, "seen"), as_column(state["costs"], float, "costs")
        self._seen = dict(zip(seen.tolist(), costs.tolist(), strict=True))
        flying, operators = state["flying"].astype(np.int64), as_column(state["ready_operators"], np.int64, "operators")
        require(within(flying[:, 1:], 0, (len(TREE_OPERATORS), len(_SOURCES))), "a child has an unknown origin")
        require(within(operators, 0, len(TREE_OPERATORS)), "a child has an unknown operator")
        self._flying = {key: (operator, source) for key, operator, source in flying.tolist()}
        self._ready = list(zip(checked(parted(state["ready"])), operators.tolist(), strict=True))
        if (tuning := state["tuning"]) is not None:
            (genome,) = checked(parted(tuning["tree"]))
            self._tuning = self._new_tuning(np.frombuffer(genome, NODE), math.inf)
            self._tuning.restore(tuning)


def _tree_in(row: Array) -> Array:
    return row[: row["span"][0]]
