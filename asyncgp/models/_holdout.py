"""Which rows are kept from the search. They are the same for any seed, so that runs can be compared and resumed."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_real
from asyncgp._support._text import counted, quoted
from asyncgp.models._near_duplicates import MOST_ROWS, clusters_of
from asyncgp.models._time_series import time_of_series
from asyncgp.tables._dataset import Dataset
from asyncgp.tables._inputs import Amount, Number
from asyncgp.tables._table import Table
from asyncgp.tables.columns._column import Column
from asyncgp.tables.selecting._choosing import choose_input, may_have_label_na
from asyncgp.tables.selecting._codes import is_code, names_a_time
from asyncgp.tables.spellings._cells import DATE, NUMBER

FEWEST_ROWS, USUAL_SHARE = 50, 0.2
RANDOM = "random"
EXACT_REPEATS = "exact repeats"  # at random, with only those kept together, as some saved runs have it
_FEWEST_SETTINGS = 8  # of the inputs. Fewer are levels, none of which a search can spare
_FEW_UNITS = 10
_SEEN_BEFORE = "The search saw the same inputs in other rows, so nothing shows how it does between them."


class Holdout(NamedTuple):
    """The rows that judge a formula."""

    rows: Array  # a mask
    note: str = ""
    caution: str = ""  # for the verdict


class Division(NamedTuple):
    """A column by which rows are held out: its latest values, or its whole groups."""

    column: str
    values: Array  # times, or positions among the labels, with NaN in an empty cell
    time: Amount | None = None
    labels: tuple[str, ...] = ()

    @classmethod
    def read(cls, table: Table, name: str, categories: Collection[str], amounts: Collection[str]) -> "Division":
        """Dates and numbers are times. Words, codes and recurring whole numbers under no time's name are groups."""
        column = Column(table, name)
        if column.kind in (DATE, NUMBER) and isinstance(time := choose_input(column, name in categories), Amount):
            values = time.encode(column)[0][name]
            known = values[~np.isnan(values)]
            are_recurring = not (known % 1).any() and 2 * len(np.unique(known)) <= len(known)
            are_groups = is_code(name, values) or (are_recurring and not names_a_time(name))
            if name in amounts or not (isinstance(time, Number) and are_groups):
                return cls(name, values, time)
        codes, labels = column.categories(keeps_na=may_have_label_na(column))
        return cls(name, np.where(codes < 0, np.nan, codes), None, tuple(labels))


def division_by(
    table: Table, wanted: str | int | None, categories: Collection[str], amounts: Collection[str]
) -> Division | str | None:
    if wanted is None or (wanted in (RANDOM, EXACT_REPEATS) and wanted not in table.names):
        return None if wanted is None else str(wanted)
    return Division.read(table, table.find(wanted), categories, amounts)


def _drawn(units: Array, strata: Array, share: float, spared: Array | None = None) -> Array:
    """About this share of each stratum's rows, in whole units. A unit is in its first row's stratum."""
    rank = np.argsort(np.random.default_rng(0).permutation(len(units)))
    _, first, owners, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    shuffled, is_held = np.argsort(rank[first]), np.zeros(len(first), bool)
    can_go = np.ones(len(first), bool) if spared is None else ~spared[first]
    for own in pd.Series(shuffled).groupby(strata[first[shuffled]], sort=False).unique():
        wanted = round(share * sizes[own].sum())
        free = own[can_go[own]]
        # A unit that is far larger than the share stays with the search, if another can go.
        free = free[sizes[free] <= max(2 * wanted, sizes[free].min(initial=len(units)))]
        count = np.sum(np.cumsum(sizes[free]) - sizes[free] / 2 < wanted)
        if wanted and len(own) < sizes[own].sum():  # one unit alone has no spread to explain
            count = max(count, 1, min(3, len(own) // 4, wanted))
        is_held[free[: min(count, len(own) - 1)]] = True
    return np.asarray(is_held[owners])


def _few(count: int, what: str, plural: str = "") -> str:
    return f"With only {counted(count, what, plural)} held out, chance plays a large part." * (count < _FEW_UNITS)


def _latest(times: Array, time: Amount, share: float) -> Holdout:
    moments, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(moments) < 2:
        raise ValueError(f"no rows are later than others, since {time.column!r} has {counted(len(moments), 'value')}")
    from_each_on = np.cumsum(counts[::-1])[::-1]
    start = moments[1 + abs(from_each_on[1:] - share * len(times)).argmin()]
    rows, shown = times >= start, time.as_cell(start)
    where = f"{time.column!r} is {shown if isinstance(shown, str) else format(shown, '.10g')} or later"
    note = f"Keeping the latest {counted(int(rows.sum()), 'row')} from the search, to judge it by: {where}."
    return Holdout(rows, note, "The held-out rows are the latest, so that shows how it forecasts.")


def _whole_groups(codes: Array, division: Division, share: float) -> Holdout:
    is_unlabelled = np.isnan(codes)
    if (count := len(np.unique(codes[~is_unlabelled]))) < 2:
        raise ValueError(f"no group can be held out, since {division.column!r} has {counted(count, 'label')}")
    rows = _drawn(np.nan_to_num(codes, nan=-1), np.zeros(len(codes)), share, is_unlabelled)
    labels = [division.labels[int(code)] for code in np.unique(codes[rows])]
    which = f"{counted(len(labels), 'whole group')} of {division.column!r} ({quoted(labels, 4)})"
    note = f"Keeping {counted(int(rows.sum()), 'row')} from the search, to judge it by: {which}."
    return Holdout(rows, note, _few(len(labels), "group"))


def _settings(data: Dataset, within: Array | None, *, is_exact: bool = False) -> tuple[Array, list[Array]]:
    """A number for each row, which is the same where all amounts are or nearly are, and those amounts.

    A switch is no amount.
    """
    settings, amounts = np.zeros(len(data.X), np.intp) if within is None else within, []
    variables = data.preparation.variables
    for each in (each for each in data.preparation.inputs if isinstance(each, Amount)):
        codes, values = pd.factorize(column := data.X[:, variables.index(each.column)])
        if len(values) > 2:
            if each.marks_gaps:  # two gaps need not hide the same value
                codes = np.where(data.X[:, variables.index(each.marker)], len(values) + np.arange(len(codes)), codes)
            settings = pd.factorize(settings * (codes.max() + 1) + codes)[0]
            amounts.append(column)
            if settings.max() >= MOST_ROWS and settings.max() + 1 == len(settings):
                break
    if amounts and within is None and not is_exact and settings.max() < MOST_ROWS:
        first = np.unique(settings, return_index=True)[1]
        settings = clusters_of(np.column_stack([each[first] for each in amounts]), _FEWEST_SETTINGS)[settings]
    return settings, amounts


def _has_replicates(settings: Array, amounts: list[Array]) -> bool:
    return bool(amounts) and 2 * len(np.unique(settings)) <= len(settings)


def _at_random(data: Dataset, share: float, within: Array | None, by: str | None) -> Holdout:
    """The same share of each class, or of each group."""
    every = np.arange(len(data.X))
    strata = within if within is not None else data.outputs["target"] if data.has_classes else np.zeros(len(every))
    units, amounts = (every, []) if by == RANDOM else _settings(data, within, is_exact=by == EXACT_REPEATS)
    count, remark, caution = len(np.unique(units)), "", ""
    has_replicates = _has_replicates(units, amounts)
    if not amounts or count < _FEWEST_SETTINGS or count == len(every):
        rows = _drawn(every, strata, share)
        caution = _SEEN_BEFORE
    else:
        # Without the ends of its one amount, a search would have to extrapolate.
        is_end = np.isin(amounts[0], [amounts[0].min(), amounts[0].max()]) & (has_replicates and len(amounts) == 1)
        rows = _drawn(units, strata, share, np.isin(units, units[is_end]))
        remark = " Rows with the same inputs, or nearly, stay on one side."
        caution = _few(len(np.unique(units[rows])), "setting of the inputs", "settings of the inputs")
    remark += " They come from within each group." * (within is not None)
    note = f"Keeping {counted(int(rows.sum()), 'row')} from the search, to judge it by.{remark}"
    return Holdout(rows, note, caution * has_replicates)


def _lost_classes(data: Dataset, rows: Array) -> list[str]:
    labels = data.outputs["target"] if data.has_classes else np.zeros(len(rows))
    return sorted(map(str, set(pd.unique(labels[rows])) - set(pd.unique(labels[~rows]))))


def _by_default(data: Dataset, share: float, within: Array | None, by: str | None) -> Holdout:
    if within is None and by is None and (time := time_of_series(data)):
        times = data.X[:, data.preparation.variables.index(time.column)]
        latest = _latest(times, time, share)
        if latest.rows.sum() >= 2 and not _lost_classes(data, latest.rows):
            return latest._replace(note=f"{latest.note} This is a time series. --holdout-by {RANDOM} overrides that.")
    drawn = _at_random(data, share, within, by)
    if drawn.rows.sum() < 2 or _lost_classes(data, drawn.rows):
        return _at_random(data, share, within, RANDOM)
    return drawn


def choose_held_out(
    data: Dataset, share: float | None, by: Division | str | None = None, within: Array | None = None
) -> Holdout:
    """`by` is a column, `RANDOM` for single rows, or None for whatever the table calls for.

    `within` has each row's group, if the groups have constants of their own, and so must all be seen.
    """
    rows = len(data.X)
    if share is None:
        share = USUAL_SHARE if rows >= FEWEST_ROWS or by is not None else 0.0
    check_real("holdout", share, 0, 0.9)
    if not share:
        if by is not None:
            raise ValueError("--holdout-by says which rows to hold out, so it cannot go with a holdout of 0")
        return Holdout(np.zeros(rows, bool), caution=_SEEN_BEFORE * _has_replicates(*_settings(data, within)))
    if isinstance(by, Division):
        values = by.values[data.is_used]
        held = _latest(values, by.time, share) if by.time else _whole_groups(values, by, share)
        if lost := _lost_classes(data, held.rows):
            raise ValueError(f"holding out by {by.column!r} would leave the search no row of the class {quoted(lost)}")
    else:
        held = _by_default(data, share, within, by)
    if held.rows.sum() < 2:
        raise ValueError(
            f"a holdout of {share} leaves under two of the {rows:,} rows to judge by; raise it, or make it 0"
        )
    return held
