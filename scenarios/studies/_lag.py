"""What does selection lag cost for each mating, and where does adding workers stop paying?"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

import asyncgp as gp
from asyncgp import study
from scenarios.papers._session import Session, panels, print_table
from scenarios.studies._contrasts import contrast, starred
from scenarios.studies._subjects import ASYNCHRONOUS, CAPACITY, Subject, fair_arms

WORKERS = (1, 10, 30, 100, 300, 1000, 10_000)
CLOCK = gp.SimulatedClock.lognormal(1, 0.5)
SCORINGS, SECONDS = "scorings to the target", "seconds to the target"


def _name(mode: str, workers: int) -> str:
    return f"{mode}, {workers}"


def _race(session: Session, subject: Subject) -> study.Results:
    """The target is the loss that three quarters of one worker's pilot runs reach in half the usual rounds."""
    target = float(np.quantile(subject.pilot(session).loc[subject.rounds // 2], 0.75, method="inverted_cdf"))
    target = min(target, 1e300)

    def measures(founders: int) -> dict[str, Callable[[gp.Result], float]]:
        def if_reached(result: gp.Result, work: float) -> float:
            return work if result.best and result.best.loss <= target else math.inf

        return {
            SCORINGS: lambda result: if_reached(result, founders + result.matings),
            SECONDS: lambda result: if_reached(result, result.seconds),
        }

    parts = []
    for workers in (count for count in WORKERS if count <= subject.most_workers):
        # Behind a barrier, workers beyond the capacity have nothing to do, and fewer change only the time.
        plans = fair_arms(workers)
        modes = list(plans) if workers == CAPACITY else [ASYNCHRONOUS]
        # However many workers there are, each has the time to score some children one after another.
        stop = gp.Stop(loss=target, matings=subject.rounds * (CAPACITY + workers // 3))
        settings = {_name(mode, workers): (plans[mode], CLOCK) for mode in modes}
        # Each worker begins with a founder, and that work must count too.
        parts.append(subject.run(session, "Lag", settings, stop, measures(max(CAPACITY, workers))))
    tables = ([getattr(part, table) for part in parts] for table in ("arms", "runs", "rounds"))
    return study.Results(*(pd.concat(each, ignore_index=True) for each in tables))


def lag(session: Session, subjects: list[Subject]) -> None:
    figure, alone = panels(2, 9, 3.4), _name(ASYNCHRONOUS, 1)
    columns = [_name(ASYNCHRONOUS, workers) for workers in WORKERS[1:]]
    columns += [_name(mode, CAPACITY) for mode in fair_arms(CAPACITY) if mode != ASYNCHRONOUS]
    rows: dict[str, list[list[str]]] = {SCORINGS: [], SECONDS: []}
    for index, subject in enumerate(subjects):
        results = _race(session, subject)
        counts = [workers for workers in WORKERS if _name(ASYNCHRONOUS, workers) in results.names]
        for axes, measure in zip(figure.axes, rows, strict=True):
            summary = study.summarise(results, measure)[["median", "median_low", "median_high"]]
            ratios = (summary / summary.loc[alone, "median"]) ** (1 if measure == SCORINGS else -1)
            stars = {arm: starred(contrast(results, arm, alone, measure)["p_wilcoxon"]) for arm in results.names[1:]}
            cells = {arm: f"{ratios.loc[arm, 'median']:.3g}{stars[arm]}" for arm in stars}
            rows[measure].append([subject.name, *(cells.get(arm, "") for arm in columns)])
            curve = ratios.loc[[_name(ASYNCHRONOUS, workers) for workers in counts]].replace([0, math.inf], math.nan)
            axes.plot(counts, curve["median"], "o-", color=f"C{index}", label=subject.name)
            axes.fill_between(counts, curve["median_low"], curve["median_high"], color=f"C{index}", alpha=0.12, lw=0)
    figure.axes[1].plot([1, 1000], [1, 1000], ":", color="black")
    for axes, label in zip(
        figure.axes, ("scorings needed, over one worker's", "speed-up over one worker"), strict=True
    ):
        axes.axvline(CAPACITY, color="grey", linewidth=0.8)
        axes.set(xscale="log", yscale="log", xlabel="simulated workers (grey: the capacity)", ylabel=label)
    figure.axes[0].legend(fontsize="small", title="medians, 95% bands")
    print_table("Median scorings to the target, over one worker's (simulated)", ["problem", *columns], rows[SCORINGS])
    print_table("Speed-up in median simulated seconds to the target", ["problem", *columns], rows[SECONDS])
    session.save(figure, "async-lag")
