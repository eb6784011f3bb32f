"""The record of a run's scorings, in the one form that both the birth log and the journal hold.

Each arrival says how many asks had been made when a brood came back, so the engine can be led through the same steps
again, even in arrival order. A child whose breeding awaited arrives twice: first as a `Delivery`, and then scored.
"""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

from asyncgp.engine.state._flights import Brood
from asyncgp.problems._scoring import Verdict

# The asks so far, the seconds, the brood's name and each child's `Scored`. Plain tuples are quicker to make and write.
Arrival = tuple[int, float, Sequence[int], "Sequence[Sequence[Any]] | Delivery"]


class Delivery(TypedDict):
    """A child that has come back from breeding."""

    cell: int
    operator: int
    genome: str | None  # in base 64; None if it cannot be saved


def delivered(brood: Brood, cell: int, genome: bytes | None) -> Delivery:
    text = None if genome is None else base64.b64encode(genome).decode()
    return {"cell": cell, "operator": brood.deme.records[cell]["operator"], "genome": text}


class Scored(NamedTuple):
    """One child's verdict, in plain values. Its `checksum` and `size`, where given, show whether it was bred again."""

    checksum: int | None = None
    cost: float | None = None
    cases: list[float] | None = None
    calls: int = 0
    failure: str | None = None
    size: int | None = None
    score: dict[str, Any] | None = None  # the fields of a `Score`, if the loss gave one
    attempts: Sequence[Sequence[Any]] = ()  # each an `Attempt`
    subject: Sequence[Any] | None = None  # a `Subject`; only in the birth log, since recovery works it out again


class Subject(NamedTuple):
    """Who was scored, so that a reader of the arrivals needs nothing else."""

    id: int
    origin: str
    operator: str | None
    parents: list[int]
    candidate: Any
    loss: float | None
    worker: int
    conceived: float


def scored(brood: Brood, verdicts: Sequence[Verdict], *, with_cases: bool, with_checksums: bool) -> list[Any]:
    deme = brood.deme
    return [
        (
            deme.kind.scorer().checksum(deme.genomes[cell]) if with_checksums else None,
            outcome.cost if outcome else None,
            outcome.cases.tolist() if with_cases and outcome and outcome.cases is not None else None,
            calls,
            failure,
            deme.records[cell]["size"],
            *(() if deme.kind.is_compiled else (outcome and outcome.score and outcome.score._as_plain(), attempts)),
        )
        for cell, (outcome, calls, failure, attempts) in zip(brood.cells.tolist(), verdicts, strict=True)
    ]
