"""Writes the birth log as a run goes. It holds only the individuals that are not yet admitted."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import attrs

from asyncgp._support._columns import count
from asyncgp.engine.lab._arrivals import Arrival, Delivery, Scored, Subject, scored
from asyncgp.engine.lab._birth_log import COLUMNS, BirthLog
from asyncgp.engine.lab._notes import Notes
from asyncgp.engine.lab._record import ScoringRecord
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._flights import Brood, Flights
from asyncgp.engine.state._ledger import Ledger
from asyncgp.population._layout import MATE, ORIGINS, SWEEP
from asyncgp.problems._scoring import Verdict

_ROWS_A_LINE = 1024
_UNCALLED = Scored()[: Scored._fields.index("size")]  # what comes before the size of a child that a kernel scored

_Row: Any = attrs.make_class("_Row", {name: attrs.field(default=None) for name in COLUMNS}, slots=True)
_values_of = operator.attrgetter(*COLUMNS)


class Recorder:
    """Turns what an order does into the lines of a `BirthLog`."""

    def __init__(self, log: BirthLog, setup: Setup, ledger: Ledger, is_elsewhere: bool) -> None:
        """`is_elsewhere` unless the log lies beside the checkpoint, where a resumed run would look for it."""
        self._is_elsewhere, self.record = is_elsewhere, None if setup.kind.is_compiled else ScoringRecord._of(log)
        self.log, self.born, self._ledger, self._keeps_cases = log, 0, ledger, setup.scheme._has_python_rules
        self._arrivals: list[Arrival] = []
        self._free_workers = list(reversed(range(setup.workers)))
        self._open: dict[int, _Row] = {}
        self._at_barrier: dict[int, list[_Row]] = {}
        self._done: list[_Row] = []
        self.verdicts: dict[tuple[int, int, int], Sequence[Verdict]] = {}  # by the names of broods not yet told

    def memory(self) -> dict[str, Any]:
        """For a checkpoint: how far the file has got, and the rows that are still to be written."""
        self._flush()
        return {
            "length": self.log._length,
            "checksum": self.log._checksum,
            "is_elsewhere": self._is_elsewhere,
            "born": self.born,
            "free_workers": [*self._free_workers],
            "open": list(map(_values_of, self._open.values())),
            "at_barrier": [[population, list(map(_values_of, rows))] for population, rows in self._at_barrier.items()],
        }

    def recall(self, memory: dict[str, Any]) -> None:
        self.born, self._open = count(memory["born"]), {row[0]: _Row(*row) for row in memory["open"]}
        free = list(map(count, memory["free_workers"]))
        known = {*free, *(row.worker for row in self._open.values() if row.finish is None)}
        self._free_workers = [each for each in self._free_workers if each not in known] + free  # it may have more now
        self._at_barrier = {population: [_Row(*row) for row in rows] for population, rows in memory["at_barrier"]}

    def bred(self, deme: Deme, cell: int) -> None:
        child, records = deme.records[cell], deme.records
        child["serial"] = self.born
        row = self._new_row(deme, child["origin"], child["size"])
        if child["origin"] in (MATE, SWEEP):
            self._descend(row, child["operator"], *(records[child[each]]["serial"] for each in ("mother", "father")))
            if not deme.kind.breeds_from_parents:
                row.mother = row.father = None

    def started(self, deme: Deme, cells: list[int]) -> None:
        self._start([self._row(deme, cell) for cell in cells], self._ledger.clock())

    def delivered(self, brood: Brood, asks: int, delivery: Delivery) -> None:
        row = self._row(brood.deme, delivery["cell"])
        row.size = brood.deme.records[delivery["cell"]]["size"]
        if row.mother is not None:
            self._descend(row, delivery["operator"], row.mother, row.father)
        self._arrivals.append((asks, self._ledger.clock(), brood.name, delivery))
        self._flush_arrivals()

    def finished(self, brood: Brood, asks: int) -> None:
        now, deme = self._ledger.clock(), brood.deme
        for cell in brood.cells.tolist():
            row, child = self._row(deme, cell), deme.records[cell]
            self._finish(row, now, child["size"], child["cost"], child["estimate"])
        verdicts = self.verdicts.pop(brood.name, None) or [Verdict()] * len(brood.cells)
        children = scored(brood, verdicts, with_cases=self._keeps_cases, with_checksums=False)
        if self.record is not None:
            each_child = zip(children, brood.cells.tolist(), verdicts, strict=True)
            children = [(*child, self._subject(deme, cell, verdict)) for child, cell, verdict in each_child]
        self._end_turn(row, (asks, now, brood.name, children))
        if self.record is not None:
            self._flush_arrivals()  # it was paid for, so a reader sees it at once, and a killed run leaves it

    def _subject(self, deme: Deme, cell: int, verdict: Verdict) -> Subject:
        row, kind = self._row(deme, cell), deme.kind
        # The row has a noisy candidate's mean, and this call's own loss is wanted.
        loss = kind.loss_of(verdict.outcome.cost) if verdict.outcome else row.loss
        parents = [parent for parent in (row.mother, row.father) if parent is not None]
        candidate = kind.scorer().as_plain(deme.genomes[cell])
        return Subject(row.id, row.origin, row.operator, parents, candidate, loss, row.worker, row.start)

    def admitting(self, deme: Deme, cell: int) -> None:
        child = deme.records[cell]
        lag = deme.counters["admissions"] - child["conceived_at"]
        self._admit(deme, self._open.pop(child["serial"]), self._ledger.clock(), lag, child["matings_before"])

    def follow(self, notes: Notes, lanes: Sequence[Deme], flights: Flights) -> None:
        """Records what a compiled simulation has just done, up to and including the end of a round."""
        taken, notes.counts["entries"] = notes.entries[: notes.counts["entries"]].tolist(), 0
        homes = [(deme.epoch.population, deme.epoch.step) for deme in lanes]
        for is_finish, lane, now, serial, origin, how, mother, father, size, cost, estimate, lag, before, cell in taken:
            if is_finish:
                row = self._open.pop(serial)
                self._finish(row, now, size, cost, estimate)
                self._end_turn(row, (flights.asks, now, (*homes[lane], cell), ((*_UNCALLED, size),)))
                self._admit(lanes[lane], row, now, lag, before)
            else:
                flights.asks += 1
                row = self._new_row(lanes[lane], origin, size)
                if origin in (MATE, SWEEP):
                    self._descend(row, how, mother, father)
                self._start((row,), now)
        for deme in lanes:
            if deme.counters["rounds_unread"]:
                self.round_ended(deme)

    def round_ended(self, deme: Deme) -> None:
        now, population = self._ledger.clock(), deme.epoch.population
        for row in self._at_barrier.pop(population, []):
            row.admitted = now
            self._done.append(row)
        self._flush()
        members = deme.individuals["serial"][deme.members["cell"]]
        self.log._write(round={"population": population, "seconds": now, "members": members.tolist()})

    def drop_those_in_flight(self, workers: int) -> None:
        self._done += [*self._open.values(), *(row for rows in self._at_barrier.values() for row in rows)]
        self._open, self._at_barrier, self._free_workers = {}, {}, list(reversed(range(workers)))
        self._flush()

    def close(self, **ending: Any) -> None:
        self.drop_those_in_flight(0)
        self.log._write(ending={**ending, "seconds": self._ledger.clock()})

    def _row(self, deme: Deme, cell: int) -> _Row:
        return self._open[deme.records[cell]["serial"]]

    def _new_row(self, deme: Deme, origin: int, size: int) -> _Row:
        row = self._open[self.born] = _Row(self.born, deme.epoch.population, ORIGINS[origin])
        row.size = size
        self.born += 1
        return row

    def _descend(self, row: _Row, how: int, mother: int, father: int) -> None:
        row.operator, row.mother = self._ledger.kind.operators[how], mother
        row.father = father if row.operator in self._ledger.kind.crossovers else None

    def _start(self, brood: Sequence[_Row], now: float) -> None:
        # A brood that was out at a checkpoint starts again, and still has its worker.
        worker = self._free_workers.pop() if brood[0].worker is None else brood[0].worker
        for row in brood:
            row.worker, row.start = worker, now

    def _finish(self, row: _Row, now: float, size: int, cost: float, estimate: float) -> None:
        row.finish, row.size, row.loss = now, size, self._ledger.kind.loss_of(estimate if math.isnan(cost) else cost)

    def _end_turn(self, row: _Row, arrival: Arrival) -> None:
        self._free_workers.append(row.worker)
        self._arrivals.append(arrival)

    def _admit(self, deme: Deme, row: _Row, now: float, lag: int, matings_before: int) -> None:
        if deme.counters["barrier"] and row.origin == ORIGINS[MATE]:
            row.lag = matings_before % deme.epoch.capacity
            self._at_barrier.setdefault(deme.epoch.population, []).append(row)
            return
        row.admitted, row.lag = now, lag
        self._done.append(row)
        if len(self._done) >= _ROWS_A_LINE:
            self._flush()

    def _flush_arrivals(self) -> None:
        if self._arrivals:
            self.log._write(arrivals=self._arrivals)
            self._arrivals = []

    def _flush(self) -> None:
        self._flush_arrivals()
        if self._done:
            self.log._write(births=list(map(_values_of, self._done)))
            self._done = []
