"""Who descends from whom, from a birth log.

A founder is an individual without parents, and a line is followed through mothers. A crossover's mother is the
parent that receives a part, and a mutation's is the only parent.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_whole
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.study._workers import Log, opened

_NOBODY = -1


class _Family:
    """A log's family tree, as arrays of mothers and fathers by id."""

    def __init__(self, log: BirthLog) -> None:
        self.log, self.births = log, log.births()
        # The log of a run that was killed lacks those that were in flight, whose places stay empty here.
        self.everyone = self.births.reindex(range(max(self.births.index, default=-1) + 1))
        self.mothers, self.fathers = (
            self.everyone[parent].fillna(_NOBODY).to_numpy(np.int64) for parent in ("mother", "father")
        )

    def checked(self, name: str, individual: int) -> int:
        check_whole(name, individual, 0)
        if individual not in self.births.index:
            raise ValueError(f"{name} must be the id of an individual in the log, but there is no {individual}")
        return int(individual)

    def best(self, name: str) -> int:
        best = (self.log.ending or {}).get("best")
        if best is None:
            raise ValueError(f"the log names no best, as its run was killed or found nothing fit, so give {name}=")
        return self.checked("the best", best)

    def founders(self) -> Array:
        """The start of each individual's line. Each pass doubles the number of generations covered."""
        roots = np.where(self.mothers == _NOBODY, np.arange(len(self.mothers)), self.mothers)
        while not np.array_equal(further := roots[roots], roots):
            roots = further
        return roots

    def descendants(self, ancestor: int, *parents: Array) -> Array:
        """Whether each individual is the ancestor, or comes from it through these parents."""
        descends = [False] * (len(self.mothers) + 1)  # the last is _NOBODY
        descends[ancestor] = True
        # Ids are in order of conception, so parents come before their children.
        for child, (one, other) in enumerate(zip(parents[0].tolist(), parents[-1].tolist(), strict=True)):
            descends[child] |= descends[one] or descends[other]
        return np.array(descends[:-1])

    def by_round(self, **measures: Callable[[Array], float]) -> pd.DataFrame:
        """Each measure is given the ids of a round's members."""
        rows = []
        for number, roster in enumerate(self.log.rounds(), 1):
            members = np.array(roster["members"])
            rows.append((number, roster["population"], roster["seconds"], *(of(members) for of in measures.values())))
        return pd.DataFrame(rows, columns=["round", "population", "seconds", *measures])


def takeover(log: Log, ancestor: int | None = None) -> pd.DataFrame:
    """A row for each round: the share of the members in the ancestor's `line`, and of its `descendants` by any parent.

    ancestor: an id. By default it is the founder of the line that led to the run's best.
    """
    family = _Family(opened(log))
    if ancestor is None:
        ancestor = family.founders()[family.best("ancestor")]
    ancestor = family.checked("ancestor", ancestor)
    line = family.descendants(ancestor, family.mothers)
    descendants = family.descendants(ancestor, family.mothers, family.fathers)
    return family.by_round(line=lambda ids: line[ids].mean(), descendants=lambda ids: descendants[ids].mean())


def diversity(log: Log) -> pd.DataFrame:
    """A row for each round: how many distinct `losses`, `sizes` and `lines` its members have.

    `effective_lines` is the number of equally common lines that would be as diverse (the inverse Simpson index).
    """
    family = _Family(opened(log))
    founders = family.founders()

    def distinct(values: Array) -> Callable[[Array], float]:
        return lambda ids: len(np.unique(values[ids]))

    def effective_lines(ids: Array) -> float:
        return float(len(ids) ** 2 / np.sum(np.unique(founders[ids], return_counts=True)[1] ** 2))

    return family.by_round(
        members=len,
        losses=distinct(family.everyone["loss"].to_numpy()),
        sizes=distinct(family.everyone["size"].to_numpy(float, na_value=np.nan)),
        lines=distinct(founders),
        effective_lines=effective_lines,
    )


def ancestry(log: Log, of: int | None = None) -> pd.DataFrame:
    """The rows of `births()` for an individual, by default the run's best, and for all its ancestors.

    `generations` is the fewest steps back from that individual, and `in_line` marks its line of mothers.
    """
    family = _Family(opened(log))
    last = family.best("of") if of is None else family.checked("of", of)
    generations, line, latest, steps = np.full(len(family.mothers), _NOBODY), [last], np.array([last]), 0
    while len(latest):
        generations[latest] = steps
        parents = np.union1d(family.mothers[latest], family.fathers[latest])
        latest, steps = parents[(parents != _NOBODY) & (generations[parents] == _NOBODY)], steps + 1
    while family.mothers[line[-1]] != _NOBODY:
        line.append(family.mothers[line[-1]])
    ids = family.births.index
    table = family.births.assign(generations=generations[ids], in_line=ids.isin(line))
    return table[table["generations"] != _NOBODY]
