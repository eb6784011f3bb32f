"""Leads a run through recorded arrivals, for `replay` and for recovery after a crash."""

import base64
from collections.abc import Sequence
from typing import Any

from asyncgp._support._columns import count
from asyncgp.engine.lab._arrivals import Delivery, Scored
from asyncgp.engine.scheduling._order import Order
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._flights import Brood
from asyncgp.problems._score import Score
from asyncgp.problems._scoring import Attempt, Verdict


class Playback:
    """Stands in for the actors and for the clock. No loss is called, but a compiled kind scores its children again."""

    def __init__(self, order: Order) -> None:
        self.order, self.evolution, self.seconds = order, order.evolution, 0.0
        self._kind, self._flights = order.evolution.setup.kind, order.evolution.flights
        self._scorer, self._flights.is_watched = self._kind.scorer(), True
        self.evolution.ledger.clock = lambda: self.seconds

    def ask_until(self, asks: int) -> bool:
        """Says whether a run could have. Between two answers, an actor asks twice at most each time it is woken."""
        if not 0 <= asks - self._flights.asks < 4 * self.evolution.setup.workers + 4:
            return False
        for _ in range(asks - self._flights.asks):
            self.order.ask()
        return True

    def play(self, asks: int, seconds: float, name: Sequence[int], rows: Any) -> bool:
        """Takes an `Arrival`. Gives False if the run has not bred those children."""
        out = self.ask_until(asks) and self._flights.out.get(tuple(name))  # type: ignore[arg-type]
        if out and isinstance(rows, dict):
            self.seconds = float(seconds)
            return self._deliver(out.brood, Delivery(**rows))  # type: ignore[typeddict-item]
        if not out or len(out.brood.cells) != len(rows):
            return False
        (deme, cells), children = out.brood, [Scored(*row) for row in rows]
        if self._kind.is_compiled:
            score_brood(self._scorer, deme.genomes, deme.individuals, cells)
        for cell, child in zip(cells.tolist(), children, strict=True):
            is_other = child.checksum is not None and child.checksum != self._scorer.checksum(deme.genomes[cell])
            if is_other or child.size not in (None, deme.records[cell]["size"]):
                return False
        if not self._kind.is_compiled:
            self.evolution.record(out.brood, list(map(self._verdict, children)))
        self.seconds = float(seconds)
        self.order.tell(out.brood)
        return True

    def _deliver(self, brood: Brood, delivery: Delivery) -> bool:
        deme, cell = brood.deme, delivery["cell"]
        if cell not in brood.cells.tolist() or not deme.breeder.is_unfinished(deme.genomes[cell]):
            return False
        if delivery["genome"] is None:
            raise ValueError("the log lacks the children that breeding awaited: that needs encode= and decode=")
        deme.records[cell]["operator"] = count(delivery["operator"], len(self._kind.operators))
        self.order.deliver(brood, deme.breeder.from_bytes(base64.b64decode(delivery["genome"])), delivery)
        return True

    def _verdict(self, child: Scored) -> Verdict:
        outcome, loss_of = None, self._kind.loss_of
        # Read as the loss's own answer was, with the same checks.
        if child.score is not None:
            outcome = self._scorer.read(Score(**child.score))
        elif child.cost is not None:
            outcome = self._scorer.read(loss_of(child.cost) if child.cases is None else [*map(loss_of, child.cases)])
        failure, attempts = None if child.failure is None else str(child.failure), child.attempts
        return Verdict(outcome, count(child.calls, 2**31), failure, [Attempt(*each) for each in attempts])
