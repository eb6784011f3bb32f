"""Begins a run that has a checkpoint: from the file and its journal, or else afresh."""

import logging
import math
from collections.abc import Callable

import attrs

from asyncgp._jit._compile import bind
from asyncgp._support._columns import require
from asyncgp.engine._results import Report
from asyncgp.engine._stop import Stop
from asyncgp.engine.lab._playback import Playback
from asyncgp.engine.running._options import Request
from asyncgp.engine.saving._capture import capture
from asyncgp.engine.saving._container import State, read_state
from asyncgp.engine.saving._files import Place, refusing_damage
from asyncgp.engine.saving._journal import entries_after, recover
from asyncgp.engine.saving._migration import migrated
from asyncgp.engine.saving._restore import restore
from asyncgp.engine.saving._settings import check_same
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Flights
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import Kind


def _finish_scoring(kind: Kind, flights: Flights) -> None:
    """A run that trio's tasks began may be continued by a compiled loop, which knows nothing of their broods."""
    for deme, cells in flights.again:
        arguments = (kind.scorer(), deme.genomes, deme.individuals, cells)
        bind(score_brood, *arguments)(*arguments)
        deme.individuals["scored"][cells] = True
    for deme, cell in flights.told:
        deme.records[cell]["scored"] = True
    for finished in (flights.again, flights.out, flights.told):
        finished.clear()


def open_evolution(
    request: Request,
    place: Place,
    settings: State,
    kind: Kind,
    clock: Callable[[], float],
    on_round: Callable[[Report], None],
) -> tuple[Evolution, float]:
    """Also gives the seconds that it has used."""
    path = place.path

    def begin(plan: Plan, stop: Stop | None, announce: Callable[..., None], state: State | None = None) -> Evolution:
        initial = request.initial if state is None else []
        evolution = Evolution(kind, plan, stop, request.seed, initial, clock, announce)
        evolution.flights.is_watched = True
        if state is not None:
            with refusing_damage(path):
                restore(evolution, state, request.order)
                request.log.reopen(evolution, state["log"])
        return evolution

    if not place.continues:
        if place.resume:
            logging.getLogger("asyncgp").warning(f"There is no checkpoint at {path} yet, so the run starts afresh.")
        return begin(request.plan, request.stop, on_round), 0.0
    with refusing_damage(path):
        state = migrated(read_state(path))
        check_same(path, state["settings"], settings, free=["actors"] * (request.order == "arrival"))
        run, seconds = state["run"], float(state["seconds"])
        if not kind.is_compiled and (entries := entries_after(path, state["journal"])):
            # Under the old budget and actors, which had a part in who was bred when. Those rounds have been announced.
            plan = request.plan._with_scheme(attrs.evolve(request.plan._scheme, actors=state["settings"]["actors"]))
            stop = state["stop"] and Stop(**state["stop"])
            past = Playback(new_order(begin(plan, stop, lambda _: None, run), request.order))
            past.seconds = seconds
            recover(past, entries, state["journal"])
            run, seconds = capture(past.evolution), max(seconds, past.seconds)
        require(0 <= seconds < math.inf, "the seconds are out of range")
    evolution = begin(request.plan, request.stop, on_round, run)
    if evolution.recorder is not None:
        sitting = {"stop": request.stop and request.stop._as_json(), "workers": evolution.setup.workers}
        evolution.recorder.log._write(resumed={**sitting, "asks": evolution.flights.asks})
    elif kind.is_compiled and request.order == "birth" and not request.plan._scheme._has_python_rules:
        _finish_scoring(kind, evolution.flights)
    return evolution, seconds
