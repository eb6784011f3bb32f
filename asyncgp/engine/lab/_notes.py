"""A compiled simulation's notes of starts and finishes, which the recorder turns into rows of the birth log."""

from typing import NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, kernel, new_record, record_type
from asyncgp.population._layout import MATE, SWEEP

COUNTS = record_type(entries=np.int64, born=np.int64)
# `Recorder.follow` unpacks these in order.
NOTE = record_type(
    is_finish=np.bool_,
    lane=np.int64,
    now=np.float64,
    serial=np.int64,
    origin=np.int64,
    operator=np.int64,
    mother=np.int64,
    father=np.int64,
    size=np.int64,
    cost=np.float64,
    estimate=np.float64,
    lag=np.int64,
    matings_before=np.int64,
    cell=np.int64,
)


class Notes(NamedTuple):
    """Room for a kernel to write down what it does, since it cannot call the recorder."""

    counts: Record
    entries: Array  # empty if the run keeps no log

    @classmethod
    def with_room(cls, notes: int) -> "Notes":
        return cls(new_record(COUNTS), np.zeros(notes, NOTE))


@kernel
def _next_note(notes: Notes, is_finish: bool, lane: int, now: float, child: Record) -> Record:
    note = notes.entries[notes.counts.entries]
    notes.counts.entries += 1
    note.is_finish, note.lane, note.now, note.serial, note.size = is_finish, lane, now, child.serial, child.size
    return note


@kernel
def note_start(notes: Notes, lane: int, now: float, individuals: Array, cell: int) -> None:
    if len(notes.entries):
        child = individuals[cell]
        child.serial = notes.counts.born
        notes.counts.born += 1
        note = _next_note(notes, False, lane, now, child)
        note.origin, note.operator = child.origin, child.operator
        if child.origin in (MATE, SWEEP):
            note.mother, note.father = individuals[child.mother].serial, individuals[child.father].serial


@kernel
def note_finish(notes: Notes, lane: int, now: float, individuals: Array, cell: int, admissions: int) -> None:
    if len(notes.entries):
        child = individuals[cell]
        note = _next_note(notes, True, lane, now, child)
        note.cost, note.estimate, note.cell = child.cost, child.estimate, cell
        note.lag, note.matings_before = admissions - child.conceived_at, child.matings_before
