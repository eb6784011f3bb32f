"""The settings that a checkpoint was made with, and whether a run may continue it."""

import json
import math
import reprlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from asyncgp._support._checks import check_whole
from asyncgp._support._columns import require
from asyncgp.engine.saving._container import read_state
from asyncgp.engine.saving._files import CheckpointError, refusing_damage
from asyncgp.population._islands import Islands
from asyncgp.population._layout import INDIVIDUAL
from asyncgp.population._plans import Generational, Plan, Ramping, Restarts, SteadyState, VirtualRamping
from asyncgp.problems._identity import A_FUNCTION

_PLANS = {plan.__name__: plan for plan in (SteadyState, Generational, Restarts, VirtualRamping, Ramping, Islands)}
_DATA = ("X", "targets", "weights")


def _differences(saved: Any, given: Any, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """A setting that is newer than the checkpoint is not one."""
    if isinstance(saved, dict) and isinstance(given, dict) and "type" in given:
        for name in sorted(saved, key=lambda name: name != "type"):
            yield from _differences(saved[name], given.get(name), (*names, name))
    elif saved != given and (names, saved) != (("problem",), None):  # a study may not have known its problem
        yield names, saved, given


def check_same(path: Path, saved: Any, given: dict[str, Any], free: Collection[str] = ()) -> None:
    """The plan's settings that are named in `free` may differ."""
    brief = reprlib.Repr()
    brief.maxstring, brief.maxlist, brief.maxdict = 80, 12, 8
    for part, value in json.loads(json.dumps(given)).items():
        for names, was, now in _differences(saved[part], value, (part,)):
            if part == "plan" and names[-1] in free:
                continue
            what = "other data" if set(names) & set(_DATA) else "other settings"
            raise CheckpointError(
                f"the checkpoint {path} was made with {what}: {brief.repr('.'.join(names))[1:-1]} was "
                f"{brief.repr(was)}, and is now {brief.repr(now)}"
            )


def _rebuilt(path: Path, saved: dict[str, Any]) -> Plan:
    if A_FUNCTION in saved.values():
        raise CheckpointError(f"the plan of the checkpoint {path} has a rule of your own, so give that plan again")
    settings: dict[str, Any] = {
        name: _rebuilt(path, value) if name in ("scheme", "plan") else value for name, value in saved.items()
    }
    plan: Plan = _PLANS[settings.pop("type")](**settings)
    return plan


def saved_sizes(path: Path) -> tuple[int | None, int]:
    """The actors and the capacity that the checkpoint's plan named."""
    with refusing_damage(path):
        scheme = read_state(path, with_arrays=False)["settings"]["plan"]
        while inner := scheme.get("scheme") or scheme.get("plan"):
            scheme = inner
        named = SteadyState(actors=scheme["actors"], capacity=scheme["capacity"])
    return named.actors, named.capacity


def as_saved(path: Path, plan: Any, seed: int | None) -> tuple[Any, int, dict[str, Any]]:
    """The plan, the seed and the crew. What the user leaves open stays as it was, even if the defaults have moved."""
    with refusing_damage(path):
        saved = read_state(path, with_arrays=False)["settings"]
        check_whole("the seed", saved["seed"], 0)
        crew = {name: saved[name] for name in ("actors", "brood")} | {"learning": saved.get("learning", "off")}
        crew["extra_founders"] = saved.get("extra_founders", False)
        cells = math.prod(SteadyState(**crew)._crew(True))
        if plan is None:
            plan = _rebuilt(path, saved["plan"])
            cells = (cells + plan._scheme.capacity) * len(next(plan._stages()))
        require(cells * INDIVIDUAL.itemsize // 2 <= path.stat().st_size, "it is too small for its plan")
    return plan, saved["seed"] if seed is None else seed, crew
