"""An `Objective`'s individuals and remembered scores, as arrays."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asyncgp._jit._compile import Array, record_type
from asyncgp._support._columns import as_column, count, joined, parted, require, within
from asyncgp.problems._score import Score
from asyncgp.problems._scoring import Outcome
from asyncgp.problems.objective._items import Item
from asyncgp.problems.objective._variation import Variation

_ITEM = record_type(scorings=np.int64, serial=np.int64, awaits_cache=np.bool_, squares=np.float64)
_OUTCOME = record_type(is_known=np.bool_, cost=np.float64, has_cases=np.bool_)


def _pack_outcomes(outcomes: Sequence[Outcome | None]) -> dict[str, Array]:
    rows = [(False, 0.0, False) if each is None else (True, each.cost, each.cases is not None) for each in outcomes]
    cases = [each.cases for each in outcomes if each is not None and each.cases is not None]
    scores = [(place, each.score._as_plain()) for place, each in enumerate(outcomes) if each and each.score]
    return {
        "costs": np.array(rows, _OUTCOME),
        "cases": np.array(cases) if cases else np.zeros((0, 0)),
        "scores": np.frombuffer(json.dumps(scores).encode(), np.uint8),
    }


def _unpack_outcomes(saved: dict[str, Array], case_count: int | None) -> list[Outcome | None]:
    rows, cases = as_column(saved["costs"], _OUTCOME, "costs"), saved["cases"].astype(float, casting="equiv")
    with_cases = np.count_nonzero(rows["has_cases"])
    require(with_cases == 0 or cases.shape == (with_cases, case_count), "the cases do not match the scores")
    require(not (np.isnan(rows["cost"]).any() or np.isnan(cases).any()), "a score is not a number")
    each_row, scores = iter(cases), dict(json.loads(saved["scores"].tobytes()) if "scores" in saved else ())
    return [
        Outcome(cost, next(each_row) if has_cases else None, Score(**scores[place]) if place in scores else None)
        if is_known
        else None
        for place, (is_known, cost, has_cases) in enumerate(rows.tolist())
    ]


def pack_items(variation: Variation, listed: Sequence[Item]) -> dict[str, Any]:
    """An item that is listed twice is stored once, since scoring it again changes it for all who hold it."""
    numbers: dict[Item, int] = {}
    which = [numbers.setdefault(item, len(numbers)) for item in listed]
    waiting = {number: item.parents for item, number in numbers.items() if item.parents is not None}
    parents = [[child, [numbers.setdefault(each, len(numbers)) for each in pair]] for child, pair in waiting.items()]
    return {
        "which": np.array(which, np.int64),
        "parents": parents,
        "without_genome": np.flatnonzero([item.genome is None for item in numbers]),
        "items": np.array(
            [(item.scorings, item.serial, item.cache_key is not None, item.squares) for item in numbers], _ITEM
        ),
        **joined([variation.as_bytes(item.genome) for item in numbers if item.genome is not None]),
        **_pack_outcomes([item.outcome for item in numbers]),
    }


def unpack_items(variation: Variation, saved: dict[str, Any], case_count: int | None) -> list[Item]:
    genomes, rows = variation.from_bytes(parted(saved)), as_column(saved["items"], _ITEM, "items")
    for number in saved.get("without_genome", np.zeros(0, int)).tolist():
        require(variation.needs_own_breeder, "a genome is missing")
        genomes.insert(count(number, len(rows)), None)
    require((rows["scorings"] >= 0) & (rows["squares"] >= 0), "an item's scorings or squares are negative")
    items = [
        Item(
            genome,
            variation.size(genome),
            outcome,
            scorings,
            serial,
            variation.key(genome) if awaits_cache else None,
            squares,
        )
        for genome, outcome, (scorings, serial, awaits_cache, squares) in zip(
            genomes, _unpack_outcomes(saved, case_count), rows.tolist(), strict=True
        )
    ]
    for number, pair in saved.get("parents", ()):
        child, parents = items[count(number, len(items))], tuple(items[count(each, len(items))] for each in pair)
        is_sound = child.genome is None and len(pair) in (0, 2) and all(each.genome is not None for each in parents)
        require(is_sound, "a child's parents are wrong")
        child.parents = parents
    which = as_column(saved["which"], np.int64, "which")
    require(within(which, 0, len(items)), "a genome is missing")
    return [items[number] for number in which.tolist()]


def pack_cache(cache: Mapping[bytes, Outcome]) -> dict[str, Array]:
    return {**joined(list(cache)), **_pack_outcomes(list(cache.values()))}


def unpack_cache(saved: dict[str, Array], case_count: int | None) -> dict[bytes, Outcome]:
    pairs = zip(parted(saved), _unpack_outcomes(saved, case_count), strict=True)
    return {key: outcome for key, outcome in pairs if outcome is not None}
