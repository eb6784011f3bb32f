"""A study's checkpoint: a line for each arm's settings, and one for each run that has ended well."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from asyncgp._support._columns import require
from asyncgp.engine.saving._files import CheckpointError, Place, check_format, refusing_damage, replace_whole
from asyncgp.engine.saving._lines import Appender, as_line, read_lines
from asyncgp.engine.saving._migration import released_plan
from asyncgp.engine.saving._settings import check_same
from asyncgp.problems._identity import described
from asyncgp.study._arm import TOTALS, Arm
from asyncgp.study._direction import described_as_maximizing, mended_losses
from asyncgp.study._trial import ROUND_COLUMNS, Measurements, Replicate

FORMAT = "asyncgp study"
VERSION = 1
_PLANS_VERSION = 2  # of what an Objective's plans mean; the first was not written down

# These cannot change a run's result.
_INCIDENTAL_OPTIONS = ("threads", "on_round", "log")


def _settings(first: Replicate) -> dict[str, Any]:
    """Of an arm. One that makes a problem for each run is known by the first."""
    arm = first.arm
    try:
        problem = arm.problem_for(first.seed)._identity()
    except Exception:  # that run will say why
        problem = None
    options = {name: value for name, value in arm.options.items() if name not in _INCIDENTAL_OPTIONS}
    settings = {"plan": arm.plan, "stop": first.stop, "options": options, "measures": sorted(arm.measures)}
    # The seed comes first, since another one may also make other data.
    return {"seed": first.seed, "problem": problem, **described(settings), "plans": _PLANS_VERSION}


def _as_begun(arm: Arm, entry: dict[str, Any] | None) -> Arm:
    """An arm's remaining runs follow the same plan as those that it has saved."""
    settings = entry and entry["settings"]
    if not settings or "plans" in settings or (settings["problem"] or {}).get("type") != "Objective":
        return arm
    return attrs.evolve(arm, plan=released_plan(arm.plan))


def _entry(trial: Replicate, outcome: Measurements) -> dict[str, Any]:
    rounds = {name: column.tolist() for name, column in outcome.rounds.items()}
    values = described(outcome.values)
    problem = {"problem": outcome.problem, "maximize": outcome.maximize}
    return {"arm": trial.arm.name, "run": trial.run, "values": values, "rounds": rounds, **problem}


def _outcome(entry: dict[str, Any]) -> Measurements:
    values = entry["values"]
    # Older studies did not count scorings, nor measure a hypervolume.
    saved = entry["rounds"] and {
        **{name: [np.nan] * len(entry["rounds"]["round"]) for name in ("scorings", "hypervolume")},
        **entry["rounds"],
    }
    rounds = {name: np.array(saved[name]) for name in ROUND_COLUMNS if saved}
    require(len({column.shape for column in rounds.values()}) <= 1, "the rounds are ragged")
    for name, column in rounds.items():
        require(column.ndim == 1 and column.dtype.kind in ("U" if name == "phase" else "if"), "a round is wrong")
    require(set(TOTALS) <= set(values), "a total is missing")
    for name, value in values.items():
        require(isinstance(value, str if name == "best" else int | float | None), "a value has the wrong type")
    problem = str(entry["problem"])
    if "maximize" not in entry and described_as_maximizing(problem):
        return Measurements(values | mended_losses(values["loss"]), rounds, problem, maximize=True)
    return Measurements(values, rounds, problem, maximize=entry.get("maximize") is True)


def _read(place: Place) -> list[dict[str, Any]]:
    entries, rest = read_lines(place.path)
    require(len(entries) > 0, "its first line is not whole")
    check_format(place.path, entries[0], FORMAT, VERSION)
    # A crash can tear the last line only, and that run is simply done again.
    require(b"\n" not in rest[:-1], f"line {len(entries) + 1} is not whole")
    return entries[1:]


class Saved:
    """The runs that need not be done again."""

    def __init__(self, place: Place, trials: Sequence[Replicate]) -> None:
        self._place, self._has_warned = place, False
        settings = {trial.arm.name: _settings(trial) for trial in trials if trial.run == 0}
        with refusing_damage(place.path):
            entries = _read(place) if place.continues else []
            runs = {(entry["arm"], entry["run"]): entry for entry in entries if "run" in entry}
            # An arm with no run to its name may still be put right.
            known = {each["arm"]: each for each in entries if "settings" in each}
            known = {name: known[name] for name, _ in runs}
            for name in known.keys() & settings.keys():
                saved, given = known[name]["settings"], settings[name]
                check_same(place.path, {name: {"type": "Arm", **saved}}, {name: {"type": "Arm", **given}})
            begun = {trial.arm: _as_begun(trial.arm, known.get(trial.arm.name)) for trial in trials if trial.run == 0}
            self.trials = [attrs.evolve(trial, arm=begun[trial.arm]) for trial in trials]
            keys = {trial: (trial.arm.name, trial.run) for trial in self.trials}
            self.outcomes = {trial: _outcome(runs[key]) for trial, key in keys.items() if key in runs}
        arms = {name: {"arm": name, "settings": each} for name, each in settings.items()} | known
        lines = map(as_line, [{"format": FORMAT, "version": VERSION}, *arms.values(), *runs.values()])
        try:
            replace_whole(place.path, lambda file: file.writelines(lines))
            self._file = Appender(place.path)
        except OSError as error:
            raise CheckpointError(place.cannot_write(error)) from error

    def add(self, trial: Replicate, outcome: Measurements) -> None:
        """A run that failed is left out, so that resuming tries it again."""
        if outcome.errors:
            return
        try:
            self._file.add(as_line(_entry(trial, outcome)))
            self._file.sync()
        except OSError as error:
            if not self._has_warned:
                logging.getLogger("asyncgp").warning(
                    f"asyncgp {self._place.cannot_write(error)}. The runs that it holds stay, and the study goes on."
                )
            self._has_warned = True


@contextlib.contextmanager
def open_saved(place: Place | None, trials: Sequence[Replicate]) -> Iterator[Saved | None]:
    if place is None:
        yield None
        return
    with place.owned():
        saved = Saved(place, trials)
        with contextlib.closing(saved._file):
            yield saved
