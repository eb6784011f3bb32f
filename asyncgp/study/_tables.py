"""Gathers trials' outcomes into tidy tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from asyncgp.engine.running._options import usual_plan
from asyncgp.problems._kind import Problem
from asyncgp.study._arm import RUN_COLUMNS, Arm
from asyncgp.study._direction import maximizes
from asyncgp.study._results import Results
from asyncgp.study._trial import ROUND_COLUMNS, Measurements, Replicate

Pairs = list[tuple[Replicate, Measurements]]


def tabulate(trials: Sequence[Replicate], outcomes: Mapping[Replicate, Measurements]) -> Results:
    """Rows come by arm and then by run, whatever the order that they finished in."""
    by_arm: dict[Arm, Pairs] = {trial.arm: [] for trial in trials}
    for trial in trials:
        if trial in outcomes:
            by_arm[trial.arm].append((trial, outcomes[trial]))
    arms = [
        {
            "arm": arm.name,
            "problem": next((outcome.problem for _, outcome in pairs if outcome.problem), ""),
            "maximize": maximizes(arm.problem) or any(outcome.maximize for _, outcome in pairs),
            "plan": _plan_of(arm),
            "stop": repr(trials[0].stop),
            "options": repr(arm.options),
        }
        for arm, pairs in by_arm.items()
    ]
    pairs = [pair for each in by_arm.values() for pair in each]
    measures = dict.fromkeys(name for arm in by_arm for name in arm.measures)
    return Results(pd.DataFrame(arms), _runs(pairs, list(measures)), _rounds(pairs))


def _plan_of(arm: Arm) -> str:
    if arm.plan is not None:
        return repr(arm.plan)
    return repr(usual_plan(arm.problem)) if isinstance(arm.problem, Problem) else "the usual one for each run's problem"


def _runs(pairs: Pairs, measures: list[str]) -> pd.DataFrame:
    rows = [
        {
            "arm": trial.arm.name,
            "run": trial.run,
            "seed": trial.seed,
            "failed": bool(outcome.errors),
            "error": "; ".join(outcome.errors),
            "best": "",
            **outcome.values,
        }
        for trial, outcome in pairs
    ]
    return pd.DataFrame(rows, columns=[*RUN_COLUMNS, *measures]).astype({"failed": bool, "utilisation": float})


def _rounds(pairs: Pairs) -> pd.DataFrame:
    pairs = [(trial, outcome) for trial, outcome in pairs if outcome.rounds]
    if not pairs:
        return pd.DataFrame(columns=["arm", "run", *ROUND_COLUMNS])
    lengths = [len(outcome.rounds["round"]) for _, outcome in pairs]
    return pd.DataFrame(
        {
            "arm": np.array([trial.arm.name for trial, _ in pairs], dtype=object).repeat(lengths),
            "run": np.repeat([trial.run for trial, _ in pairs], lengths),
            **{name: np.concatenate([outcome.rounds[name] for _, outcome in pairs]) for name in ROUND_COLUMNS},
        }
    )
