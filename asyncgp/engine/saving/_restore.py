"""Puts a saved state into a new `Evolution`. Any exception means that the state is not sound."""

import collections
import itertools
from typing import Any, TypeVar

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._columns import as_column, count, fill, opaque, require
from asyncgp.engine._results import Report
from asyncgp.engine.saving._actors import for_actors
from asyncgp.engine.saving._audit import audit, audit_migration, settings_of
from asyncgp.engine.saving._budget import charge
from asyncgp.engine.saving._capture import FIND, REPORT, SEAT, scalars_of
from asyncgp.engine.saving._container import State
from asyncgp.engine.saving._rule_state import unpacked_state
from asyncgp.engine.state._deme import Deme
from asyncgp.engine.state._deme_arrays import arrays_of, live_cells
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood, Flights
from asyncgp.engine.state._migrants import Migration, Party
from asyncgp.engine.state._schedule import NO_LIMIT
from asyncgp.population._layout import INDIVIDUAL
from asyncgp.population._plans import STEPS_TO_LEVEL_OFF, Epoch

T = TypeVar("T")

_LIMITS = ("breeding_limit", "node_limit", "admission_limit", "cost_limit")


def _one_of(listed: list[T], number: Any) -> T:
    return listed[count(number, len(listed))]


def _set_scalars(holder: Any, saved: dict[str, Any]) -> None:
    attributes = scalars_of(holder)
    for name, value in saved.items():
        require(name in attributes, f"the counter {name!r} is unknown")
        wanted = type(getattr(holder, attributes[name]))
        require(type(value) is wanted and (wanted is float or abs(value) <= NO_LIMIT), f"{name} is out of range")
        setattr(holder, attributes[name], value)


def _stretch(genomes: Array, bounds: Any) -> Array:
    start, end = (count(bound, len(genomes) + 1) for bound in bounds)
    return genomes[start:end]


def _name(epoch: Epoch) -> tuple[int, int, str]:
    return epoch.population, epoch.step, epoch.phase


def _wind_plan(evolution: Evolution, stage: list[Epoch]) -> dict[int, Epoch]:
    """Moves the plan on to just after this stage. Gives the epoch of each population that is then alive."""
    evolution._stages = evolution._plan._stages(skip_to=count(min(epoch.step for epoch in stage)))
    alive: dict[int, Epoch] = {}
    for epochs in itertools.islice(evolution._stages, 2 * STEPS_TO_LEVEL_OFF + 8):
        absorbed = [population for epoch in epochs for population in epoch.absorbs]
        alive = {number: epoch for number, epoch in alive.items() if not epoch.is_last and number not in absorbed}
        alive |= {epoch.population: epoch for epoch in epochs}
        if list(map(_name, epochs)) == list(map(_name, stage)):
            evolution._upcoming = next(evolution._stages, ())
            return alive
    raise ValueError("the plan has no such stage")


def _population(evolution: Evolution, saved: State, epoch: Epoch, genomes: Array) -> Deme:
    # Checked first, so that a small file cannot ask for much memory.
    cells = len(saved["arrays"]["individuals"])
    require(count(epoch.capacity, cells) >= 2, "the capacity is too small")
    deme = Deme(evolution.setup, epoch, count(saved["extra_in_flight"], cells))
    settings, limits, arrays = settings_of(deme), [deme.counters[name] for name in _LIMITS], arrays_of(deme)
    for name, array in saved["arrays"].items():
        require(name in arrays, f"the array {name!r} is unknown")
        fill(arrays[name], array, name)
    require(settings_of(deme) == settings, "a population does not follow the plan")
    for name, limit in zip(_LIMITS, limits, strict=True):
        deme.counters[name] = limit

    live = _stretch(genomes, saved["genomes"])
    require(len(live) == len(live_cells(deme)), "a genome is missing")
    opaque(deme.genomes)[live_cells(deme)] = opaque(live)
    seats = as_column(saved["seats"], SEAT, "seats").tolist()
    deme.backlog.extend(zip(_stretch(genomes, saved["backlog"]), seats, strict=True))
    _set_scalars(deme, saved["scalars"])
    deme.rule_state = dict(unpacked_state(saved["rule_state"]))
    if saved["account"] is not None:
        _set_scalars(evolution.ledger._accounts[deme], saved["account"])
    return deme


def _populations(evolution: Evolution, state: State, genomes: Array) -> tuple[list[Deme], list[Deme]]:
    """The living, and the retired."""
    saved, living = state["populations"], count(state["living"])
    epochs = [Epoch(**each["epoch"]) for each in saved]
    planned = _wind_plan(evolution, [_one_of(epochs[:living], number) for number in state["stage"]])
    require(sorted(map(_name, planned.values())) == sorted(map(_name, epochs[:living])), "a population is missing")
    for number, epoch in enumerate(epochs):
        if number < living:
            epochs[number] = planned[epoch.population]
        else:
            epochs[number] = attrs.evolve(epoch, population=count(epoch.population), step=count(epoch.step))
    demes = [_population(evolution, each, epoch, genomes) for each, epoch in zip(saved, epochs, strict=True)]
    for deme, each in zip(demes, saved, strict=True):
        deme.successor = None if each["successor"] is None else _one_of(demes, each["successor"])
    evolution._alive = {deme.epoch.population: deme for deme in demes[:living]}
    evolution.stage = [demes[number] for number in state["stage"]]
    return demes[:living], demes[living:]


def _flights(saved: State, demes: list[Deme], stage: list[Deme]) -> Flights:
    def broods(name: str) -> collections.deque[Brood]:
        return collections.deque(
            Brood(deme, np.array([count(cell, len(deme.individuals)) for cell in cells], np.int32))
            for number, cells in saved[name]
            for deme in [_one_of(demes, number)]
        )

    flights = Flights(is_watched=True)
    flights.again, flights.held = broods("out"), broods("held")
    for brood in flights.again:
        flights.send_out(brood)
    flights.told = {(_one_of(demes, number), count(cell)) for number, cell in saved["told"]}
    flights.batch = [_one_of(demes, number) for number in saved["batch"]]
    flights.is_resumed, flights.asks = True, count(saved["asks"])
    require(len(flights.out) == len(flights.again), "a brood is out twice")
    require(len(set(flights.batch) & set(stage)) == len(flights.batch), "the batch is not of this stage")
    return flights


def _migration(migration: Migration, saved: State, genomes: Array) -> None:
    migration.sent, migration.received = ([*map(count, saved[name])] for name in ("sent", "received"))
    for each in saved["waiting"]:
        party = Party(as_column(each["individuals"], INDIVIDUAL, "migrants"), _stretch(genomes, each["genomes"]))
        sender, number = map(count, each["name"])
        _one_of(migration.waiting, each["to"])[sender, number] = party


def _records(evolution: Evolution, state: State, genomes: Array) -> None:
    ledger, archive, front = evolution.ledger, evolution.archive, state["front"]
    _set_scalars(ledger, state["ledger"])
    ledger.failures.update({cause: count(times) for cause, times in state["failures"].items()})
    rows = as_column(state["history"], REPORT, "history").tolist()
    reports = [dict(zip(REPORT.names or (), row, strict=True)) for row in rows]
    stride = count(state["history_stride"])
    require(stride > 0 and (not reports or reports[0]["round"] == 1), "the history is wrong")
    require(len(reports) > 0 or ledger.rounds == 0, "the history is missing")
    ledger.history._stride = stride
    for report in reports:
        ledger.history.add(Report(**{**report, "phase": report["phase"].decode()}))

    finds = as_column(front["finds"], FIND, "finds")
    require((finds["size"] >= 0) & ~np.isnan(finds["cost"]), "the front is wrong")
    pairs = zip(finds.tolist(), _stretch(genomes, front["genomes"]), strict=True)
    archive.replace([(size, cost, tuple(seniority), genome) for (size, cost, *seniority), genome in pairs])
    archive._reported = (float(front["reported_cost"]), count(front["reported_size"]))
    archive.contenders = list(_stretch(genomes, front["contenders"]))
    archive.front()  # so that what cannot be shown is refused now


def restore(evolution: Evolution, state: State, order: str) -> None:
    """`evolution` has the saved run's problem, plan and seed, any budget, and has not begun."""
    kind = evolution.setup.kind
    kind.recall(state["kind"])
    kind.check_genomes(genomes := kind.unpack(state["genomes"]))
    if order == "arrival":
        state = {**state, "populations": [for_actors(each, evolution.setup) for each in state["populations"]]}
    living, retired = _populations(evolution, state, genomes)
    evolution.flights = _flights(state["in_flight"], [*living, *retired], evolution.stage)
    evolution.inbox = list(_stretch(genomes, state["inbox"]))
    _set_scalars(evolution, state["scalars"])
    _records(evolution, state, genomes)
    audit(living, retired, evolution.setup, evolution.flights, order)
    if evolution.migration is not None:
        _migration(evolution.migration, state["migration"], genomes)
        audit_migration(evolution.migration, evolution.stage)
    require(all(deme.has_ended for deme in living if deme not in evolution.stage), "a population was left unfinished")
    if not evolution.ends_when_exact:
        evolution._exact_size, evolution._solved_at = 0, NO_LIMIT
    charge(evolution, count(state["granted"]["matings"]), count(state["granted"]["rounds"]))
