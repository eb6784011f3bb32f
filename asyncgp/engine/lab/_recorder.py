"""Writes the birth log as a run goes. It holds only the individuals that are not yet admitted."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from asyncgp.engine.lab._birth_log import COLUMNS, FORMAT, REPLAY_COLUMNS, VERSION, BirthLog
from asyncgp.engine.lab._journal import Journal
from asyncgp.engine.state._deme import Deme, Setup
from asyncgp.engine.state._flights import Brood
from asyncgp.population._layout import MATE, ORIGINS, SWEEP
from asyncgp.problems._scoring import Verdict

_ROWS_A_LINE = 1024

_Row: Any = attrs.make_class(
    "_Row", {name: attrs.field(default=None) for name in (*COLUMNS, *REPLAY_COLUMNS)}, slots=True
)
_values_of = operator.attrgetter(*COLUMNS, *REPLAY_COLUMNS)


class Recorder:
    def __init__(self, log: BirthLog, settings: dict[str, Any], setup: Setup, clock: Callable[[], float]) -> None:
        self.log, self.kind, self._clock = log, setup.kind, clock
        self._keeps_cases = setup.scheme._has_python_rules
        self.asks = self.born = self._turns = self._arrivals = 0
        self._free_workers = list(reversed(range(setup.actors)))
        self._open: dict[int, _Row] = {}
        self._at_barrier: dict[int, list[_Row]] = {}
        self._done: list[_Row] = []
        self.verdicts: dict[tuple[int, int, int], Sequence[Verdict]] = {}  # by the names of broods not yet told
        log._write(run={"format": FORMAT, "version": VERSION, **settings, "workers": setup.actors})

    def bred(self, deme: Deme, cell: int) -> None:
        child, records = deme.records[cell], deme.records
        child["serial"] = self.born
        row = self._new_row(deme, child["origin"], child["size"])
        if child["origin"] in (MATE, SWEEP):
            self._descend(row, child["operator"], *(records[child[each]]["serial"] for each in ("mother", "father")))

    def started(self, deme: Deme, cells: list[int]) -> None:
        self._start([self._row(deme, cell) for cell in cells], self._clock())

    def finished(self, brood: Brood) -> None:
        now, deme, verdicts = self._clock(), brood.deme, self.verdicts.pop(brood.name, None)
        for index, cell in enumerate(brood.cells.tolist()):
            row, child = self._row(deme, cell), deme.records[cell]
            self._finish(row, now, child["size"], child["cost"], child["estimate"])
            if verdicts:
                outcome, row.calls, row.failure = verdicts[index]
                if outcome is not None:
                    row.cost = outcome.cost
                    row.cases = outcome.cases.tolist() if self._keeps_cases and outcome.cases is not None else None
        self._end_turn(row)

    def admitting(self, deme: Deme, cell: int) -> None:
        child = deme.records[cell]
        lag = deme.tally["admissions"] - child["conceived_at"]
        self._admit(deme, self._open.pop(child["serial"]), self._clock(), lag, child["matings_before"])

    def follow(self, journal: Journal, lanes: Sequence[Deme]) -> None:
        """Records what a compiled simulation has just done, up to and including the end of a round."""
        notes, journal.counts["notes"] = journal.notes[: journal.counts["notes"]].tolist(), 0
        for is_finish, lane, now, serial, origin, how, mother, father, size, cost, estimate, lag, before in notes:
            if is_finish:
                row = self._open.pop(serial)
                self._finish(row, now, size, cost, estimate)
                self._end_turn(row)
                self._admit(lanes[lane], row, now, lag, before)
            else:
                self.asks += 1
                row = self._new_row(lanes[lane], origin, size)
                if origin in (MATE, SWEEP):
                    self._descend(row, how, mother, father)
                self._start((row,), now)
        for deme in lanes:
            if deme.tally["rounds_unread"]:
                self.round_ended(deme)

    def round_ended(self, deme: Deme) -> None:
        now, population = self._clock(), deme.spell.population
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
        self.log._write(ending={**ending, "seconds": self._clock(), "asks": self.asks})

    def _row(self, deme: Deme, cell: int) -> _Row:
        return self._open[deme.records[cell]["serial"]]

    def _new_row(self, deme: Deme, origin: int, size: int) -> _Row:
        row = self._open[self.born] = _Row(self.born, deme.spell.population, ORIGINS[origin])
        row.size = size
        self.born += 1
        return row

    def _descend(self, row: _Row, how: int, mother: int, father: int) -> None:
        row.operator, row.mother = self.kind.operators[how], mother
        row.father = father if row.operator in self.kind.crossovers else None

    def _start(self, brood: Sequence[_Row], now: float) -> None:
        worker = self._free_workers.pop()
        for row in brood:
            row.worker, row.start, row.turn = worker, now, self._turns
        self._turns += 1

    def _finish(self, row: _Row, now: float, size: int, cost: float, estimate: float) -> None:
        row.finish, row.arrival, row.asks = now, self._arrivals, self.asks
        row.size, row.loss = size, self.kind.loss_of(estimate if math.isnan(cost) else cost)

    def _end_turn(self, row: _Row) -> None:
        self._free_workers.append(row.worker)
        self._arrivals += 1

    def _admit(self, deme: Deme, row: _Row, now: float, lag: int, matings_before: int) -> None:
        if deme.tally["barrier"] and row.origin == ORIGINS[MATE]:
            row.lag = matings_before % deme.spell.capacity
            self._at_barrier.setdefault(deme.spell.population, []).append(row)
            return
        row.admitted, row.lag = now, lag
        self._done.append(row)
        if len(self._done) >= _ROWS_A_LINE:
            self._flush()

    def _flush(self) -> None:
        if self._done:
            self.log._write(births=list(map(_values_of, self._done)))
            self._done = []
