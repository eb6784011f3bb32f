"""Running a logged run again, with its scores arriving in the logged order."""

import collections
import os
from collections.abc import Iterable
from typing import Any, NoReturn

import attrs

from asyncgp.engine._results import Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.engine.lab._playback import Playback
from asyncgp.engine.lab._record import ScoringRecord
from asyncgp.engine.running._options import Request, check_type
from asyncgp.engine.saving._capture import capture
from asyncgp.engine.saving._migration import arrivals_in, released_plan
from asyncgp.engine.saving._restore import restore
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.state._evolution import Evolution
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import SingleProblem


def _diverged(where: str) -> NoReturn:
    raise ValueError(
        f"the replay parts from the log {where}: the problem, the plan and `initial` must be those of the logged run,"
        " and that run must not have been given individuals or data on the way"
    )


def replay(
    problem: SingleProblem, plan: Plan | None, log: BirthLog | str | os.PathLike[str], *, initial: Iterable[Any] = ()
) -> Result:
    """The logged run's result, from its log. An `Objective`'s loss is not called: its answers are in the log."""
    check_type("problem", problem, SingleProblem, "one search, such as a Regression or an Objective")
    log = log if isinstance(log, BirthLog) else BirthLog(log)
    settings, ending = log.settings, log.ending
    if plan is None and problem._fitness and "learning" not in settings:
        plan = released_plan(None)
    request = Request(problem, plan, seed=settings["seed"], initial=initial)
    scheme = attrs.evolve(
        request.plan._scheme,
        order=settings["order"],
        brood=settings["brood"],
        learning=settings.get("learning", "off"),
        extra_founders=settings.get("extra_founders", False),
    )
    kind = problem._kind()

    def sitting(own: dict[str, Any], earlier: Playback | None = None) -> Playback:
        plan = request.plan._with_scheme(attrs.evolve(scheme, actors=own["workers"] // request.plan._crews))
        stop = Stop(**own["stop"]) if own["stop"] else None
        evolution = Evolution(kind, plan, stop, request.seed, request.initial, float, lambda _: None)
        if earlier is not None:
            restore(evolution, capture(earlier.evolution), settings["order"])
        return Playback(new_order(evolution, settings["order"]))

    playback = sitting(settings)
    for line in arrivals_in(log, playback):
        for arrival in line.get("arrivals", ()):
            if not playback.play(*arrival):
                _diverged(f"after {playback.evolution.ledger.matings:,} matings")
        if resumed := line.get("resumed"):
            playback.ask_until(resumed["asks"])
            playback = sitting(settings | resumed, playback)

    evolution = playback.evolution
    if ending is not None:
        playback.ask_until(ending["asks"])
        playback.seconds, evolution.ledger.failures = ending["seconds"], collections.Counter(ending["failures"])
    evolution.close()
    result = attrs.evolve(
        evolution.result(), log=log, record=ScoringRecord._of(log) if settings.get("has_record") else None
    )
    if ending and (result.matings, getattr(result.best, "loss", None)) != (ending["matings"], ending["loss"]):
        _diverged("in its result")
    return attrs.evolve(result, **problem._conclusion(kind, evolution.archive))
