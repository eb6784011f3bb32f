"""The problem sets by name, and their halves."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scenarios.benchmarks.quality.drawn_laws import livermore2, srsd
from scenarios.benchmarks.quality.laws import Law, experiments, feynman, scales, strogatz
from scenarios.benchmarks.quality.tables import Table, real_tables

SETS: dict[str, Callable[[Path], Sequence[Law | Table]]] = {
    "feynman": feynman,
    "strogatz": strogatz,
    "srsd": srsd,
    "livermore2": livermore2,
    "scales": lambda _: scales(),
    "experiments": lambda _: experiments(),
    "tables": real_tables,
}
HALVES = ("tuning", "held-out")


def problems(data: Path, name: str, half: str | None = None) -> list[Law | Table]:
    """In order of name. The halves take turns, and the first problem is for tuning."""
    ordered = sorted(SETS[name](data), key=lambda problem: problem.name)
    return ordered if half is None else ordered[HALVES.index(half) :: 2]
