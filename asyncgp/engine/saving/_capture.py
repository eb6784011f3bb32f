"""A run's whole state, copied so that it can be written while the run goes on. `_restore.py` is its mirror."""

import operator
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array, record_type
from asyncgp._support._columns import opaque
from asyncgp.engine._results import Report
from asyncgp.engine.saving._container import State
from asyncgp.engine.saving._rule_state import packed_state
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._deme_arrays import copied_arrays, live_cells, live_genomes
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._migrants import Migration
from asyncgp.problems._kind import Kind

_COLUMN_TYPES: dict[Any, Any] = {int: np.int64, float: np.float64, str: "S16"}
REPORT = record_type(**{field.name: _COLUMN_TYPES[field.type] for field in attrs.fields(Report)})
FIND = record_type(size=np.int64, cost=np.float64, population=np.int64, birth=np.int64, serial=np.int64)
SEAT = record_type(slot=np.int64, cell=np.int64, birth=np.int64)

# These follow from the plan or the budget, or have a place of their own.
_NOT_SCALARS = ("matings_left", "rounds_left", "_node_limit", "_last_mating", "extra_in_flight")
# These change while a child is out, and scoring leaves them alone.
_NOT_SCORING = ("holders", "place_in_flight")

_report_values = operator.attrgetter(*attrs.fields_dict(Report))


def scalars_of(holder: Any) -> dict[str, str]:
    """Its attributes that are plain numbers, by the names that they are saved under."""
    values = attrs.asdict(holder) if attrs.has(type(holder)) else vars(holder)
    plain = [name for name, value in values.items() if isinstance(value, int | float | np.number)]
    return {name.lstrip("_"): name for name in plain if name not in _NOT_SCALARS}


def _scalars(holder: Any) -> dict[str, Any]:
    return {name: getattr(holder, attribute) for name, attribute in scalars_of(holder).items()}


class _Genomes:
    """All of a checkpoint's genomes go into one list, and each holder names its stretch of it."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._pieces, self._count = kind, [opaque(kind.storage(0))], 0

    def add(self, genomes: Array) -> list[int]:
        self._pieces.append(opaque(genomes))
        self._count += len(genomes)
        return [self._count - len(genomes), self._count]

    def add_each(self, genomes: Iterable[Any]) -> list[int]:
        return self.add(self._kind.stored(list(genomes)))

    def packed(self) -> State:
        return self._kind.pack(np.concatenate(self._pieces).view(self._kind.storage(0).dtype))


def _population(evolution: Evolution, deme: Deme, genomes: _Genomes) -> State:
    arrays, live = copied_arrays(deme), live_genomes(deme)
    for (home, cells), individuals, unscored in evolution.flights.out.values():
        if home is deme and individuals is not None:
            for name in set(individuals.dtype.names or ()) - set(_NOT_SCORING):
                arrays["individuals"][name][cells] = individuals[name]
            opaque(live)[np.searchsorted(live_cells(deme), cells)] = unscored
    account = evolution.ledger._accounts.get(deme)
    return {
        "epoch": attrs.asdict(deme.epoch),
        "extra_in_flight": deme.extra_in_flight,
        "scalars": _scalars(deme),
        "account": account and _scalars(account),
        "arrays": arrays,
        "rule_state": packed_state(deme.rule_state),
        "genomes": genomes.add(live),
        "backlog": genomes.add_each(genome for genome, _ in deme.backlog),
        "seats": np.array([seat for _, seat in deme.backlog], SEAT),
    }


def _last_successor(deme: Deme) -> Deme | None:
    successor = deme.successor
    while successor is not None and successor.successor is not None:
        successor = successor.successor
    return successor


def _archive(evolution: Evolution, genomes: _Genomes) -> State:
    archive = evolution.archive
    return {
        "finds": np.array([(entry.size, entry.cost, *entry.seniority) for entry in archive._entries], FIND),
        "genomes": genomes.add_each(archive.genomes()),
        "contenders": genomes.add_each(archive.contenders),
        "reported_cost": float(archive._reported[0]),
        "reported_size": archive._reported[1],
    }


def _migration(migration: Migration, genomes: _Genomes) -> State:
    waiting = [
        {"to": island, "name": name, "individuals": party.individuals, "genomes": genomes.add(party.genomes)}
        for island, parties in enumerate(migration.waiting)
        for name, party in parties.items()
    ]
    return {"sent": [*migration.sent], "received": [*migration.received], "waiting": waiting}


def capture(evolution: Evolution) -> State:
    """No worker may be playing a population, though some may be scoring broods."""
    flights, ledger, genomes = evolution.flights, evolution.ledger, _Genomes(evolution.setup.kind)
    out = [each.brood for each in flights.out.values()]
    demes = list(dict.fromkeys([*evolution._alive.values(), *(brood.deme for brood in [*out, *flights.held])]))
    numbers: dict[Deme | None, int] = {deme: number for number, deme in enumerate(demes)}
    state = {
        "populations": [
            {**_population(evolution, deme, genomes), "successor": numbers.get(_last_successor(deme))} for deme in demes
        ],
        "living": len(evolution._alive),
        "stage": [numbers[deme] for deme in evolution.stage],
        "granted": dict(zip(("matings", "rounds"), evolution.granted, strict=True)),
        "scalars": _scalars(evolution),
        "ledger": _scalars(ledger),
        "failures": dict(ledger.failures),
        "history": np.array([_report_values(report) for report in ledger.history.reports()], REPORT),
        "history_stride": ledger.history._stride,
        "front": _archive(evolution, genomes),
        "inbox": genomes.add_each(evolution.inbox),
        "migration": evolution.migration and _migration(evolution.migration, genomes),
        "in_flight": {
            "out": [[numbers[deme], cells.tolist()] for deme, cells in out],
            "held": [[numbers[deme], cells.tolist()] for deme, cells in flights.held],
            "told": sorted([numbers[deme], cell] for deme, cell in flights.told),
            "batch": [numbers[deme] for deme in flights.batch],
            "asks": flights.asks,
        },
        "log": evolution.recorder and evolution.recorder.memory(),
        "kind": evolution.setup.kind.memory(),
    }
    return {**state, "genomes": genomes.packed()}
