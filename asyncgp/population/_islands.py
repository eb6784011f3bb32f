"""The island model as a plan, and the graphs that its migrants travel along."""

import collections
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs

from asyncgp._support._checks import check_choice, check_whole, whole
from asyncgp.population._plans import MAX_ISLANDS, SAVED, Epoch, Plan, Scheme, Stage, SteadyState, VirtualRamping

# For each island, those that it sends to.
Graph = tuple[tuple[int, ...], ...]


def _on_a_torus(island: int, count: int) -> Iterable[int]:
    """The grid is as nearly square as `count` allows."""
    rows = max(each for each in range(1, math.isqrt(count) + 1) if count % each == 0)
    columns = count // rows
    row, column = divmod(island, columns)
    steps = ((0, 1), (0, -1), (1, 0), (-1, 0))
    return [(row + down) % rows * columns + (column + across) % columns for down, across in steps]


TOPOLOGIES: dict[str, Callable[[int, int], Iterable[int]]] = {
    "ring": lambda island, count: [(island + 1) % count],
    "grid": _on_a_torus,
    "all": lambda _, count: range(count),
}


def _as_topology(topology: Any) -> str | Graph:
    if isinstance(topology, str):
        check_choice("topology", topology, TOPOLOGIES)
        return topology
    try:
        senders = range(len(topology)) if isinstance(topology, Sequence) else topology
        targets = {sender: list(topology[sender]) for sender in senders}
    except (TypeError, LookupError):
        raise TypeError(
            f"topology must be one of {', '.join(TOPOLOGIES)}, or map each island to those that it sends to, "
            f"such as {{0: [1, 2], 1: [0]}}, not {topology!r}"
        ) from None
    for island in [*targets, *(target for each in targets.values() for target in each)]:
        check_whole("an island of the topology", island, 0, MAX_ISLANDS - 1)
    return tuple(tuple(map(int, targets.get(sender, ()))) for sender in range(max(targets, default=-1) + 1))


@attrs.frozen
class Islands(Plan):
    """Lasting populations that send copies of their best members to each other.

    plan: what each island follows. A `SteadyState` or a `Generational` gives each its own `actors`.
        Under `VirtualRamping` or `Ramping`, each island is a saved population with fresh ones of its own.
    count: the number of islands.
    topology: who sends to whom: a one-way "ring", a "grid" whose edges join up, or "all". Or a mapping, a list or
        a networkx graph that gives, for each island from 0, those that it sends to.
    every_rounds: each island sends and receives after this many rounds of its own.
    migrants: how many of its best go to each neighbour. They keep their scores, and displace the worst members there.
    wait: whether all islands wait for the slowest, and then migrate together. If not, each takes the latest
        migrants that have come. In birth order, those are the ones sent one migration earlier.
    """

    plan: Scheme | VirtualRamping = attrs.field(factory=lambda: SteadyState(capacity=100))
    count: int = attrs.field(default=8, validator=whole(1, MAX_ISLANDS), kw_only=True)
    topology: str | Graph = attrs.field(default="ring", converter=_as_topology, kw_only=True)
    every_rounds: int = attrs.field(default=5, validator=whole(1), kw_only=True)
    migrants: int = attrs.field(default=2, validator=whole(0), kw_only=True)
    wait: bool = attrs.field(default=False, converter=bool, kw_only=True)

    @plan.validator
    def _check_plan(self, _: Any, plan: Any) -> None:
        if not isinstance(plan, Scheme | VirtualRamping):
            raise TypeError(f"an island's plan must be a SteadyState, Generational or VirtualRamping, not {plan!r}")

    def __attrs_post_init__(self) -> None:
        senders = collections.Counter(target for targets in self._graph for target in targets)
        if (highest := max([len(self._graph) - 1, *senders])) >= self.count:
            raise ValueError(f"the topology names island {highest}, but {self.count} islands end at {self.count - 1}")
        if (most := max(senders.values(), default=0)) * self.migrants >= (capacity := self._scheme.capacity):
            raise ValueError(
                f"an island would take {self.migrants} migrants from each of {most}, which must come to less than "
                f"its capacity of {capacity}"
            )

    @property
    def _graph(self) -> Graph:
        if isinstance(self.topology, str):
            listed = [TOPOLOGIES[self.topology](island, self.count) for island in range(self.count)]
        else:
            listed = [*self.topology, *[()] * (self.count - len(self.topology))]
        return tuple(tuple(sorted(set(targets) - {sender})) for sender, targets in enumerate(listed))

    @property
    def _scheme(self) -> Scheme:
        return self.plan._scheme

    @property
    def _crews(self) -> int:
        return self.count if isinstance(self.plan, Scheme) else 1

    @property
    def _each(self) -> Plan:
        return self.plan

    def _with_scheme(self, scheme: Scheme) -> Plan:
        return attrs.evolve(self, plan=self.plan._with_scheme(scheme))  # type: ignore[arg-type]

    def _copy_for(self, island: int, epoch: Epoch) -> Epoch:
        """The islands themselves are populations 0 to count - 1, and all search as a saved population does."""
        number, *absorbs = (each * self.count + island for each in (epoch.population, *epoch.absorbs))
        role = SAVED if epoch.population == SAVED else number - self.count + 1
        phase = "island" if isinstance(self.plan, Scheme) else epoch.phase
        return attrs.evolve(epoch, population=number, absorbs=tuple(absorbs), role=role, phase=phase)

    def _stages(self, skip_to: int = 0) -> Iterator[Stage]:
        for stage in self.plan._stages(skip_to):
            yield tuple(self._copy_for(island, epoch) for epoch in stage for island in range(self.count))
