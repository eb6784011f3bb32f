"""Running a logged run again, with its scores arriving in the logged order."""

import itertools
import os
from collections.abc import Iterable
from typing import Any, NoReturn

import attrs
import numpy as np

from asyncgp.engine._results import Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.lab._birth_log import COLUMNS, REPLAY_COLUMNS, BirthLog
from asyncgp.engine.running._options import Request, check_type
from asyncgp.engine.scheduling._drivers import new_order
from asyncgp.engine.scheduling._turns import score_brood
from asyncgp.engine.state._evolution import Evolution
from asyncgp.engine.state._flights import Brood
from asyncgp.population._plans import Plan
from asyncgp.problems._kind import SingleProblem
from asyncgp.problems._scoring import Outcome, Verdict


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
    stop = settings["stop"] and Stop(**settings["stop"])
    request = Request(problem, plan, stop=stop, seed=settings["seed"], initial=initial)
    scheme = attrs.evolve(request.plan._scheme, actors=settings["workers"], brood=settings["brood"])
    kind, now = problem._kind(), [0.0]
    evolution = Evolution(
        kind, request.plan._with_scheme(scheme), stop, request.seed, request.initial, lambda: now[0], lambda _: None
    )
    order = new_order(evolution, settings["order"])
    scorer = kind.scorer() if kind.is_compiled else None
    out: dict[int, Brood] = {}
    turns, asks = itertools.count(), 0

    def ask_until(total: int) -> None:
        nonlocal asks
        for _ in range(total - asks):
            if brood := order.ask():
                out[next(turns)] = brood
        asks = total

    rows = (dict(zip((*COLUMNS, *REPLAY_COLUMNS), row, strict=True)) for row in log._rows())
    answered = sorted((row for row in rows if row["arrival"] is not None), key=lambda row: (row["arrival"], row["id"]))
    for expected, (arrival, group) in enumerate(itertools.groupby(answered, key=lambda row: row["arrival"])):
        brood_rows = list(group)
        first = brood_rows[0]
        ask_until(first["asks"])
        brood = out.pop(first["turn"], None)
        if brood is None or arrival != expected or len(brood.cells) != len(brood_rows):
            if ending is None:  # the log of a run that was killed ends raggedly
                break
            _diverged(f"at individual {first['id']}")
        if scorer is not None:
            score_brood(scorer, brood.deme.genomes, brood.deme.individuals, brood.cells)
        else:
            outcomes = [
                None if row["cost"] is None else Outcome(row["cost"], row["cases"] and np.array(row["cases"]))
                for row in brood_rows
            ]
            evolution.record(
                brood,
                [Verdict(each, row["calls"], row["failure"]) for each, row in zip(outcomes, brood_rows, strict=True)],
            )
        for cell, row in zip(brood.cells.tolist(), brood_rows, strict=True):
            if brood.deme.records[cell]["size"] != row["size"]:
                _diverged(f"at individual {row['id']}")
        now[0] = first["finish"]
        order.tell(brood)

    if ending is not None:
        ask_until(ending["asks"])
        now[0] = ending["seconds"]
        evolution.ledger.failures.clear()
        evolution.ledger.failures.update(ending["failures"])
    evolution.publish(is_final=True)
    result = attrs.evolve(evolution.result(), log=log)
    if ending is not None and (result.matings, getattr(result.best, "loss", None)) != (
        ending["matings"],
        ending["loss"],
    ):
        _diverged("in its result")
    return result
