"""Reads older checkpoints and birth logs as if they had the present format."""

import itertools
from collections.abc import Iterator
from typing import Any

import attrs

from asyncgp.engine.lab._arrivals import Scored
from asyncgp.engine.lab._birth_log import COLUMNS, BirthLog
from asyncgp.engine.lab._playback import Playback
from asyncgp.engine.saving._container import State
from asyncgp.population._plans import Plan, VirtualRamping

_PAST_EVERY_KEY = 1e4
# In format 1 a node had sixteen bytes and began with its opcode. These were the opcodes of users' own primitives.
_NODE, _OWN_OPCODES = [("op", "<u2"), ("rest", "V14")], range(24, 0xFFFE)


def _rename(holder: dict[str, Any], **names: str) -> None:
    holder.update({new: holder.pop(old) for old, new in names.items()})


def released_plan(plan: Plan | None) -> Plan:
    """What an `Objective`'s plan, or its having none, meant to version 0.1.0."""
    plan = VirtualRamping() if plan is None else plan
    actors, _ = plan._scheme._crew(scoring_is_quick=True)
    return plan._with_scheme(attrs.evolve(plan._scheme, actors=actors, learning="off"))


def _move_own_opcodes(saved: dict[str, Any]) -> None:
    """In all the trees that this part of a file holds. `tan` has taken the first of their opcodes."""
    for name, part in saved.items():
        if isinstance(part, dict):
            _move_own_opcodes(part)
        elif name in ("nodes", "bytes"):
            saved[name] = part.copy()
            ops = (saved[name].view(_NODE) if name == "bytes" else saved[name])["op"]
            ops += (ops >= _OWN_OPCODES.start) & (ops < _OWN_OPCODES.stop)


def migrated(state: State) -> State:
    if state["version"] == 1:
        run, journal = state["run"], state["journal"]
        if state["settings"]["problem"].get("genome", {}).get("type", "FormulaSpace") == "FormulaSpace":
            _move_own_opcodes({"genomes": run["genomes"], "kind": run["kind"]})
        run["log"], run["in_flight"]["asks"] = None, journal.pop("asks") if journal else 0
        if journal:
            _rename(journal, mark="token")
        _rename(run, counters="scalars")
        _rename(run["in_flight"], leg="batch")
        # The default search ranked an own loss by its logarithm, and such keys may lie below any that a child can get.
        has_stale_keys = "models" in run["genomes"] and not isinstance(state["settings"]["problem"]["loss"], str)
        for population in run["populations"]:
            for name in ("slots", "individuals") if has_stale_keys else ():
                population["arrays"][name] = records = population["arrays"][name].copy()
                records["key"] += _PAST_EVERY_KEY
            _rename(population, spell="epoch", counters="scalars")
            population["rule_state"] = {"dict": []}
            _rename(arrays := population["arrays"], tally="counters", marked="twins")
            for fields in (arrays["counters"].dtype, arrays["individuals"].dtype):
                fields.names = [{"basis": "sample", "mark": "fingerprint"}.get(name, name) for name in fields.names]
    return state


def arrivals_in(log: BirthLog, playback: Playback) -> Iterator[dict[str, Any]]:
    """The lines that a replay follows. Each must be played before the next is asked for."""
    if log.settings["version"] > 1:
        yield from log._read("arrivals", "resumed")
        return
    # Format 1 had the verdicts in the rows of births, and knew a brood by the number of its turn.
    names = (*COLUMNS, "turn", "arrival", "asks", "cost", "cases", "calls", "failure")
    rows = [row for values in log._rows() if (row := dict(zip(names, values, strict=True)))["arrival"] is not None]
    rows.sort(key=lambda row: (row["arrival"], row["id"]))
    turns: dict[int, Any] = {}
    out, counter, is_cut_short = playback.evolution.flights.out, itertools.count(), log.ending is None
    for expected, (arrival, (*group,)) in enumerate(itertools.groupby(rows, key=lambda row: row["arrival"])):
        first = group[0]
        playback.ask_until(first["asks"])
        known = set(turns.values())
        turns |= {next(counter): name for name in out if name not in known}
        name = turns.pop(first["turn"], ())
        if is_cut_short and not (name and arrival == expected and len(out[name].brood.cells) == len(group)):
            return
        children = [
            Scored(None, row["cost"], row["cases"], row["calls"] or 0, row["failure"], row["size"]) for row in group
        ]
        yield {"arrivals": [(first["asks"], first["finish"], name, children)]}
