"""The scored trees that the learner breeds from, and the order of their merit."""

from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, record_type
from asyncgp._support._columns import as_column, opaque, pack_rows, require, unpack_rows, within
from asyncgp.trees._nodes import NODE
from asyncgp.trees.variation._checking import check_trees
from asyncgp.trees.variation._grammar import Grammar

# The best breed. The rest are the latest of the others, which a model of the loss also needs.
_CAPACITY, _BREEDERS, _LEAVING_TOGETHER = 256, 128, 32
_PARSIMONY = 0.1  # the cost is multiplied by the size to this power
_MOST_TIES, _NODES_PER_SCORING = 4, 0.05
_RANK_POWER, _FRONT_SHARE = 1.3, 0.25

_ENTRY = record_type(
    fingerprint=np.int64,
    cost=np.float64,  # the mean of its scorings
    estimate=np.float64,  # the same, but for a noisy loss drawn towards the pool's mean
    later_mean=np.float64,  # without the first scoring, once there is a second
    squares=np.float64,  # of the deviations from that
    scorings=np.int64,
    asked=np.int64,  # scorings, with those in flight
    children=np.float64,
    joined=np.int64,
)
_IS_EARLIER = np.tri(_BREEDERS, k=-1, dtype=bool)


class Pool:
    """Holds one tree for each fingerprint. `slots` says in which row of `trees` and of `entries`.

    tolerance: costs that differ by less than this share of the `scale` count as ties.
    """

    def __init__(self, max_size: int, noisy: bool, tolerance: float) -> None:
        self.trees, self._entries = np.zeros((_CAPACITY, max_size), NODE), np.zeros(_CAPACITY, _ENTRY)
        self._noisy, self.tolerance = noisy, tolerance
        # A noisy leader may be only lucky, so it gets less of a lead, and tires sooner.
        self._first_rank, self._stamina = (3, 50) if noisy else (1, 100)
        self.slots: dict[int, int] = {}
        self._leaving: list[int] = []

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def entries(self) -> Array:
        return self._entries[: len(self)]

    @property
    def sizes(self) -> Array:
        return self.trees["span"][: len(self), 0].astype(np.int64)

    def tree(self, slot: int) -> Array:
        return self.trees[slot, : self.trees["span"][slot, 0]]

    def rewrite(self, slot: int, tree: Array) -> None:
        opaque(self.trees)[slot, : len(tree)] = opaque(tree)

    def absorb(self, other: "Pool", count: int | None) -> None:
        """Takes in the other's best, which start again with no children, and empties it."""
        for theirs in other.ranking()[:count].tolist():
            if (fingerprint := int(other.entries["fingerprint"][theirs])) not in self.slots:
                slot = self.slots[fingerprint] = self._free_slot()
                self._entries[slot] = other.entries[theirs]
                self._entries["children"][slot] = 0
                self.rewrite(slot, other.tree(theirs))
        other.clear()

    def clear(self) -> None:
        self.slots, self._leaving = {}, []

    def add(self, tree: Array, fingerprint: int, cost: float, now: int) -> None:
        """A tree that is here already gains a scoring. One that is unfit does not join."""
        if (slot := self.slots.get(fingerprint)) is not None:
            if self._noisy and self.tree(slot).tobytes() == tree.tobytes():
                self._score_again(self._entries[slot], cost)
            elif not self._noisy and cost < self._entries["cost"][slot]:  # the loss may charge for size
                self._entries["cost"][slot] = self._entries["estimate"][slot] = cost
                self.rewrite(slot, tree)
        elif cost < np.inf:
            slot = self.slots[fingerprint] = self._free_slot()
            self._entries[slot] = (fingerprint, cost, cost, cost, 0, 1, 1, 0, now)
            self.rewrite(slot, tree)
            if self._noisy:
                self._allow_for_luck(self._entries[slot])

    def _score_again(self, entry: Any, cost: float) -> None:
        count, deviation = entry["scorings"], cost - entry["later_mean"]
        entry["scorings"] += 1
        if np.isfinite(deviation):
            entry["later_mean"] += deviation / count
            entry["squares"] += deviation * (count - 1) / count * deviation
            entry["cost"] += (cost - entry["cost"]) / (count + 1)
            self._allow_for_luck(entry)
        else:  # one unfit scoring makes it unfit
            entry["later_mean"] = np.inf
            entry["cost"] = entry["estimate"] = self.entries["cost"].max()

    def _allow_for_luck(self, entry: Any) -> None:
        """As if it had had one more scoring, at the pool's mean."""
        entry["estimate"] = entry["cost"] + (self.entries["cost"].mean() - entry["cost"]) / (entry["scorings"] + 1)

    def _free_slot(self) -> int:
        if len(self) < _CAPACITY:
            return len(self)
        if not self._leaving:
            rest = self.ranking()[_BREEDERS:]
            self._leaving = rest[self._entries["joined"][rest].argsort(kind="stable")[:_LEAVING_TOGETHER]].tolist()
        slot = self._leaving.pop()
        del self.slots[int(self._entries["fingerprint"][slot])]
        return slot

    def scale(self) -> float:
        """What a gain is measured against: the best cost, or its lead over the smallest trees if that is less."""
        costs, sizes = self.entries["estimate"], self.sizes
        smallest, best = np.sort(costs[sizes <= max(3, sizes.min())]), float(costs.min())
        return min(abs(best), float(smallest[len(smallest) // 2]) - best)

    def ranking(self) -> Array:
        """Slots from best to worst. A larger tree must be better by enough, and only a few with one cost rank high."""
        costs, sizes, scale = self.entries["estimate"], self.sizes, self.scale()
        grades = merits = costs
        if scale > 0:
            excess = np.log1p((costs - costs.min()) / scale)
            merits = excess + _PARSIMONY * np.log(sizes)
            grades = np.floor(excess / self.tolerance) if self.tolerance else costs
        # Among equals a newcomer may be a little larger, so that the search can drift across a plateau.
        order = np.lexsort((sizes - _NODES_PER_SCORING * self.entries["joined"], grades))
        is_surplus = np.arange(len(order)) - grades[order].searchsorted(grades[order]) >= _MOST_TIES
        return order[np.lexsort((merits[order], is_surplus))]

    def chances(self, ranking: Array) -> Array:
        """Of each slot's being a parent. They fall with its rank, its children, and each smaller and better tree."""
        order = ranking[:_BREEDERS]
        sizes, ranks = self.sizes[order], np.arange(1.0, len(order) + 1)
        beaten_by = (_IS_EARLIER[: len(order), : len(order)] & (sizes <= sizes[:, None])).sum(axis=1)
        vigour = 1 / (1 + self.entries["children"][order] / self._stamina)
        by_rank, by_front = (
            vigour / (ranks + self._first_rank - 1) ** _RANK_POWER,
            vigour / ((1 + beaten_by) ** 2 * np.sqrt(ranks)),
        )
        chances = np.zeros(len(self))
        chances[order] = (1 - _FRONT_SHARE) / by_rank.sum() * by_rank + _FRONT_SHARE / by_front.sum() * by_front
        return chances

    def state(self) -> dict[str, Any]:
        trees = pack_rows(self.trees[: len(self)], self.sizes)
        return {"entries": self.entries.copy(), "trees": trees, "leaving": np.array(self._leaving, np.int64)}

    def restore(self, state: dict[str, Any], grammar: Grammar) -> None:
        entries, leaving = (
            as_column(state["entries"], _ENTRY, "entries"),
            as_column(state["leaving"], np.int64, "slots"),
        )
        self.slots = {fingerprint: slot for slot, fingerprint in enumerate(entries["fingerprint"].tolist())}
        require(len(self) == len(entries) <= _CAPACITY, "the learner's trees do not match their scores")
        require(within(leaving, 0, len(self)), "one of the learner's trees is missing")
        saved = pack_rows(unpack_rows(state["trees"], self.trees[: len(self)]), state["trees"]["lengths"])
        check_trees(saved["nodes"], saved["lengths"], grammar)
        self._entries[: len(self)], self._leaving = entries, leaving.tolist()
